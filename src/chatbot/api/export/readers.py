"""`load`, `tables` and `sql` for a script that runs without ask."""

import ast
import inspect
import re
from typing import Any

from chatbot.common.source import calls_sql, load_patterns
from chatbot.data.file_set import FileSet
from chatbot.tools.python.loading import loadable
from chatbot.tools.sandbox.child import queries, reading, tables

_LOAD = """def load(name, sheet=None, **options):
    readers = {{
{readers}
    }}
    return readers[name, options.pop("sheet_name", sheet)](**options)"""
_TABLES = """def tables(name, raw=False):
    return read_tables(name, TABLES[name], raw)"""
_SQL = """def sql(query, /, **frames):
    attached = [table for listed in TABLES.values() for table in listed]
    return run_query(query, tables_named(query, attached, globals().get("inputs", {}) | frames))"""
_HELPERS = {
    name: inspect.getsource(function)
    for module in (reading, queries, tables)
    for name, function in vars(module).items()
    if inspect.isfunction(function) and name != "querier"
}
_HELPERS_IMPORTS = "from contextlib import closing\nfrom pathlib import Path\nfrom typing import Any"


def readers_for(code: str, file_set: FileSet) -> str:
    """The definitions of those of the three that the code calls."""
    parts = [_loader(code, file_set)] if re.search(r"(?<![\w.])load\(", code) else []
    parts += [_TABLES] * bool(re.search(r"(?<![\w.])tables\(", code)) + [_SQL] * calls_sql(code)
    if "TABLES" in "".join(parts):
        listed = {
            name: [table | {"file": str(file_set.paths[table["file"]])} for table in entry.get("tables", ())]
            for name, entry in loadable(code, file_set).items()
        }
        parts.insert(0, f"TABLES = {listed!r}")
    helpers = _helpers_of("\n".join(parts), {})
    return "\n\n".join([_HELPERS_IMPORTS, *helpers.values(), *parts] if helpers else parts)


def _helpers_of(code: str, found: dict[str, str]) -> dict[str, str]:
    """The source of each function that the code calls, directly or not."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Name) and node.id in _HELPERS and node.id not in found:
            found[node.id] = _HELPERS[node.id]
            _helpers_of(found[node.id], found)
    return found


def _loader(code: str, file_set: FileSet) -> str:
    readers: dict[tuple[str, Any], str] = {}
    stacked = {pattern: file_set.matching(pattern) for pattern in load_patterns(code)}
    for pattern, names in stacked.items():
        readers[pattern, None] = f"lambda: stack_tables({pattern!r}, {{n: load(n) for n in {names!r}}})"
    for name in [name for name in file_set.paths if name in code + repr(stacked)] or file_set.paths:
        for entry in loadable(
            f"load({name!r})", file_set.only([name]) if name in file_set.given else file_set
        ).values():
            for place, table in enumerate(entry.get("tables", ())):
                for sheet in [None] * (place == 0) + [table["sheet"]] * bool(table["sheet"]):
                    readers.setdefault((name, sheet), _reader(table | {"file": str(file_set.paths[table["file"]])}))
            if entry.get("text") is not None:
                readers[name, None] = f"lambda: {entry['text']!r}"
    return _LOAD.format(readers="\n".join(f"        {key!r}: {reader}," for key, reader in readers.items()))


def _reader(table: dict[str, Any]) -> str:
    """A plain pandas call where one will do, so that the script is easy to read and to change."""
    if table["reader"].startswith("read_") and table["cells"] is None:
        arguments = [repr(table["file"]), *(f"{option}={source}" for option, source in table["options"].items())]
        return f"functools.partial(pd.{table['reader']}, {', '.join(arguments)})"
    if table["reader"] == "json_normalize":
        options = ", ".join(f"{option}={source}" for option, source in table["options"].items())
        return f"lambda: read_json_table({table['file']!r}, {options})"
    return f"lambda **options: read_table({table!r}, options)"
