"""Fits tables and pictures to an A4 page, for Word and PDF alike. Lengths are in points.

A table's headings wrap first, and then its type shrinks. If it is still too wide, a long table gets pages that are
turned sideways. What does not fit even so is set in parts, one below another, each with the first column.
"""

import itertools
import math
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from chatbot.data.writers.blocks import Block

PAGE_WIDTH, PAGE_HEIGHT, MARGIN = 595.3, 841.9, 62.0
TEXT_WIDTH = PAGE_WIDTH - 2 * MARGIN
PADDING = 0.5
"""The space on each side of a cell's text, in ems."""
_SIZES = (9.5, 8.5, 8.0)
_TALLEST_WHOLE_TABLE = 330.0
_FEWEST_ROWS_TO_TURN_FOR = 20
_TALLEST_WIDE_PICTURE, _TALLEST_PICTURE = 245.0, 520.0
_MOST_LINES_OF_A_HEADING = 3
_LONGEST_WORD, _NARROWEST_PROSE = 16.0, 11.0  # In ems.
_BOLD = 1.08
_MAY_BREAK = "\u200b"


@dataclass(frozen=True)
class Part:
    """Some of a table's columns."""

    rows: list[list[str]]
    is_numeric: list[bool]
    widths: list[float]


@dataclass(frozen=True)
class FittedTable:
    parts: list[Part]
    type_size: float
    is_sideways: bool
    stays_whole: bool
    """Whether it is short enough for no page to end within it."""


@dataclass(frozen=True)
class _Column:
    """Its cells, and three widths in ems: the `least` it can have, and those at which its body and all of it fit."""

    cells: list[str]
    is_numeric: bool
    least: float
    body: float
    whole: float


@dataclass(frozen=True)
class Section:
    """Blocks whose pages are all upright or all sideways, each with its layout if it is a table."""

    is_sideways: bool
    blocks: list[tuple[Block, FittedTable | None]]


def sections_of(blocks: Sequence[Block]) -> list[Section]:
    """A table that is turned sideways takes along its heading, the words under that, and its note."""
    fitted = [(block, _fit_table(block) if block.kind == "table" else None) for block in blocks]
    turned = {place for place, (_, table) in enumerate(fitted) if table and table.is_sideways}
    for place in list(turned):
        before = [block.kind for block in blocks[max(place - 2, 0) : place]]
        if before[-1:] == ["heading"]:
            turned.add(place - 1)
        elif before == ["heading", "paragraph"]:
            turned |= {place - 2, place - 1}
        if [block.kind for block in blocks[place + 1 : place + 2]] == ["note"]:
            turned.add(place + 1)
    if turned and not any(block.is_exhibit for place, block in enumerate(blocks) if place not in turned):
        turned = set(range(len(blocks)))  # Or a few lines would have an upright page to themselves.
    groups = itertools.groupby(enumerate(fitted), lambda pair: pair[0] in turned)
    return [Section(is_sideways, [one for _, one in group]) for is_sideways, group in groups]


def _fit_table(table: Block) -> FittedTable:
    cells = zip(*table.rows, strict=True)
    columns = [_measured(list(one), is_numeric) for one, is_numeric in zip(cells, table.is_numeric, strict=True)]
    least = sum(column.least for column in columns)
    is_sideways = least * _SIZES[-1] > TEXT_WIDTH and len(table.rows) > _FEWEST_ROWS_TO_TURN_FOR
    width = PAGE_HEIGHT - 2 * MARGIN if is_sideways else TEXT_WIDTH
    # The largest type that needs no more parts than the smallest does.
    size = min(_SIZES, key=lambda size: len(_split(columns, width / size)))
    groups = _split(columns, width / size)
    parts = [_part(group, width / size, size, fills_the_page=len(groups) > 1) for group in groups]
    return FittedTable(parts, size, is_sideways, all(_height(part, size) <= _TALLEST_WHOLE_TABLE for part in parts))


def _height(part: Part, size: float) -> float:
    """Roughly."""
    rooms = [width / size - 2 * PADDING for width in part.widths]
    lines = (max(math.ceil(_ems(text) / room) for text, room in zip(row, rooms, strict=True)) for row in part.rows)
    return sum(1.25 * max(number, 1) + 0.5 for number in lines) * size


