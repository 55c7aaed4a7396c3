"""The results so far, as a planner is shown them. `room` is that of the whole prompt."""

import sys
from collections.abc import Sequence

from chatbot.common.tabular import is_truncated
from chatbot.llm import previews, prompts
from chatbot.models.state import TaskState


def short(tasks: Sequence[TaskState], room: int, query: str) -> list[str]:
    return [previews.results_block(tasks, room // 3, query)]


def whole(tasks: Sequence[TaskState], room: int, query: str) -> list[str]:
    """Each result whole, or named as cut. The latest round, which the planner has not yet seen, gets most room."""
    room = room * 2 // 3
    texts = {task.id: _text_of(task) for task in tasks}
    latest_round = max((task.plan_round for task in tasks), default=1)
    older = [task.id for task in tasks if task.plan_round < latest_round]
    latest = [task.id for task in tasks if task.plan_round == latest_round]

    def shares(names: list[str], room: int) -> dict[str, int]:
        return dict(zip(names, previews.shares([len(texts[name]) for name in names], room), strict=True))

    allowed = shares(older, max(room // 3, room - sum(len(texts[name]) for name in latest)))
    allowed |= shares(latest, room - sum(allowed.values()))
    lines = []
    for task in tasks:
        fits = len(texts[task.id]) <= allowed[task.id]
        lines.append(texts[task.id] if fits else previews.results_block([task], allowed[task.id], query))
        if not fits or is_truncated(task.result):
            lines.append(prompts.load("plan").part("cut", id=task.id))
    return lines


def _text_of(task: TaskState) -> str:
    if task.output.profile and not is_truncated(task.result):  # The rows themselves, in place of their profile.
        task = task.model_copy(update={"output": task.output.model_copy(update={"profile": None})})
    return previews.results_block([task], sys.maxsize, "")
