"""What a script's `load` must know of its files, and what was assumed about them."""

import ast
import re
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from chatbot.errors import UsageError
from chatbot.readers.shelf import Shelf
from chatbot.source import load_patterns, parse, replaced


def loadable(code: str, shelf: Shelf) -> dict[str, Any]:
    """What `load` needs to know. Only files that the code may load are looked into."""
    known: dict[str, Any] = {}
    for name in _used(code, shelf) if re.search(r"\bload\b", code) else []:
        try:
            reading = shelf.read(name, for_code=True)
        except UsageError as error:
            known[name] = {"error": str(error)}
            continue
        tables = [
            {"sheet": t.sheet, "position": t.position, "reader": t.reader, "options": t.options} for t in reading.tables
        ]
        is_useful = tables or (reading.text is not None and not reading.is_cut)
        useless = {"error": f"{name} is neither a table nor a document that load can give; open it yourself."}
        known[name] = {"tables": tables, "text": None if tables else reading.text} if is_useful else useless
    return known


def doubts(code: str, shelf: Shelf, *, is_users_own: bool) -> list[str]:
    """What was assumed about the tables and columns that the code uses."""
    if not re.search(r"\bload\(" if is_users_own else r"\b(load|read_csv|read_table|read_excel)\(", code):
        return []
    # The arguments that we wrote name columns which the script may never touch.
    calls = [
        n for n in ast.walk(parse(code) or ast.Pass()) if isinstance(n, ast.Call) and "read_" in ast.unparse(n.func)
    ]
    own = replaced(code, [(option.value, "0") for call in calls for option in call.keywords])
    found = []
    for name in (name for name in _used(code, shelf) if name in shelf.given):
        with suppress(UsageError):
            tables = shelf.read(name).tables
            for table in [t for t in tables if t.sheet and t.sheet in code] or tables[:1]:
                used = {column.name for column in table.columns if column.name in own}
                notes = [n.text for n in table.notes if n.is_doubt and (not used or n.column in (None, *used))]
                found += [f"{name}: {note}" for note in notes]
    return found


def _used(code: str, shelf: Shelf) -> list[str]:
    """The files that the code names; all of them, if it works a name out."""
    names = list(shelf.paths)
    if re.search(r"""(?<![\w.])load\b(?!\(\s*(['"])[^'"]*\1\s*[,)])""", code):
        return names
    matched = {name for name in names for pattern in load_patterns(code) if fnmatchcase(name, pattern)}
    return [name for name in names if name in matched or Path(name).name in code or repr(Path(name).name) in code]
