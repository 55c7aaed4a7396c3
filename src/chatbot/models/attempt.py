"""What passes between the scheduler and a tool: an `Attempt` goes in, and an `Outcome` comes out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from chatbot.common.errors import Deferred, Halt, TaskError
from chatbot.models import Step, Strategy
from chatbot.models.state import Clues, Conversion, Match, Proof, Remedy, TaskState


@dataclass(frozen=True)
class Attempt:
    """One attempt at a task or an item, which workers only read. `items` are all those of its `for_each`."""

    id: int
    task: TaskState
    needs: list[TaskState]
    items: Sequence[TaskState] = ()
    is_last: bool = False
    """Whether no task needs it."""
    checked: TaskState | None = None
    """For a check, the task that it checks."""
    upstream: Sequence[TaskState] = ()
    """For a task that writes a file: every task that its needs came from, and those needs."""
    give_up: Callable[["Attempt", "Outcome"], None] = lambda attempt, outcome: None
    """Ends an attempt whose worker is stuck, from any thread. What that worker gives later is dropped."""

    def as_known(self, needs: Iterable[TaskState]) -> list[TaskState]:
        """These needs, under the names by which the task's script knows them."""
        names = self.task.aliases
        return [need.model_copy(update={"id": names[need.id]}) if need.id in names else need for need in needs]


@dataclass
class Outcome:
    """The result of an attempt. Paths in `files` and `value_file` are relative to the run's folder."""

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
    trail: list[str] = field(default_factory=list)
    matches: dict[str, Match] = field(default_factory=dict)
    proof: Proof | None = None
    is_cut: bool = False
    reused: bool = False
    conversions: list[Conversion] = field(default_factory=list)
    step: Step | None = None
    """The cell that ran. If the task continues, `kept` is the part of the cell that joins its script."""
    kept: str | None = None
    listed: list[Any] | None = None
    """From the first attempt at a `for_each` task: its items."""

    # How this attempt differed from the one before.
    strategy: Strategy = "retry"
    advised: list[int] = field(default_factory=list)

    # If it failed, what is known for the next.
    clues: Clues = field(default_factory=Clues)
    remedy: Remedy | None = None
