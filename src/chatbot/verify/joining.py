"""Compares two grids cell by cell, joined on their keys, and in order where their order is part of the answer."""

import bisect
import itertools
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator
from typing import Any

from chatbot.common.periods import Period
from chatbot.common.tabular import readable
from chatbot.common.text import count, folded
from chatbot.verify import units
from chatbot.verify.grids import Grid, is_single
from chatbot.verify.labels import uncrossed
from chatbot.verify.results import Absent, Comparison, Difference, Result
from chatbot.verify.values import number_in, plain, same

_SAMPLE = 20
_MOST_SEARCHED = 500
"""Up to this many cells or rows are each tried against the others, when no two are spelled alike."""

Pair = tuple[int | None, int | None]


def compare_grids(first: Grid, second: Grid, results: tuple[Result, Result]) -> Comparison:
    """The second may have more columns. `results` are those that the grids are part of."""
    wanted = [
        place
        for place in range(len(first.names))
        if place in first.keys or not any(map(results[0].wrote, first.column(place)))
    ]
    if len(second.names) < len(wanted):
        return Comparison(misfit=f"it has {count(len(second.names), 'column')}, where {len(wanted)} are wanted")
    columns = _paired_columns(first, second, wanted)
    differences = list(_Join(first, second, columns, results).differences())
    lacks_rows = any(one.second is Absent for one in differences) and any(one.first is Absent for one in differences)
    labels = [first.column(key) for key in first.keys]
    if lacks_rows and first.measures and len(first.rows) > 1 and labels and all(map(results[0].names_all, labels)):
        return Comparison(misfit="its rows have other labels")  # Each script has chosen groups of its own.
    return Comparison(differences)


def _paired_columns(first: Grid, second: Grid, wanted: list[int]) -> dict[int, tuple[int, float]]:
    """For each wanted column, the other grid's, and the factor between their units. Names go before values."""
    named = {folded(name): place for place, name in enumerate(second.names) if name}
    paired = {place: (named[name], 1.0) for place in wanted if (name := folded(first.names[place])) in named}
    choices = [
        (_likeness(first, place, second, other, factor), factor == 1, -abs(place - other), place, other, factor)
        for place in wanted
        if place not in paired
        for other in range(len(second.names))
        for factor in units.factors(first.names[place], second.names[other])
    ]
    for *_, place, other, factor in sorted(choices, reverse=True):
        if place not in paired and all(other != taken for taken, _ in paired.values()):
            paired[place] = other, factor
    by_name = uncrossed(
        {place: other for place, (other, _) in paired.items()}, first.names.__getitem__, second.names.__getitem__
    )
    return {place: paired[place] if paired[place][0] == other else (other, 1.0) for place, other in by_name.items()}


def _likeness(first: Grid, place: int, second: Grid, other: int, factor: float) -> tuple[int, bool]:
    """How many of a column's first cells the other column has, and whether the two are of one kind."""
    sample, is_numeric = [row[place] for row in first.rows[:_SAMPLE]], place in first.numeric
    if is_numeric and other in second.numeric:
        numbers, held = second.sorted_numbers[other], 0
        for number in (one for one in map(number_in, sample) if one is not None):
            at = bisect.bisect(numbers, number if factor == 1 else number / factor)
            held += any(same(number, near, factor, (1, 1)) for near in numbers[max(at - 1, 0) : at + 1])
        return held, True
    cells = list(dict.fromkeys(cell for cell in second.column(other) if is_single(cell)))
    spelled = set(map(plain, cells))
    # Only a period has spellings that `plain` leaves apart.
    may_differ = cells[:_MOST_SEARCHED]
    has_periods = any(isinstance(plain(cell), Period) for cell in (*sample, *cells[:_SAMPLE]))
    held = sum(
        plain(cell) in spelled or (has_periods and any(same(cell, one) for one in may_differ)) for cell in sample
    )
    return held, is_numeric == (other in second.numeric)


