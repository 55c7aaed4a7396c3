"""Cells and rectangles of cells, and their names. Rows and columns are counted from 0."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

Place = tuple[int, int]
"""A row and a column."""
LAST_ROW, LAST_COLUMN = 1_048_575, 16_383
_CORNER = re.compile(r"\$?([A-Za-z]*)\$?([0-9]*)")


class Area(NamedTuple):
    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def named(cls, name: str) -> "Area":
        """From a name such as B2, $B$2:D9, B:D or 2:9. Raises ValueError for any other text."""
        corners = [_CORNER.fullmatch(corner) for corner in name.split(":")]
        first, last = corners[0], corners[-1]
        if not (name and first and last):
            raise ValueError(f"{name!r} names no cells")
        rows = sorted(int(one[2]) - 1 for one in (first, last)) if first[2] else [0, LAST_ROW]
        columns = sorted(column_number(one[1]) for one in (first, last)) if first[1] else [0, LAST_COLUMN]
        return cls(rows[0], columns[0], rows[1], columns[1])

    @property
    def name(self) -> str:
        first, last = cell_name((self.top, self.left)), cell_name((self.bottom, self.right))
        return first if first == last else f"{first}:{last}"

    @property
    def height(self) -> int:
        return self.bottom - self.top + 1

    @property
    def width(self) -> int:
        return self.right - self.left + 1

    def holds(self, place: Place) -> bool:
        return self.top <= place[0] <= self.bottom and self.left <= place[1] <= self.right

    def places(self) -> Iterator[Place]:
        return itertools.product(range(self.top, self.bottom + 1), range(self.left, self.right + 1))


@functools.cache
def column_number(letters: str) -> int:
    return functools.reduce(lambda number, letter: number * 26 + ord(letter) - 64, letters.upper(), 0) - 1


@functools.cache
def column_letters(number: int) -> str:
    return (column_letters(number // 26 - 1) if number >= 26 else "") + chr(65 + number % 26)


def cell_name(place: Place) -> str:
    return f"{column_letters(place[1])}{place[0] + 1}"


def place_named(name: str) -> Place:
    letters = name.rstrip("0123456789")
    return int(name[len(letters) :]) - 1, column_number(letters)


def areas_of(places: Iterable[Place]) -> list[Area]:
    """Rectangles that hold just these cells, in reading order."""
    runs: list[Area] = []
    for row, column in sorted(places, key=lambda place: place[::-1]):
        if runs and (runs[-1].left, runs[-1].bottom) == (column, row - 1):
            runs[-1] = runs[-1]._replace(bottom=row)
        else:
            runs.append(Area(row, column, row, column))
    areas: list[Area] = []
    for run in sorted(runs, key=lambda run: (run.top, run.bottom, run.left)):
        if areas and (areas[-1].top, areas[-1].bottom, areas[-1].right) == (run.top, run.bottom, run.left - 1):
            areas[-1] = areas[-1]._replace(right=run.right)
        else:
            areas.append(run)
    return sorted(areas)
