"""What a run tells its front end. Events come from several threads, but one at a time."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from chatbot.errors import ChatbotError
from chatbot.models import Run, TaskRun

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunStarted:
    """A run was started or resumed."""

    run: Run


@dataclass(frozen=True)
class PhaseChanged:
    phase: Literal["planning", "replanning", "running", "answering"]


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


Event = RunStarted | PhaseChanged | TaskChanged | TaskActivity | AnswerDraft | Notice | Progress | RunEnded
Listener = Callable[[Event], None]
Confirm = Callable[[str], bool]
"""Puts a yes-or-no question to the user."""


def guarded(listener: Listener | None) -> Listener:
    """Wraps a listener so that it gets one event at a time, and so that its faults cannot fail a run."""
    lock = threading.RLock()

    def emit(event: Event) -> None:
        if isinstance(event, Notice):
            log.info("%s", event.text)
        if listener is not None:
            try:
                with lock:
                    listener(event)
            except Exception:
                log.exception("The event listener failed")

    return emit
