"""Compares results that were calculated in different ways, and decides which one the answer uses."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from chatbot.common.numbers import plain_number
from chatbot.common.source import method_of
from chatbot.common.tabular import is_truncated
from chatbot.common.text import folded
from chatbot.models import Checked
from chatbot.models.state import TaskState, is_from_earlier_turn
from chatbot.verify.shapes import LONGEST_VALUE

_MOST_CELLS_IN_A_RECORD = 4
_MOST_ROWS_IN_ANY_ORDER = 500


@dataclass(frozen=True)
class Verdict:
    """The outcome of a task's checks. `leader` has the result to use, and `others` the results that differ from it."""

    task: TaskState
    checked: Checked
    leader: TaskState
    others: list[TaskState]
    has_failed_check: bool = False
    """Whether it is unchecked because a check's own script crashed or gave no value."""


def verdicts(tasks: Sequence[TaskState]) -> list[Verdict]:
    """The verdict of each task that has checks."""
    checks: dict[str, list[TaskState]] = {}
    for task in tasks:
        if task.checks:
            checks.setdefault(task.checks, []).append(task)
    needed = {need for task in tasks for need in task.needs} if checks else set()
    return [
        _verdict(task, checks[task.id], is_used=task.id in needed or bool(task.output.files))
        for task in tasks
        if task.id in checks and task.status == "succeeded"
    ]


def _verdict(task: TaskState, checks: list[TaskState], *, is_used: bool) -> Verdict:
    """Counts the votes for each result. One that `is_used` by other tasks or in files is never replaced."""
    groups = [[task]]
    for check in (one for one in checks if one.status == "succeeded" and not one.is_blank):
        if group := next((group for group in groups if gave_the_same(group[0], check)), None):
            group.append(check)
        else:
            groups.append([check])

    def votes(group: list[TaskState]) -> int:
        """One vote for each way of working. If results differ, identical scripts also count only once."""
        scripts = {method_of(one.final_code or "") for one in group} if len(groups) > 1 else group
        return min(len({one.way for one in group}), len(scripts))

    best, *rest = sorted(groups, key=lambda group: (votes(group), any(map(_is_sound, group))), reverse=True)
    is_settled = any(map(_is_sound, best)) and votes(best) > max([1, *map(votes, rest)])
    is_settled &= all(len(best) >= len(group) for group in rest)
    if best is not groups[0] and (is_used or not (is_settled or not _is_sound(task))):
        return Verdict(task, "disagreed", task, [group[0] for group in groups[1:]])
    checked: Checked = "agreed" if is_settled else "disagreed" if rest else "unchecked"
    leader = task if is_used else next(filter(_is_sound, best), best[0])
    has_failed = checked == "unchecked" and any(map(_script_failed, checks))
    return Verdict(task, checked, leader, [group[0] for group in rest], has_failed)


def _script_failed(check: TaskState) -> bool:
    return check.is_blank or (check.status == "dead" and any(failure.code for failure in check.own_failures))


def _is_sound(task: TaskState) -> bool:
    return not task.doubts and not task.is_blank


def gave_the_same(first: TaskState, second: TaskState) -> bool:
    """Whether two tasks agree. Their shapes say whether dict keys are data, and whether the order of rows matters."""
    results = [first.result, second.result]
    are_keyed_tables = all(task.shape == "table" and isinstance(task.result, dict) for task in (first, second))
    if are_keyed_tables and _by_key(first.result).keys() != _by_key(second.result).keys():
        return False
    rows, others = map(_rows, results)
    if first.output.is_ordered and second.output.is_ordered and len(rows) == len(others) > 1:
        is_reversed = all(map(_row_matches, rows, reversed(others))) and not all(map(_row_matches, rows, others))
        if is_reversed:
            return False
    return agree(*results)


def settled(tasks: Sequence[TaskState]) -> list[TaskState]:
    """The planned tasks, without checks. An outvoted task is given the script and result of the winning check."""
    leaders = {one.task.id: one.leader for one in verdicts(tasks) if one.leader is not one.task}
    return [_in_place_of(task, leaders[task.id]) if task.id in leaders else task for task in tasks if not task.checks]


def _in_place_of(task: TaskState, check: TaskState) -> TaskState:
    output = check.output.model_copy(update={"files": {}})
    return check.model_copy(update={"id": task.id, "checks": None, "output": output})


def overall(tasks: Sequence[TaskState]) -> Checked:
    """The run's `checked` value. It is agreed only if every script is agreed, and no result is missing."""
    found = {one.task.id: one.checked for one in verdicts(tasks)}
    if "disagreed" in found.values():
        return "disagreed"
    own = [task for task in tasks if not task.checks]
    scripts = [task.id for task in own if task.spec.calculates and not is_from_earlier_turn(task)]
    is_agreed = scripts and all(found.get(name) == "agreed" for name in scripts) and all(task.is_whole for task in own)
    thoughts = {task.id for task in own if task.spec.is_models_words}
    if any(task.id in scripts and thoughts.intersection(task.needs) for task in own):
        return "unchecked"  # Both calculations began from the model's own words.
    return "agreed" if is_agreed else "unchecked"


