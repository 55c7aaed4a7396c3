"""Collects the parts of a document, whatever its format, and accounts for each."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from chatbot.common.text import one_line
from chatbot.data.readers.base import Note, Overrides, Reading, Table
from chatbot.data.readers.grids.grid import Grid, Rows, as_markdown
from chatbot.data.readers.grids.spans import fill_merged
from chatbot.data.readers.grids.tabulate import numbered, tabulate
from chatbot.models import Ledger, LedgerRow, Place

HIDDEN = "it is hidden"
_MOST_ROWS_LISTED = 200


class Part(NamedTuple):
    """A paragraph or a table, as Markdown and as `plain` lines."""

    text: str
    plain: str
    is_item: bool = False


class Placed(NamedTuple):
    """A table's cells, and the heading above them."""

    grid: Grid
    heading: str
    is_hidden: bool


@dataclass
class Account:
    """Builds a document's ledger. Only what has a reason is listed."""

    counts: Counter[Place] = field(default_factory=Counter)
    rows: list[LedgerRow] = field(default_factory=list)

    def add(self, place: Place, text: str = "", reason: str = "") -> None:
        self.counts[place] += 1
        if reason:
            self.rows.append(LedgerRow(row=None, place=place, text=one_line(text, 200), reason=reason))

    def ledger(self) -> Ledger:
        rows = sorted(self.rows, key=lambda row: row.place != "left out")[:_MOST_ROWS_LISTED]
        return Ledger(cells=dict(+self.counts), rows=rows, more_rows=len(self.rows) - len(rows))


@dataclass
class Document:
    parts: list[Part] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    account: Account = field(default_factory=Account)
    _tables: list[Placed] = field(default_factory=list)
    _heading: str = ""
    _pictures: int = 0

    def add(self, text: str, place: Place = "data", *, prefix: str = "", is_item: bool = False) -> None:
        if text.strip():
            self.parts.append(Part(prefix + text, text, is_item))
            self.account.add(place)

    def add_heading(self, level: int, text: str) -> None:
        self._heading = text
        self.add(text, "title", prefix=f"{'#' * level} ")

    def add_table(self, grid: Grid, shown: Rows, *, caption: str = "", is_hidden: bool = False) -> None:
        """`shown` has the cells as people see them, with their marks and struck-out text."""
        if sum(map(any, grid.rows)) > 1:
            self._tables.append(Placed(grid, caption or self._heading, is_hidden))
        plain = [" ".join(filter(None, row)) for number, row in enumerate(shown) if number not in grid.hidden]
        if is_hidden:
            self.leave_out(" ".join(plain), HIDDEN)
        elif any(plain):
            filled = [list(row) for row in shown]
            fill_merged(filled, grid, Overrides())
            seen = [row for number, row in enumerate(filled) if number not in grid.hidden]
            self.parts.append(Part(as_markdown(seen), "\n".join(filter(None, plain))))
            self.account.add("data")

    def add_picture(self, name: str = "") -> None:
        self._pictures += 1
        self.leave_out(name or "A picture", "pictures are not read")

    def leave_out(self, text: str, reason: str) -> None:
        self.account.add("left out", text, reason)

    @property
    def text(self) -> str:
        pieces = []
        for number, part in enumerate(self.parts):
            pieces += ["\n" if part.is_item and self.parts[number - 1].is_item else "\n\n", part.text]
        return "".join(pieces[1:])

    @property
    def plain_text(self) -> str:
        return "\n".join(part.plain for part in self.parts)

    @property
    def placed(self) -> list[Placed]:
        """The tables. Those that are hidden, as on another tab of a page, come last."""
        return sorted(self._tables, key=lambda table: table.is_hidden)

    def reading(self, reading: Reading, overrides: Overrides) -> Reading:
        tables = numbered([table for placed in self.placed for table in _tables_of(placed, overrides)])
        pictures = [Note(f"Its pictures ({self._pictures}) are not read.")] if self._pictures else []
        notes = [*self.notes, *pictures]
        return replace(reading, text=self.text, tables=tables, notes=notes, ledger=self.account.ledger())


def _tables_of(placed: Placed, overrides: Overrides) -> list[Table]:
    under = placed.heading and f"Under the heading {one_line(placed.heading, 100)!r}."
    notes = [Note("This table is hidden.", is_doubt=True, affects_figures=False)] if placed.is_hidden else []
    return [
        replace(table, remark=f"{under} {table.remark}".strip(), notes=[*notes, *table.notes])
        for table in tabulate(placed.grid, overrides)
    ]
