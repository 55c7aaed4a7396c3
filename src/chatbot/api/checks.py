"""Decides which results are worked out again in another way. Each such check is a task of its own."""

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from chatbot.common.config import Effort, Settings
from chatbot.common.source import calls_sql, method_of
from chatbot.llm.base import LLM
from chatbot.models.state import RunHead, TaskState, Way
from chatbot.verify import agreement

# For each effort: how many checks a result gets at first, and how many at most while they disagree.
_CHECKS: dict[Effort, tuple[int, int]] = {"quick": (0, 0), "normal": (1, 2), "thorough": (2, 4)}
_VARIES = re.compile(r"\b(random|secrets|uuid\d?|input|now|perf_counter|monotonic)\b[.(]|\bimport random\b")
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
        if self.effort == "quick" or any(task.unedited_code for task in tasks):
            return []
        first, most = _CHECKS[self.effort]
        settled = {one.task.id for one in agreement.verdicts(tasks) if one.checked == "agreed"}
        checks = []
        for task in (task for task in tasks if _can_check(task) and task.id not in settled):
            earlier = [other for other in tasks if other.checks == task.id]
            if any(map(self._rules_out_more, earlier)):
                continue
            taken, numbered = {other.id for other in tasks}, (f"{task.id}.check{n}" for n in itertools.count(2))
            ids = (name for name in itertools.chain([f"{task.id}.check"], numbered) if name not in taken)
            ways = self._ways(task)[len(earlier) : most][: 1 if earlier else first]
            checks += [_check_of(task, name, way) for way, name in zip(ways, ids, strict=False)]
        total = len(tasks) + sum(task.items.total for task in tasks if task.items) + len(checks)
        fits = total <= (self.max_tasks or total) and self.has_room(len(checks) + 1)  # One call is the answer's.
        return checks if fits else []

    def _rules_out_more(self, check: TaskState) -> bool:
        """Whether further checks would fail as this one did."""
        if check.status == "dead" and check.error_history[-1].kind == "permanent":
            return True
        return not self.llm.profile.varies_its_method and (check.status == "dead" or check.is_blank)

    def _ways(self, task: TaskState) -> list[Way]:
        code = task.final_code or ""
        if task.tool == "sql":  # A small model would write the same query again, which shows nothing.
            return ["another", "careful"] if self.llm.profile.varies_its_method else []
        reads_tables = calls_sql(code) or bool(re.search(r"(?<![\w.])load\(|\bread_\w+\(", code))
        if not self.llm.profile.varies_its_method:
            if calls_sql(code):
                return ["pandas"] * 4
            return ["sql"] if reads_tables and self.has_schema and not task.needs and _sql_can_repeat(code) else []
        if not reads_tables:
            return ["another", "plain", "careful"]
        return ["pandas" if calls_sql(code) else "sql", "careful", "plain", "another"]


def _can_check(task: TaskState) -> bool:
    """Whether the task has a model-written script with a repeatable result."""
    is_models = (
        task.spec.calculates and task.has_models_script and not (task.checks or task.for_each or task.reused_from)
    )
    if not is_models or task.status != "succeeded" or _VARIES.search(task.final_code or ""):
        return False
    return task.is_blank or agreement.can_compare(task.result)


def _sql_can_repeat(code: str) -> bool:
    """Whether the script calls only functions that a small model's SQL grammar has an equivalent for."""
    return set(re.findall(r"(\w+)\(", method_of(code))) <= _IN_SQL


def _check_of(task: TaskState, name: str, way: Way) -> TaskState:
    return TaskState(id=name, tool=task.tool, input=task.input, needs=task.needs, position=0, checks=task.id, way=way)
