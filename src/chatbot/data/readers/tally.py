"""Counts a table's values and repeated rows as they stream past."""

import itertools
from collections import Counter
from collections.abc import Hashable, Sequence

from chatbot.data.readers.base import Column
from chatbot.data.readers.cells import Row
from chatbot.data.readers.fields import Field

MOST_CELLS = 4_000_000
_BATCH = 2000


class Tally:
    """Counts values and repeated rows. After MOST_CELLS cells it stops, to bound memory, and `is_partial`."""

    def __init__(self) -> None:
        self.is_partial = False
        self._cells = 0
        self._batch: list[Sequence[Hashable]] = []
        self._columns: list[Counter[Hashable]] = []
        self._rows: Counter[int] = Counter()

    def add(self, row: Sequence[Hashable]) -> None:
        self._cells += len(row)
        if self._cells > MOST_CELLS:
            self.is_partial = True
            return
        self._batch.append(row)
        if len(self._batch) == _BATCH:
            self._count_batch()

    def remove(self, row: Row) -> None:
        self._count_batch()
        key = _key(row.cells)
        if self._rows[key]:
            self._rows[key] -= 1
            for column, cell in zip(self._columns, row.cells, strict=False):
                column[cell] -= 1

    def profile(self, field: Field) -> Column:
        return field.column(self.column(field.place), self.rows)

    def column(self, place: int) -> Counter[Hashable]:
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
        for place, cells in enumerate(itertools.zip_longest(*self._batch)):
            if place == len(self._columns):
                self._columns.append(Counter())
            self._columns[place].update(cells)
        self._rows.update(map(_key, self._batch))
        self._batch = []


def _key(row: Sequence[Hashable]) -> int:
    return hash(repr(row))  # The text is hashed, because -1 and -2 have the same hash.
