"""What bounds a plan that goes on in rounds, and what becomes of its later rounds when an earlier one is done anew."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from chatbot.common.config import Settings
from chatbot.models.graph import TaskGraph
from chatbot.models.state import RunHead, TaskState

MOST_ROUNDS_WITHOUT_BUDGET = 50
_ANSWERS_SHARE_OF_TIME = 0.2


@dataclass
class RoundBudget:
    """Lets rounds use the run's budgets, all but what the answer needs. `has_room(n)` is for n more model calls."""

    head: RunHead
    settings: Settings
    has_room: Callable[[int], bool]
    is_answering: bool = False

    def spares_the_answer(self) -> bool:
        return self.head.has_rounds and self.head.may_use_model and not self.is_answering

    @property
    def seconds_for_the_answer(self) -> float:
        return (self.settings.max_seconds or 0) * _ANSWERS_SHARE_OF_TIME if self.spares_the_answer() else 0

    @property
    def allows_a_round(self) -> bool:
        """One call is the plan's, and one the answer's. Tasks may need none."""
        return self.has_room(2) and not self._has_run_away

    @property
    def shortfall(self) -> str:
        """What the user is told when it has ended the work."""
        if self._has_run_away:
            return (
                f"The work is unfinished: a run with no budget stops after {MOST_ROUNDS_WITHOUT_BUDGET} rounds. "
                "To go on, resume it with --max-calls."
            )
        return "The work is unfinished: the run's budget ran out. To go on, resume it with a higher limit."

    @property
    def _has_run_away(self) -> bool:
        settings = self.settings
        limits = (settings.max_calls, settings.max_tokens, settings.max_cost, settings.max_seconds, settings.max_tasks)
        return not any(limits) and self.head.plan_round >= MOST_ROUNDS_WITHOUT_BUDGET


def rewind(head: RunHead, tasks: Sequence[TaskState], out_of_date: Collection[str]) -> list[TaskState]:
    """The tasks without the rounds that were planned from results which are now out of date.

    The head is set to plan those again. A round that has a script of the user's own is kept.
    """
    planned = [task for task in tasks if not task.item]
    if not any(task.planned_from for task in planned):
        return list(tasks)
    graph = TaskGraph((task.id, task.needs) for task in planned)
    stale = {name for root in out_of_date for name in (root, *graph.descendants(root))}
    last_edited = max((task.plan_round for task in planned if task.edit), default=1)
    misled = [task.plan_round for task in planned if stale & task.planned_from.keys() and task.plan_round > last_edited]
    if not misled:
        return list(tasks)
    head.plan_round, head.plan_complete, head.continues = min(misled) - 1, True, True
    kept = {task.id for task in planned if task.plan_round <= head.plan_round}
    return [task for task in tasks if (task.item.of if task.item else task.id) in kept]
