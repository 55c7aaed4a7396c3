"""Counts the votes of calculations that were made in different ways, and decides which result the answer uses."""

import functools
import json
from collections.abc import Sequence
from dataclasses import dataclass

from chatbot.common.source import INSTEAD
from chatbot.models import Checked
from chatbot.models.state import TaskState
from chatbot.verify.comparison import compare, confirms_only_the_name, may_be_convention
from chatbot.verify.methods import ingredients
from chatbot.verify.results import Comparison, Result


@dataclass(frozen=True)
class Verdict:
    """The outcome of a task's checks. `leader` has the result to use, and `others` the results that differ from it."""

    task: TaskState
    checked: Checked
    leader: TaskState
    others: list[TaskState]
    checks: Sequence[TaskState]

    @property
    def has_failed_check(self) -> bool:
        """Whether it is unchecked because a check's own script crashed, or gave nothing that could be compared."""
        return self.checked == "unchecked" and any(_script_failed(self.task, check) for check in self.checks)

    @property
    def is_only_of_a_name(self) -> bool:
        """Whether its result has amounts beside the name that was asked for, and no check gave those."""
        voters = [check for check in self.checks if has_a_vote(self.task, check)]
        is_bare = (confirms_only_the_name(Result.of(self.task), Result.of(check)) for check in voters)
        return self.leader is self.task and bool(voters) and all(is_bare)

    @property
    def shared_guesses(self) -> list[str]:
        """The doubtful columns that all the calculations read in the same way."""
        return _shared_guesses([self.task, *(check for check in self.checks if has_a_vote(self.task, check))])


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


def winners_over_delivered(tasks: Sequence[TaskState]) -> list[Verdict]:
    """Where checks have outvoted a result that was only saved or drawn, the verdict that it would have without that."""
    found = []
    for one in verdicts(tasks):
        users = [task for task in tasks if one.task.id in task.needs]
        if one.checked == "disagreed" and users and all(task.only_delivers for task in users):
            found.append(_verdict(one.task, list(one.checks), is_used=bool(one.task.output.files)))
    return [one for one in found if one.leader is not one.task]


def as_won(verdict: Verdict) -> TaskState:
    """The task, with the script and result of its winning check."""
    return _in_place_of(verdict.task, verdict.leader)


def compared(first: TaskState, second: TaskState) -> Comparison:
    return _compare_once(
        *(json.dumps([one.result, one.output.is_ordered, one.final_code or ""]) for one in (first, second))
    )


@functools.lru_cache(maxsize=16)  # The votes are counted many times in a run, and a large table takes seconds.
def _compare_once(first: str, second: str) -> Comparison:
    return compare(Result(*json.loads(first)), Result(*json.loads(second)))


def confirms(task: TaskState, check: TaskState) -> bool:
    """Whether a check gave the same result. A model's word that they differ only in form needs code to bear it out."""
    comparison = compared(task, check)
    is_excused = check.cause is not None and check.cause.kind == "convention"
    return comparison.is_same or (is_excused and may_be_convention(comparison, Result.of(task), Result.of(check)))


def settled(tasks: Sequence[TaskState]) -> list[TaskState]:
    """The planned tasks, without checks. An outvoted task is given the script and result of the winning check."""
    leaders = {one.task.id: one.leader for one in verdicts(tasks) if one.leader is not one.task}
    return [_in_place_of(task, leaders[task.id]) if task.id in leaders else task for task in tasks if not task.checks]


def _in_place_of(task: TaskState, check: TaskState) -> TaskState:
    output = check.output.model_copy(update={"files": {}})
    notes = list(dict.fromkeys([*(note for note in task.notes if note.startswith(INSTEAD)), *check.notes]))
    return check.model_copy(
        update={"id": task.id, "input": task.input, "checks": None, "output": output, "notes": notes}
    )


def _verdict(task: TaskState, checks: list[TaskState], *, is_used: bool) -> Verdict:
    """Counts the votes for each result. One that `is_used` by other tasks or in files is never replaced."""
    groups = [[task]]
    for check in (one for one in checks if has_a_vote(task, one)):
        if group := next((group for group in groups if confirms(group[0], check)), None):
            group.append(check)
        else:
            groups.append([check])
    best, *rest = sorted(groups, key=lambda group: (_votes(group), any(map(_is_sound, group))), reverse=True)
    is_settled = any(map(_is_sound, best)) and _votes(best) > max([1, *map(_votes, rest)])
    is_settled &= all(len(best) >= len(group) for group in rest)
    if best is not groups[0] and (is_used or not (is_settled or not _is_sound(task))):
        return Verdict(task, "disagreed", task, [group[0] for group in groups[1:]], checks)
    # A result with a part missing contradicts nothing.
    rest = [group for group in rest if best[0].output.lacks_a_part or not group[0].output.lacks_a_part]
    checked: Checked = "agreed" if is_settled else "disagreed" if rest else "unchecked"
    leader = task if is_used else next(filter(_is_sound, best), best[0])
    return Verdict(task, checked, leader, [group[0] for group in rest], checks)


def _votes(group: list[TaskState]) -> int:
    """One vote for each way of working. Scripts that share a guess at what a column holds have one between them."""
    methods = {ingredients(one.final_code or "") for one in group}
    return 1 if _shared_guesses(group) else min(len({one.way for one in group}), len(methods))


def _shared_guesses(group: list[TaskState]) -> list[str]:
    return [column for column in group[0].evidence.guesses if all(column in one.evidence.guesses for one in group)]


def sets_the_shape(task: TaskState) -> bool:
    """Whether a check must have the shape of this task's result, which it need not if that is plainly amiss."""
    return not task.is_blank and not task.output.lacks_a_part


def has_a_vote(task: TaskState, check: TaskState) -> bool:
    has_result = check.status == "succeeded" and not check.is_blank
    return has_result and not (sets_the_shape(task) and compared(task, check).misfit)


def _script_failed(task: TaskState, check: TaskState) -> bool:
    if check.status == "dead":
        return any(failure.code for failure in check.own_failures)
    return check.status == "succeeded" and not has_a_vote(task, check)


def _is_sound(task: TaskState) -> bool:
    return not task.doubts and not task.is_blank
