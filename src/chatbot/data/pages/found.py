"""A table that was found on a page."""

from dataclasses import dataclass, field

from chatbot.data.pages.columns import Column
from chatbot.data.pages.layout import Text
from chatbot.data.pages.rows import Placed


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
