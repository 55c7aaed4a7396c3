"""The tool's seam, and what every tool of a run is handed."""

from dataclasses import dataclass
from typing import Protocol

from chatbot.cancellation import Cancellation
from chatbot.config import Settings
from chatbot.events import Confirm, Listener, TaskActivity
from chatbot.learning.learner import Learner
from chatbot.llm.base import LLM
from chatbot.runners.base import Attempt, Outcome
from chatbot.state import RunHead
from chatbot.workspace import Workspace


class Tool(Protocol):
    def run(self, attempt: Attempt) -> Outcome:
        """Makes one try, on a worker. A failure is a TaskError, raised or in the outcome."""


@dataclass(frozen=True)
class RunContext:
    """`confirm` is None where there is nobody to ask."""

    head: RunHead
    settings: Settings
    llm: LLM
    learner: Learner
    workspace: Workspace
    cancel: Cancellation
    emit: Listener
    confirm: Confirm | None

    def tell(self, attempt: Attempt, activity: str) -> None:
        self.emit(TaskActivity(attempt.task.id, activity))

    def agrees(self, question: str) -> bool:
        return self.confirm is not None and self.confirm(question)


def request_key(attempt: Attempt) -> str:
    """The same for an attempt and for its repeat after a crash, so that the repeat finds the stored reply."""
    return f"task:{attempt.task.position}:{len(attempt.task.own_failures)}"
