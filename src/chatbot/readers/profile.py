"""What a model is told about a file: never the whole of it."""

import csv
import io

from chatbot import passages
from chatbot.phrasing import is_named
from chatbot.readers.base import Column, Reading, Table
from chatbot.text import as_text, count, one_line

_LONGEST_CELL = 40
_MOST_SHEETS = 8


def profile(reading: Reading, query: str, room: int) -> str:
    """In about `room` characters, with what bears on the query first in line."""
    if not reading.is_table:
        return passages.relevant(reading.text or "", query, room)
    if len(reading.tables) == 1:
        return describe(reading.tables[0], query, room)
    shown = sorted(reading.tables, key=lambda table: -bearing(table, query))[:_MOST_SHEETS]
    parts = [f"Sheet {t.sheet!r}: {describe(t, query, room // len(shown))}" for t in reading.tables if t in shown]
    others = [repr(table.sheet) for table in reading.tables if table not in shown]
    return "\n".join([*parts, *([one_line(f"Other sheets: {', '.join(others)}", 300)] if others else [])])


def describe(table: Table, query: str, room: int) -> str:
    """Its size, its columns with their types, and its first rows. A wide table gives up rows' cells before names."""
    wanted = set(passages.terms_of(query))
    ranked = sorted(table.columns, key=lambda column: -_overlap(column.name, wanted, query))
    named = _as_many_as_fit(ranked, [len(_label(column)) + 2 for column in ranked], room * 2 // 3)
    labels = [_label(column) for column in table.columns if column in named]
    more = f", and {len(ranked) - len(named)} more" if len(named) < len(ranked) else ""
    opening = f"{'About ' if table.is_estimate else ''}{count(table.rows, 'row')}. Columns: {', '.join(labels)}{more}"
    # Where the query names its columns, the others' cells only cost time, and tempt a model to use them.
    named = [column for column in named if is_named(column.name, query)] or named
    costs = [len(column.name) + sum(len(_cell(row.get(column.name))) + 1 for row in table.head) for column in named]
    sampled = _as_many_as_fit(named, costs, room - len(opening))
    names = [column.name for column in table.columns if column in sampled]
    rows = io.StringIO()
    csv.writer(rows, lineterminator="\n").writerows(
        [names, *([_cell(row.get(n)) for n in names] for row in table.head)]
    )
    return f"{opening}\n{rows.getvalue()}".strip()


def bearing(table: Table, query: str) -> float:
    """How much of the query speaks of this table."""
    wanted = set(passages.terms_of(query))
    return 2 * _overlap(table.sheet or "", wanted, query) + sum(_overlap(c.name, wanted, query) for c in table.columns)


def _overlap(name: str, wanted: set[str], query: str) -> float:
    terms = set(passages.terms_of(name))
    return (len(name) > 2 and name in query) + len(terms & wanted) / (len(terms) or 1)


def _label(column: Column) -> str:
    values = ", ".join(repr(one_line(value, _LONGEST_CELL)) for value in column.values)
    return f"{column.name[:200]!r} ({'datetime' if column.kind == 'date' else column.kind}{values and ': '}{values})"


def _cell(value: object) -> str:
    return "" if value is None else one_line(as_text(value), _LONGEST_CELL)


def _as_many_as_fit(columns: list[Column], costs: list[int], room: int) -> list[Column]:
    kept: list[Column] = []
    for column, cost in zip(columns, costs, strict=True):
        if (room := room - cost) < 0 and kept:
            break
        kept.append(column)
    return kept
