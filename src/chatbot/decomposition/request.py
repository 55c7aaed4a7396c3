"""What is to be planned, and how a policy goes about it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from chatbot.agent.history import ChatHistory
from chatbot.agent.policies import Policy
from chatbot.agent.replies import Complete
from chatbot.data.file_set import FileSet
from chatbot.decomposition.builder import PlanBuilder
from chatbot.decomposition.schemas import PlanSchema
from chatbot.decomposition.streaming import PlanReader
from chatbot.llm.base import Message
from chatbot.models import Lesson, Task
from chatbot.models.tools import ToolSpec


@dataclass(frozen=True)
class PlanRequest:
    """What to plan. `round` counts the plans before this one; `reason` says why this one is wanted."""

    question: str
    files: FileSet = field(default_factory=FileSet)
    kept: Sequence[Task] = ()
    replaceable: Collection[str] = ()
    round: int = 0
    reason: str | None = None
    lessons: Sequence[Lesson] = ()
    history: ChatHistory = field(default_factory=ChatHistory)
    may_split: bool = False
    """Whether a small model is asked if the question has several parts."""
    finished: Sequence[str] = ()
    """The tasks of earlier rounds that have a result."""
    asked_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    on_answer: Callable[[str], None] | None = None
    """If given, a plan without tasks may hold the answer. This gets it as it grows, and last the whole, or ""."""


@dataclass(frozen=True)
class Reach:
    """What the settings let tools reach."""

    has_web: bool = True
    has_search_server: bool = False
    scripts_have_network: bool = False


@dataclass(frozen=True)
class Means:
    """What there is to plan with. `complete` calls the model, with retries."""

    policy: Policy
    complete: Complete
    tools: dict[str, ToolSpec]
    has_server: bool
    reach: Reach = Reach()


@dataclass(frozen=True)
class Approach:
    """How one policy asks for a plan; see `free.py` and `guided.py`."""

    tools: Sequence[ToolSpec]
    """The tools that the instructions describe."""
    schema: PlanSchema
    most_file_names: int
    history: str
    lessons: Sequence[Lesson]
    about_files: Sequence[str] = ()
    today: str = ""
    more_instructions: str = ""
    more_examples: Sequence[Message] = ()
    reader: Callable[[PlanBuilder], PlanReader] = PlanReader
    own_tools: Sequence[ToolSpec] = ()
    """The tools that code may plan with, though the model is not offered them."""
    may_continue: bool = False
    on_answer: Callable[[str], None] | None = None
    """The request's own, if the model is told that it may answer in its plan."""
    only_plan: Sequence[Task] = ()
    """The tasks, if there is no tool to choose. The model is then not asked for a plan."""
