"""Extracts tasks from a model's reply, while it streams and when it is complete, and fixes unambiguous mistakes."""

import json
import re
import string
from collections.abc import Mapping, Sequence
from typing import Any

import json_repair
from pydantic_core import from_json

from chatbot.common.errors import PlanError
from chatbot.common.text import as_text, find_urls, well_formed
from chatbot.models import Task
from chatbot.models.graph import means_files
from chatbot.models.tools import TOOLS, ToolSpec

RawTask = dict[str, Any]
_LIST_OF_TASKS = re.compile(r"""\s*(?:```\w*\s*)?(?:\{[^\[\]]*?["']tasks["']\s*:\s*)?\[""")
_PLAN_START = re.compile(r"""\{\s*["']?(?:tasks|question|continue|answer)["']?\s*:|\[\s*\{""")
_TOOL_OF = {alias: tool.name for tool in TOOLS.values() for alias in tool.aliases.split()}
_INPUT_KEYS = ("input", "goal", "query", "url", "path", "description", "task", "arguments", "args")
_NEEDS_KEYS = ("needs", "depends_on", "dependencies")
_READS_INPUTS = re.compile(r"""inputs\[\s*["']?([\w-]+)""")
_LONGEST_ID = 40


class TaskScanner:
    """Finds tasks in a streaming reply. If the reply opens with prose, which may hold drafts, it waits for the end."""

    def __init__(self) -> None:
        self._read = ""
        self._found = 0

    def feed(self, text: str) -> list[RawTask]:
        """Returns the tasks that were completed since the last call."""
        if not text.startswith(self._read):
            self._read, self._found = "", 0
        if not self._read:
            opening = _LIST_OF_TASKS.match(text)
            if opening is None:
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


def says_continue(text: str) -> bool:
    """Whether a whole reply asks to plan again once its tasks have ended."""
    plan = _plan_in(text)
    return isinstance(plan, dict) and str(plan.get("continue")).lower() == "true"


def answer_so_far(text: str) -> str:
    """The answer in a streaming reply, once that is known to have no tasks."""
    try:
        plan = from_json(text[max(text.find("{"), 0) :], allow_partial="trailing-strings")
    except ValueError:
        return ""
    is_after_tasks = isinstance(plan, dict) and "tasks" in list(plan)[:-1]
    return _answer_of(plan) if is_after_tasks else ""


def answer_in(text: str) -> str:
    """The answer in a whole reply without tasks. Broken JSON gives none, since a repair could lose some of it."""
    try:
        return _answer_of(json.JSONDecoder(strict=False).raw_decode(text, max(text.find("{"), 0))[0])
    except ValueError:
        return ""


def _answer_of(plan: Any) -> str:
    answer = plan.get("answer") if isinstance(plan, dict) and not plan.get("tasks") else None
    return well_formed(answer).strip() if isinstance(answer, str) else ""


def parse_whole(text: str) -> list[RawTask]:
    value = _plan_in(text)
    if isinstance(value, dict) and value.keys() - {"continue"} == {"answer"}:
        return []
    if isinstance(value, dict):
        value = [value] if "tool" in value else value.get("tasks", value.get("steps", value.get("plan")))
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise PlanError('the reply was not JSON of the form {"tasks": [...]}')
    return value


def _plan_in(text: str) -> Any:
    start = _PLAN_START.search(text)
    text = text[start.start() :] if start else text
    try:
        value: Any = json.JSONDecoder(strict=False).raw_decode(text.strip())[0]
    except ValueError:
        value = json_repair.loads(text) if re.search(r"[{\[]", text) else None
        if not start and not value:
            value = None  # Brackets in prose are no empty plan.
    if isinstance(value, list) and (plans := [item for item in value if isinstance(item, dict) and "tasks" in item]):
        return plans[0]
    return value


def mend(raw: RawTask, earlier: Sequence[str], tools: Mapping[str, ToolSpec]) -> Task:
    """Converts a model's raw task to a `Task`, fixing its spelling and needs. `earlier` are the previous ids."""
    task_id = _id(raw.get("id")) or f"t{len(earlier) + 1}"
    text = _text(_first(raw, _INPUT_KEYS))
    code = _text(raw.get("code")) or None
    tool = re.sub(r"[\s-]+", "_", _text(raw.get("tool")).lower()) or ("python" if code else "")
    tool = next((name for name in tools if name.lower().replace("-", "_") == tool), _TOOL_OF.get(tool, tool))

    given = _first(raw, _NEEDS_KEYS) or []
    needs = [_id(need) for need in (given if isinstance(given, list) else str(given).split(","))]
    needs += _named_in(text, code or "", earlier)
    for_each = _text(raw.get("for_each"))[:100] or None
    for_each = None if for_each in ("null", "none", "None", "false") else for_each
    needs += [for_each] if for_each and (for_each in earlier or not means_files(for_each)) else []
    if tool == "write_file" and not needs and not for_each:
        needs = list(earlier[-1:])
    needs = [need for need in dict.fromkeys(needs) if need and (need != task_id or need in earlier)]

    for_each = None if tool in tools and tools[tool].gives_table else for_each
    if not for_each:
        tool, text = _fitting(tool, text, needs)
    code = code if tool in tools and tools[tool].calculates else None
    return Task(id=task_id, tool=tool, input=text, code=code, needs=needs, for_each=for_each)


def _fitting(tool: str, text: str, needs: list[str]) -> tuple[str, str]:
    """Corrects the tool where the input clearly belongs to another, as a URL does to `scrape`."""
    urls = find_urls(text)
    if tool in ("read_file", "scrape") and len(urls) == 1:
        return "scrape", urls[0]
    if tool == "search" and urls == [text]:
        return "scrape", text
    return "search" if tool == "scrape" and not urls and not needs and " " in text else tool, text


def _first(raw: RawTask, keys: Sequence[str]) -> Any:
    return next((raw[key] for key in keys if raw.get(key)), None)


def _text(value: Any) -> str:
    if isinstance(value, dict) and len(value) == 1:
        (value,) = value.values()
    return "" if value is None else well_formed(as_text(value)).strip()


def _id(value: Any) -> str:
    return _text(value)[:_LONGEST_ID]


def _named_in(text: str, code: str, earlier: Sequence[str]) -> list[str]:
    """The earlier tasks whose results the code reads, or that the text names.

    An id such as "1" or "a" may be just a number or a word. So a number never counts, and a word only beside others.
    """
    words = {word.strip(string.punctuation) for word in text.split()}
    named = [name for name in earlier if name in words and not name.isdigit()]
    is_only_a_word = len(named) == 1 and named[0].isalpha()
    read = [name for name in _READS_INPUTS.findall(code) if name in earlier]
    return read if is_only_a_word else [*named, *read]
