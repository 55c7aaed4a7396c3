"""Compares a file with the one that a script was written for."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import cast

from chatbot.common.errors import UsageError
from chatbot.common.text import one_line
from chatbot.data.readers.base import DATABASES, Column, Kind, Overrides, Reading, Table
from chatbot.data.readers.cells import is_missing, is_typed
from chatbot.data.readers.columns import remarks
from chatbot.data.readers.files import read_file
from chatbot.data.readers.formats import format_of
from chatbot.models.state import Outline

_KINDS = {
    "integer": "numbers",
    "number": "numbers",
    "date": "dates",
    "duration": "durations",
    "boolean": "true or false",
}
_MOST_CATEGORIES = 30
_IN_WORDS = {"point": "a decimal point", "comma": "a decimal comma", "dmy": "the day first", "mdy": "the month first"}
_OPPOSITES = {"point": "comma", "comma": "point", "dmy": "mdy", "mdy": "dmy"}
_LARGE_TABLES = ("csv", "jsonl", "parquet", *DATABASES)


def outlines_of(path: Path, overrides: Overrides) -> list[Outline]:
    """What a comparison needs of a file that is too large to be kept."""
    try:
        tables = read_file(path, overrides).tables if format_of(path) in _LARGE_TABLES else []
    except UsageError:
        return []
    return [
        Outline(sheet=one.sheet, kinds={c.name: c.kind for c in one.columns}, conventions=dict(one.conventions))
        for one in tables
    ]


def as_reading(outlines: list[Outline]) -> Reading:
    """Tables with those columns, and no rows."""
    tables = [
        Table(
            [Column(name, cast(Kind, kind)) for name, kind in one.kinds.items()],
            0,
            [],
            "",
            sheet=one.sheet,
            conventions=one.conventions,
        )
        for one in outlines
    ]
    return Reading("csv", 0, tables)


def conventions_of(reading: Reading) -> dict[str, str]:
    """What a file proves of its columns, except of a name that its tables write in different ways."""
    pairs = {pair for table in reading.tables for pair in table.conventions.items()}
    return {column: convention for column, convention in pairs if (column, _OPPOSITES[convention]) not in pairs}


def contradicted(conventions: Mapping[str, str], new: Reading) -> dict[str, str]:
    """Those of an earlier file's conventions that no longer hold. One column's proof counts for its like."""
    now = conventions_of(new)
    broken = {_OPPOSITES[its] for column, its in now.items() if conventions.get(column) != its}
    return {column: was for column, was in conventions.items() if was in broken}


def emptied(name: str, old: Reading, new: Reading, code: str) -> str | None:
    """Words for a column that the code names, which had values and has none. Its sum would pass for a figure of 0."""
    filled = {column.name for table in new.tables for column in table.columns if column.kind != "empty" and table.rows}
    present = {column.name for table in new.tables for column in table.columns}
    for column in (column for table in old.tables for column in table.columns if column.kind != "empty"):
        if column.name in present - filled and _names(code, column.name):
            return f"In {name}, {column.name!r} has no values, which it had in the earlier file"
    return None


def new_words(name: str, old: Reading, new: Reading, code: str) -> str | None:
    """Words for a column that the code names, in which words now stand for numbers or dates. They count as missing."""
    were_clean = {one.name for table in old.tables for one in table.columns if one.counts and not _words_in(one)}
    for column in (column for table in new.tables for column in table.columns if column.name in were_clean):
        if (words := _words_in(column)) and _names(code, column.name):
            found = f"{remarks.named(words)} among its {_kind(column)}"
            return f"In {name}, {column.name!r} has {found}, which would count as missing"
    return None


def _words_in(column: Column) -> dict[str, int]:
    return {text: times for text, times in column.odd.items() if not is_missing(text)}


def change_of_convention(name: str, broken: Mapping[str, str], new: Reading, code: str) -> str | None:
    """Words for a change that bears on a column which the code uses. Code that names no column may use any."""
    named = {column.name for table in new.tables for column in table.columns if _names(code, column.name)}
    for column, was in broken.items():
        if column in named or not named:
            return f"In the earlier file, {column!r} had {_IN_WORDS[was]}, and {name} has {_IN_WORDS[_OPPOSITES[was]]}"
    return None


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
        now = columns.get(was.name)
        if now is None:
            problem = f"{name} has no column {was.name!r}. It has {one_line(', '.join(columns), 300)}"
        elif _kind(was) != _kind(now) and "empty" not in (was.kind, now.kind):
            problem = f"In {name}, {was.name!r} was {_kind(was)} and is now {_kind(now)}{_example(now)}"
        else:
            yield from _of_column(name, was, now, old.rows, new.rows) if was.name in used and old.rows else ()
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
