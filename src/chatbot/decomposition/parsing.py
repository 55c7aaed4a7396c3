"""Finds tasks in a model's reply: one by one while it streams, and tolerantly once it is whole."""

import json
import re
from typing import Any

import json_repair

from chatbot.errors import PlanError

RawTask = dict[str, Any]
_LIST_OF_TASKS = re.compile(r"""\s*(?:```\w*\s*)?(?:\{[^\[\]]*?["']tasks["']\s*:\s*)?\[""")
_PLAN_START = re.compile(r"""\{\s*["']?(?:tasks|question)["']?\s*:|\[\s*\{""")


class TaskScanner:
    """Reads a growing reply. It waits for the end if the reply opens with prose, which may be reasoning with drafts."""

    def __init__(self) -> None:
        self._read = ""
        self._found = 0

    def feed(self, text: str) -> list[RawTask]:
        """The tasks that have become whole since the last call."""
        if not text.startswith(self._read):
            self._read, self._found = "", 0
        if not self._read:
            if (opening := _LIST_OF_TASKS.match(text)) is None:
                return []
            self._read = opening[0]
        tasks = []
        while (task := self._next(text)) is not None:
            tasks.append(task)
        self._found += len(tasks)
        return tasks

    def more_follow(self, text: str) -> bool:
        """Whether another task has begun after those already given."""
        return bool(self._read) and text[len(self._read) :].lstrip().startswith(",")

    def finish(self, text: str) -> list[RawTask]:
        """The remaining tasks of the whole reply. Raises PlanError if it holds no plan."""
        return self.feed(text) + parse_whole(text)[self._found :]

    def _next(self, text: str) -> RawTask | None:
        rest = text[len(self._read) :].lstrip(", \t\r\n")
        if not rest.startswith("{"):
            return None
        try:
            task, end = json.JSONDecoder(strict=False).raw_decode(rest)
        except ValueError:
            return None
        self._read = text[: len(text) - len(rest) + end]
        return dict(task)


def parse_whole(text: str) -> list[RawTask]:
    start = _PLAN_START.search(text)
    text = text[start.start() :] if start else text
    try:
        value: Any = json.JSONDecoder(strict=False).raw_decode(text.strip())[0]
    except ValueError:
        value = json_repair.loads(text) if re.search(r"[{\[]", text) else None
        if not start and not value:
            value = None  # Brackets in prose are no empty plan.
    if isinstance(value, list) and (plans := [item for item in value if isinstance(item, dict) and "tasks" in item]):
        value = plans[0]
    if isinstance(value, dict):
        value = [value] if "tool" in value else value.get("tasks", value.get("steps", value.get("plan")))
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise PlanError('the reply was not JSON of the form {"tasks": [...]}')
    return value
