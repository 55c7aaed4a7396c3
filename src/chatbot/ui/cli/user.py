"""Asks the user at the terminal for approval and input."""

import os
import select
import sys
import threading
from collections.abc import Callable, Sequence

from rich.console import RenderableType

from chatbot.api.progress import approval_question
from chatbot.common.errors import Cancelled
from chatbot.common.text import one_line, printable
from chatbot.models import Plan, TaskRun
from chatbot.models.user import choose_by_number
from chatbot.ui.cli import output, widgets
from chatbot.ui.cli.views import PlainView


def has_user() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def read_line(prompt: str, is_wanted: Callable[[], bool] = lambda: True) -> str | None:
    """Reads a line, or returns None at Ctrl-D. `input` would prompt on standard output, and cannot be cancelled."""
    print(prompt, end="", file=sys.stderr, flush=True)
    while True:
        is_ready = select.select([sys.stdin], [], [], 0.05)[0]
        if not is_wanted():
            raise Cancelled
        if is_ready:
            line = os.read(sys.stdin.fileno(), 4096)
            return line.decode(sys.stdin.encoding, errors="replace").rstrip("\r\n") if line else None


class TerminalUser:
    """Asks one question at a time. A question ends with its run, so that it cannot take the next typed line."""

    def __init__(self, view: Callable[[], PlainView]) -> None:
        self._view = view
        self._turn = threading.Lock()

    def confirm(self, question: str, *shown: RenderableType) -> bool:
        return (self._ask(f"{one_line(question, 1000)} [y/N] ", *shown) or "").strip().lower() in ("y", "yes")

    def approve_plan(self, plan: Plan) -> bool:
        tasks = [TaskRun(**task.model_dump(exclude={"code"}), original_code=task.code) for task in plan.tasks]
        return self.confirm(approval_question(plan), *widgets.plan(tasks))

    def approve_script(self, task_id: str, code: str) -> bool:
        return self.confirm(f"Run this script, for task {task_id}?", widgets.code(code))

    def approve_replacing(self, path: str, changes: str) -> bool:
        return self.confirm(f"Replace {path}?", output.text(changes))

    def choose(self, question: str, options: Sequence[str]) -> int | None:
        return choose_by_number(question, options, lambda shown, prompt: self._ask(prompt, output.text(shown)))

    def reply(self, printed: str, prompt: str) -> str | None:
        shown = [output.text(printed.rstrip("\n"))] if printed.strip() else []
        return self._ask(f"[the script asks] {printable(prompt)}", *shown)

    def _ask(self, prompt: str, *shown: RenderableType) -> str | None:
        view = self._view()
        with self._turn:
            if view.is_over:
                raise Cancelled
            with view.paused():
                for part in shown:
                    view.console.print(part)
                return read_line(prompt, lambda: not view.is_over)
