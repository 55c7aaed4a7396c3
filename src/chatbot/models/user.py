"""The interface through which a run asks its user for approval or input."""

from collections.abc import Callable
from typing import Protocol

from chatbot.models import Plan

Confirm = Callable[[str], bool]


class User(Protocol):
    """A person who can be asked things, from any thread."""

    def confirm(self, question: str) -> bool: ...

    def approve_plan(self, plan: Plan) -> bool: ...

    def approve_script(self, task_id: str, code: str) -> bool: ...

    def approve_replacing(self, path: str, changes: str) -> bool: ...

    def reply(self, printed: str, prompt: str) -> str | None:
        """A line for a script's `input()`, or None for the end of input. `printed` is its output since the last."""
