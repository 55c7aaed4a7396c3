"""Whether a job's chart or file is right, and its answer short."""

import math
from pathlib import Path

import pandas as pd

from benchmarks.accuracy.scoring import first_lines

_LONGEST_PROSE = 400


def are_right(job, result):
    """A chart is judged by the result of the script that drew it: each label must stand beside its number."""
    prose = "".join(line for line in first_lines(result["answer"]).splitlines() if not line.startswith("|"))
    if len(prose) > _LONGEST_PROSE or "```" in prose:
        return False
    if job.saved:
        return _is_saved(*job.saved, result.get("files", []))
    rows = [row for drawn in result.get("drawn", []) for row in _rows(drawn)]
    return len(rows) == len(job.charted) and all(
        any(_has(row, label) and _has(row, number) for row in rows) for label, number in job.charted.items()
    )


def _is_saved(name, rows, cells, files):
    path = next((Path(file) for file in files if Path(file).name == name and Path(file).exists()), None)
    if path is None:
        return False
    table = pd.read_excel(path) if path.suffix == ".xlsx" else pd.read_csv(path)
    return len(table) == rows and all(_has(table.to_numpy().ravel().tolist(), cell) for cell in cells)


def _rows(value):
    pairs = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [[key, *(part.values() if isinstance(part, dict) else [part])] for key, part in pairs]


def _has(cells, wanted):
    if isinstance(wanted, str):
        return any(str(cell) == wanted for cell in cells)
    return any(isinstance(cell, int | float) and math.isclose(cell, wanted, abs_tol=0.006) for cell in cells)
