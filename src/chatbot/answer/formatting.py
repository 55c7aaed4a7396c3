"""Formats results as Markdown without a model, since a small one stops early in a list and invents the rest."""

from collections.abc import Callable, Sequence

from chatbot.common.prose import escaped
from chatbot.common.tabular import LONGEST_CELL, Tabular, readable, tables_in, tables_to_show
from chatbot.common.text import as_text, one_line
from chatbot.llm import previews
from chatbot.models.state import TaskState

_MOST_ROWS_IN_WORDS = 4
_LONGEST_GOAL = 200


def can_list(last: Sequence[TaskState]) -> bool:
    are_data = all(task.spec.calculates or (task.for_each and task.spec.is_models_words) for task in last)
    return are_data and all(task.result is not None and any(previews.parts_of(task)) for task in last)


def is_better_listed(done: Sequence[TaskState], last: Sequence[TaskState]) -> bool:
    is_long = any(len(table.rows) > _MOST_ROWS_IN_WORDS for task in last for table in _tables(task))
    return is_long or any(task.for_each for task in done)


def listed(last: Sequence[TaskState], heading: Callable[[TaskState], str] = lambda task: task.input) -> str:
    """Each result under its task's goal, so that the answer is in the language of the question."""
    return "\n\n".join(_one(task, one_line(heading(task), _LONGEST_GOAL)) for task in last)


def _one(task: TaskState, goal: str) -> str:
    heading = escaped(goal or "Result").rstrip(".:") + ("" if goal.endswith("?") else ":")
    if tables := _tables(task):
        return "\n\n".join([heading, *(table.as_markdown() for table in tables)])
    is_flat = isinstance(task.result, list) and not any(isinstance(one, list | dict) for one in task.result)
    value = ", ".join(as_text(one) for one in previews.without_noise(task.result)) if is_flat else readable(task.result)
    return f"{heading} **{escaped(one_line(value, LONGEST_CELL)) or '(none)'}**"


def _tables(task: TaskState) -> list[Tabular]:
    if task.for_each:
        parts = list(previews.parts_of(task))
        are_rows = all(isinstance(part.result, dict) and "Item" not in part.result for part in parts)
        return tables_in([{"Item": one.input} | (one.result if are_rows else {"Result": one.result}) for one in parts])
    return tables_to_show(task.result)
