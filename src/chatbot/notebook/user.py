"""Asks the notebook's user for a key, and for the approvals and input that a run needs."""

import getpass
import os
import threading
from collections.abc import Callable
from contextlib import suppress

from chatbot.common.config import load_settings
from chatbot.common.text import one_line, printable
from chatbot.models import Plan

_KEY = "OPENAI_API_KEY"


def find_key(settings: dict[str, object]) -> str | None:
    """Finds an API key in Colab's secrets, or asks for one. Returns None if the settings choose the model."""
    if "api_key" not in settings and not os.environ.get("OPENAI_BASE_URL") and "base_url" not in settings:
        with suppress(Exception):  # This is not Colab, there is no such secret, or access to it was refused.
            from google.colab import userdata

            return str(userdata.get(_KEY))
    known = load_settings(settings)
    if known.api_key or known.base_url or known.model:
        return None
    return (_typed(getpass.getpass, "OpenAI key (hidden), or just Enter for the local model: ") or "").strip() or None


class NotebookUser:
    def __init__(self) -> None:
        self._turn = threading.Lock()

    def confirm(self, question: str, shown: str = "") -> bool:
        return (self.reply(shown, f"{one_line(question, 1000)} [y/N] ") or "").strip().lower() in ("y", "yes")

    def approve_plan(self, plan: Plan) -> bool:
        return self.confirm("Run this plan?", "\n".join(f"{task.id}: {task.tool} {task.input}" for task in plan.tasks))

    def approve_script(self, task_id: str, code: str) -> bool:
        return self.confirm(f"Run this script, for task {task_id}?", code)

    def reply(self, printed: str, prompt: str) -> str | None:
        with self._turn:
            print(printable(printed), end="\n" * bool(printed))
            return _typed(input, printable(prompt))


def _typed(read: Callable[[str], str], prompt: str) -> str | None:
    """Reads a line from the user. None if a program runs the notebook, and so there is no input."""
    try:
        return read(prompt)
    except (EOFError, NotImplementedError):
        return None
