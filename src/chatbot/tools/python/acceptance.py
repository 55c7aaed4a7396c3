"""Doubts about the result of a model's script. Each earns one repair; if it comes again, the user is told."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from chatbot.errors import TaskError
from chatbot.fitting import alike, blank_fields, fitted, takes_one_value
from chatbot.phrasing import asks_for_several, is_named
from chatbot.readers.shelf import Shelf
from chatbot.runners.base import Outcome
from chatbot.schemas import misfit
from chatbot.source import parse
from chatbot.state import TaskState
from chatbot.tools.python.tracing import fields_written_in, ignores_its_table

_NO_COLUMN = re.compile(r"^There is no column '([^']+)'", re.MULTILINE)
_SETTING = re.compile(r"alpha|level|threshold|cut.?off|limit|rate|size|factor|target", re.IGNORECASE)


def check(task: TaskState, outcome: Outcome, shelf: Shelf, schema: dict[str, Any], *, may_repair: bool) -> None:
    """Gives the outcome an error, or notes. `schema` is the one that the script was asked to fill in, or empty."""
    raised = {failure.type for failure in task.error_history}
    doubts = [] if task.item else list(_doubts(task, outcome, shelf, schema))  # One item of many may well be odd.
    for label, message in doubts:
        if may_repair and label not in raised:
            outcome.error = TaskError("repairable", label, f"{label}: {message}.")
            return
    for name in _columns_passed_over(task, outcome.code or ""):
        outcome.notes.append(f"There is no column {name!r}, so the script of task {task.id} does without it.")
    outcome.notes += [f"Check the script of task {task.id}: {message}." for _, message in doubts]


def _columns_passed_over(task: TaskState, code: str) -> Iterator[str]:
    """The missing ones that the goal names, unless the script has found them under another spelling."""
    for name in dict.fromkeys(_NO_COLUMN.findall("\n".join(failure.detail for failure in task.error_history))):
        texts = (node.value for node in ast.walk(parse(code) or ast.Pass()) if isinstance(node, ast.Constant))
        if is_named(name, task.input) and not any(isinstance(text, str) and alike(name, [text]) for text in texts):
            yield name


def _doubts(task: TaskState, outcome: Outcome, shelf: Shelf, schema: dict[str, Any]) -> Iterator[tuple[str, str]]:
    result, fields = fitted(outcome.result, schema, task.input), schema.get("properties", {})
    is_blank = set(map(type, result.values())) == {type(None)} if isinstance(result, dict) else result is None
    if is_blank and outcome.result_type in ("float", "dict"):  # Mostly, a filter has left no rows.
        yield "EmptyResult", "the result is NaN"
    elif blank := blank_fields(result, schema):
        yield "EmptyResult", f"the field {blank[0]} is NaN"
    code = outcome.code or ""
    if not outcome.files and ignores_its_table(code) and _names_a_column(task.input, shelf):
        yield "DataUnused", "the result is not worked out from the table"
    elif "load(" in code and (stated := [name for name in fields_written_in(code) if not _SETTING.search(name)]):
        yield "DataUnused", f"{stated[0]} is written in, not worked out from the table"
    single = [name for name, field in fields.items() if takes_one_value(field) and not _lists_as_text(name, field)]
    if not isinstance(result, dict | list) or not single:
        return
    if isinstance(outcome.result, dict) and any(outcome.result.get(name) == [] for name in single):
        yield "EmptyResult", "the result is empty"
    if isinstance(result, dict) and result.keys() & fields.keys():
        counts = {name: len(result[name]) for name in single if isinstance(result.get(name), list | dict)}
    else:
        counts = dict.fromkeys(single, len(result)) if len(result) > len(fields) == 1 else {}
    for name, number in counts.items():
        if misfit("", fields[name]) or not asks_for_several(task.input):  # Text can list them.
            yield "WrongShape", f"{name} must be one value, not {number:,}"


def _lists_as_text(name: str, field: dict[str, Any]) -> bool:
    return "list" in re.split(r"[\W_]", name.lower()) and not misfit("", field)


def _names_a_column(goal: str, shelf: Shelf) -> bool:
    """A table may be attached while the question is about something else."""
    tables = [table for reading in shelf.readings(goal).values() for table in reading.tables]
    return any(is_named(column.name, goal) for table in tables for column in table.columns)
