"""`load(name)`, as scripts see it. The host has worked out how each file is read; this only does it."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

_BY_SUFFIX = {".xlsx": "read_excel", ".xls": "read_excel", ".parquet": "read_parquet", ".json": "read_json"}


def loader(known: dict[str, Any]) -> Callable[..., Any]:
    """`known` holds, by file name, a list of tables, a document's text, or why the file cannot be read."""

    def load(name: Any, sheet: str | int | None = None, **overrides: Any) -> Any:
        """Gives a table as a pandas DataFrame, or a document as text. Other keywords go to pandas."""
        sheet = overrides.pop("sheet_name", sheet)
        if (key := _key_of(name, known)) is None:
            import pandas as pd

            reader = _BY_SUFFIX.get(Path(str(name)).suffix.lower(), "read_csv")
            return getattr(pd, reader)(name, **overrides, **({} if sheet is None else {"sheet_name": sheet}))
        if "error" in known[key]:
            raise ValueError(known[key]["error"])
        if not (tables := known[key]["tables"]):
            return known[key]["text"]
        sheets = [table["sheet"] for table in tables]
        if isinstance(sheet, str) and sheet not in sheets:
            raise ValueError(f"{key} has no sheet {sheet!r}; it has {sheets}")
        return _read(key, tables[sheets.index(sheet) if isinstance(sheet, str) else sheet or 0], overrides)

    return load


def _key_of(name: Any, known: dict[str, Any]) -> str | None:
    """Not for a file that the script has written itself, which is no longer what the host saw."""
    if not isinstance(name, str | Path):
        return None
    path = Path(name)
    if not path.exists():
        alike = [key for key in known if Path(key).name == path.name]
        return alike[0] if len(alike) == 1 else None
    key = next((key for key in known if Path(key).absolute() == path.absolute()), None)
    return key if path.is_symlink() or path.stat().st_mtime == 0 else None


def _read(name: str, table: dict[str, Any], overrides: dict[str, Any]) -> Any:
    import pandas as pd

    options = {option: eval(source) for option, source in table["options"].items()}
    if table["reader"] == "DataFrame":
        return pd.DataFrame(**options)
    if table["reader"] == "json_normalize":
        with Path(name).open(encoding=options["encoding"], errors="replace") as file:
            rows = [json.loads(line) for line in file if line.strip()] if "lines" in options else json.load(file)
        rows = rows if options.get("key") is None else rows[options["key"]]
        return pd.json_normalize([row if isinstance(row, dict) else {"value": row} for row in rows])
    if isinstance(wanted := overrides.get("usecols"), list) and "parse_dates" in options:
        options["parse_dates"] = [column for column in options["parse_dates"] if column in wanted]
    return getattr(pd, table["reader"])(name, **options | overrides)
