"""What a front end or a program brings to a run: someone to tell, someone to ask, and a way to stop it."""

import logging
import threading
from collections.abc import Callable
from typing import Protocol

from chatbot.events import Event, Listener, Notice
from chatbot.models import Plan

log = logging.getLogger(__name__)
Confirm = Callable[[str], bool]


class User(Protocol):
    """A person who can be asked things, from any thread."""

    def confirm(self, question: str) -> bool: ...

    def approve_plan(self, plan: Plan) -> bool: ...

    def approve_script(self, task_id: str, code: str) -> bool: ...

    def reply(self, printed: str, prompt: str) -> str | None:
        """A line for a script's `input()`, or None for the end of input. `printed` is its output since the last."""


def guarded(*listeners: Listener | None) -> Listener:
    """Hands these listeners one event at a time, and keeps their faults from failing a run."""
    lock = threading.RLock()

    def emit(event: Event) -> None:
        if isinstance(event, Notice):
            log.info("%s", event.text)
        for listener in filter(None, listeners):
            try:
                with lock:
                    listener(event)
            except Exception:
                log.exception("The event listener failed")

    return emit
