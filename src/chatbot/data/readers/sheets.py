"""Workbooks: xlsx, xls and ods."""

import datetime
import itertools
import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from chatbot.common.errors import UsageError
from chatbot.common.text import one_line
from chatbot.data.readers.arguments import pandas_options
from chatbot.data.readers.base import HEAD_ROWS, Overrides, Table
from chatbot.data.readers.grid import MOST_CELLS, Scan, read_grid, scan

LARGEST_WORKBOOK = 100_000_000
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")


def read_sheets(path: Path, overrides: Overrides) -> list[Table]:
    """Reads the non-empty sheets. Hidden sheets, and those of one cell or column such as a cover, come last."""
    tables = []
    for position, name, found in _scans(path, MOST_CELLS):
        grid = read_grid(found, overrides, is_sheet=True)
        options = {"sheet_name": repr(name), "engine": "'calamine'"} | pandas_options(grid, found, is_sheet=True)
        head = list(itertools.islice(grid.records(), HEAD_ROWS))
        table = Table(grid.columns(), grid.rows, head, "read_excel", options, grid.notes, sheet=name, position=position)
        tables.append(replace(table, duplicate_rows=grid.tally.duplicate_rows, is_sampled=grid.tally.is_partial))
    return sorted(tables, key=lambda table: len(table.columns) < 2 or not table.rows)


def records_of_sheets(path: Path) -> list[list[dict[str, Any]]]:
    return [list(read_grid(found, Overrides(), is_sheet=True).records()) for *_, found in _scans(path, math.inf)]


def _scans(path: Path, most_cells: float) -> list[tuple[int, str, Scan]]:
    scans = []
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            for position, sheet in sorted(
                enumerate(sheets), key=lambda pair: pair[1].visible != SheetVisibleEnum.Visible
            ):
                cells = book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
                scans.append(
                    (position, sheet.name, scan(([_as_text(cell) for cell in row] for row in cells), most_cells))
                )
    except CalamineError as error:
        if isinstance(error, PasswordError) or _ENCRYPTED in path.read_bytes():
            raise UsageError(f"{path} is locked with a password. Save a copy without one.") from error
        raise UsageError(f"{path} is damaged, or is no workbook ({one_line(str(error), 100)}).") from error
    if not (scans := [entry for entry in scans if entry[2].rows]):
        raise UsageError(f"{path} is empty: none of its sheets holds anything.")
    return scans


def _as_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return str(int(cell))
    if isinstance(cell, float) and re.fullmatch(r"-?\d+\.\d{3}", repr(cell)):
        return f"{cell}0"  # A stored 1.234 is no text with a thousands mark.
    return cell.isoformat(" ") if isinstance(cell, datetime.datetime) else str(cell)
