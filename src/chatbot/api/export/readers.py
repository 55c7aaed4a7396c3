"""`load`, `tables` and `sql` for a script that runs without ask, on files that may have changed."""

import hashlib
import inspect
import pprint
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from chatbot.api.export import helpers
from chatbot.common.errors import UsageError
from chatbot.common.source import calls_sql
from chatbot.data.file_set import FileSet
from chatbot.data.readers.base import DOCUMENTS, Table
from chatbot.data.readers.cells import is_typed
from chatbot.data.readers.decoding import encoding_of
from chatbot.runtime.sandbox.child import chart_style, queries, reading, same_table, tables

_LOAD = """def load(name, sheet=None, **options):
    if "*" in name:
        return stack_tables(name, {file: load(file, sheet, **options) for file in files_matching(name)})
    sheet, how = options.pop("sheet_name", sheet), how_to_read(name)
    if "text" in how and sheet is None:
        return read_text(name, how)
    found = [table for table in how["tables"] if sheet is None or str(sheet) == table["sheet"]]
    return read_now(name, (found or [table for table in how["tables"] if table["position"] == sheet])[0], options)"""
_FIND = """def how_to_read(name):
    like = [known for known in READERS if fnmatchcase(name, known) or Path(known).name == name]
    plain = {"sheet": None, "reader": "read_csv", "options": {}, "cells": None, "raw": None, "kinds": {}}
    return READERS.get(name) or (READERS[like[0]] if like else {"tables": [plain]})"""
_TEXT = """def read_text(name, how):
    if how["text"] is None:
        return Path(path_of(name)).read_text(how["encoding"], "replace")
    check_unchanged(name, how["digest"])
    return how["text"]"""
_TABLES = """def tables(name, raw=False):
    return read_tables(name, [as_it_is_now(name, table) for table in how_to_read(name)["tables"]], raw)"""
_SQL = """def sql(query, /, **frames):
    values = globals().get("inputs", {}) | frames
    texts = " ".join([query, *(value for value in frames.values() if isinstance(value, str))]).lower().replace('"', "")
    attached = [
        as_it_is_now(name, table)
        for name, how in READERS.items()
        for table in how["tables"]
        if any(alias.lower() in texts and alias not in values for alias in table["sql_names"])
    ]
    return run_query(query, tables_named(query, attached, values))"""
_HELPERS = {"load": _LOAD, "tables": _TABLES, "sql": _SQL, "how_to_read": _FIND, "read_text": _TEXT} | {
    name: inspect.getsource(function)
    for module in (helpers, reading, queries, same_table, tables, chart_style)
    for name, function in vars(module).items()
    if (inspect.isfunction(function) and function.__module__.startswith("chatbot.")) or name == "printed_value"
}
_BRANCH = re.compile(
    r'(?m)^    if (?:table\["reader"\] == "(\w+)"|"\*" in name|"(cached)" in table.*):\n(?:        .*\n|\n)+'
)
_DTYPE_KINDS = {"integer": "iuf", "number": "iuf", "date": "M"}


def helpers_for(code: str, readers: str) -> list[str]:
    """The source of each function of ours that the code calls, without the branches for formats that it lacks."""

    def if_needed(branch: re.Match[str]) -> str:
        name = branch[1] or branch[2]
        return branch[0] if (repr(name) in readers if name else "*" in readers) else ""

    found: dict[str, str] = {}
    waiting = [code]
    while waiting:
        for name in re.findall(r"(?<![\w.])(?<!def )(\w+)\(", waiting.pop()):
            if name in _HELPERS and name not in found:
                waiting.append(found.setdefault(name, _BRANCH.sub(if_needed, _HELPERS[name]).rstrip()))
    return list(found.values())


def readers_of(names: dict[str, str], code: str, file_set: FileSet) -> str:
    """The definition of READERS. `names` has, for each file or pattern, the file that shows how it is read."""
    readers = {}
    for key, name in names.items():
        with suppress(UsageError):
            readers[key] = _how_to_read(name, code, file_set, is_pattern=key != name)
    return f"READERS = {pprint.pformat(readers, width=120, sort_dicts=False, compact=True)}"


def _how_to_read(name: str, code: str, file_set: FileSet, *, is_pattern: bool) -> dict[str, Any]:
    path, found = file_set.paths[name], file_set.read(name)
    found = file_set.read(name, in_full=True, is_streamed=any(table.view for table in found.tables))
    how: dict[str, Any] = {"tables": []}
    for table in found.tables:
        entry = table.instructions
        entry["sql_names"] = found.sql_names(name, table) if calls_sql(code) and not is_pattern else []
        entry["kinds"] = {c.name: _DTYPE_KINDS.get(c.kind, "") for c in table.columns if c.name in code}
        if table.reader not in ("read_csv", "read_excel"):
            entry["kinds"] = dict.fromkeys(entry["kinds"], "")
        wants_totals = "totals" in code and bool(table.totals)
        entry["totals"] = entry["totals"] if wants_totals else []
        is_fixed = table.cells is not None or table.reader == "DataFrame" or len(table.totals) > 1 or wants_totals
        layout = None if is_fixed else _layout(table, entry, str(path))
        how["tables"].append(entry | (layout if layout is not None else {"digest": _digest(path)}))
    if found.format in DOCUMENTS:
        return how | {"text": found.text, "digest": _digest(path)}
    if found.tables:
        return how
    encoding = None if found.text is None else encoding_of(path, file_set.overrides.encoding).name
    return how | {"text": None, "encoding": encoding}


def _layout(table: Table, entry: dict[str, Any], path: str) -> dict[str, Any] | None:
    """Instructions that find the table's rows in a longer or shorter file. None if no rule fits even this one."""
    if not table.options.keys() & {"skiprows", "nrows", "names"} or table.is_large:
        return {}
    place = (
        table.header.number
        if table.header
        else max((n for n, row in enumerate(table.left_out) if row.number == n), default=-1)
    )
    header = [cell.strip() for cell in table.header.cells if cell.strip()] if table.header else []
    layout: dict[str, Any] = {
        "options": {option: source for option, source in table.options.items() if option not in ("skiprows", "nrows")},
        "start": place + ("names" in table.options),
        "header": (place, header if table.reader == "read_csv" or not any(map(is_typed, header)) else []),
        "not_data": sorted({"", *(helpers.shape_of(row.cells) for row in table.left_out if row.number > place)}),
    }
    if table.reader == "read_excel":
        first = min(table.places, default=0)
        kept = {helpers.shape_of([*[""] * first, str(value)]) for value in table.columns[0].counts}
        return None if kept.intersection(layout["not_data"]) else layout
    rows = reading.read_cells(entry | {"file": path})
    data = [row for row in rows[place + 1 :] if helpers.shape_of(row) not in layout["not_data"]]
    return layout if len(data) == table.rows or table.is_estimate else None


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
