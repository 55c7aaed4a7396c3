"""Tells a script's `load`, `tables` and `sql` how to read its files."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from chatbot.common.errors import UsageError
from chatbot.common.passages import mentions
from chatbot.common.source import calls_sql, functions_called, helpers_in, load_patterns
from chatbot.data.file_set import MOST_DESCRIBED, FileSet
from chatbot.data.readers.base import DATABASES, DOCUMENTS, Reading, Table
from chatbot.models.evidence import Read

_PANDAS_READERS = {"read_csv", "read_table", "read_excel"}


def loadable(code: str, file_set: FileSet) -> dict[str, Any]:
    """The reading instructions, by file. Only files that the code may load are read."""
    known: dict[str, Any] = {}
    helpers = helpers_in(code)
    loads_whole = bool(helpers & {"load", "tables"} or functions_called(code) & _PANDAS_READERS)
    for name in files_used(code, file_set) if loads_whole or helpers else []:
        try:
            is_streamed = not loads_whole and any(table.view for table in file_set.read(name).tables)
            known[name] = _instructions(name, file_set.read(name, in_full=True, is_streamed=is_streamed), file_set)
        except UsageError as error:
            known[name] = {"error": str(error)}
    return known


def _instructions(name: str, reading: Reading, file_set: FileSet) -> dict[str, Any]:
    if reading.format == "archive" and name not in file_set.archives:
        return {"error": f"{name} is an archive that a task made; open it yourself."}
    if reading.format == "archive" and len(members := list(file_set.archives[name].names.values())) == 1:
        return _instructions(members[0], file_set.read(members[0], in_full=True), file_set)
    if not reading.tables and (reading.text is None or reading.is_cut):
        causes = " ".join(note.text for note in reading.notes if note.is_doubt)
        return {
            "error": f"{name} is neither a table nor a document that load can give; open it yourself. {causes}".strip()
        }
    tables = [
        {
            "file": file_set.archives[name].names[table.member] if table.member else name,
            "sql_names": [] if table.member else reading.sql_names(name, table),
            "rows": table.rows,
            **table.instructions,
        }
        for table in reading.tables
    ]
    is_text = not tables or reading.format in DOCUMENTS
    has_main_table = reading.format not in (*DATABASES, "archive")
    return {"tables": tables, "text": reading.text if is_text else None, "has_main_table": has_main_table}


def tables_read(reads: Sequence[Read], file_set: FileSet) -> dict[str, Table]:
    """The user's tables that a script read, by their file's name, and their sheet's if the file has several."""
    used = {}
    for name, own in reads_by_file(reads, file_set).items():
        sheets_read = {read.table for read in own}
        with suppress(UsageError):
            reading = reading_of(name, file_set)
            main_table = reading.tables[:1] if reading.is_table else []
            for table in [one for one in reading.tables if one.sheet in sheets_read] or main_table:
                used[f"{name}:{table.sheet}" if len(reading.tables) > 1 else name] = table
    return used


def reads_by_file(reads: Sequence[Read], file_set: FileSet) -> dict[str, list[Read]]:
    """The reads of each of the user's files."""
    found: dict[str, list[Read]] = {}
    for read in (read for read in reads if is_users(read.file, file_set)):
        found.setdefault(read.file, []).append(read)
    return found


def is_users(name: str, file_set: FileSet) -> bool:
    return name in file_set.paths and name not in file_set.made


def reading_of(name: str, file_set: FileSet) -> Reading:
    return file_set.read(name, in_full=True, is_streamed=True)


def files_used(code: str, file_set: FileSet) -> list[str]:
    """The files that the code may load: those that it names, or all of them if it computes a file name.

    They are read before it runs. Which of them it did read is in its evidence.
    """
    names = list(file_set.paths)
    if re.search(r"""(?<![\w.])(?:load\b|tables(?=\())(?!\(\s*(['"])[^'"]*\1\s*[,)])""", code):
        return [name for name in names if name not in file_set.archives or Path(name).name in code]
    matched = {name for pattern in load_patterns(code) for name in names if fnmatchcase(name, pattern)}
    if re.search(r"""\bread_(csv|table|excel)\((?!\s*['"])""", code):
        matched |= set(names[:MOST_DESCRIBED])
    if calls_sql(code):
        stems = {name: Path(name).stem for name in names if name not in file_set.archives}
        matched |= {name for name, stem in stems.items() if mentions(code, re.sub(r"\W", " ", stem)) or stem in code}
        readings = replace(file_set, may_embed=False).readings(code)
        sheets = [(name, table.sheet) for name, one in readings.items() for table in one.tables if one.is_table]
        matched |= {
            name for name, sheet in sheets if sheet and (sheet in code or mentions(code, re.sub(r"\W", " ", sheet)))
        }
    return [name for name in names if name in matched or Path(name).name in code or repr(Path(name).name) in code]