def fit_picture(path: Path) -> tuple[float, float]:
    """Its width and height. Two charts of the usual shape fit on a page, with some text."""
    with Image.open(path) as image:
        shape = image.height / image.width
    tallest = _TALLEST_WIDE_PICTURE if shape < 0.7 else min(0.8 * TEXT_WIDTH * shape, _TALLEST_PICTURE)
    width = min(TEXT_WIDTH, tallest / shape)
    return width, width * shape


def _measured(cells: list[str], is_numeric: bool) -> _Column:
    heading, body = _BOLD * _ems(cells[0]), _BOLD * max(map(_ems, cells[1:]), default=0)
    words = [word for cell in (cells[:1] if is_numeric else cells) for word in cell.split()]
    longest_word = min(_BOLD * max(map(_ems, words), default=1), _LONGEST_WORD)
    widest_line = min(body, 2 * _LONGEST_WORD if is_numeric else _NARROWEST_PROSE)
    least = max(longest_word, widest_line, min(heading / _MOST_LINES_OF_A_HEADING, _NARROWEST_PROSE))
    widths = (least, max(least, body), max(least, body, heading))
    return _Column(cells, is_numeric, *(width + 2 * PADDING for width in widths))


def _split(columns: list[_Column], room: float) -> list[list[_Column]]:
    """The columns in as few parts as will fit, of about the same length."""
    first, *rest = columns
    for number in range(1, len(rest) + 1):
        length = math.ceil(len(rest) / number)
        groups = [[first, *rest[start : start + length]] for start in range(0, len(rest), length)]
        if length == 1 or all(sum(column.least for column in group) <= room for group in groups):
            return groups
    return [columns]


def _part(columns: Sequence[_Column], room: float, size: float, *, fills_the_page: bool) -> Part:
    widths = [column.least for column in columns]
    for wanted in ([column.body for column in columns], [column.whole for column in columns]):
        widths = _widened(widths, wanted, room)
    is_narrow = sum(widths) < room / 2 and not fills_the_page  # Across the page, its rows would be hard to follow.
    stretch = (0.65 * room if is_narrow else room) / sum(widths)
    widths = [width * stretch for width in widths]
    cells = [
        [_breakable(cell, width - 2 * PADDING) for cell in column.cells]
        for column, width in zip(columns, widths, strict=True)
    ]
    rows = list(map(list, zip(*cells, strict=True)))
    return Part(rows, [column.is_numeric for column in columns], [width * size for width in widths])


def _widened(widths: list[float], wanted: list[float], room: float) -> list[float]:
    """Shares out the spare room. The columns that lack least are served first, and the rest get equal shares."""
    widths = list(widths)
    places = sorted(range(len(widths)), key=lambda place: wanted[place] - widths[place])
    for served, place in enumerate(places):
        share = (room - sum(widths)) / (len(places) - served)
        widths[place] += max(min(wanted[place] - widths[place], share), 0)
    return widths


def _breakable(text: str, width: float) -> str:
    """The text, with places to break in each word that is wider than its column."""
    return " ".join(_MAY_BREAK.join(_pieces(word, width)) for word in text.split(" "))


def _pieces(word: str, width: float) -> Iterator[str]:
    start, used = 0, 0.0
    for place, character in enumerate(word):
        used += _BOLD * _em(character)
        if used > width + 0.01 and place > start:
            yield word[start:place]
            start, used = place, _BOLD * _em(character)
    yield word[start:]


def _ems(text: str) -> float:
    return sum(map(_em, text))


def _em(character: str) -> float:
    """About how wide a character is in Arial, and seldom less."""
    if character in " .,:;'|!ijl/I":
        return 0.28
    if character in "ftr()-[]":
        return 0.35
    if character in "mwMW%@" or unicodedata.east_asian_width(character) in "WF":
        return 0.9 if character.isascii() else 1.0
    if character.isupper():
        return 0.73
    return 0.56 if character < "\u0250" else 0.68
