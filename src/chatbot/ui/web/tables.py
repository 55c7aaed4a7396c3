"""Result tables as the page draws them. It gets only their first rows, so they are sorted here."""

import re
from dataclasses import replace
from typing import Any

from chatbot.common.tabular import LONGEST_CELL, Tabular, is_number, readable, rows_as_csv, tables_to_show
from chatbot.common.text import one_line, printable
from chatbot.models import TaskRun

MOST_ROWS = 500
_MOST_COLUMNS = 30
_NUMBER = re.compile(r"[-+]?[$€£]?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?%?")


def tables_of(task: TaskRun) -> list[Tabular]:
    return [] if task.tool == "scrape" else tables_to_show(task.result)


def table_view(table: Tabular) -> dict[str, Any]:
    names = table.names[:_MOST_COLUMNS]
    return {
        "title": _cell(table.title),
        "names": list(map(_cell, names)),
        "are_numbers": list(map(table.is_numeric, range(len(names)))),
        "rows": [list(map(_cell, row)) for row in table.texts(MOST_ROWS, _MOST_COLUMNS)],
        "left_out": table.left_out(MOST_ROWS, _MOST_COLUMNS),
        "is_whole": not table.rows_not_held,
    }


def _cell(text: str) -> str:
    return printable(one_line(text, LONGEST_CELL))


def sorted_by(table: Tabular, column: int, *, descending: bool) -> Tabular:
    """Empty cells come last either way."""
    filled = [row for row in table.rows if row[column] not in (None, "")]
    blank = [row for row in table.rows if row[column] in (None, "")]
    filled.sort(key=lambda row: _order_of(row[column]), reverse=descending)
    return replace(table, rows=filled + blank)


def _order_of(value: Any) -> tuple[float, list[Any]]:
    """Numbers by their size, even as text. Other text follows, with "week 2" before "week 10"."""
    if is_number(value):
        return value, []
    text = readable(value)
    if _NUMBER.fullmatch(text):
        return float(re.sub(r"[,$€£%]", "", text)), [text]
    parts = re.split(r"(\d{1,100})", text.casefold())
    return float("inf"), [int(part) if place % 2 else part for place, part in enumerate(parts)]


def as_download(table: Tabular) -> str:
    """CSV with a header, also for a mapping, whose column of labels has no name of its own."""
    return rows_as_csv([[table.names[0] or "Label", *table.names[1:]], *table.rows])
