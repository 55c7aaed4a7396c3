"""`load(name)`, as scripts see it."""

from pathlib import Path
from typing import Any


def load(name: str) -> Any:
    """Gives a table in the working folder as a pandas DataFrame."""
    import pandas as pd

    match Path(name).suffix.lower():
        case ".xlsx" | ".xlsm" | ".xls":
            return pd.read_excel(name)
        case ".parquet":
            return pd.read_parquet(name)
        case ".json":
            return pd.read_json(name)
        case ".jsonl" | ".ndjson":
            return pd.read_json(name, lines=True)
    with Path(name).open(errors="replace") as file:
        header = file.readline(2**16)
    return pd.read_csv(name, sep=max(",;\t|", key=header.count))
