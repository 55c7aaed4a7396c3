"""Gives a model's `pd.read_csv(name)` the arguments that the file needs, in the code, for all to see.

pandas itself is never patched, so a saved script gives the same numbers.
"""

import ast
import re
from contextlib import suppress
from typing import Any

from chatbot.errors import UsageError
from chatbot.readers.base import Table
from chatbot.readers.shelf import Shelf
from chatbot.source import parse, replaced, text_of

_READERS = ("read_csv", "read_table", "read_excel")
_OF_THE_BYTES = {"engine", "sep", "delimiter", "encoding", "decimal", "thousands", "quotechar", "sheet_name"}
# A model has seen only the table as it is read, so whatever it says of these is a guess.
_GUESSES = _OF_THE_BYTES | {"header", "skiprows", "skipfooter"}
_BY_COLUMN = {"dtype", "converters", "na_values", "usecols", "index_col"}
_OF_THE_GRID = _BY_COLUMN | {"header", "names", "skiprows", "nrows", "parse_dates", "date_format"}


def make_explicit(code: str, shelf: Shelf, users_code: str = "") -> str:
    """Calls that the user wrote stay as they are, even in a repair: it was made for the data that they gave."""
    if (tree := parse(code)) is None:
        return code
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and text_of(code, node) not in users_code]
    changes = [(call, text) for call in calls if (text := _rewritten(code, tree, call, shelf))]
    rewritten = replaced(code, changes)
    return rewritten if parse(rewritten) else code


def _rewritten(code: str, tree: ast.Module, call: ast.Call, shelf: Shelf) -> str | None:
    function, arguments = text_of(code, call.func), list(call.args)
    reader = function.rpartition(".")[2]
    if isinstance(call.func, ast.Attribute) and reader == "parse" and _is_workbook(call.func.value, tree):
        reader, arguments = "read_excel", [call.func.value, *arguments]
    if reader not in _READERS or not 1 <= len(arguments) <= (2 if reader == "read_excel" else 1):
        return None
    nodes = {option.arg or "**": option.value for option in call.keywords}
    nodes |= dict(zip(["sheet_name"], arguments[1:], strict=False))
    source, given = text_of(code, arguments[0]), {name: text_of(code, value) for name, value in nodes.items()}
    name = _constant(arguments[0], tree)
    if "**" in given or "StringIO" in source or (name and (name not in shelf.paths or _is_written(name, code))):
        return None
    tables = [table for known in ([name] if name else shelf.given) for table in _tables(shelf, known)]
    sheet = _literal(nodes["sheet_name"]) if "sheet_name" in nodes else tables[0].position if tables else None
    table = next((t for t in tables if name and sheet is not None and sheet in (t.sheet, t.position)), None)
    if table is None or table.reader not in _READERS or (table.reader != reader and "." not in function):
        # A name or a sheet that is worked out as the script runs: only `load` can know what it needs.
        wanted = {
            option: value
            for option, value in given.items()
            if option == "sheet_name" or not name or option not in _GUESSES
        }
        return _call("load", source, wanted) if any(table.options for table in tables) else None
    function = function.removesuffix(reader) + table.reader
    options, ending = _merged(table, given, nodes)
    is_as_it_was = not given and not options and table.reader == reader
    return None if is_as_it_was else _call(function, source, options) + ending


def _merged(table: Table, given: dict[str, str], nodes: dict[str, ast.expr]) -> tuple[dict[str, str], str]:
    """Our arguments win where they describe the file, and the model's where they say what it wants of it.

    Also gives what must follow the call.
    """
    ours, width = dict(table.options), len(table.columns)
    if ours and all(given.get(name) == source for name, source in ours.items()):
        return given, ""  # Already explicit.
    theirs = {name: source for name, source in given.items() if name not in _GUESSES}
    if "names" in theirs or given.get("header", "0") == "None" or given.get("header", "").startswith("["):
        is_headerless = table.columns[0].name == "column_1"
        names = _literal(nodes["names"]) if "names" in theirs else list(range(width)) if is_headerless else None
        if isinstance(names, list) and len(names) == width and not _BY_COLUMN & theirs.keys():
            rest = {name: source for name, source in theirs.items() if name not in ("names", "parse_dates", "dayfirst")}
            return ours | rest, f".set_axis({names!r}, axis=1)"
        # It wants the rows as they stand, or names that our arguments know nothing of.
        return {**given, **{name: source for name, source in ours.items() if name not in _OF_THE_GRID}}, ""
    return ours | theirs | _joined(table, ours, theirs, nodes), ""


def _joined(table: Table, ours: dict[str, str], theirs: dict[str, str], nodes: dict[str, ast.expr]) -> dict[str, str]:
    """The arguments in which both have a say."""
    joined = {}
    if "parse_dates" in ours:
        wanted = _literal(nodes["usecols"]) or [] if "usecols" in theirs else None
        more = _literal(nodes["parse_dates"]) if "parse_dates" in theirs else []
        dates = [*ast.literal_eval(ours["parse_dates"]), *(more if isinstance(more, list) else [])]
        joined["parse_dates"] = repr([name for name in dict.fromkeys(dates) if wanted is None or name in wanted])
        joined["date_format"] = ours["date_format"]
    if "nrows" in ours and "nrows" in theirs:
        joined["nrows"] = f"min({theirs['nrows']}, {table.rows})"
    for name in {"dtype", "converters", "na_values"} & ours.keys() & theirs.keys():
        if isinstance(nodes[name], ast.Dict) and ours[name] not in theirs[name]:
            joined[name] = f"{{**{ours[name]}, **{theirs[name]}}}"
    return joined


def _call(function: str, source: str, options: dict[str, str]) -> str:
    return f"{function}({', '.join([source, *(f'{name}={value}' for name, value in options.items())])})"


def _tables(shelf: Shelf, name: str) -> list[Table]:
    with suppress(UsageError):
        if (reading := shelf.read(name, for_code=True)).is_table:
            return reading.tables
    return []


def _is_workbook(node: ast.expr, tree: ast.Module) -> bool:
    text = ast.unparse(node)
    return "ExcelFile(" in text or bool(
        re.search(rf"\b{re.escape(text)} = \S*ExcelFile\(|ExcelFile\(.*\) as {re.escape(text)}\b", ast.unparse(tree))
    )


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
