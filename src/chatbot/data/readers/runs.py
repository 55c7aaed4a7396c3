"""Runs of text with the way that they look, and the lines and table cells that they make."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from chatbot.data.readers.document import HIDDEN
from chatbot.data.readers.grids.grid import STRUCK, Aside, Grid
from chatbot.data.readers.marks import as_mark, part_of_word

_LONGEST_MARK = 24
_Kind = Literal["plain", "mark", "struck", "hidden"]


class Look(NamedTuple):
    is_hidden: bool = False
    is_struck: bool = False
    is_raised: bool = False
    is_bold: bool = False
    is_link: bool = False
    keeps_spaces: bool = False


class Run(NamedTuple):
    text: str
    look: Look


def as_seen(runs: Iterable[Run]) -> str:
    """The text as `~~900~~ 750` or `250[2]`, without what is hidden."""
    text = ""
    for kind, piece in _pieces(runs):
        if kind == "struck":
            text += f"{' ' * piece[0].isspace()}~~{piece.strip()}~~ "
        elif kind != "hidden":
            text += as_mark(piece) + " " * piece[-1].isspace() if kind == "mark" else piece
    return re.sub(r"(?<=~~) +(?=[ .,;:)])(?![.,]\d)", "", text)


def hidden_in(runs: Iterable[Run]) -> list[str]:
    return [piece for kind, piece in _pieces(runs) if kind == "hidden"]


def add_row(grid: Grid, cells: list[list[Run]]) -> list[str]:
    """Adds a row with its values alone in its cells. Returns the cells as people see them."""
    number = len(grid.rows)
    looks = [run.look for cell in cells for run in cell if run.text.strip()]
    if looks and all(look.is_hidden for look in looks):
        grid.hidden.add(number)
        cells = [[Run(run.text, run.look._replace(is_hidden=False)) for run in cell] for cell in cells]
    seen = [look for look in looks if not look.is_hidden and not look.is_raised]
    if seen and all(look.is_bold for look in seen):
        grid.bold.add(number)
    if seen and all(look.is_struck for look in seen):
        grid.struck.add(number)
    grid.rows.append([value_of_cell(cell, grid, number) for cell in cells])
    return [" ".join(as_seen(cell).split()) for cell in cells]


def value_of_cell(cell: list[Run], grid: Grid, row: int) -> str:
    """A cell's text without its marks, and without what is struck out or hidden. Those go to the grid's asides."""
    value = ""
    for kind, piece in _pieces(cell):
        if kind == "plain" or (kind == "struck" and row in grid.struck):
            value += piece
        elif kind == "mark":
            grid.asides.append(Aside(row, piece.strip(), "footnote", "it is a raised mark"))
        else:
            grid.asides.append(Aside(row, piece.strip(), "left out", STRUCK if kind == "struck" else HIDDEN))
    return " ".join(value.split())


def _pieces(runs: Iterable[Run]) -> Iterator[tuple[_Kind, str]]:
    before = ""
    for kind, group in itertools.groupby(runs, _kind_of):
        own = list(group)
        text = "".join(run.text for run in own)
        if not text.strip():
            yield "plain", "" if kind == "hidden" else text
            continue
        word = part_of_word(before, text) if kind == "mark" and not any(run.look.is_link for run in own) else None
        if word is not None or (kind == "mark" and len(text) > _LONGEST_MARK and "[" not in text):
            yield "plain", word + " " * text[-1].isspace() if word else f" {text}"
        else:
            yield kind, text
        before = before if kind == "hidden" else text


def _kind_of(run: Run) -> _Kind:
    if run.look.is_hidden:
        return "hidden"
    return "mark" if run.look.is_raised else "struck" if run.look.is_struck else "plain"
