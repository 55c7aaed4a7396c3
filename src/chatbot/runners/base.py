"""The runner's seams: an attempt goes in and an outcome comes out; and within that, a script and what it gave."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

from chatbot.errors import Deferred, Halt, TaskError
from chatbot.models import Step, Strategy, Suggestion
from chatbot.state import Clues, Remedy, TaskState

if TYPE_CHECKING:
    from chatbot.sandbox.script import Script
    from chatbot.sandbox.station import Delivery, Order

Lane = Literal["tasks", "cpu", "io"]
"""Items that compute, and items that wait for a server or a disk, each have a limit of their own."""


@dataclass(frozen=True)
class Attempt:
    """One try at a task or an item. Workers only read it.

    `items` are those of the task, or the item and its like.
    """

    id: int
    task: TaskState
    needs: list[TaskState]
    items: Sequence[TaskState] = ()
    is_last: bool = False
    """Whether no task needs it."""
    checked: TaskState | None = None
    """For a check, the task that it checks."""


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
    doubts: list[str] = field(default_factory=list)
    wrote: str | None = None
    step: Step | None = None
    """The cell that ran. With `kept`, the task goes on, and that much of the cell is part of its script."""
    kept: str | None = None
    listed: list[Any] | None = None
    """From the first attempt at a `for_each` task: its items."""

    # How this attempt differed from the one before.
    strategy: Strategy = "retry"
    advised: list[int] = field(default_factory=list)

    # If it failed, what is known for the next.
    clues: Clues = field(default_factory=Clues)
    suggestions: list[Suggestion] = field(default_factory=list)
    remedy: Remedy | None = None


class Runner(Protocol):
    @property
    def capacity(self) -> Mapping[Lane, int]:
        """How many attempts it can work on at once."""

    def submit(self, attempt: Attempt, deliver: Callable[[Attempt, Outcome], None]) -> None:
        """Starts an attempt and returns at once. `deliver` may be called from any thread."""

    def close(self) -> None:
        """Lets go of its workers, without waiting for them."""


class Site(Protocol):
    """Where scripts run. All else about an attempt, model calls included, stays with the process that owns the run."""

    @property
    def cores(self) -> int:
        """How many scripts it can keep busy."""

    def check(self) -> None:
        """Raises TaskError if code may not run there."""

    def expecting(self, script: "Script", keep_in: Path) -> AbstractContextManager[None]:
        """Lets it get ready for a script whose code is still being written, and will be run within the block."""

    def run(self, order: "Order", keep_in: Path, tell: Callable[[str], None]) -> "Delivery":
        """If the script succeeds, the files that it made are then in `keep_in`."""
