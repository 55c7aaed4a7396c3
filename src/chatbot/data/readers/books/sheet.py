"""A sheet, as the readers of the several formats fill it in."""

import statistics
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from chatbot.common.errors import UsageError
from chatbot.data.readers.grids.grid import Cell, Grid
from chatbot.data.readers.runs import Look, Run, value_of_cell

MOST_CELLS = 30_000_000


class Style(NamedTuple):
    """`meaning` is that of the number format, as `meaning_of` gives it."""

    meaning: str = ""
    is_bold: bool = False
    is_struck: bool = False
    indent: int = 0


@dataclass
class Sheet:
    """`styles` and `runs` are of the cells that have any to speak of."""

    name: str = ""
    position: int = 0
    grid: Grid = field(default_factory=Grid)
    styles: dict[Cell, Style] = field(default_factory=dict)
    runs: dict[Cell, list[Run]] = field(default_factory=dict)
    is_read_by_pandas: bool = True

    def apply_styles(self) -> None:
        """Puts what the styles and runs say into the grid, once that has its rows."""
        grid, rows = self.grid, self.grid.rows
        styles = {(n, p): one for (n, p), one in self.styles.items() if n < len(rows) and any(rows[n][p : p + 1])}
        grid.formats = {cell: style.meaning for cell, style in styles.items() if style.meaning}
        for (number, place), style in styles.items():
            if style.indent and not any(rows[number][:place]):
                grid.indents[number] = style.indent
        bold = Counter(number for (number, _), style in styles.items() if style.is_bold)
        usual = statistics.median_low(bold[number] for number, row in enumerate(rows) if any(row)) if bold else 0
        grid.bold = {number for number, cells in bold.items() if cells > usual}
        struck = [cell for cell, style in styles.items() if style.is_struck and cell not in self.runs]
        by_row = Counter(number for number, _ in struck)
        grid.struck = {number for number, cells in by_row.items() if cells > sum(map(bool, rows[number])) / 2}
        lone = {(n, p): [Run(rows[n][p], Look(is_struck=True))] for n, p in struck if n not in grid.struck}
        for (number, place), runs in (self.runs | lone).items():
            if number < len(rows) and place < len(rows[number]):
                rows[number][place] = value_of_cell(runs, grid, number)
                self.is_read_by_pandas = False


def size_of(filled: Collection[Cell], path: Path, name: str) -> tuple[int, int]:
    """The height and width of a sheet. Raises UsageError if it is too large."""
    height, width = (max((cell[side] + 1 for cell in filled), default=0) for side in (0, 1))
    if height * width > MOST_CELLS:
        raise UsageError(f"In {path}, {name!r} spans {height:,} × {width:,} cells; the limit is {MOST_CELLS:,}.")
    return height, width


def attribute(element: ElementTree.Element, name: str) -> str:
    """An attribute's value, whatever its namespace; "" if there is none."""
    return next((value for key, value in element.items() if key.rpartition("}")[2] == name), "")
