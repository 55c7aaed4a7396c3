"""What every format gives: cells as text, with what else they carry."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from chatbot.models import Place

Rows = list[list[str]]
Cell = tuple[int, int]
"""A row and a column, counted from 0."""
Span = tuple[int, int, int, int]
"""A merged cell's first row and column, and its last row and column."""
STRUCK = "it is struck out"
"""The reason of an `Aside` of which the user is told."""


class Aside(NamedTuple):
    """Text in a cell that is no part of its value, such as a raised mark. It has been taken out of the cell."""

    row: int
    text: str
    place: Place
    reason: str


@dataclass
class Grid:
    """The cells of a sheet, a CSV file, or a table in a document. The sets hold numbers of rows, counted from 0."""

    rows: Rows = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    """A merged cell's text is in its first cell alone."""
    formats: dict[Cell, str] = field(default_factory=dict)
    """What a cell's number format adds to its value, as `number_formats.meaning_of` gives it."""
    unsaved: list[Cell] = field(default_factory=list)
    """The formulas whose results are not in the file."""
    asides: list[Aside] = field(default_factory=list)
    indents: dict[int, float] = field(default_factory=dict)
    """How far a row's label is indented, in any unit."""
    bold: set[int] = field(default_factory=set)
    sums: set[int] = field(default_factory=set)
    """The rows with a formula that adds up cells of its own column."""
    hidden: set[int] = field(default_factory=set)
    struck: set[int] = field(default_factory=set)
    """The rows that are struck out as a whole. Their text is still in their cells."""
    heading_rows: int = 0
    """How many of the first rows the file itself marks as its header."""


def as_markdown(rows: Rows) -> str:
    """A table as lines of text, in which each cell keeps its column."""
    return "\n".join(f"| {' | '.join(' '.join(cell.split()) for cell in row)} |" for row in rows)


def number_as_text(number: float) -> str:
    if number.is_integer() and abs(number) < 1e15:
        return str(int(number))
    # A stored 1.234 is no text with a thousands mark.
    return f"{number}0" if re.fullmatch(r"-?\d+\.\d{3}", repr(number)) else str(number)
