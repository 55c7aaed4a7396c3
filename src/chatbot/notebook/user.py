"""Asks the notebook's user for a model, and for the approvals and input that a run needs."""

import getpass
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from chatbot.common.config import VARIABLES, load_settings
from chatbot.common.providers import PROVIDERS
from chatbot.common.text import one_line, printable
from chatbot.models import Plan
from chatbot.models.user import choose_by_number


def choose_model(settings: dict[str, object]) -> dict[str, Any]:
    """The settings to add: keys from Colab's secrets and, if no model is chosen yet, the user's choice."""
    keys = [one.key_setting for one in PROVIDERS.values() if one.key_setting and one.key_setting not in settings]
    has_server = os.environ.get("OPENAI_BASE_URL") or "base_url" in settings
    added: dict[str, object] = {name: key for name in keys if not has_server and (key := _secret(VARIABLES[name]))}
    known = load_settings(added | settings)
    if known.api_key or known.base_url or known.model:
        return added
    for provider in (one for one in PROVIDERS.values() if one.model and getattr(known, one.key_setting)):
        if NotebookUser().confirm(f"Send your questions, and parts of your files, to {provider.title}?"):
            return added | {"model": f"{provider.name}:{provider.model}"}
    typed = _typed(getpass.getpass, "OpenAI key (hidden), or just Enter for the local model: ") or ""
    return added | {"api_key": typed.strip() or None}


def _secret(name: str) -> str | None:
    with suppress(Exception):  # This is not Colab, there is no such secret, or access to it was refused.
        from google.colab import userdata

        return str(userdata.get(name))
    return None


class NotebookUser:
    def __init__(self) -> None:
        self._turn = threading.Lock()

    def confirm(self, question: str, shown: str = "") -> bool:
        return (self.reply(shown, f"{one_line(question, 1000)} [y/N] ") or "").strip().lower() in ("y", "yes")

    def approve_plan(self, plan: Plan) -> bool:
        return self.confirm("Run this plan?", "\n".join(f"{task.id}: {task.tool} {task.input}" for task in plan.tasks))

    def approve_script(self, task_id: str, code: str) -> bool:
        return self.confirm(f"Run this script, for task {task_id}?", code)

    def approve_replacing(self, path: str, changes: str) -> bool:
        return self.confirm(f"Replace {path}?", changes)

    def choose(self, question: str, options: Sequence[str]) -> int | None:
        return choose_by_number(question, options, self.reply)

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
