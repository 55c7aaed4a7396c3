"""The arithmetic of totals: which block of rows a row is the sum of, and how unlikely that is by chance."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

from chatbot.common.durations import duration_as_text, parse_duration
from chatbot.common.tabular import is_name_of_an_id
from chatbot.data.readers.cells import Row, is_typed
from chatbot.data.readers.columns.field import Field
from chatbot.data.readers.grids.total_words import is_only_total

_MOST_DECIMALS = 6
_MOST_COLUMNS_SEARCHED = 8
_MOST_BREAKS_TRIED = 12
_MOST_ROWS_THAT_COUNT = 10


@dataclass(frozen=True)
class Amounts:
    """A column of numbers that may be added up. Its values are whole multiples of its last decimal; 0 for none."""

    field: Field
    decimals: int
    values: list[int]

    def text_of(self, value: int) -> str:
        if self.field.durations:
            return duration_as_text(timedelta(seconds=value / 10**self.decimals))
        return f"{value / 10**self.decimals:,.{self.decimals}f}"

    def parts(self, rows: Sequence[int]) -> list[int]:
        return [value for row in rows if (value := self.values[row])]

    def slack(self, total: int, parts: int, *, may_be_rounded: bool) -> int:
        """How far rounding may put the sum of so many values from their total. Small figures are taken as exact."""
        is_rounded = parts > 1 and (may_be_rounded or self.decimals == _MOST_DECIMALS)
        return min(math.isqrt(parts), abs(total) // 50) if is_rounded else 0


def amounts_in(fields: list[Field], data: list[Row]) -> list[Amounts]:
    """The columns of numbers, without those that only name their rows: ids, years and running numbers."""
    found = []
    for one in fields:
        if not (one.numbers or one.durations) or (is_name_of_an_id(one.name) and not _has_a_total(one, data)):
            continue
        cells = [row.at(one.place) for row in data]
        numbers = {cell: _number(one, cell) for cell in set(cells)}
        decimals = max(
            (len(f"{number:.{_MOST_DECIMALS}f}".rstrip("0").partition(".")[2]) for number in numbers.values()),
            default=0,
        )
        values = [round(numbers[cell] * 10**decimals) for cell in cells]
        if decimals or not _are_labels(list(filter(None, values))):
            found.append(Amounts(one, decimals, values))
    return found


def _has_a_total(one: Field, data: list[Row]) -> bool:
    """A pivot table's "Count of ID" is named like an id."""
    return any(is_only_total(row.at(row.filled[0])) and is_typed(row.at(one.place)) for row in (*data[:1], *data[-3:]))


def _number(one: Field, cell: str) -> float:
    try:
        if one.durations:
            return parse_duration(cell, one.durations[0]).total_seconds()
        number = float(one.value_of(cell) or 0)
    except (ValueError, OverflowError):
        return 0
    return number if abs(number) < 1e30 else 0


def _are_labels(values: list[int]) -> bool:
    are_years = all(1900 <= value <= 2100 for value in values)
    return are_years or (len(values) > 3 and all(b - a == 1 for a, b in itertools.pairwise(values)))


def improbability(columns: Sequence[Amounts], row: int, block: Sequence[int], *, may_be_rounded: bool) -> float | None:
    """In bits, how unlikely it is that a record would equal the block's sums. None if the row equals none of them.

    It grows with the digits that agree, and with the size of the block. A column of means or rates costs little.
    """
    bits: dict[tuple[int, int], float] = {}  # Columns in proportion to each other count once.
    against = most_parts = 0
    for column in columns:
        total, parts = column.values[row], column.parts(block)
        if not total or not parts:
            continue
        gap, slack = abs(total - sum(parts)), column.slack(total, len(parts), may_be_rounded=may_be_rounded)
        if gap > slack:
            against += 1 if min(parts) <= total <= max(parts) else 4
            continue
        unit = math.gcd(total, *parts)
        bits[total // unit, parts[0] // unit] = max(0, math.log2(abs(total) / unit / (4 * slack if gap else 1)))
        most_parts = max(most_parts, len(parts) if min(parts) * max(parts) > 0 else 0)
    for_size = 1.5 * max(0, min(most_parts, _MOST_ROWS_THAT_COUNT) - 2)
    return sum(bits.values()) + for_size - against if bits else None


def is_near_the_sum(column: Amounts, row: int, block: Sequence[int], factor: float = 2) -> bool:
    """Whether a value looks meant as the block's sum, and not as its mean or as one more record."""
    total, parts = column.values[row], column.parts(block)
    if not total or len(parts) < 2 or not sum(parts) or min(parts) <= total <= max(parts):
        return False
    return 1 / factor <= total / sum(parts) <= factor


class RunningSums:
    """The sums of some rows, in the order in which they are given."""

    def __init__(self, columns: Sequence[Amounts], rows: Sequence[int]) -> None:
        self._columns = columns[:_MOST_COLUMNS_SEARCHED]
        self._sums = [[0, *itertools.accumulate(map(one.values.__getitem__, rows))] for one in self._columns]
        self._latest: list[dict[int, int]] = [{} for _ in self._columns]
        self._indexed = 0

    def starts_among(self, breaks: Sequence[int], row: int, end: int, *, may_be_rounded: bool) -> Iterator[int]:
        """Those of the first and the latest `breaks` from which the rows up to `end` add up to `row` in some column."""
        for start in dict.fromkeys([*reversed(breaks[-_MOST_BREAKS_TRIED:]), 0]):
            for column, sums in zip(self._columns, self._sums, strict=True):
                total = column.values[row]
                slack = column.slack(total, end - start, may_be_rounded=may_be_rounded)
                if total and start < end and abs(sums[end] - sums[start] - total) <= slack:
                    yield start
                    break

    def starts_anywhere(self, row: int, end: int) -> Iterator[int]:
        """The same, for any start. Each call must have an `end` that is no less than the last call's."""
        for column, sums, latest in zip(self._columns, self._sums, self._latest, strict=True):
            latest.update((sums[start], start) for start in range(self._indexed, end))
            if column.values[row] and (start := latest.get(sums[end] - column.values[row])) is not None:
                yield start
        self._indexed = end


def partitions(column: Amounts, rows: Sequence[int]) -> Iterator[set[int]]:
    """The rows that each equal the sum of those since the last such row.

    A group may have a single row only if all the rows fall into groups, since many tables repeat a value.
    """
    values = column.parts(rows)
    if all(a + b == c for a, b, c in zip(values, values[1:], values[2:], strict=False)):
        return  # As in Fibonacci's series.
    for fewest in (2, 1):
        found, running, parts = set(), 0, 0
        for row in rows:
            if parts >= fewest and running and column.values[row] == running:
                found.add(row)
                running = parts = 0
            else:
                running, parts = running + column.values[row], parts + bool(column.values[row])
        if fewest > 1 or not parts:
            yield found
