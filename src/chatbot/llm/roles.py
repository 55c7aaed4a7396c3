"""Which of a run's models does which work."""

from collections.abc import Collection
from dataclasses import dataclass

from chatbot.common.config import Role
from chatbot.llm.base import LLM
from chatbot.models.state import TaskState


@dataclass(frozen=True)
class Roles:
    """The `main` model does everything, except the `cheap_roles` if there is a `cheap` one."""

    main: LLM
    cheap: LLM | None = None
    cheap_roles: Collection[Role] = ()

    def model(self, role: Role) -> LLM:
        return self.cheap if self.cheap and role in self.cheap_roles else self.main

    def model_for(self, task: TaskState) -> LLM:
        return self.main if task.is_taken_over or self.takes_over(task) else self.model(_role_of(task))

    def takes_over(self, task: TaskState) -> bool:
        """Whether the task was the cheap model's, and has failed again after that model repaired it."""
        has_failed_repair = any(failure.strategy in ("model", "afresh") for failure in task.own_failures[:-1])
        return has_failed_repair and self.model(_role_of(task)) is not self.main


def _role_of(task: TaskState) -> Role:
    if task.checks or task.item:
        return "check" if task.checks else "items"
    return "summaries" if task.tool == "think" else "code"