def can_compare(result: Any) -> bool:
    return not is_truncated(result) and any(cell is not None for cell in _cells(result))


def agree(first: Any, second: Any) -> bool:
    """Whether two results hold the same values, whatever their column names and row order.

    One may have extra values, such as the total beside the name that was asked for.
    """
    if _is_record(first) and len(first) > 1 and _columns(second) and len(second) == 1:
        second = second[0]  # A query gives a record as a table of one row.
    elif _is_record(second) and len(second) > 1 and _columns(first) and len(first) == 1:
        first = first[0]
    if isinstance(first, dict) and isinstance(second, dict):
        own, other = _by_key(first), _by_key(second)
        shared = [key for key in own if key in other and (can_compare(own[key]) or can_compare(other[key]))]
        if not all(agree(own[key], other[key]) for key in shared):
            return False
        if own.keys() == other.keys():
            return True
    columns = _columns(first)
    if columns and columns == _columns(second):
        first, second = ([[_by_key(row)[name] for name in columns] for row in rows] for rows in (first, second))
        return len(first) == len(second) and _rows_match(_rows(first), _rows(second), _cells_match)
    fewer, more = sorted((list(_cells(first)), list(_cells(second))), key=len)
    rows, other_rows = _rows(first), _rows(second)
    if len(rows) == len(other_rows) > 1 and not (_is_record(first) and _is_record(second)):
        return _rows_match(rows, other_rows, _row_matches)
    if len(rows) == len(other_rows) == 1 and _row_matches(rows[0], other_rows[0]):
        return len(rows[0]) == len(other_rows[0]) or max(len(rows[0]), len(other_rows[0])) <= _MOST_CELLS_IN_A_RECORD
    if len(fewer) == len(more):  # Their keys may be labels, which each author chooses.
        return _contains(more, fewer)
    record = next((one for one in (first, second) if _is_record(one) and len(one) == len(more)), None)
    is_mixed = len({isinstance(cell, str) for cell in more}) > 1
    return record is not None and is_mixed and len(more) <= _MOST_CELLS_IN_A_RECORD and _contains(more, fewer)


def _by_key(mapping: dict[str, Any]) -> dict[str, Any]:
    return {folded(key): value for key, value in mapping.items()}


def _columns(value: Any) -> list[str]:
    """A table's column names; empty unless all its rows have the same ones."""
    names = (
        {tuple(sorted(_by_key(row))) if isinstance(row, dict) else () for row in value}
        if isinstance(value, list)
        else set()
    )
    return list(names.pop()) if len(names) == 1 else []


def _is_record(value: Any) -> bool:
    return isinstance(value, dict) and not any(isinstance(part, dict | list) for part in value.values())


def _rows(value: Any) -> list[list[Any]]:
    """A value as rows of cells. A mapping's rows begin with its keys."""
    if isinstance(value, dict):
        return [list(_cells([key, part])) for key, part in value.items()]
    return [list(_cells(row)) for row in (value if isinstance(value, list) else [value])]


def _row_matches(row: list[Any], other: list[Any]) -> bool:
    return row == other or _contains(*sorted((row, other), key=len, reverse=True))


def _cells_match(row: list[Any], other: list[Any]) -> bool:
    return row == other or (len(row) == len(other) and all(map(_same, row, other)))


def _rows_match(rows: list[list[Any]], others: list[list[Any]], match: Callable[[list[Any], list[Any]], bool]) -> bool:
    if len(rows) > _MOST_ROWS_IN_ANY_ORDER:
        return all(map(match, rows, others)) or all(map(match, sorted(rows, key=repr), sorted(others, key=repr)))
    left = list(others)
    for row in rows:
        found = next((other for other in left if match(row, other)), None)
        if found is None:
            return False
        left.remove(found)
    return True


def _contains(cells: list[Any], wanted: list[Any]) -> bool:
    left = list(cells)
    for cell in wanted:
        place = next((place for place, other in enumerate(left) if _same(cell, other)), None)
        if place is None:
            return False
        del left[place]
    return bool(wanted)


def _cells(value: Any) -> Iterator[Any]:
    """The comparable cells of a value. Sentences are skipped, since two scripts never word one alike."""
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _cells(part)
    elif not isinstance(value, str):
        yield value
    elif (number := plain_number(value)) is not None:
        yield float(number)
    elif len(value) <= LONGEST_VALUE:
        yield folded(value.removesuffix("T00:00:00"))


def _same(first: Any, second: Any) -> bool:
    """Whether two cells are equal. A number with decimals also equals its rounded form."""
    if first == second or not (isinstance(first, float) and isinstance(second, int | float)):
        return first == second or (isinstance(second, float) and isinstance(first, int) and _same(second, first))
    if abs(second) > 1e300:
        return False
    if math.isclose(first, second, rel_tol=1e-9, abs_tol=1e-12):
        return True
    is_near = math.isclose(first, second, rel_tol=0.05)
    return is_near and any(round(first, places) == second or round(second, places) == first for places in range(1, 7))
