"""Whether results that were worked out in different ways are the same, and which of them stands."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from chatbot.models import Checked
from chatbot.state import TaskState, is_from_earlier_turn

_LONGEST_COMPARED_TEXT = 80
_MOST_CELLS_IN_A_RECORD = 4
_MOST_ROWS_IN_ANY_ORDER = 500


@dataclass(frozen=True)
class Verdict:
    """What a task's checks came to. `leader` has the result that stands, and `others` those that differ from it."""

    task: TaskState
    checked: Checked
    leader: TaskState
    others: list[TaskState]


def verdicts(tasks: Sequence[TaskState]) -> list[Verdict]:
    """One for each task that has checks."""
    checks: dict[str, list[TaskState]] = {}
    for task in tasks:
        if task.checks:
            checks.setdefault(task.checks, []).append(task)
    needed = {need for task in tasks for need in task.needs} if checks else set()
    return [
        _verdict(task, checks[task.id], is_used=task.id in needed or bool(task.files))
        for task in tasks
        if task.id in checks and task.status == "succeeded"
    ]


def _verdict(task: TaskState, checks: list[TaskState], *, is_used: bool) -> Verdict:
    """Each way of working has one vote. A result that `is_used` by other tasks or in files cannot be replaced."""
    groups = [[task]]
    for check in (one for one in checks if one.status == "succeeded" and not one.is_blank):
        if group := next((group for group in groups if agree(group[0].result, check.result)), None):
            group.append(check)
        else:
            groups.append([check])

    def votes(group: list[TaskState]) -> int:
        is_sound = any(not one.doubts and not one.is_blank for one in group)
        return len({one.way for one in group}) if is_sound else 0

    best, *rest = sorted(groups, key=votes, reverse=True)
    if is_used and best is not groups[0]:
        return Verdict(task, "disagreed", task, [group[0] for group in groups[1:]])
    is_settled = votes(best) > max([1, *map(votes, rest)])
    checked: Checked = "agreed" if is_settled else "disagreed" if rest else "unchecked"
    return Verdict(task, checked, next((one for one in best if not one.doubts), best[0]), [one[0] for one in rest])


def settled(tasks: Sequence[TaskState]) -> list[TaskState]:
    """The plan's own tasks. One that was outvoted has the script and the result of the check that stands."""
    leaders = {one.task.id: one.leader for one in verdicts(tasks) if one.leader is not one.task}
    return [
        leaders[task.id].model_copy(update={"id": task.id, "checks": None, "files": {}}) if task.id in leaders else task
        for task in tasks
        if not task.checks
    ]


def overall(tasks: Sequence[TaskState]) -> Checked:
    """A run is agreed only if every script of its own is, and nothing is missing."""
    found = {one.task.id: one.checked for one in verdicts(tasks)}
    if "disagreed" in found.values():
        return "disagreed"
    own = [task for task in tasks if not task.checks]
    scripts = [task.id for task in own if task.tool == "python" and not is_from_earlier_turn(task)]
    is_agreed = scripts and all(found.get(name) == "agreed" for name in scripts) and all(task.is_whole for task in own)
    return "agreed" if is_agreed else "unchecked"


def can_compare(result: Any) -> bool:
    is_cut = isinstance(result, dict) and result.get("truncated") is True
    return not is_cut and any(cell is not None for cell in _cells(result))


def agree(first: Any, second: Any) -> bool:
    """Whether they hold the same values, whatever their columns are called and however their rows are ordered.

    One may have more than the other, such as the total beside the name that was asked for.
    """
    if isinstance(first, dict) and isinstance(second, dict) and first.keys() == second.keys():
        return all(not (can_compare(first[k]) or can_compare(second[k])) or agree(first[k], second[k]) for k in first)
    fewer, more = sorted((list(_cells(first)), list(_cells(second))), key=len)
    rows, other_rows = _rows(first), _rows(second)
    if len(rows) == len(other_rows) > 1 and not (_is_record(first) and _is_record(second)):
        return _rows_match(rows, other_rows)
    if len(rows) == len(other_rows) == 1 and _rows_match(rows, other_rows):
        return len(rows[0]) == len(other_rows[0]) or max(len(rows[0]), len(other_rows[0])) <= _MOST_CELLS_IN_A_RECORD
    if len(fewer) == len(more):  # Their keys may be labels, which each author chooses.
        return _contains(more, fewer)
    record = next((one for one in (first, second) if _is_record(one) and len(one) == len(more)), None)
    is_mixed = len({isinstance(cell, str) for cell in more}) > 1
    return record is not None and is_mixed and len(more) <= _MOST_CELLS_IN_A_RECORD and _contains(more, fewer)


def _is_record(value: Any) -> bool:
    return isinstance(value, dict) and not any(isinstance(part, dict | list) for part in value.values())


def _rows(value: Any) -> list[list[Any]]:
    """A mapping's rows begin with its keys."""
    if isinstance(value, dict):
        return [list(_cells([key, part])) for key, part in value.items()]
    return [list(_cells(row)) for row in (value if isinstance(value, list) else [value])]


def _rows_match(rows: list[list[Any]], others: list[list[Any]]) -> bool:
    def match(row: list[Any], other: list[Any]) -> bool:
        return row == other or _contains(*sorted((row, other), key=len, reverse=True))

    if len(rows) > _MOST_ROWS_IN_ANY_ORDER:
        return all(map(match, rows, others)) or all(map(match, sorted(rows, key=repr), sorted(others, key=repr)))
    left = list(others)
    for row in rows:
        if (found := next((other for other in left if match(row, other)), None)) is None:
            return False
        left.remove(found)
    return True


def _contains(cells: list[Any], wanted: list[Any]) -> bool:
    left = list(cells)
    for cell in wanted:
        if (place := next((place for place, other in enumerate(left) if _same(cell, other)), None)) is None:
            return False
        del left[place]
    return bool(wanted)


def _cells(value: Any) -> Iterator[Any]:
    """Sentences are left out: two authors never word one alike."""
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _cells(part)
    elif not isinstance(value, str):
        yield value
    elif re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?", value):
        yield float(value)
    elif len(value) <= _LONGEST_COMPARED_TEXT:
        yield " ".join(value.removesuffix("T00:00:00").casefold().split())


def _same(first: Any, second: Any) -> bool:
    """A number with decimals is also the same as one that rounds to it."""
    if first == second or not (isinstance(first, float) and isinstance(second, int | float)):
        return first == second or (isinstance(second, float) and isinstance(first, int) and _same(second, first))
    if abs(second) > 1e300:
        return False
    if math.isclose(first, second, rel_tol=1e-9, abs_tol=1e-12):
        return True
    is_near = math.isclose(first, second, rel_tol=0.05)
    return is_near and any(round(first, places) == second or round(second, places) == first for places in range(1, 7))
