"""Records which results of earlier rounds a task was planned from.

A planner that has seen a result may write it into a later task, as a name to look up or a value to filter by. That task
then asks the wrong thing once the result changes, however often it is run again.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from chatbot.common.text import folded
from chatbot.models.state import TaskState

_NUMBER = re.compile(r"(?<![\w.])\d+(?:,\d{3})*(?:\.\d+)?")


def planned_from(task: TaskState, others: Iterable[TaskState], question: str) -> dict[str, str]:
    """The earlier results that the task may hold a part of, each with a hash of that part."""
    earlier = (one for one in others if one.plan_round < task.plan_round and one.status == "succeeded")
    return taken_from(task, earlier, question)


def taken_from(task: TaskState, earlier: Iterable[TaskState], question: str) -> dict[str, str]:
    taken = {one.id: _taken(task, one, question) for one in earlier if not one.checks}
    return {name: _hash(part) for name, part in taken.items() if part}


def outdated(tasks: Sequence[TaskState], question: str) -> list[tuple[TaskState, TaskState]]:
    """Each task that was planned from a finding which has since changed, with the task that gave that finding."""
    done = {task.id: task for task in tasks if task.status == "succeeded"}
    return [
        (task, done[name])
        for task in done.values()
        for name, digest in task.planned_from.items()
        if name in done and _hash(_taken(task, done[name], question)) != digest
    ]


def _hash(part: list[Any]) -> str:
    return hashlib.sha256(json.dumps(part).encode()).hexdigest()[:16]


def _taken(task: TaskState, source: TaskState, question: str) -> list[Any]:
    """The part of a result that the task rests on. Empty if it has nothing of it."""
    if source.spec.finds:
        return [source.result]
    if source.spec.reads_web or (source.tool == "read_file" and source.output.profile):
        return []  # Pages differ each time that they are read, and a table's profile holds no finding.
    if not source.spec.calculates:
        return [source.result]  # There is no telling what was taken from a text.
    is_written = _matcher(folded(f"{task.input} {task.given.text if task.given else ''}"), folded(question))
    found = [(path, value) for path, value in _values_in(source.result) if is_written(value)]
    if source.shape != "table":
        return found
    labels = source.result if isinstance(source.result, dict) else ()
    return [source.result] if found or any(map(is_written, labels)) else []  # A row is chosen by looking at them all.


def _matcher(text: str, question: str) -> Callable[[Any], bool]:
    """Tells whether a value, perhaps rounded, is in the text and not in the question."""
    numbers = {number.replace(",", "") for number in set(_NUMBER.findall(text)) - set(_NUMBER.findall(question))}

    def is_written(value: Any) -> bool:
        if type(value) in (int, float):
            return any(round(abs(value), len(number.partition(".")[2])) == float(number) for number in numbers)
        name = folded(value) if isinstance(value, str) else ""
        return bool(name) and _has_word(text, name) and not _has_word(question, name)

    return is_written


def _has_word(text: str, word: str) -> bool:
    return word in text and bool(re.search(rf"(?<![a-z\d]){re.escape(word)}(?![a-z\d])", text))


def _values_in(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _values_in(part, f"{path}/{key}")
    else:
        yield path, value
