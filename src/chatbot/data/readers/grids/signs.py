"""What sets a row apart from the records around it, other than its numbers."""

import itertools
from collections.abc import Iterator, Sequence

from chatbot.data.readers.cells import Row, is_typed
from chatbot.data.readers.columns.field import Field
from chatbot.data.readers.grids.grid import Grid
from chatbot.data.readers.grids.sums import Amounts
from chatbot.data.readers.grids.total_words import is_only_total, says_total

PLAIN_SIGN, CLEAR_SIGN = 6, 10
"""The evidence, in bits, of a sign that other rows may have too, and of one that only a total has."""
_MOST_COLUMNS, _MOST_LABEL_COLUMNS = 12, 4
_LARGEST_SHARE = 2 / 3


class Signs:
    """The signs on a table's rows. Rows are given by their places in `data`."""

    def __init__(self, data: list[Row], fields: list[Field], amounts: Sequence[Amounts], grid: Grid) -> None:
        self._data, self._fields = data, fields
        self._columns: dict[int, list[str]] = {}
        added = {column.field.place for column in amounts}
        self._keys = [one for one in fields if one.place not in added and one.kind != "empty"]
        words = {cell for one in fields[:_MOST_COLUMNS] for cell in set(self._column(one.place)) if says_total(cell)}
        self.worded = self._if_few(self._with_any(words))
        self.only_worded = self._if_few(self._with_any(set(filter(is_only_total, words))))
        self.formulas = self._if_few({index for index, row in enumerate(data) if row.number in grid.sums})
        self.bold = self._if_few({index for index, row in enumerate(data) if row.number in grid.bold})
        self.indents = [grid.indents.get(row.number, 0) + _leading_spaces(row) for row in data]

    def alike(self, rows: Sequence[int]) -> Iterator[set[int]]:
        """Sets of rows that share a sign, and so may be the totals that each follow a block of these `rows`."""
        yield from (self.formulas, self.only_worded, self.worded, self.bold, {rows[-1]})
        yield {row for before, row in itertools.pairwise(rows) if self.indents[before] > self.indents[row]}
        for one in self._fields[:_MOST_COLUMNS]:
            cells = self._column(one.place)
            yield self._if_few({row for row in rows if not cells[row]})
        for one in self._keys[:_MOST_LABEL_COLUMNS] if len(rows) > 4 else ():
            cells = self._column(one.place)
            for end in (slice(None), slice(1), slice(-1, None)):
                words = {cell: cell.split()[end] for cell in set(cells)}
                for last in rows[-2:]:
                    alike = {cell for cell, own in words.items() if own == words[cells[last]]}
                    yield self._if_few({row for row in rows if cells[row] in alike})

    def is_clear(self, row: int) -> bool:
        return row in self.formulas or row in self.only_worded

    def is_marked(self, row: int) -> bool:
        return row in self.formulas or row in self.worded or row in self.bold

    def across(self, rows: Sequence[int]) -> Iterator[dict[int, list[int]]]:
        """For a label such as "World", each of its rows with the others that have the same year, or the like."""
        keys = self._keys[:_MOST_LABEL_COLUMNS]
        for one in keys if len(keys) > 1 else ():
            cells = self._column(one.place)
            rest = list(zip(*(self._column(other.place) for other in keys if other is not one), strict=True))
            for label in sorted({cells[row] for row in (rows[0], rows[-1], *sorted(self.only_worded)[:1])}):
                blocks: dict[tuple[str, ...], list[int]] = {rest[row]: [] for row in rows if cells[row] == label}
                for row in rows if len(blocks) > 1 else ():
                    blocks.get(rest[row], []).extend([row] * (cells[row] != label))
                yield {row: blocks[rest[row]] for row in rows if cells[row] == label} if len(blocks) > 1 else {}

    def heads_indented_rows(self, row: int) -> bool:
        below = self.indents[row + 1 : row + 3]
        return len(below) == 2 and min(below) > self.indents[row]

    def weight(self, row: int, block: Sequence[int]) -> float:
        """In bits, how much the signs on a row say that it is the total of this block. It may be negative."""
        is_outdented = all(self.indents[other] > self.indents[row] for other in block)
        weight = CLEAR_SIGN * (row in self.formulas) + PLAIN_SIGN * (row in self.bold) + 8 * is_outdented
        weight += CLEAR_SIGN if row in self.only_worded else PLAIN_SIGN * (row in self.worded)
        gaps = [one for one in self._keys if not self._at(row, one) and all(self._at(other, one) for other in block)]
        weight += 0 if not gaps else 7 if gaps[0] is self._keys[0] else 4
        return weight if self.is_clear(row) else weight - self.as_a_record(row, block)

    def has_label(self, row: int) -> bool:
        return not self._keys or any(self._at(row, one) for one in self._keys)

    def as_a_record(self, row: int, block: Sequence[int]) -> int:
        """A record has a date, a number or a code of its own, as a payment does that settles the bills before it."""
        own = [
            one
            for one in self._keys
            if one.kind != "text" and is_typed(cell := self._at(row, one))
            if any(self._at(other, one) not in (cell, "") for other in block)
        ]
        texts = [one for one in self._keys if one.kind == "text" and self._at(row, one)]
        own_texts = {self._at(row, one) for one in texts if self._at(block[0], one) not in (self._at(row, one), "")}
        return max([8 * (len(own_texts) > 1), *(20 if one.kind == "date" else 8 for one in own)])

    def _at(self, row: int, one: Field) -> str:
        return self._column(one.place)[row]

    def _column(self, place: int) -> list[str]:
        if place not in self._columns:
            self._columns[place] = [row.at(place) for row in self._data]
        return self._columns[place]

    def _with_any(self, texts: set[str]) -> set[int]:
        columns = [self._column(one.place) for one in self._fields[:_MOST_COLUMNS]] if texts else []
        return {index for cells in columns for index, cell in enumerate(cells) if cell in texts}

    def _if_few(self, rows: set[int]) -> set[int]:
        """A sign that most rows have sets none of them apart."""
        return rows if len(rows) <= _LARGEST_SHARE * len(self._data) else set()


def _leading_spaces(row: Row) -> int:
    first = next(cell for cell in row.cells if cell.strip())
    spaces = len(first) - len(first.lstrip())
    return 0 if spaces and is_typed(first.strip()) else spaces  # Numbers are padded so that they line up.
