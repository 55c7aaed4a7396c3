"""The tool's seam, and what every tool of a run is handed."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from chatbot.caller import User
from chatbot.cancellation import Cancellation
from chatbot.config import Settings
from chatbot.events import Listener, TaskActivity
from chatbot.learning.learner import Learner
from chatbot.llm.base import LLM
from chatbot.memory import Memory
from chatbot.readers.base import Overrides
from chatbot.readers.shelf import Shelf
from chatbot.runners.base import Attempt, Outcome
from chatbot.state import RunHead, TaskState
from chatbot.tools.browser import Browser
from chatbot.workspace import Workspace


class Tool(Protocol):
    def run(self, attempt: Attempt) -> Outcome:
        """Makes one try, on a worker. A failure is a TaskError, raised or in the outcome."""


@dataclass(frozen=True)
class RunContext:
    """`user` is None where there is nobody to ask."""

    head: RunHead
    settings: Settings
    llm: LLM
    learner: Learner
    browser: Browser
    workspace: Workspace
    cancel: Cancellation
    emit: Listener
    user: User | None
    memory: Memory

    def shelf(self, needs: Iterable[TaskState] = ()) -> Shelf:
        """The attached files, those of earlier turns, and those of these needs."""
        needs = list(needs)
        given = {name: self.workspace.input(name) for name in self.head.attachments}
        given |= self.workspace.files_of(need for need in needs if need.tool == "read_file")
        made = self.memory.files(self.workspace) | self.workspace.files_of(n for n in needs if n.tool != "read_file")
        return Shelf(given, Overrides.of(self.settings), made)

    def tell(self, attempt: Attempt, activity: str) -> None:
        self.emit(TaskActivity(attempt.task.id, activity))

    def agrees(self, question: str) -> bool:
        return self.user is not None and self.user.confirm(question)


def request_key(attempt: Attempt) -> str:
    """The same for an attempt and for its repeat after a crash, so that the repeat finds the stored reply."""
    return f"task:{attempt.task.position}:{len(attempt.task.own_failures)}"
