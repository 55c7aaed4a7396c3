"""The runner's seam: an attempt goes in, an outcome comes out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from chatbot.errors import Deferred, Halt, TaskError
from chatbot.models import Strategy, Suggestion
from chatbot.state import Clues, Remedy, TaskState


@dataclass(frozen=True)
class Attempt:
    """One try at a task. Workers only read it."""

    id: int
    task: TaskState
    needs: list[TaskState]


@dataclass
class Outcome:
    """What an attempt gave. Paths in `files` and `value_file` are inside the run's folder."""

    result: Any = None
    result_type: str | None = None
    error: TaskError | Deferred | Halt | None = None
    stdout: str = ""
    code: str | None = None
    provided: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    value_file: str | None = None
    artifacts: list[str] = field(default_factory=list)
    profile: str | None = None
    pages: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    # How this attempt differed from the one before.
    strategy: Strategy = "retry"
    advised: list[int] = field(default_factory=list)
    was_refused: bool = False

    # If it failed, what is known for the next.
    clues: Clues = field(default_factory=Clues)
    suggestions: list[Suggestion] = field(default_factory=list)
    remedy: Remedy | None = None


class Runner(Protocol):
    @property
    def capacity(self) -> int:
        """How many attempts it can work on at once."""

    def submit(self, attempt: Attempt, deliver: Callable[[Attempt, Outcome], None]) -> None:
        """Starts an attempt and returns at once. `deliver` may be called from any thread."""

    def close(self) -> None:
        """Lets go of its workers, without waiting for them."""