class _Join:
    def __init__(
        self, first: Grid, second: Grid, columns: dict[int, tuple[int, float]], results: tuple[Result, Result]
    ) -> None:
        self._first, self._second = first, second
        self._columns = dict(sorted(columns.items()))
        self._results = results
        self._roundings = results[0].decimals, results[1].decimals
        self._keys = [place for place in first.keys if place in columns]
        self._others = [place for place in self._columns if place not in self._keys]

    def differences(self) -> Iterator[Difference]:
        pairs = self._paired_rows()
        cells = [difference for pair in pairs for difference in self._in_row(*pair)]
        yield from cells or self._in_order(
            [(own, other) for own, other in pairs if own is not None and other is not None]
        )

    def _is_same(self, own: int, other: int, place: int) -> bool:
        theirs, factor = self._columns[place]
        return same(self._first.rows[own][place], self._second.rows[other][theirs], factor, self._roundings)

    def _paired_rows(self) -> list[Pair]:
        """Each row of the first grid with its counterpart, then the rows that only the second has."""
        own_rows, other_rows = range(len(self._first.rows)), range(len(self._second.rows))
        paired = self._by_spelling(list(self._columns), list(own_rows), list(other_rows))

        def left() -> tuple[list[int], list[int]]:
            taken = set(paired.values())
            return [own for own in own_rows if own not in paired], [other for other in other_rows if other not in taken]

        are_keys_unique = len({self._label(own) for own in own_rows}) == len(own_rows)
        paired |= self._by_spelling(self._keys, *left()) if self._keys and are_keys_unique else {}
        # Last come rows whose labels differ, or which have none, but whose other cells are the same.
        for places in filter(None, [list(self._columns), self._keys, self._others]):
            paired |= self._by_search(places, *left())
        if not self._keys or len(own_rows) == len(other_rows) == 1:
            paired |= dict(zip(*left(), strict=False))
        return [*((own, paired.get(own)) for own in own_rows), *((None, other) for other in left()[1])]

    def _by_spelling(self, places: list[int], own_rows: list[int], other_rows: list[int]) -> dict[int, int]:
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for other in other_rows:
            waiting[tuple(plain(self._second.rows[other][self._columns[place][0]]) for place in places)].append(other)
        queues = ((own, waiting[tuple(plain(self._first.rows[own][place]) for place in places)]) for own in own_rows)
        return {own: queue.popleft() for own, queue in queues if queue}

    def _by_search(self, places: list[int], own_rows: list[int], other_rows: list[int]) -> dict[int, int]:
        paired, free = {}, deque(other_rows)
        reach = _MOST_SEARCHED if len(own_rows) <= _MOST_SEARCHED else 1
        for own in own_rows:
            for other in itertools.islice(free, reach):
                if all(self._is_same(own, other, place) for place in places):
                    paired[own] = other
                    free.remove(other)
                    break
        return paired

    def _in_row(self, own: int | None, other: int | None) -> Iterator[Difference]:
        if own is None or other is None:
            yield from self._lone_row(own, other)
            return
        for place in (place for place in self._columns if not self._is_same(own, other, place)):
            first, second = self._first.rows[own][place], self._second.rows[other][self._columns[place][0]]
            are_made_up = self._results[0].made_up(first) and self._results[1].made_up(second)
            is_of_label = bool(self._others) and all(self._is_same(own, other, one) for one in self._others)
            if place not in self._keys:
                yield Difference(self._place(self._label(own) or f"row {own + 1}", place), first, second)
            elif not (are_made_up and is_of_label):
                yield Difference(
                    self._first.names[place], first, second, is_of_label=is_of_label and len(self._first.rows) > 1
                )

    def _lone_row(self, own: int | None, other: int | None) -> Iterator[Difference]:
        if own is not None:
            row = self._first.rows[own]
        else:
            row = [None] * len(self._first.names)
            for place, (theirs, _) in self._columns.items():
                row[place] = self._second.rows[other or 0][theirs]
        place = (self._others or self._keys)[0]
        if (self._first.is_melted or self._second.is_melted) and not row[place]:
            return
        label = self._place(", ".join(readable(row[key]) for key in self._keys), place) if self._others else ""
        yield Difference(label, Absent, row[place]) if own is None else Difference(label, row[place], Absent)

    def _label(self, own: int) -> str:
        return ", ".join(readable(self._first.rows[own][key]) for key in self._keys)

    def _place(self, label: str, column: int) -> str:
        return ": ".join(filter(None, [label, self._first.names[column]]))

    def _in_order(self, pairs: list[tuple[int, int]]) -> Iterator[Difference]:
        as_in_second = [own for own, _ in sorted(pairs, key=lambda pair: pair[1])]
        as_in_first = [own for own, _ in pairs]
        is_melted = self._first.is_melted or self._second.is_melted
        if is_melted or as_in_first == as_in_second or not self._order_matters(as_in_first, as_in_second):
            return
        for place, rows in enumerate(zip(as_in_first, as_in_second, strict=True), 1):
            first, second = (self._label(row) or self._first.rows[row][0] for row in rows)
            if first != second:
                yield Difference(f"place {place}", first, second, is_of_order=True)

    def _order_matters(self, first: list[int], second: list[int]) -> bool:
        """Whether two orders of the same rows are different answers.

        A script that did not sort, or sorted by label, claims no ranking. One that sorted by a column of amounts
        claims no more than those amounts show, so only another ranking contradicts it.
        """
        orders = (first, second)
        is_chosen = [self._is_chosen(result) for result in self._results]
        is_ranking = [chosen and not self._is_by_label(order) for chosen, order in zip(is_chosen, orders, strict=True)]
        sorts = [self._sorts_of(order) for order in orders]
        if sorts[0] & sorts[1]:
            return False  # Only tied rows have changed places.
        if not self._first.measures or not self._keys:
            return any(is_ranking)
        if is_ranking[0] and not sorts[0]:
            return bool(is_ranking[1] or sorts[1])
        return is_ranking[1] and bool(is_ranking[0] or (is_chosen[0] and sorts[0]))

    def _is_chosen(self, result: Result) -> bool:
        """Whether its script sorted, or wrote the labels out in an order of its own."""
        labels = self._first.column(self._keys[0]) if self._keys else [None]
        return result.is_sorted or result.names_all(labels)

    def _is_by_label(self, order: list[int]) -> bool:
        columns = [[self._first.rows[row][key] for row in order] for key in self._keys or [0]]
        spellings = [list(map(_for_sorting, column)) for column in columns]
        ways = [*itertools.permutations(spellings[:3]), [list(map(str, columns[0]))]]
        return any(list(zip(*way, strict=True)) == sorted(zip(*way, strict=True)) for way in ways)

    def _sorts_of(self, order: list[int]) -> set[tuple[int, bool]]:
        """The columns of amounts by which these rows are sorted, each with whether it descends."""
        found = set()
        for place in self._first.measures if self._keys else ():
            amounts = [n for row in order if (n := number_in(self._first.rows[row][place])) is not None]
            if len(set(amounts)) > 1 or len(self._first.measures) == 1:
                found |= {(place, down) for down in (True, False) if amounts == sorted(amounts, reverse=down)}
        return found


def _for_sorting(cell: Any) -> tuple[list[float], str]:
    value = plain(cell)
    if isinstance(value, Period):
        return [part or 0 for part in vars(value).values()], ""
    return ([value], "") if isinstance(value, int | float) else ([], str(value))
