"""Rows of text cells, and tests on single cells."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from chatbot.common.dates import looks_like_date
from chatbot.common.numbers import looks_like_number
from chatbot.common.text import one_line

PANDAS_MISSING = {"", "NA", "N/A", "n/a", "NaN", "nan", "-nan", "-NaN", "null", "NULL", "None", "<NA>", "#N/A", "#NA"}
_MISSING = re.compile(
    r"[-–—\u2212?.…]{1,3}|(?i:n[./]?a\.?|k\.a\.|nan|none|null|missing|unknown)|#[A-Z/0]+[!?]|\\N"
    r"|:(?: ?[a-z]{1,3})?|\[[a-z]\]"  # As statistical offices write it.
    r"|0000-00-00(?: 00:00:00)?|00[./]00[./]0000"
)
BLANKS = " \t\r\n\v\f\0\x1a\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff"
BLANKS += "".join(map(chr, range(0x2000, 0x200C)))  # Spaces of every width, down to none.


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
    return len(cell) < 20 and (cell in PANDAS_MISSING or bool(_MISSING.fullmatch(cell)))


def is_typed(cell: str) -> bool:
    return looks_like_number(cell) or looks_like_date(cell)


def has_labels(row: Row, places: list[int]) -> bool:
    """Whether the row has words at these positions, and no number or date."""
    cells = [cell for place in places if not is_missing(cell := row.at(place))]
    return bool(cells) and not any(map(is_typed, cells))


def is_blank(cells: Iterable[str]) -> bool:
    return not "".join(cells).strip(BLANKS)
