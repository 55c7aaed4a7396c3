"""The progress of a session's current work. The page always gets the whole state, so it can reconnect at any time."""

import itertools
import queue
import threading
from collections.abc import Sequence
from typing import Any

from chatbot import events
from chatbot.api.export import html
from chatbot.api.progress import RunProgress, approval_question
from chatbot.common.cancellation import Cancellation
from chatbot.common.errors import UsageError
from chatbot.common.text import printable, size
from chatbot.models import Plan
from chatbot.ui.web.views import View, task_view

_MOST_NOTICES = 4
_LONGEST_LOG = 20_000


class WorkProgress:
    """A listener and a User for the page. `typed` answers a script's `input()`, before the page is asked."""

    def __init__(self, kind: str, title: str, typed: Sequence[str], *, has_page: bool) -> None:
        self.cancel = Cancellation()
        self.version = 0
        self._about: View = {"kind": kind, "title": title, "is_over": False, "log": ""}
        self._about |= dict.fromkeys(("run_id", "problem", "prompt"))
        self._typed, self._lines = typed, iter(typed)
        self._has_page = has_page
        self._progress = RunProgress()
        self._views: dict[str, View] = {}
        self._notices: list[str] = []
        self._replies: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._prompt_ids = itertools.count(1)
        self._lock, self._turn = threading.Lock(), threading.Lock()

    def __call__(self, event: events.Event) -> None:
        with self._lock:
            self._progress.update(event)
            match event:
                case events.RunStarted(run):
                    self._about["run_id"] = run.run_id
                case events.TaskChanged(task):
                    self._views.pop(task.id, None)
                case events.TaskActivity(_, "running"):
                    self._lines = iter(self._typed)  # A script that runs again asks again.
                case events.TaskOutput(_, text):
                    self._about["log"] = (self._about["log"] + printable(text))[-_LONGEST_LOG:]
                case events.Notice(text):
                    self._notices = [*self._notices, text][-_MOST_NOTICES:]
            self.version += 1

    def end(self, problem: str | None) -> None:
        self._change(problem=problem, prompt=None, is_over=True)

    def state(self) -> View:
        with self._lock:
            progress, got = self._progress, self._progress.download
            for place, task in enumerate(progress.tasks.values()):
                if task.id not in self._views:
                    self._views[task.id] = task_view(task, self._about["run_id"], place)
            return self._about | {
                "phase": f"{got.label}: {size(got.done)} of {size(got.total)}" if got else progress.phase,
                "model": progress.model,
                "notices": self._notices,
                "draft_html": html.markdown(progress.draft),
                "tasks": [self._views[name] | {"activity": progress.activities.get(name)} for name in progress.tasks],
            }

    def answer(self, prompt_id: int, text: str | None) -> None:
        with self._lock:
            if (self._about["prompt"] or {}).get("id") != prompt_id:
                raise UsageError("That has been answered already.")
            self._about["prompt"] = None
            self._replies.put(text)
            self.version += 1

    def confirm(self, question: str, code: str = "") -> bool:
        return self._ask(kind="confirm", text=question, code=code) == "yes"

    def approve_plan(self, plan: Plan) -> bool:
        steps = "\n".join(f"{task.id}: {task.tool} {task.input}" for task in plan.tasks)
        return self._ask(kind="confirm", text=approval_question(plan), printed=steps) == "yes"

    def approve_script(self, task_id: str, code: str) -> bool:
        return self.confirm(f"Run this script, for task {task_id}?", code)

    def approve_replacing(self, path: str, changes: str) -> bool:
        return self._ask(kind="confirm", text=f"Replace {path}?", printed=printable(changes)) == "yes"

    def choose(self, question: str, options: Sequence[str]) -> int | None:
        chosen = self._ask(kind="choice", text=printable(question), options=list(map(printable, options)))
        return next((place for place in range(len(options)) if chosen == str(place)), None)

    def reply(self, printed: str, prompt: str) -> str | None:
        line = next(self._lines, None)
        if line is not None:
            return line
        return self._ask(kind="input", text=printable(prompt), printed=printable(printed))

    def _ask(self, **prompt: object) -> str | None:
        if not self._has_page:
            return None
        with self._turn:
            self._change(prompt={"id": next(self._prompt_ids), **prompt})
            with self.cancel.calling(lambda: self._replies.put(None)):
                text = self._replies.get()
        self.cancel.check()
        return text

    def _change(self, **changes: Any) -> None:
        with self._lock:
            self._about |= changes
            self.version += 1
