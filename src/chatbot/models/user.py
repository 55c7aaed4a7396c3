"""The interface through which a run asks its user for approval or input."""

from collections.abc import Callable, Sequence
from typing import Protocol

from chatbot.models import Plan

Confirm = Callable[[str], bool]


class User(Protocol):
    """A person who can be asked things, from any thread."""

    def confirm(self, question: str) -> bool: ...

    def approve_plan(self, plan: Plan) -> bool: ...

    def approve_script(self, task_id: str, code: str) -> bool: ...

    def approve_replacing(self, path: str, changes: str) -> bool: ...

    def choose(self, question: str, options: Sequence[str]) -> int | None:
        """The place of the option that is right. None if they do not say."""

    def reply(self, printed: str, prompt: str) -> str | None:
        """A line for a script's `input()`, or None for the end of input. `printed` is its output since the last."""


def choose_by_number(question: str, options: Sequence[str], ask: Callable[[str, str], str | None]) -> int | None:
    """For a front end in which people type. `ask` shows a text, and gives the line that is typed after a prompt."""
    numbers = [str(number) for number in range(1, len(options) + 1)]
    lines = [question, *(f"{number}. {option}" for number, option in zip(numbers, options, strict=True))]
    typed = (ask("\n".join(lines), f"Which is right, {' or '.join(numbers)}? (Enter if unsure) ") or "").strip(" .")
    return numbers.index(typed) if typed in numbers else None
