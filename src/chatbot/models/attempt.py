"""What passes between the scheduler and a tool: an `Attempt` goes in, and an `Outcome` comes out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from chatbot.common.errors import Deferred, Halt, TaskError
from chatbot.models import Shape, Strategy
from chatbot.models.evidence import EvidenceState, Output
from chatbot.models.repairs import Clues, Conversion, Remedy
from chatbot.models.state import StepState, TaskState


@dataclass(frozen=True)
class Attempt:
    """One attempt at a task or an item, which workers only read. `items` are all those of its `for_each`."""

    id: int
    task: TaskState
    needs: list[TaskState]
    items: Sequence[TaskState] = ()
    is_last: bool = False
    """Whether no task needs it, and no further round is to be planned from it."""
    checked: TaskState | None = None
    """For a check, the task that it checks."""
    upstream: Sequence[TaskState] = ()
    """For a task that writes a file, or is saved in one: every task that its needs came from, and those needs."""
    give_up: Callable[["Attempt", "Outcome"], None] = lambda attempt, outcome: None
    """Ends an attempt whose worker is stuck, from any thread. What that worker gives later is dropped."""
    saved_as: Sequence[str] = ()
    """For a think task, the files that its result is to be written to."""

    def as_known(self, needs: Iterable[TaskState]) -> list[TaskState]:
        """These needs, under the names by which the task's script knows them."""
        names = self.task.aliases
        return [need.model_copy(update={"id": names[need.id]}) if need.id in names else need for need in needs]


@dataclass
class Outcome:
    """What came of an attempt: a result, a step on the way to one, a list of items, or an error."""

    result: Any = None
    shape: Shape | None = None
    output: Output = field(default_factory=Output)
    evidence: EvidenceState = field(default_factory=EvidenceState)
    artifacts: list[str] = field(default_factory=list)
    wrote: str | None = None
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    trail: list[str] = field(default_factory=list)
    conversions: list[Conversion] = field(default_factory=list)
    reused: bool = False

    step: StepState | None = None
    listed: list[Any] | None = None
    """From the first attempt at a `for_each` task: its items."""
    error: TaskError | Deferred | Halt | None = None

    # What was run.
    code: str | None = None
    stdout: str = ""
    stderr: str = ""
    provided: dict[str, str] = field(default_factory=dict)

    # How this attempt differed from the one before.
    strategy: Strategy = "retry"
    advised: list[int] = field(default_factory=list)

    # If it failed, what is known for the next.
    clues: Clues = field(default_factory=Clues)
    remedy: Remedy | None = None
    ends_repairs: bool = False
    """Whether another repair would be in vain, though retries are left."""

    @property
    def goes_on(self) -> bool:
        """Whether its step was only a look, so that the task takes another."""
        return self.step is not None and not self.step.is_last
