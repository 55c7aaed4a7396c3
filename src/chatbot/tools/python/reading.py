"""Sees to it that a script reads files as they were really saved. pandas itself is never patched."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from chatbot.errors import UsageError
from chatbot.readers.base import Table
from chatbot.readers.shelf import Shelf
from chatbot.source import parse, replaced, text_of

_READERS = {"read_csv": "read_csv", "read_table": "read_csv", "read_excel": "read_excel"}
# A model has not seen the bytes, so whatever it says of these is a guess.
_OF_THE_FILE = {
    "engine",
    "sep",
    "delimiter",
    "encoding",
    "decimal",
    "thousands",
    "quotechar",
    "dayfirst",
    "date_format",
}
_OF_THE_LAYOUT = {"header", "names", "skiprows", "skipfooter"}
_BY_COLUMN = {"dtype", "converters", "na_values", "parse_dates", "date_format", "usecols", "nrows"}


def make_explicit(code: str, shelf: Shelf) -> str:
    """Gives each of a model's `pd.read_csv(name)` the arguments that the file needs, in the code, for all to see."""
    if (tree := parse(code)) is None:
        return code
    changes = []
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        reader = _READERS.get(ast.unparse(call.func).rpartition(".")[2])
        if reader and len(call.args) == 1 and (text := _rewritten(code, tree, call, reader, shelf)):
            changes.append((call, text))
    rewritten = replaced(code, changes)
    return rewritten if parse(rewritten) else code


def loadable(code: str, shelf: Shelf) -> dict[str, Any]:
    """What `load` needs to know. Only files that the code may load are looked into."""
    known: dict[str, Any] = {}
    for name in _used(code, shelf) if re.search(r"\bload\b", code) else []:
        try:
            reading = shelf.read(name, for_code=True)
        except UsageError as error:
            known[name] = {"error": str(error)}
            continue
        tables = [{"sheet": t.sheet, "reader": t.reader, "options": t.options} for t in reading.tables]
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
    return [name for name in names if Path(name).name in code or repr(Path(name).name) in code]


def _rewritten(code: str, tree: ast.Module, call: ast.Call, reader: str, shelf: Shelf) -> str | None:
    source, given = text_of(code, call.args[0]), {option.arg or "**": option.value for option in call.keywords}
    if (name := _constant(call.args[0], tree)) is None:
        # A name that is worked out as the script runs: only `load` can know what that file needs.
        is_needed = any(table.options for name in shelf.given for table in _tables(shelf, name, reader))
        return f"load({source})" if not given and "StringIO" not in source and is_needed else None
    if name not in shelf.paths or "**" in given or _is_written(name, code):
        return None
    tables = list(_tables(shelf, name, None))
    sheet = _literal(given.get("sheet_name", ast.Constant(0)))
    if (table := next((t for n, t in enumerate(tables) if sheet in (n, t.sheet) and sheet is not None), None)) is None:
        return None
    if table.reader not in _READERS.values():
        return f"load({source})"
    options = _merged(table, {option: text_of(code, value) for option, value in given.items()}, given)
    function = text_of(code, call.func)
    if table.reader != reader and "." not in function:
        return f"load({source})"
    function = re.sub(r"\w+$", table.reader, function) if "." in function else function
    is_plain = not given and not table.options and function == text_of(code, call.func)
    return None if is_plain else f"{function}({', '.join([source, *(f'{k}={v}' for k, v in options.items())])})"


def _merged(table: Table, theirs: dict[str, str], nodes: dict[str, ast.expr]) -> dict[str, str]:
    """Our arguments win where they describe the file, and the model's where they say what it wants of it."""
    ours = dict(table.options)
    theirs = {name: value for name, value in theirs.items() if name not in _OF_THE_FILE and name != "sheet_name"}
    if theirs.get("header") == "0" and "names" not in theirs:
        del theirs["header"]
    is_our_layout = all(theirs[name] == ours.get(name) for name in _OF_THE_LAYOUT & theirs.keys())
    if not is_our_layout:
        return {name: value for name, value in ours.items() if name not in _OF_THE_LAYOUT | _BY_COLUMN} | theirs
    wanted = _literal(nodes["usecols"]) if "usecols" in theirs else None
    if "parse_dates" in ours:
        dates = [
            name for name in ast.literal_eval(ours["parse_dates"]) if "usecols" not in theirs or name in (wanted or [])
        ]
        theirs["parse_dates"] = repr(dates)
    for name in {"dtype", "converters", "na_values"} & ours.keys() & theirs.keys():
        if isinstance(nodes[name], ast.Dict) and ours[name] not in theirs[name]:
            theirs[name] = f"{{**{ours[name]}, **{theirs[name]}}}"
    return ours | theirs


def _tables(shelf: Shelf, name: str, reader: str | None) -> Iterator[Table]:
    with suppress(UsageError):
        reading = shelf.read(name, for_code=True)
        yield from (table for table in reading.tables if reading.is_table and reader in (None, table.reader))


def _is_written(name: str, code: str) -> bool:
    """Before it is read, so that the file is no longer the one we saw."""
    written = re.search(rf"""\.to_\w+\(\s*['"]{re.escape(name)}['"]""", code)
    return bool(written and re.search(rf"""read_\w+\(\s*['"]{re.escape(name)}['"]""", code[written.end() :]))


def _constant(node: ast.expr, tree: ast.Module) -> str | None:
    """A text, or a variable that is set to one just once."""
    if isinstance(node, ast.Name):
        stores = [
            n for n in ast.walk(tree) if isinstance(n, ast.Name) and n.id == node.id and isinstance(n.ctx, ast.Store)
        ]
        settings = [n.value for n in ast.walk(tree) if isinstance(n, ast.Assign) and n.targets == stores]
        node = settings[0] if len(stores) == 1 and settings else node
    return node.value.removeprefix("./") if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _literal(node: ast.expr) -> Any:
    with suppress(ValueError, TypeError):
        return ast.literal_eval(node)
    return None
