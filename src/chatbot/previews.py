"""Bounded views of results, for prompts."""

import itertools
import json
from collections.abc import Sequence
from typing import Any

from chatbot.state import TaskState
from chatbot.text import as_text, clip, one_line

_LEAST_ROOM = 80
_ROOM_PER_ITEM = 100  # Generous, because each digit is a token of its own, and answers tend to copy lists out.


def goal_of(task: TaskState) -> str:
    return one_line(task.input or task.given_code or "", 160)


def result_text(task: TaskState) -> str:
    """A result as a person would read it."""
    result: Any = task.result
    if task.tool == "scrape":
        return f"{result['title']}\n{result['text']}"
    if task.tool == "search":
        return "\n".join(f"- {hit['title']} ({hit['url']}): {hit['snippet']}" for hit in result)
    return "" if result is None else as_text(result)


def abridged(value: Any, most: int) -> str:
    """As JSON, with a long list or mapping cut between its items."""
    if not isinstance(value, list | dict) or len(value) <= most:
        return json.dumps(value, ensure_ascii=False)
    first = value[:most] if isinstance(value, list) else dict(itertools.islice(value.items(), most))
    return f"{as_text(first)[:-1]}, … (the first {most} of {len(value):,} items)"


def share(texts: Sequence[str], room: int) -> list[str]:
    """Clips the texts to fit the room together. What the short ones leave goes to the long ones."""
    allowed = {}
    for done, index in enumerate(sorted(range(len(texts)), key=lambda i: len(texts[i]))):
        allowed[index] = min(len(texts[index]), max(room // (len(texts) - done), _LEAST_ROOM))
        room -= allowed[index]
    return [clip(text, allowed[index]) for index, text in enumerate(texts)]


def results_block(tasks: Sequence[TaskState], room: int) -> str:
    bodies = share([_body(task, room // _ROOM_PER_ITEM) for task in tasks], room)
    return "\n".join(f"Result of {t.id} ({goal_of(t)}): {body}" for t, body in zip(tasks, bodies, strict=True))


def _body(task: TaskState, most_items: int) -> str:
    text = result_text(task)
    is_data = task.tool == "python" and isinstance(task.result, list | dict)
    parts = [abridged(task.result, most_items) if is_data else text]
    if (printed := task.stdout.strip()) and printed != text:
        parts.append(f"It printed: {printed}")
    if task.files:
        parts.append(f"It saved {', '.join(task.files)}.")
    return "\n".join(filter(None, parts))
