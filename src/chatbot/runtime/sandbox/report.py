"""The report that a script's process writes. Untrusted code produced it, so it is validated."""

import os
import stat
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from chatbot.models.evidence import Match, Read, Use

_LARGEST_REPORT = 128 * 2**20


class Crash(BaseModel):
    """An exception that ended a script. `child/crash.py` writes it."""

    type: str
    message: str
    traceback: str = ""
    line_number: int | None = None
    column: int | None = None
    is_raised_by_script: bool = False
    is_import_error: bool = False
    missing_module: str | None = None
    cause: str | None = None
    """The sandbox limit that it hit, if any: "network", "disk_full", "file_size" or "input"."""
    facts: list[str] = Field(default_factory=list)
    near: dict[str, list[str]] = Field(default_factory=dict)
    """For each column, key, variable or file that was not found, the real ones nearest to it."""


class SavedWorkbook(BaseModel):
    """A workbook that openpyxl opened and saved. `child/workbooks.py` writes it. Sheets go by their first names."""

    checksums: list[int]
    source: list[int]
    """The checksums of the file that it was opened from."""
    moves: list[tuple[str, Literal["row", "column"], NonNegativeInt, int]]
    """Each insertion and deletion: its sheet, its axis, its place from 0, and by how many it moved what follows."""
    kept: dict[str, str]
    """The sheets that were not deleted, each with the name that it was saved under."""
    retyped: list[tuple[str, tuple[NonNegativeInt, NonNegativeInt]]]
    """The cells that were given the very formula that they had: each one's sheet, row and column."""
    has_rich_text: bool
    wrote_before_moving: bool = False
    """Whether rows or columns were moved after the script had written a formula."""


class Report(BaseModel):
    result: Any = None
    result_type: str | None = None
    """None if the script gave no value."""
    part_types: dict[str, str] = Field(default_factory=dict)
    has_nan: bool = False
    """Whether any None in the result stands for NaN."""
    is_drawing: bool = False
    """Whether it gave no value of its own. Any result is then only what it plotted."""
    missing_letters: str = ""
    """The letters in its charts that no installed font has."""
    is_sorted: bool = False
    is_keyed_by_data: bool = False
    """Whether the result is a mapping with a key that the script did not name itself."""
    crash: Crash | None = None
    findings: list[tuple[str, str]] = Field(default_factory=list)
    """Signs that a filter, a join or a read went wrong, each a label and a sentence; see `child/evidence.py`."""
    reads: list[Read] = Field(default_factory=list)
    has_queried: bool = False
    trail: list[str] = Field(default_factory=list)
    """What it read, and what its filters and joins left; see `child/trail.py`."""
    matches: dict[str, Match] = Field(default_factory=dict)
    uses: list[Use] = ["unseen"]
    """What it depended on beside its files: the clock, chance and so on; see `child/dependence.py`."""
    files_touched: list[str] = Field(default_factory=list)
    """Those of its files that Python opened or measured."""
    workbooks: list[SavedWorkbook] = Field(default_factory=list)
    lines_done: int = 0
    """For a cell, the last line of the last statement that ran to its end."""


def read_report(path: Path) -> Report | None:
    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                return Report.model_validate_json(file.read(_LARGEST_REPORT))
    except (OSError, ValidationError):
        pass
    return None
