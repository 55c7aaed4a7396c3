"""A table that was found on a page."""

from dataclasses import dataclass, field

from chatbot.data.pages.columns import Column
from chatbot.data.pages.layout import Line, Text, lines_of
from chatbot.data.pages.rows import Placed

_MOST_LINES_OF_A_ROW = 12
_POINTS_OF_A_STEP = 3


@dataclass
class Found:
    """A table. One that `is_slight` is too small to be told from other text, unless it continues another."""

    rows: list[list[str]]
    columns: list[Column]
    words: list[Text]
    spans: list[tuple[int, int, int, int]] = field(default_factory=list)
    """Each merged cell's first row and column, and its last row and column."""
    is_slight: bool = False
    is_ruled: bool = False

    @property
    def top(self) -> float:
        return min(word.top for word in self.words)

    @property
    def bottom(self) -> float:
        return max(word.bottom for word in self.words)


def as_rows(rows: list[Placed], width: int) -> list[list[str]]:
    return [[row.cells.get(place, "") for place in range(width)] for row in rows]


def first_lines(table: Found, labels: dict[int, str]) -> dict[int, Line]:
    """For each row that has a label, the line on which the label begins."""
    lines, found, start = lines_of(table.words), {}, 0
    for row, label in labels.items():
        near = range(start, min(start + _MOST_LINES_OF_A_ROW, len(lines)))
        own = next((number for number in near if label.partition(" ")[0] == lines[number][0].words[0].text), None)
        if own is not None:
            found[row], start = lines[own], own + 1
    return found


def indents_of(lines: dict[int, Line]) -> dict[int, float]:
    """How far each label is indented. Labels that are centred, or set to the right, have no indents."""
    labels = {row: line[0] for row, line in list(lines.items())[1:]}  # The first may be a header, set in its own way.
    lefts, middles, rights = ({round(getattr(one, edge)) for one in labels.values()} for edge in ("left", "x", "right"))
    if len(lefts) >= min(len(middles), len(rights)):
        return {}
    return {row: (round(label.left) - min(lefts)) // _POINTS_OF_A_STEP for row, label in labels.items()}
