"""Decides which results are worked out again in another way. Each such check is a task of its own."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from chatbot.agent.policies import policy_for
from chatbot.common.config import Effort, Settings
from chatbot.common.source import functions_called, method_of
from chatbot.llm.base import LLM
from chatbot.models.state import RunHead, TaskState, Way
from chatbot.verify import agreement
from chatbot.verify.comparison import can_compare

# For each effort: how many checks a result gets at first, and how many at most while they disagree.
_CHECKS: dict[Effort, tuple[int, int]] = {"quick": (0, 0), "normal": (1, 2), "thorough": (2, 4)}
_IN_SQL = {
    *("sum", "mean", "median", "std", "min", "max", "corr", "count", "size", "len", "nunique", "abs", "round"),
    *("groupby", "merge", "idxmin", "idxmax", "isin", "isna", "isnull", "notna", "notnull", "dropna"),
    *("int", "float", "read_csv"),
}


def effort_for(head: RunHead, settings: Settings) -> Effort:
    """The effort to use. By default, a question is checked unless its scripts need approval or the network."""
    return settings.effort or (
        "normal" if head.question and not (settings.approve or settings.allow_network) else "quick"
    )


@dataclass(frozen=True)
class Checker:
    """Adds checks to a run. `has_room(n)` says whether the budgets allow n more model calls."""

    effort: Effort
    llm: LLM
    has_schema: bool
    max_tasks: int | None
    has_room: Callable[[int], bool]

    def next_checks(self, tasks: Sequence[TaskState]) -> list[TaskState]:
        """The check tasks to run now. Empty once every result is agreed, or has had all its checks."""
        if self.effort == "quick" or any(task.edit for task in tasks):
            return []
        # Another check would share a guess at a column too.
        verdicts = agreement.verdicts(tasks)
        settled = {one.task.id for one in verdicts if one.checked == "agreed" or _is_shared_guess(one)}
        unsettled = [task for task in tasks if _can_check(task) and task.id not in settled]
        checks = [check for task in unsettled for check in self._new_checks(task, tasks)]
        total = len(tasks) + sum(task.items.total for task in tasks if task.items) + len(checks)
        fits = total <= (self.max_tasks or total) and self.has_room(len(checks) + 1)  # One call is the answer's.
        return checks if fits else []

    def _rules_out_more(self, task: TaskState, check: TaskState) -> bool:
        """Whether further checks would fail as this one did."""
        if check.status == "dead" and check.error_history[-1].kind == "permanent":
            return True
        has_failed = not agreement.has_a_vote(task, check)
        # A small model has only one other way, so it would write the same script again.
        return has_failed and policy_for(self.llm).pick(free=False, guided=True)

    def _new_checks(self, task: TaskState, tasks: Sequence[TaskState]) -> list[TaskState]:
        """A result gets its first checks at once, and further ones one at a time."""
        earlier = [other for other in tasks if other.checks == task.id]
        if any(self._rules_out_more(task, check) for check in earlier):
            return []
        first, most = _CHECKS[self.effort]
        ways = policy_for(self.llm).pick(free=_free_ways(task), guided=_guided_ways(task, has_schema=self.has_schema))
        ways_left = ways[len(earlier) : most]
        ways_now = ways_left[: 1 if earlier else first]
        taken = {other.id for other in tasks}
        names = (f"{task.id}.check{number if number > 1 else ''}" for number in itertools.count(1))
        free_names = (name for name in names if name not in taken)
        # Where the task can be read in two ways, it is the first script's reading that needs confirming.
        readings = [one.cause.reading for one in earlier if one.cause and one.cause.kind == "reading"]
        goal = "\n".join([task.input, *readings[:1]]).strip()
        return [_check_of(task, name, way, goal) for way, name in zip(ways_now, free_names, strict=False)]


def _is_shared_guess(verdict: agreement.Verdict) -> bool:
    return verdict.checked == "unchecked" and not verdict.has_failed_check and bool(verdict.shared_guesses)


def _free_ways(task: TaskState) -> list[Way]:
    if task.tool == "sql":
        return ["another", "careful"]
    if not task.evidence.has_read_tables:
        return ["another", "plain", "careful"]
    return ["pandas" if task.evidence.has_queried else "sql", "careful", "plain", "another"]


def _guided_ways(task: TaskState, *, has_schema: bool) -> list[Way]:
    """Only a small model's SQL and its pandas are independent of each other."""
    if task.evidence.has_queried:
        return ["pandas"] * 4
    is_about_tables = task.evidence.has_read_tables and not task.needs
    return ["sql"] if is_about_tables and has_schema and _sql_can_repeat(task.final_code or "") else []


def _can_check(task: TaskState) -> bool:
    """Whether the task has a model-written script with a repeatable result."""
    if not task.spec.calculates or task.author != "model" or task.checks or task.for_each or task.reused_from:
        return False
    if task.status != "succeeded" or not task.evidence.can_be_repeated:
        return False
    return task.is_blank or can_compare(task.result)


def _sql_can_repeat(code: str) -> bool:
    """Whether the script calls only functions that a small model's SQL grammar has an equivalent for."""
    return functions_called(method_of(code)) <= _IN_SQL


def _check_of(task: TaskState, name: str, way: Way, goal: str) -> TaskState:
    return TaskState(id=name, tool=task.tool, input=goal, needs=task.needs, position=0, checks=task.id, way=way)
