"""Works out a task's items."""

import json
import re
from contextlib import suppress
from typing import Any

from chatbot.common.errors import TaskError
from chatbot.common.tabular import is_truncated
from chatbot.common.text import as_text, one_line
from chatbot.data.file_set import FileSet
from chatbot.models.attempt import Attempt
from chatbot.models.graph import ALL_FILES
from chatbot.models.state import TaskState

MOST_ITEMS = 100_000
_BULLET = re.compile(r"\s*(?:[-*•]|\d+[.)])\s+")


def items_of(attempt: Attempt, file_set: FileSet) -> list[Any]:
    task = attempt.task
    if source := next((need for need in attempt.needs if need.id == task.source), None):
        items = _as_list(source)
    elif not (items := file_set.matching("*" if task.for_each == ALL_FILES else task.for_each or "")):
        problem = f"No attached file matches {task.for_each!r}." if file_set.given else "No file is attached."
        raise TaskError("permanent", "NoItems", f"{problem} Attach some with --file.")
    if len(items) > MOST_ITEMS:
        message = f"Task {task.source} gave {len(items):,} items; the limit is {MOST_ITEMS:,}. Group them into batches."
        raise TaskError("permanent", "TooManyItems", message)
    return items


def _as_list(source: TaskState) -> list[Any]:
    result = source.result
    if source.result_kind == "scrape":
        return list(result["links"])
    if isinstance(result, str):
        with suppress(ValueError):
            listed = json.loads(result)
            if isinstance(listed, list):
                return listed
        lines = [line for line in result.splitlines() if line.strip()]
        # A model's list comes with a sentence before it.
        bullets = [line[mark.end() :] for line in lines if source.tool == "think" and (mark := _BULLET.match(line))]
        return [line.strip() for line in bullets or lines]
    if is_truncated(result):
        message = (
            f"The result of task {source.id} is too large to go through. Have it save files, and give their names."
        )
        raise TaskError("permanent", "TooManyItems", message)
    if isinstance(result, dict):
        return [list(pair) for pair in result.items()]
    if not isinstance(result, list):
        message = f"for_each needs a list, but task {source.id} gave {one_line(as_text(result), 80)}."
        raise TaskError("permanent", "NotAList", message)
    return result
