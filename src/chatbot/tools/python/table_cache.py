"""Keeps large tables as Parquet once they are parsed, so that the next script loads them in a fraction of the time."""

import hashlib
import logging
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from chatbot.common.errors import TaskError
from chatbot.common.source import helpers_in
from chatbot.data.file_set import FileSet
from chatbot.data.readers.plain import fingerprint
from chatbot.runtime.sandbox.script import Execution, Input, Script

log = logging.getLogger(__name__)

SMALLEST = {"read_csv": 20_000_000, "read_excel": 2_000_000}
"""The size from which a file's tables are kept, by their reader."""
_MOST_BYTES = 2_000_000_000
# Only this code writes to the cache. A script could otherwise change what later ones take for the user's data.
_CONVERT = """
import pandas as pd
import pyarrow

table = load(*inputs["table"])
table.to_parquet("table.parquet", compression="lz4")
result = table.equals(back := pd.read_parquet("table.parquet")) and table.dtypes.equals(back.dtypes)
"""


def with_cached_tables(script: Script, file_set: FileSet, run: Callable[[Script, Path], Execution]) -> Script:
    """The script with a Parquet file for each large table that it loads. `run` runs a script in the sandbox."""

    def cached(name: str, table: dict[str, Any]) -> dict[str, Any]:
        path = file_set.paths[table["file"]]
        is_named = len(script.loadable[name]["tables"]) == 1 or table["sheet"] in script.code
        is_large = path.stat().st_size >= SMALLEST.get(table["reader"], float("inf"))
        if table["view"] or table["cells"] or not (is_large and is_named):
            return table

        def fill(folder: Path) -> None:
            inputs = {"table": Input([name, table["sheet"]])}
            done = run(
                Script(_CONVERT, inputs, {table["file"]: path}, loadable={name: script.loadable[name]}), folder / "made"
            )
            if done.report and done.report.result is True:  # Otherwise the empty folder saves trying again.
                done.files["table.parquet"].rename(folder / "table.parquet")
            shutil.rmtree(folder / "made", ignore_errors=True)

        key = hashlib.sha256(repr([fingerprint(path), table["reader"], table["options"]]).encode()).hexdigest()[:32]
        try:
            file = file_set.overrides.cache.folder("tables", key, fill, _MOST_BYTES) / "table.parquet"
        except (TaskError, OSError) as error:
            log.warning("A table is not cached", exc_info=error)
            return table
        return table | {"cached": str(file)} if file.is_file() else table

    if not helpers_in(script.code):
        return script
    loadable = {
        name: entry | {"tables": [cached(name, table) for table in entry["tables"]]} if "tables" in entry else entry
        for name, entry in script.loadable.items()
    }
    return replace(script, loadable=loadable)
