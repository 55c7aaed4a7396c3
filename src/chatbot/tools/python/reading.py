"""What a script's `load` must know of its files, and what was assumed about them."""

import re
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from chatbot.errors import UsageError
from chatbot.passages import mentions
from chatbot.readers import relations
from chatbot.readers.base import Table
from chatbot.readers.shelf import MOST_DESCRIBED, Shelf
from chatbot.source import calls_sql, load_patterns
from chatbot.text import count


def loadable(code: str, shelf: Shelf) -> dict[str, Any]:
    """What `load` needs to know. Only files that the code may load are looked into."""
    known: dict[str, Any] = {}
    for name in _used(code, shelf) if re.search(r"\b(load|sql|read_csv|read_table|read_excel)\b", code) else []:
        try:
            reading = shelf.read(name, for_code=True)
        except UsageError as error:
            known[name] = {"error": str(error)}
            continue
        tables = [
            {"sheet": t.sheet, "position": t.position, "reader": t.reader, "options": t.options}
            | {"rows": t.rows, "sql_names": reading.sql_names(name, t)}
            for t in reading.tables
        ]
        is_useful = tables or (reading.text is not None and not reading.is_cut)
        useless = {"error": f"{name} is neither a table nor a document that load can give; open it yourself."}
        known[name] = {"tables": tables, "text": None if tables else reading.text} if is_useful else useless
    return known


def doubts(code: str, shelf: Shelf, *, is_users_own: bool) -> list[str]:
    """What was assumed about the tables and columns that the code uses, and what in them could mislead it."""
    if not re.search(r"\b(load|sql)\(" if is_users_own else r"\b(load|sql|read_csv|read_table|read_excel)\(", code):
        return []
    found, used = [], {}
    for name in (name for name in _used(code, shelf) if name in shelf.given):
        with suppress(UsageError):
            tables = shelf.read(name).tables
            for table in [t for t in tables if t.sheet and t.sheet in code] or tables[:1]:
                used[f"{name}:{table.sheet}" if len(tables) > 1 else name] = table
                found += [f"{name}: {note}" for note in _notes_on(table, code)]
    for join in relations.joins(used) if len(used) <= MOST_DESCRIBED else ():
        if join.loose > join.exact:
            rows = count(join.loose - join.exact, "row")
            found.append(
                f"{join.table}: in {rows}, {join.column!r} matches {join.target} only if case and spaces are ignored."
            )
    return found


def _notes_on(table: Table, code: str) -> list[str]:
    used = {column.name for column in table.columns if column.name in code}
    notes = [note.text for note in table.notes if note.is_doubt and (not used or note.column in (None, *used))]
    # A script that changes the case of its text has seen to the spellings.
    is_unified = re.search(r"\b(lower|upper|title|capitalize|casefold)\(", code, re.IGNORECASE)
    notes = [note for note in notes if not (is_unified and note.endswith("count as different."))]
    if relations.has_suspect_duplicates(table):
        notes.append(f"{table.duplicate_rows:,} of its {table.rows:,} rows are exact repeats of another.")
    return notes


def _used(code: str, shelf: Shelf) -> list[str]:
    """The files that the code names; all of them, if it works a name out."""
    names = list(shelf.paths)
    if re.search(r"""(?<![\w.])load\b(?!\(\s*(['"])[^'"]*\1\s*[,)])""", code):
        return names
    matched = {name for name in names for pattern in load_patterns(code) if fnmatchcase(name, pattern)}
    if re.search(r"""\bread_(csv|table|excel)\((?!\s*['"])""", code):
        matched |= set(names[:MOST_DESCRIBED])
    if calls_sql(code):
        matched |= {
            name for name in names if mentions(code, re.sub(r"\W", " ", Path(name).stem)) or Path(name).stem in code
        }
        sheets = [(name, table.sheet) for name, one in shelf.readings(code).items() for table in one.tables]
        matched |= {name for name, sheet in sheets if sheet and mentions(code, re.sub(r"\W", " ", sheet))}
    return [name for name in names if name in matched or Path(name).name in code or repr(Path(name).name) in code]
