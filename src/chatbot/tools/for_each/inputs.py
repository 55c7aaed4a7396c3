"""Converts an item into an ordinary task for its tool. An item's value is always treated as data."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

from chatbot.common.errors import TaskError
from chatbot.common.text import as_text
from chatbot.models.attempt import Attempt
from chatbot.models.state import Item, TaskState
from chatbot.models.tools import TOOLS

_PLACE = re.compile(r"\{item(?:\.(\w+))?\}")
_MAIN_FIELDS = ("url", "path", "file", "name")


def as_plain_task(attempt: Attempt, item: Item, read: Callable[[str], TaskState | None]) -> Attempt:
    """The attempt with the item filled into its input. `read` reads an attached file as a task, or returns None."""
    task, value = attempt.task, item.value
    others = [need for need in attempt.needs if need.id != task.source]
    given = TaskState(id="item", tool="python", input="the item", position=0, status="succeeded", result=value)
    needs: list[TaskState] = []
    match task.tool:
        case "search":
            text = _filled(task.input if _PLACE.search(task.input) else f"{task.input} {{item}}".strip(), value)
        case "scrape" if _PLACE.search(task.input):
            text = _filled(task.input, value, lambda part, start: quote(part, safe="") if start else part)
        case "write_file":
            text, needs = _path(task.input, item, attempt.needs), [given]
        case "think":
            is_page = isinstance(value, dict) and {"url", "title", "text", "tables"} <= value.keys()
            page = given.model_copy(update={"tool": "scrape"}) if is_page else None
            document = read(value) if isinstance(value, str) else page
            text, needs = _filled(task.input, value), [*others, document or given]
        case _ if task.spec.fetches:
            text = _filled(task.input if _PLACE.search(task.input) else "{item}", value)
        case built_in if built_in in TOOLS:
            text, needs = _filled(task.input, value), [*others, given]
        case _:
            text = _arguments(task.input, value)
            needs = [] if text else [*others, given]
            text = text or task.input
    return replace(attempt, task=task.model_copy(update={"input": text}), needs=needs)


def _filled(pattern: str, value: Any, escape: Callable[[str, int], str] = lambda part, start: part) -> str:
    return _PLACE.sub(lambda place: escape(as_text(_main(_field(value, place[1]))), place.start()), pattern)


def _field(value: Any, name: str | None) -> Any:
    if name is None:
        return value
    try:
        return value[int(name)] if isinstance(value, list) else value[name]
    except (LookupError, TypeError, ValueError):
        raise TaskError("permanent", "NoSuchField", f"The item has no {name!r}.") from None


def _main(value: Any) -> Any:
    """The value that represents an item in text: for a search result or a link, its URL."""
    return next((value[name] for name in _MAIN_FIELDS if name in value), value) if isinstance(value, dict) else value


def _path(pattern: str, item: Item, needs: list[TaskState]) -> str:
    """The path to write an item to. After another `for_each` task, that task's item gives the name."""
    names = next((need.shared.names for need in needs if need.shared.names), [])
    name = names[item.index] if item.index < len(names) and "{item}" in pattern else item.value
    if _PLACE.search(pattern):
        return _filled(pattern, name, lambda part, start: _as_name(part, item.index))
    path = PurePosixPath(pattern.strip())
    return str(path.with_stem(f"{path.stem}-{item.index}"))


def _as_name(text: str, index: int) -> str:
    """A safe file name. Names that had to be changed could collide, so they get their index."""
    name = re.sub(r"[^\w.,+ -]", "_", text)[:100].lstrip(".")
    return name if name == text else f"{name}-{index}"


def _arguments(pattern: str, value: Any) -> str:
    """A custom tool's arguments for an item, as JSON; empty if a model has to work them out."""

    def fill(part: Any) -> Any:
        if isinstance(part, dict):
            return {name: fill(inner) for name, inner in part.items()}
        if isinstance(part, list):
            return list(map(fill, part))
        if isinstance(part, str):
            whole = _PLACE.fullmatch(part)
            return _field(value, whole[1]) if whole else _filled(part, value)
        return part

    with suppress(ValueError):
        return json.dumps(fill(json.loads(pattern)))
    is_item_itself = pattern.strip() in ("", "{item}")
    return json.dumps(value) if is_item_itself else _filled(pattern, value) if _PLACE.search(pattern) else ""
