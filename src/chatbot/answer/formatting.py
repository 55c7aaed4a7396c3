"""Formats results as Markdown without a model, since a small one stops early in a list and invents the rest."""

from collections.abc import Callable, Sequence
from typing import Any

from chatbot.common.prose import escaped
from chatbot.common.tabular import (
    LONGEST_CELL,
    MOST_COLUMNS,
    MOST_ROWS,
    Tabular,
    readable,
    rounded,
    tables_in,
    tables_to_show,
)
from chatbot.common.text import one_line
from chatbot.llm import previews
from chatbot.models import Claim
from chatbot.models.state import TaskState
from chatbot.verify.grounds import Grounds, chose_its_digits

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
    return f"{heading} **{escaped(one_line(_shown(task, task.result), LONGEST_CELL)) or '(none)'}**"


def _shown(task: TaskState, value: object) -> str:
    return readable(value) if chose_its_digits(task) else rounded(value)


def claims_of(last: Sequence[TaskState]) -> list[Claim]:
    """The figures of results that code has written out."""
    numbers = [(task, cell) for task in last for cell in Grounds([task]).cells.all if cell.number is not None]
    claims = []
    for task, cell in numbers[: MOST_ROWS * MOST_COLUMNS]:
        figure = _shown(task, cell.value)
        text = f"{cell.place or one_line(task.input, _LONGEST_GOAL)}: {figure}".removeprefix(": ")
        claims.append(Claim(text=text, source=task.id, support="computed", figure=figure, basis=cell.place))
    return claims


def rows_by_item(task: TaskState) -> list[dict[str, Any]]:
    """The results of a `for_each` task as rows, each of which names its item."""
    parts = previews.parts_of(task)
    are_rows = all(isinstance(part.result, dict) and "Item" not in part.result for part in parts)
    return [{"Item": one.input} | (one.result if are_rows else {"Result": one.result}) for one in parts]


def _tables(task: TaskState) -> list[Tabular]:
    return tables_in(rows_by_item(task)) if task.for_each else tables_to_show(task.result)
