"""Answers and results as HTML. Text from a model, a page or a file stays text, and nothing is fetched."""

import base64
from html import escape
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

from chatbot.common.text import as_text, count, one_line, printable

_MOST_ROWS, _MOST_COLUMNS = 15, 20
_LARGEST_PICTURE = 10_000_000
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")


def markdown(text: str) -> str:
    return str(_MARKDOWN.render(printable(text)))


def table(value: Any) -> str:
    """An HTML table of a list of rows or a dict; empty for any other value."""
    if isinstance(value, dict) and len(value) > 1 and not any(isinstance(v, dict | list) for v in value.values()):
        names, rows = [], [list(pair) for pair in value.items()]
    elif isinstance(value, list) and value and all(isinstance(row, dict) for row in value):
        names = list(value[0])[:_MOST_COLUMNS]
        rows = [[row.get(name) for name in names] for row in value]
    else:
        return ""
    head = f"<thead><tr>{''.join(f'<th>{_cell(name)}</th>' for name in names)}</tr></thead>" if names else ""
    body = "".join(f"<tr>{''.join(f'<td>{_cell(cell)}</td>' for cell in row)}</tr>" for row in rows[:_MOST_ROWS])
    cut = {"more row": len(rows) - _MOST_ROWS, "more column": len(value[0]) - _MOST_COLUMNS if names else 0}
    more = "".join(f"<p>and {count(number, noun)}</p>" for noun, number in cut.items() if number > 0)
    return f"<table>{head}<tbody>{body}</tbody></table>{more}"


def file(path: Path) -> str:
    """A plot as a picture; for anything else, its path."""
    caption = f"<p>Saved <code>{escape(str(path))}</code></p>"
    if path.suffix.lower() != ".png" or not path.is_file() or path.stat().st_size > _LARGEST_PICTURE:
        return caption
    data = base64.b64encode(path.read_bytes()).decode()
    return (
        f'<img src="data:image/png;base64,{data}" alt="{escape(path.name)}" style="max-width:min(100%,560px)">{caption}'
    )


def _cell(value: Any) -> str:
    return (
        "" if value is None else escape(f"{value:.10g}" if isinstance(value, float) else one_line(as_text(value), 80))
    )
