"""What a tool declares: what the model is told, and how the model's steps are carried out.

`loop.py` does the rest, which is the same for every tool.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from chatbot.common.source import joined
from chatbot.llm.base import Message, RequestRole
from chatbot.llm.prompts import Prompt
from chatbot.models import Strategy
from chatbot.models.attempt import Attempt, Outcome
from chatbot.models.state import StepState

if TYPE_CHECKING:
    from chatbot.agent.context import RunContext


@dataclass(frozen=True)
class Brief:
    """What a model is told for one step. The policy adds the earlier steps, and the last failure."""

    prompt: Prompt
    sections: Sequence[str]
    """The material and the task. Empty ones are left out."""
    read: Callable[[str], str | None] = str.strip
    """Takes the step out of a reply. None means that the model declined, and gets the tool's next brief."""
    how_to_look: str = ""
    """Stands before the earlier steps, if the model may look at things or has done so."""
    closing: str = ""
    """Ends the prompt if it may not look, or no longer."""
    always_looks: bool = False
    """Whether any reply is only a step on the way, under either policy, as when a text is read in parts."""
    room_for_steps: int | None = None
    """How many characters the earlier steps may take; by default half of the room. With 0, they are not shown."""
    failure: str | None = None
    """What is said of the last failure, in place of the part `failed` of its prompt or of `steps.toml`."""
    strategy: Strategy = "model"
    """What kind of repair this is, if it is one."""
    examples: Sequence[Message] = ()
    """More examples, after the prompt's own."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Further fields of the `Request`, such as its schema or its pictures."""
    notes: Sequence[str] = ()
    """What the user is told, if this step ends the task."""
    name: str = ""
    """Tells it from the other briefs for the same step."""


@dataclass(frozen=True)
class Action:
    """What a step is to do. Its `text` is a script, a query, an address, an answer or a question for the user."""

    text: str
    kind: Literal["look", "finish", "ask"] = "finish"
    strategy: Strategy = "retry"
    lessons: Sequence[int] = ()
    """The lessons that it follows."""
    told: str = ""
    """What the model was told. Empty if no model was asked."""
    notes: Sequence[str] = ()
    doubts: Sequence[str] = ()


@dataclass(frozen=True)
class Doubt:
    """A sign that a result is wrong. The model is shown each `label` once, and after that the user is told."""

    label: str
    text: str
    advice: str = ""
    """What the model is told, if that is not the text."""
    is_for_user: bool = True
    is_of_a_missing_part: bool = False
    """Whether, if it stands, the task has done only part of what was asked."""


class Environment(ABC):
    """Where the steps of one attempt act. A failure is a TaskError, which is raised or set in the outcome.

    A tool needs only `briefs` and `finish`. One that looks before it answers adds `can_look`, `is_look` and `look`.
    """

    role: RequestRole = "other"
    language = ""
    """What its steps are written in, if they are code."""
    comment_mark = ""
    """How a comment begins in that language."""
    risk = ""
    """What the user must agree to before any step runs, even without --approve."""

    def __init__(self, context: "RunContext", attempt: Attempt) -> None:
        self.context = context
        self.attempt = attempt
        self.task = attempt.task

    def given(self) -> str | None:
        """The step to take without asking a model, if there is one. By default that is the task's stored code."""
        return None if self.task.repairs.is_due else self.task.final_code

    def briefs(self) -> Iterable[Brief]:
        """What a capable model is told. A later brief is used if the one before is declined, or is too long."""
        return ()

    def guided_briefs(self) -> Iterable[Brief]:
        """What a small model is told."""
        return self.briefs()

    def can_look(self) -> bool:
        """Whether there is anything to look at, and room to show it."""
        return False

    def is_look(self, text: str) -> bool:
        """Whether a step only looks, and so does not end the task."""
        return False

    def look(self, text: str) -> Outcome:
        """Carries out a look. The outcome's `step` has what it showed; see `shown`."""
        raise NotImplementedError

    def completed(self, action: Action) -> Action:
        """A model's last step, with what it needs of the earlier ones."""
        return replace(action, text=joined(*self.task.cells, action.text))

    @abstractmethod
    def finish(self, text: str) -> Outcome:
        """Carries out the last step, and gives its result with the evidence for it."""

    def doubts(self, outcome: Outcome) -> list[Doubt]:
        """The signs that a model's result is wrong."""
        return []

    def may_send_back(self, label: str) -> bool:
        """Whether a doubt can still go to the model: it has not yet, and a retry and two model calls are left."""
        is_new = all(failure.type != label for failure in self.task.error_history)
        has_retry = self.task.repairs.retries_used < self.context.settings.retries
        return is_new and has_retry and self.context.has_room(2)  # The repair, and the answer.

    def conclude(self, outcome: Outcome) -> None:  # noqa: B027
        """Adds what is known only at the end: notes on a result that stands, or clues to a failure."""


def shown(step: str, output: str, *, kept: str = "") -> Outcome:
    """The outcome of a look. `kept` is the part of its code with which the task's script is to begin."""
    return Outcome(step=StepState(code=step, output=output, kept=kept))
