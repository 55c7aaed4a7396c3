"""Answers and results as HTML. Text from a model, a page or a file stays text, and nothing is fetched."""

from html import escape
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

from chatbot.common.tabular import MOST_ROWS, tables_to_show
from chatbot.common.text import one_line, printable
from chatbot.data.writers.page import picture_html, table_html
from chatbot.models import Run, results

_MOST_COLUMNS, _LONGEST_CELL = 30, 200
_LARGEST_PICTURE = 10_000_000
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")


def markdown(text: str) -> str:
    return str(_MARKDOWN.render(printable(text)))


def table(value: Any, most_rows: int = MOST_ROWS) -> str:
    """The tables in a value as HTML; empty if it has none."""
    parts = []
    for one in tables_to_show(value):
        rows = [
            [one_line(cell, _LONGEST_CELL) for cell in row]
            for row in [one.names[:_MOST_COLUMNS], *one.texts(most_rows, _MOST_COLUMNS)]
        ]
        parts += [f"<h4>{escape(one.title)}</h4>"] if one.title else []
        parts.append(table_html(rows, list(map(one.is_numeric, range(len(rows[0]))))))
        more = one.left_out(most_rows, _MOST_COLUMNS)
        parts += [f"<p>and {more}</p>"] if more else []
    return printable("".join(parts))


def account(run: Run) -> str:
    lines = "".join(f"<li>{escape(printable(line))}</li>" for line in results.account(run))
    return lines and f"<p><strong>How it was got</strong></p><ul>{lines}</ul>"


def file(path: Path, shown_as: str = "") -> str:
    """A plot as a picture; for anything else, its path."""
    caption = f"<p>Saved <code>{escape(shown_as or str(path))}</code></p>"
    if path.suffix.lower() != ".png" or not path.is_file() or path.stat().st_size > _LARGEST_PICTURE:
        return caption
    return picture_html(path).replace("<img", '<img style="max-width:min(100%,640px)"', 1) + caption
