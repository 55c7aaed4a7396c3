"""Counts a table's values and repeated rows as they stream past."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Protocol, Self

from chatbot.data.readers.base import Column
from chatbot.data.readers.cells import Row
from chatbot.data.readers.columns.field import Field

MOST_CELLS = 4_000_000
MOST_SHAPES = 500
_BATCH = 2000
_AS_ONES = str.maketrans("0123456789", "1" * 10)


class Counts(Protocol):
    """The counts of a table's values and repeated rows."""

    @property
    def is_partial(self) -> bool: ...

    @property
    def duplicate_rows(self) -> int: ...

    def remove(self, row: Row) -> None:
        """Takes back a row that is not data, such as the header."""

    def spellings(self, place: int) -> Counter[str]:
        """How often a column's cells occur: all of them, or else some, among which is each form that they take."""

    def profile(self, field: Field) -> Column: ...


class Tally:
    """Counts values and repeated rows. After MOST_CELLS cells it `is_partial`, to bound memory.

    From then on, it only keeps a cell of each new shape in `further`, so that types still come from every row.
    """

    def __init__(self) -> None:
        self.is_partial = False
        self.further: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self._shapes: defaultdict[int, dict[str, str]] = defaultdict(dict)
        self._cells = 0
        self._batch: list[Sequence[Hashable]] = []
        self._columns: list[Counter[Hashable]] = []
        self._rows: Counter[int] = Counter()

    @classmethod
    def of(cls, rows: Iterable[Row]) -> Self:
        tally = cls()
        for row in rows:
            tally.add(row.cells)
        return tally

    def add(self, row: Sequence[Hashable]) -> None:
        self._cells += len(row)
        self._batch.append(row)
        if len(self._batch) == _BATCH:
            self._count_batch()

    def remove(self, row: Row) -> None:
        self._count_batch()
        for place, cell in enumerate(row.cells):
            self.further[place][cell] -= 1
        key = _key(row.cells)
        if self._rows[key]:
            self._rows[key] -= 1
            for column, cell in zip(self._columns, row.cells, strict=False):
                column[cell] -= 1

    def spellings(self, place: int) -> Counter[str]:
        counts: Counter[Any] = self.column(place)
        counts[""] += counts.pop(None, 0)
        counts |= self.further[place]
        return counts

    def profile(self, field: Field) -> Column:
        return field.column(self.column(field.place), self.rows)

    def column(self, place: int) -> Counter[Any]:
        """How often each value occurs. A row that is too short for this column counts as None."""
        self._count_batch()
        return +self._columns[place] if place < len(self._columns) else Counter()

    @property
    def rows(self) -> int:
        self._count_batch()
        return self._rows.total()

    @property
    def duplicate_rows(self) -> int:
        return self.rows - len(+self._rows)

    def _count_batch(self) -> None:
        self.is_partial = self._cells > MOST_CELLS and bool(self._rows) and (self.is_partial or bool(self._batch))
        for place, cells in enumerate(itertools.zip_longest(*self._batch)):
            if place == len(self._columns):
                self._columns.append(Counter())
            if self.is_partial:
                self._keep_shapes(place, cells)
            else:
                self._columns[place].update(cells)
        self._rows.update(() if self.is_partial else map(_key, self._batch))
        self._batch = []

    def _keep_shapes(self, place: int, cells: Iterable[Hashable]) -> None:
        firsts = self._shapes[place]
        for cell, times in Counter(cells).items() if len(firsts) < MOST_SHAPES else ():
            if isinstance(cell, str) and firsts.setdefault(cell[:1] + cell[1:].translate(_AS_ONES), cell) == cell:
                self.further[place][cell] += times


def _key(row: Sequence[Hashable]) -> int:
    return hash(repr(row))  # The text is hashed, because -1 and -2 have the same hash.
