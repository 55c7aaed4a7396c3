"""Rows of text cells, and tests on single cells."""

import re
from typing import NamedTuple

from chatbot.common.dates import looks_like_date
from chatbot.common.numbers import looks_like_number
from chatbot.common.text import one_line

PANDAS_MISSING = {"", "NA", "N/A", "n/a", "NaN", "nan", "-nan", "-NaN", "null", "NULL", "None", "<NA>", "#N/A", "#NA"}
_MISSING = re.compile(r"[-–—?.…]{1,3}|(?i:n[./]?a\.?|k\.a\.|nan|none|null|missing|unknown)|#[A-Z/0]+[!?]|\\N")


class Row(NamedTuple):
    """A row of cells. `number` is its position in the file, counted from 0 and including blank rows."""

    number: int
    cells: list[str]

    @property
    def filled(self) -> list[int]:
        return [place for place, cell in enumerate(self.cells) if cell.strip()]

    def at(self, place: int) -> str:
        return self.cells[place].strip() if place < len(self.cells) else ""

    @property
    def text(self) -> str:
        return one_line(" ".join(self.cells), 60)


def is_missing(cell: str) -> bool:
    return len(cell) < 9 and (cell in PANDAS_MISSING or bool(_MISSING.fullmatch(cell)))


def is_typed(cell: str) -> bool:
    return looks_like_number(cell) or looks_like_date(cell)


def has_labels(row: Row, places: list[int]) -> bool:
    """Whether the row has words at these positions, and no number or date."""
    cells = [cell for place in places if not is_missing(cell := row.at(place))]
    return bool(cells) and not any(map(is_typed, cells))
