"""Formats results as Markdown without a model, since a small one stops early in a list and invents the rest."""

from collections.abc import Sequence
from typing import Any

from chatbot.answer.prose import escaped
from chatbot.common.text import as_text, count, one_line
from chatbot.llm import previews
from chatbot.models.state import TaskState

_MOST_ROWS, _MOST_COLUMNS = 20, 10
_MOST_ROWS_IN_WORDS = 4
_LONGEST_CELL, _LONGEST_GOAL = 400, 200


def can_list(last: Sequence[TaskState]) -> bool:
    are_data = all(task.spec.calculates or (task.for_each and task.spec.is_models_words) for task in last)
    return are_data and all(task.result is not None and any(previews.parts_of(task)) for task in last)


def is_better_listed(done: Sequence[TaskState], last: Sequence[TaskState]) -> bool:
    return any(task.for_each for task in done) or any(len(_rows(task)[1]) > _MOST_ROWS_IN_WORDS for task in last)


def listed(last: Sequence[TaskState]) -> str:
    """Each result under its task's goal, so that the answer is in the language of the question."""
    return "\n\n".join(_one(task, one_line(task.input, _LONGEST_GOAL)) for task in last)


def _one(task: TaskState, goal: str) -> str:
    names, rows = _rows(task)
    if not rows:
        is_flat = isinstance(task.result, list) and not any(isinstance(one, list | dict) for one in task.result)
        value = ", ".join(map(as_text, previews.without_noise(task.result))) if is_flat else task.result
        return f"{_heading(goal)} **{_cell(value) or '(none)'}**"
    lines = [
        names[:_MOST_COLUMNS],
        ["---"] * len(names[:_MOST_COLUMNS]),
        *(row[:_MOST_COLUMNS] for row in rows[:_MOST_ROWS]),
    ]
    table = "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)
    where = "results.csv" if task.for_each and "results.csv" in task.files else "`ask show --json`"
    is_cut = len(rows) > _MOST_ROWS or len(names) > _MOST_COLUMNS
    more = f"This is the start of {count(len(rows), 'row')}; {where} has them all." if is_cut else ""
    return "\n\n".join(filter(None, [_heading(goal), table, more]))


def _heading(goal: str) -> str:
    return _cell(goal or "Result").rstrip(".:") + ("" if goal.endswith("?") else ":")


def _rows(task: TaskState) -> tuple[list[str], list[list[Any]]]:
    """The column names and rows of a result; both are empty unless it is a table."""
    value = task.result
    if task.for_each:
        return ["Item", "Result"], [[part.input, part.result] for part in previews.parts_of(task)]
    if isinstance(value, dict) and value.get("truncated") is not True:
        return ["", "Value"], [list(pair) for pair in value.items()]
    if isinstance(value, list) and value and all(isinstance(row, dict) for row in value):
        return list(value[0]), [[row.get(name) for name in value[0]] for row in value]
    return [], []


def _cell(value: object) -> str:
    text = "" if value is None else one_line(as_text(previews.without_noise(value)), _LONGEST_CELL)
    return escaped(text).replace("|", "\\|")
