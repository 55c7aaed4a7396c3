"""Doubts about the result of a model's script, from what really happened as it ran.

Each kind of doubt goes back to the model once, as evidence. If it comes again the result stands, and the user is told.
"""

import ast
import re
from collections.abc import Iterator
from typing import Any

from chatbot.errors import TaskError
from chatbot.fitting import alike, blank_fields, fitted, takes_one_value
from chatbot.passages import mentions
from chatbot.readers import profile
from chatbot.readers.base import Table
from chatbot.readers.shelf import Shelf
from chatbot.runners.base import Outcome
from chatbot.sandbox.script import Execution
from chatbot.schemas import misfit
from chatbot.source import ONE_VALUE, parse
from chatbot.state import TaskState, is_all_none
from chatbot.tools.base import RunContext

Doubt = tuple[str, str]
_NO_COLUMN = re.compile(r"^There is no column '([^']+)'", re.MULTILINE)
_FEWEST_ROWS_LISTED = 30
_ONLY_FOR_THE_MODEL = "EveryRow"


def check(context: RunContext, task: TaskState, outcome: Outcome, execution: Execution, shelf: Shelf) -> None:
    """Gives the outcome an error, or doubts."""
    tables = [table for reading in shelf.readings(task.input).values() if reading.is_table for table in reading.tables]
    # To find that no row is of some kind is a fair thing to look for, and the model has seen that it did.
    seen = "".join(step.output for step in task.steps)
    findings = execution.report.findings if execution.report else []
    doubts = [
        *((label, text) for label, text in findings if label != "EmptyFilter" or text not in seen),
        *_of_the_value(outcome, execution, context.schema_for(task)),
        *_of_the_data(context, task, outcome, execution, tables),
    ]
    if "ChainedAssignmentError" in execution.exit.stderr:
        doubts.append(
            ("NoEffect", "an assignment changed only a copy, as df['a'].fillna(0, inplace=True) does in pandas 3")
        )
    raised = {failure.type for failure in task.error_history}
    may_repair = task.retries_used < context.settings.retries and context.has_room(2)  # The repair, and the answer.
    if may_repair and (new := [label for label, _ in doubts if label not in raised]):
        message = "; ".join(message for _, message in doubts[:4])
        outcome.error = TaskError("repairable", new[0], f"{new[0]}: {message}.")
        outcome.clues.is_doubt = True
        return
    outcome.doubts += [message for label, message in doubts if label != _ONLY_FOR_THE_MODEL]
    _check_lost_columns(task, outcome, tables)


def _check_lost_columns(task: TaskState, outcome: Outcome, tables: list[Table]) -> None:
    """A repair may leave out a missing column that the goal names only by working with others in its place."""
    texts = _texts(outcome.code or "")
    for failure in task.error_history:
        for name in _NO_COLUMN.findall(failure.detail):
            if not mentions(task.input, name) or any(alike(name, [text]) for text in texts):
                continue
            columns = dict.fromkeys(column.name for table in tables for column in table.columns)
            before, after = failure.code or "", outcome.code or ""
            if not (new := [one for one in columns if mentions(after, one) and after.count(one) > before.count(one)]):
                message = f"The task needs a column {name!r}, and the table has none."
                outcome.error = TaskError("permanent", "MissingColumn", message)
                return
            outcome.doubts.append(f"there is no column {name!r}, so it uses {', '.join(map(repr, new))} instead")


def _texts(code: str) -> list[str]:
    """Those by which it looks something up, unlike the keys of a dict that it builds."""
    nodes = list(ast.walk(parse(code) or ast.Pass()))
    keys = {key for node in nodes if isinstance(node, ast.Dict) for key in node.keys}
    return [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str) and n not in keys]


def _of_the_value(outcome: Outcome, execution: Execution, schema: dict[str, Any]) -> Iterator[Doubt]:
    result, fields = fitted(outcome.result, schema), schema.get("properties", {})
    has_nan = bool(execution.report and execution.report.has_nan)
    if has_nan and is_all_none(result) and (not schema or misfit(result, schema)):
        yield "EmptyResult", "the result is NaN"
    elif blank := blank_fields(result, schema):
        yield "EmptyResult", f"the field {blank[0]} is NaN"
    elif result in ([], {}) and outcome.result_type in ("DataFrame", "Series"):
        yield "EmptyResult", "the result has no rows"
    if ONE_VALUE in (outcome.code or "") and not fields and isinstance(result, list) and len(result) > 1:
        yield "WrongShape", f"one value is wanted, and the result has {len(result):,}"
    single = [name for name, field in fields.items() if takes_one_value(field)]
    if isinstance(result, dict) and result.keys() & fields.keys():
        counts = {name: len(result[name]) for name in single if isinstance(result.get(name), list | dict)}
    else:
        is_many = isinstance(result, dict | list) and len(result) > len(fields) == 1
        counts = dict.fromkeys(single, len(result)) if is_many else {}
    for name, number in counts.items():
        yield "WrongShape", f"{name} must be one value, not {number:,}"


def _of_the_data(
    context: RunContext, task: TaskState, outcome: Outcome, execution: Execution, tables: list[Table]
) -> Iterator[Doubt]:
    # Later in a conversation, the files may be those of another question.
    is_about_them = context.head.turn == 1 or any(profile.bearing(table, task.input) for table in tables)
    if tables and is_about_them and not task.needs and execution.report and not outcome.files:
        if not execution.report.has_read_data and not re.search(r"pyarrow|polars|duckdb", outcome.code or ""):
            yield "DataUnused", "it never read the attached data"
        elif not task.steps and _is_written_in(outcome.code or ""):
            yield "DataUnused", "the result is written in, not worked out from the data"
    rows = len(outcome.result) if isinstance(outcome.result, list | dict) and not outcome.files else 0
    if rows >= _FEWEST_ROWS_LISTED and any(table.rows == rows for table in tables):
        yield _ONLY_FOR_THE_MODEL, f"the result has {rows:,} rows, one for each row of the table, and no total"


def _is_written_in(code: str) -> bool:
    """Whether the one thing that it does with `result` is to give it a value that uses no variable."""
    tree = parse(code) or ast.Module([], [])
    uses = sum(isinstance(node, ast.Name) and node.id == "result" for node in ast.walk(tree))
    values = [n.value for n in tree.body if isinstance(n, ast.Assign) and ast.unparse(n.targets[0]) == "result"]
    return uses == len(values) == 1 and not any(isinstance(node, ast.Name) for node in ast.walk(values[0]))
