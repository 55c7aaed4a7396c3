"""A figure where it stands in an answer, and how near to it a cell's labels are."""

import functools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from chatbot.verify.cells import Cell
from chatbot.verify.figures import Figure
from chatbot.verify.labels import Label
from chatbot.verify.statements import Nearby, Statement


@dataclass(frozen=True, eq=False)
class Mention:
    """A figure or a word of the answer, with the cells that hold its value."""

    figure: Figure
    statement: Statement
    cells: Sequence[Cell]
    is_filled_in: bool = False

    @functools.cached_property
    def nearby(self) -> Nearby:
        return self.statement.nearby(self.figure.start)

    @functools.cached_property
    def table_column(self) -> tuple[int, int] | None:
        is_in_table = self.statement.kind == "row"
        return (self.statement.block, self.statement.column_at(self.figure.start)) if is_in_table else None

    @property
    def words_before(self) -> str:
        start, _ = self.statement.clause_at(self.figure.start)
        return self.statement.text[start : self.figure.start - self.statement.start]

    @property
    def words_after(self) -> str:
        _, end = self.statement.clause_at(self.figure.start)
        return self.statement.text[self.figure.end - self.statement.start : end]

    def nearness(self, label: Label, rival: Label) -> tuple[float, ...]:
        """How near to it the label stands. A greater tuple is nearer."""
        nearby = self.nearby
        return tuple(label.share_named(prose, rival) for prose in (nearby.clause, nearby.before, nearby.context))

    def fit(self, cell: Cell) -> tuple[float, ...]:
        """How near to it all of a cell's labels stand."""
        nearness = [self.nearness(label, Label("")) for label in cell.at if label.text] or [(0, 0, 0)]
        return tuple(map(statistics.fmean, zip(*nearness, strict=True)))
