"""Compares a file with the one that a script was written for."""

import re
from collections.abc import Iterator

from chatbot.common.errors import UsageError
from chatbot.common.text import one_line
from chatbot.data.readers.base import Column, Reading, Table
from chatbot.data.readers.cells import is_typed

_KINDS = {"integer": "numbers", "number": "numbers", "date": "dates", "boolean": "true or false"}
_MOST_CATEGORIES = 30


def changes(name: str, old: Reading, new: Reading, code: str) -> list[str]:
    """Notes on what differs. Raises UsageError if a column that the code uses is gone or has another type."""
    notes: list[str] = []
    tables = {table.sheet: table for table in new.tables}
    for table in old.tables:
        is_used = (table is old.tables[0] and old.is_table) or bool(table.sheet and _names(code, table.sheet))
        where = f"{name} ({table.sheet})" if len(old.tables) > 1 else name
        is_only = len(old.tables) == len(new.tables) == 1
        if now := new.tables[0] if is_only else tables.get(table.sheet):
            notes += _of_table(where, table, now, code, is_used=is_used) if is_used or "tables(" in code else []
        elif is_used:
            raise UsageError(f"{name} has no table{f' {table.sheet!r}' if table.sheet else ''}, which the scripts use.")
    return notes


def _of_table(name: str, old: Table, new: Table, code: str, *, is_used: bool) -> Iterator[str]:
    columns, before = {column.name: column for column in new.columns}, {column.name for column in old.columns}
    used = {one for one in before if _names(code, one)} or (before if is_used else set())
    for was in old.columns:
        if (now := columns.get(was.name)) is None:
            problem = f"{name} has no column {was.name!r}. It has {one_line(', '.join(columns), 300)}"
        elif _kind(was) != _kind(now) and "empty" not in (was.kind, now.kind):
            problem = f"In {name}, {was.name!r} was {_kind(was)} and is now {_kind(now)}{_example(now)}"
        else:
            yield from _of_column(name, was, now, old.rows, new.rows) if was.name in used else ()
            continue
        if was.name in used:
            raise UsageError(f"{problem}. The scripts use that column, so nothing was run.")
        yield f"{problem}. The scripts do not name that column."
    if added := [column for column in columns if column not in before]:
        yield f"{name} has new columns: {one_line(', '.join(added), 200)}."


def _of_column(name: str, was: Column, now: Column, old_rows: int, new_rows: int) -> Iterator[str]:
    if (
        was.kind == "text"
        and was.distinct <= _MOST_CATEGORIES
        and (new := [v for v in now.counts if v not in was.counts])
    ):
        yield f"In {name}, {was.name!r} has new values: {one_line(', '.join(map(repr, new)), 200)}."
    before, after = (one.missing / max(one.missing + sum(one.counts.values()), 1) for one in (was, now))
    if now.distinct > len(now.counts):  # Only the commonest values are kept.
        before, after = was.missing / max(old_rows, 1), now.missing / max(new_rows, 1)
    if after > max(1.5 * before, before + 0.05):
        yield f"In {name}, {after:.0%} of {was.name!r} is missing; it was {before:.0%}."


def _kind(column: Column) -> str:
    return _KINDS.get(column.kind, "text")


def _example(column: Column) -> str:
    odd = next((value for value in column.counts if not is_typed(str(value))), next(iter(column.counts), None))
    return "" if odd is None else f", with values such as {one_line(repr(odd), 60)}"


def _names(code: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", code, re.IGNORECASE))
