"""`load(name)` and `tables(name)`, as scripts see them."""

import os
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from .reading import read_table, read_tables

_BY_SUFFIX = {".parquet": "read_parquet", ".json": "read_json"} | dict.fromkeys((".xlsx", ".xls", ".ods"), "read_excel")


OnRead = Callable[[str, str | None], None]
"""Told the name of each file that is read, and that of its table."""


def loader(known: dict[str, Any], on_read: OnRead = lambda file, table: None) -> Callable[..., Any]:
    """Builds a script's `load` function. `known` has, for each file, its tables, its text, or why it cannot be read."""

    def load(name: Any, sheet: str | int | None = None, **overrides: Any) -> Any:
        """Gives a table as a pandas DataFrame, or a document as text. Other keywords go to pandas.

        A pattern such as "*.csv" gives the tables that match as one.
        """
        name = os.fspath(name) if isinstance(name, os.PathLike) else name
        if isinstance(name, str) and "*" in name and name not in known:
            return stack_tables(name, {key: load(key, sheet, **overrides) for key in known if fnmatchcase(key, name)})
        key = _key_of(name, known)
        if key is None:
            import pandas as pd

            reader = _BY_SUFFIX.get(Path(str(name)).suffix.lower(), "read_csv")
            options = {"engine": "calamine"} if reader == "read_excel" else {}
            return getattr(pd, reader)(name, **options | overrides, **({} if sheet is None else {"sheet_name": sheet}))
        if "error" in known[key]:
            raise ValueError(known[key]["error"])
        tables = known[key]["tables"]
        if not tables or (sheet is None and known[key]["text"] is not None):
            on_read(key, None)
            return known[key]["text"]
        if "sheet_name" in overrides and (sheet := overrides.pop("sheet_name")) is None:  # As in pandas: all of them.
            return {t["sheet"]: read(key, t, overrides) for t in sorted(tables, key=lambda t: t["position"])}
        # A document's tables are named "1", "2" and so on, so 1 means the first of them.
        chosen = [t for t in tables if str(sheet) == t["sheet"] and (known[key]["text"] or sheet == t["sheet"])]
        chosen = chosen or [t for t in tables if sheet in (None, t["position"])]
        if not chosen:
            raise ValueError(f"{key} has no table in a sheet {sheet!r}; it has {[t['sheet'] for t in tables]}")
        if sheet is None and len(tables) > 1 and not known[key]["has_main_table"]:
            raise ValueError(f"{key} has several tables, so give one as sheet=...: {[t['sheet'] for t in tables]}")
        return read(key, chosen[0], overrides)

    def read(key: str, table: dict[str, Any], overrides: dict[str, Any]) -> Any:
        on_read(key, table["sheet"])
        return read_table(table, overrides)

    return load


def lister(known: dict[str, Any], on_read: OnRead) -> Callable[..., Any]:
    """Builds a script's `tables` function."""

    def tables(name: Any, raw: bool = False) -> dict[str, Any]:
        """Gives every table of a file by its name: as a DataFrame or, if `raw`, as its rows of cell text."""
        name = os.fspath(name)
        key = name if name in known else _key_of(name, known)
        if key is None:
            raise FileNotFoundError(f"tables() reads attached files and those of earlier tasks, and {name} is neither")
        if "error" in known[key]:
            raise ValueError(known[key]["error"])
        for table in known[key]["tables"]:
            on_read(key, table["sheet"])
        return read_tables(key, known[key]["tables"], raw)

    return tables


def stack_tables(pattern: str, tables: dict[str, Any]) -> Any:
    """Concatenates tables. It refuses different columns, whose gaps a sum or a mean would silently skip."""
    import pandas as pd

    if not tables:
        raise FileNotFoundError(f"No attached file matches {pattern}")
    first, columns = next((name, set(table.columns)) for name, table in tables.items())
    if odd := next((name for name, table in tables.items() if set(table.columns) != columns), None):
        raise ValueError(f"{odd} has the columns {list(tables[odd])}, but {first} has {list(tables[first])}")
    origin = "source_file" if "file" in columns else "file"
    return pd.concat([table.assign(**{origin: name}) for name, table in tables.items()], ignore_index=True)


def _key_of(name: Any, known: dict[str, Any]) -> str | None:
    """The known file that a name refers to. A file that the script has overwritten no longer counts as known."""
    if not isinstance(name, str):
        return None
    path = Path(name)
    if not path.exists():
        alike = [key for key in known if Path(key).name == path.name]
        return alike[0] if len(alike) == 1 else None
    key = path.absolute().as_posix().removeprefix(f"{Path.cwd()}/")
    return key if key in known and (path.is_symlink() or path.stat().st_mtime == 0) else None
