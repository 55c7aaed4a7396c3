"""The events that a run emits. They come from several threads, but one at a time.

This module is public. Kinds of event may be added, so a listener should ignore those that it does not know.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from chatbot.common.errors import ChatbotError
from chatbot.models import Run, TaskRun


@dataclass(frozen=True)
class RunStarted:
    """A run was started or resumed."""

    run: Run


@dataclass(frozen=True)
class PhaseChanged:
    phase: Literal["planning", "replanning", "running", "checking", "answering"]
    plan_round: int = 1
    """For "planning", which round of the plan it is."""


@dataclass(frozen=True)
class TaskChanged:
    """A task's new state has been stored."""

    task: TaskRun


@dataclass(frozen=True)
class TaskActivity:
    """What a running task is busy with."""

    task_id: str
    text: str


@dataclass(frozen=True)
class TaskOutput:
    """More of a Ray job's log."""

    task_id: str
    text: str


@dataclass(frozen=True)
class AnswerDraft:
    """The answer so far. Each draft replaces the last, and none is final."""

    text: str


@dataclass(frozen=True)
class Notice:
    text: str


@dataclass(frozen=True)
class Progress:
    """How far a download or conversion has come, in bytes."""

    label: str
    done: int
    total: int


@dataclass(frozen=True)
class RunEnded:
    run: Run
    cause: ChatbotError | None


Event = RunStarted | PhaseChanged | TaskChanged | TaskActivity | TaskOutput | AnswerDraft | Notice | Progress | RunEnded
Listener = Callable[[Event], None]
