"""Compares two results by their shapes: values as values, records field by field, and tables joined on their keys."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from chatbot.common.source import ONE_NAME
from chatbot.common.tabular import is_number, is_truncated
from chatbot.common.text import count
from chatbot.models.state import is_all_none
from chatbot.verify import units
from chatbot.verify.grids import is_single, readings_of
from chatbot.verify.joining import compare_grids
from chatbot.verify.labels import likeness, uncrossed
from chatbot.verify.results import Absent, Comparison, Difference, Name, Result
from chatbot.verify.values import is_prose, number_in, plain, same

_MOST_FIELDS_TRIED = 40


def can_compare(value: Any) -> bool:
    """Whether it holds anything that a second calculation could confirm."""
    if isinstance(value, dict | list):
        return not is_truncated(value) and any(map(can_compare, value.values() if isinstance(value, dict) else value))
    return value is not None and not is_prose(value)


def compare(first: Result, second: Result) -> Comparison:
    """The second result must hold all that was asked of the first. Sentences are not compared."""
    if is_all_none(second.value) or second.value in ([], {}) or is_truncated(second.value):
        return Comparison(misfit="it holds no value to compare")
    if not can_compare(first.value) or first.wrote(first.value):
        return Comparison([Difference("", first.value, second.value)])
    if confirms_only_the_name(first, second):
        return _Comparer(first, second).values(next(iter(first.value.values())), second.value)
    return _Comparer(first, second).values(first.value, second.value)


def confirms_only_the_name(first: Result, second: Result) -> bool:
    """Where a name was asked for, a check need not give the amounts that a query puts beside it."""
    return ONE_NAME in first.code and isinstance(first.value, dict) and is_single(second.value)


def may_be_convention(comparison: Comparison, first: Result, second: Result) -> bool:
    """Whether each difference could be only one of sign, unit, order, or the wording of a label that a script chose."""

    def is_harmless(one: Difference) -> bool:
        if number_in(one.first) is not None and number_in(one.second) is not None:
            return any(
                same(one.first, one.second, factor, (first.decimals, second.decimals))
                for factor in units.usual_factors()
            )
        return Absent not in (one.first, one.second) and (first.made_up(one.first) or second.made_up(one.second))

    return not comparison.misfit and all(
        one.is_of_order or one.is_of_label or is_harmless(one) for one in comparison.differences
    )


class _Comparer:
    def __init__(self, first: Result, second: Result) -> None:
        self._first, self._second = first, second

    def values(self, first: Any, second: Any, names: tuple[str, str] = ("", "")) -> Comparison:
        """The closest of the ways in which the two can be set side by side. `names` may state their units."""
        tried = []
        for comparison in self._ways(first, second, names):
            # No other way of setting them side by side may explain a difference of order away.
            if not comparison.misfit and all(one.is_of_order for one in comparison.differences):
                return comparison
            tried.append(comparison)
        misfit = Comparison(misfit=f"it is {_kind_of(second)}, where {_kind_of(first)} is wanted")
        return min([*tried, misfit], key=lambda comparison: comparison.distance)

    def _ways(self, first: Any, second: Any, names: tuple[str, str]) -> Iterator[Comparison]:
        if self._first.wrote(first) or (first == second and not can_compare(first)):
            yield Comparison()
        if is_single(first):
            yield from self._with_single(first, second, names)
        is_record = isinstance(first, dict) and (self._first.is_record(first) or not readings_of(first))
        if is_record and isinstance(second, dict):
            yield self._by_fields(first, second)
            yield self._by_fields(_flattened(first, self._first), _flattened(second, self._second))
        # Two records are compared only by their fields, since it matters to which name each value belongs.
        if not (is_record and isinstance(second, dict) and all(map(is_single, first.values()))):
            for grid, other in itertools.product(readings_of(first), readings_of(second)):
                yield compare_grids(grid, other, (self._first, self._second))
        if inner := _unwrapped(second, self._second):
            yield self.values(first, inner[1], (names[0], inner[0] or names[1]))
        if inner := _unwrapped(first, self._first):
            yield self.values(inner[1], second, (inner[0] or names[0], names[1]))

    def _with_single(self, first: Any, second: Any, names: tuple[str, str]) -> Iterator[Comparison]:
        if is_single(second) and (is_prose(first) or not is_prose(second)):
            roundings = self._first.decimals, self._second.decimals
            is_same = any(same(first, second, factor, roundings) for factor in units.factors(*names))
            yield Comparison([] if is_same else [Difference("", first, second)])
        elif isinstance(second, list) and all(map(is_single, second)) and any(same(first, one) for one in second):
            yield Comparison([Difference("", first, second)])  # It may have found a tie.
        elif isinstance(second, dict):
            yield from self._in_row(first, second, names[0])

    def _in_row(self, first: Any, row: dict[str, Any], name: str) -> Iterator[Comparison]:
        """A check may give the whole row of the name that was asked for, or the name beside the number."""
        if len(row) == 1 and not self._second.names_all(row):
            row = dict(zip(("key", "value"), *row.items(), strict=True))
        is_number = number_in(first) is not None
        is_row_of_data = not is_number and (
            all(isinstance(key, Name) for key in row) or not self._second.names_all(row)
        )
        alike = {key: cell for key, cell in row.items() if (number_in(cell) is not None) == is_number}
        if all(map(is_single, row.values())) and len(alike) < len(row) and (len(alike) == 1 or is_row_of_data):
            yield from (self.values(first, cell, (name, key)) for key, cell in alike.items())

    def _by_fields(self, first: dict[str, Any], second: dict[str, Any]) -> Comparison:
        """Fields are paired by name. Those that each script named in its own way are then paired by value."""
        spelled = {plain(key): key for key in second}
        pairs = {key: spelled[plain(key)] for key in first if plain(key) in spelled}
        taken = set(pairs.values())
        own = [key for key in first if key not in pairs and not self._first.wrote(first[key])]
        others = [key for key in second if key not in taken and not self._second.wrote(second[key])]
        found, is_loose = [], False
        are_names = self._first.names_all(own) or self._first.is_record(first)
        if (
            are_names
            and (self._second.names_all(others) or self._second.is_record(second))
            and len(own) <= _MOST_FIELDS_TRIED
        ):
            if len(own) != len(others):
                return Comparison(misfit=f"it has {count(len(second), 'field')}, where {len(first)} are wanted")
            renamed = self._renamed({key: first[key] for key in own}, {key: second[key] for key in others})
            if _are_out_of_order([key for key in own if isinstance(first[key], str)], renamed, others):
                return Comparison(misfit="its fields have other names, and another order")
            is_loose = _are_out_of_order([key for key in own if is_number(first[key])], renamed, others)
            pairs |= renamed
        elif own and are_names and not pairs and len(first) != len(second):
            return Comparison(misfit="its keys are values from the data, where the names of fields are wanted")
        else:
            pairs |= {key: other for key in own[:_MOST_FIELDS_TRIED] for other in others if same(key, other)}
            found += [Difference(key, first[key], Absent) for key in own if key not in pairs]
            found += [Difference(key, Absent, second[key]) for key in others if key not in pairs.values()]
        for key, other in pairs.items():
            part = self.values(first[key], second[other], (key, other))
            if part.misfit:
                return Comparison(misfit=f"in {other!r}, {part.misfit}")
            found += [replace(one, place=": ".join(filter(None, [key, one.place]))) for one in part.differences]
            is_loose |= part.is_loose
        return Comparison(sorted(found, key=lambda one: one.is_of_order or one.is_of_label), is_loose=is_loose)

    def _renamed(self, first: dict[str, Any], second: dict[str, Any]) -> dict[str, str]:
        """Pairs fields by value, unless their names show that two values have changed places."""
        choices = [
            (self.values(first[key], second[other], (key, other)).distance, -likeness(key, other), key, other)
            for key, other in itertools.product(first, second)
        ]
        pairs: dict[str, str] = {}
        for *_, key, other in sorted(choices, key=lambda choice: choice[:2]):
            if key not in pairs and other not in pairs.values():
                pairs[key] = other
        return uncrossed(pairs, str, str)


def _are_out_of_order(keys: list[str], pairs: dict[str, str], other_keys: list[str]) -> bool:
    """Whether those of these fields whose names say nothing of their partners stand in another order than those."""
    unnamed = [pairs[key] for key in keys if not likeness(key, pairs[key])]
    return unnamed != [key for key in other_keys if key in unnamed]


def _unwrapped(value: Any, result: Result) -> tuple[str, Any] | None:
    """The name and value of the one thing in a list or a record, if it has only one."""
    if isinstance(value, list) and len(value) == 1:
        row = value[0]
        return "", {Name(key): cell for key, cell in row.items()} if isinstance(row, dict) else row
    if isinstance(value, dict) and len(value) == 1 and result.names_all(value):
        return next(iter(value.items()))
    return None


def _flattened(record: dict[str, Any], result: Result) -> dict[str, Any]:
    """The record with the fields of the records inside it as its own."""
    flat: dict[str, Any] = {}
    for key, part in record.items():
        inner = part[0] if isinstance(part, list) and len(part) == 1 else part
        if isinstance(inner, dict) and (inner is not part or result.is_record(inner)):
            flat |= {Name(f"{key}: {name}"): cell for name, cell in _flattened(inner, result).items()}
        else:
            flat[key] = part
    return flat


def _kind_of(value: Any) -> str:
    if is_single(value):
        return "a long text" if is_prose(value) else "one value"
    if isinstance(value, list):
        return "a list" if all(map(is_single, value)) else "a table"
    return "a dict"
