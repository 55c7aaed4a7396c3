"""Finds out why a check's result differs from its task's, before the user is told that it does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import get_args

from chatbot.agent.policies import policy_for
from chatbot.agent.replies import Complete, opinion
from chatbot.answer.differences import shown
from chatbot.common.text import clip, one_line
from chatbot.llm import prompts
from chatbot.llm.base import LLM
from chatbot.models.state import Cause, TaskState
from chatbot.verify import agreement

_MOST_CELLS = 30
_TEXT = {"type": "string"}
_KINDS = _TEXT | {"enum": list(get_args(Cause.model_fields["kind"].annotation))}


@dataclass(frozen=True)
class Arbiter:
    """A capable model is shown both scripts and the differing cells. A small one cannot judge code."""

    llm: LLM
    complete: Complete
    has_room: Callable[[int], bool]

    def new_causes(self, tasks: Sequence[TaskState]) -> list[tuple[TaskState, Cause]]:
        """The cause for each check that differs and has none yet."""
        unexplained = [
            (one.task, check)
            for one in agreement.verdicts(tasks)
            for check in one.checks
            if check.cause is None and agreement.has_a_vote(one.task, check) and not agreement.confirms(one.task, check)
        ]
        # A further check and the answer must still fit the budget.
        if not unexplained or not self.has_room(len(unexplained) + 2):
            return []
        if not policy_for(self.llm).pick(free=True, guided=False):
            return []
        return [(check, self._cause(task, check)) for task, check in unexplained]

    def _cause(self, task: TaskState, check: TaskState) -> Cause:
        differences = agreement.compared(task, check).differences
        cells = [f"- {one.place or 'the value'}: {shown(one.first)} / {shown(one.second)}" for one in differences]
        more = [f"and {len(cells) - _MOST_CELLS:,} more"] if len(cells) > _MOST_CELLS else []
        room = self.llm.profile.room // 4
        case = prompts.load("dispute").part(
            "case",
            goal=task.input,
            first=clip(task.final_code or "", room),
            first_steps="\n".join(task.trail),
            second=clip(check.final_code or "", room),
            second_steps="\n".join(check.trail),
            cells="\n".join([*cells[:_MOST_CELLS], *more]),
        )
        reply = opinion(self.complete, "dispute", case, why=_TEXT, kind=_KINDS, reading=_TEXT)
        if reply is None:
            return Cause(kind="unknown")
        return Cause(kind=reply["kind"], why=one_line(reply["why"], 400), reading=one_line(reply["reading"], 600))
