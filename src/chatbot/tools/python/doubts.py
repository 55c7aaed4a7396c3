"""Finds reasons to doubt the result of a model's script, from what happened as it ran."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from chatbot.agent.context import RunContext
from chatbot.agent.environment import Doubt
from chatbot.agent.lessons.conversions import converts
from chatbot.agent.lessons.tables import BY_RULE
from chatbot.agent.parts import parts_of
from chatbot.common.passages import mentions
from chatbot.common.schemas import alike, blank_fields, fitted, schema_error, takes_one_value
from chatbot.common.source import INSTEAD, ONE_VALUE, calls_sql, imported_modules, method_of, parse
from chatbot.common.tabular import is_truncated
from chatbot.data import profile
from chatbot.data.file_set import FileSet
from chatbot.data.readers.base import Table
from chatbot.llm import prompts
from chatbot.models.attempt import Outcome
from chatbot.models.state import TABLE_TO_DRAW, TaskState, is_all_none
from chatbot.runtime.sandbox.script import Execution
from chatbot.tools.python import pitfalls
from chatbot.tools.python.loading import tables_read
from chatbot.tools.python.query.catalog import offered_name
from chatbot.tools.python.query.ties import not_in_data

_NO_COLUMN = re.compile(r"^There is no column '([^']+)'", re.MULTILINE)
_FEWEST_ROWS_LISTED = 30
_NATIVE_READERS = {"pyarrow", "polars", "duckdb"}


def about(context: RunContext, task: TaskState, outcome: Outcome, execution: Execution, files: FileSet) -> list[Doubt]:
    tables = _tables_of(files, task)
    # An empty filter is no doubt if the model already saw it in an earlier step.
    seen = "".join(step.output for step in task.steps)
    findings = execution.report.findings if execution.report else []
    doubts = [
        *(Doubt(label, text) for label, text in findings if label != "EmptyFilter" or text not in seen),
        *_of_the_value(outcome, execution, context.schema_for(task)),
        *_of_the_data(context, task, outcome, execution, tables),
        *(pitfalls.ignored_by(task.input, outcome, tables_read(outcome.evidence.reads, files).values())),
        *context.policy.pick(free=iter(()), guided=_of_the_parts(context, task, outcome)),
        *context.policy.pick(free=iter(()), guided=_of_a_table_to_draw(task, outcome)),
        # A capable model was shown those lessons, and has judged.
        *context.policy.pick(free=iter(()), guided=_of_earlier_questions(context, outcome.code or "", tables)),
    ]
    if "ChainedAssignmentError" in execution.exit.stderr:
        text = "an assignment changed only a copy, as df['a'].fillna(0, inplace=True) does in pandas 3"
        doubts.append(Doubt("NoEffect", text))
    return doubts


def check_lost_columns(task: TaskState, code: str, outcome: Outcome, files: FileSet) -> None:
    """Fails the task if a repair dropped a missing column that the goal names. If it used another, the user is told."""
    for failure in task.error_history:
        for name in _NO_COLUMN.findall(failure.detail):
            if not mentions(task.input, name) or any(alike(name, [text]) for text in _texts(code)):
                continue
            columns = dict.fromkeys(column.name for table in _tables_of(files, task) for column in table.columns)
            before = failure.code or ""
            new = [one for one in columns if mentions(code, one) and code.count(one) > before.count(one)]
            if not new:
                outcome.error = not_in_data(name, _tables_of(files, task))
                return
            outcome.notes.append(f"{INSTEAD} There is no column {name!r}, so this uses {', '.join(map(repr, new))}.")


def _tables_of(files: FileSet, task: TaskState) -> list[Table]:
    return [table for reading in files.readings(task.input).values() if reading.is_table for table in reading.tables]


def _texts(code: str) -> list[str]:
    """The string constants in the code, except the keys of dict literals."""
    nodes = list(ast.walk(parse(code) or ast.Pass()))
    keys = {key for node in nodes if isinstance(node, ast.Dict) for key in node.keys}
    return [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str) and n not in keys]


def _of_the_value(outcome: Outcome, execution: Execution, schema: dict[str, Any]) -> Iterator[Doubt]:
    result, fields = fitted(outcome.result, schema), schema.get("properties", {})
    has_nan = bool(execution.report and execution.report.has_nan)
    if has_nan and is_all_none(result) and (not schema or schema_error(result, schema)):
        yield Doubt("EmptyResult", "the result is NaN")
    elif blank := blank_fields(result, schema):
        yield Doubt("EmptyResult", f"the field {blank[0]} is NaN")
    elif result in ([], {}) and outcome.output.type in ("DataFrame", "Series"):
        yield Doubt("EmptyResult", "the result has no rows")
    if ONE_VALUE in (outcome.code or "") and not fields and isinstance(result, list) and len(result) > 1:
        yield Doubt("WrongShape", f"one value is wanted, and the result has {len(result):,}")
    single = [name for name, field in fields.items() if takes_one_value(field)]
    if isinstance(result, dict) and result.keys() & fields.keys():
        counts = {name: len(result[name]) for name in single if isinstance(result.get(name), list | dict)}
    else:
        is_many = isinstance(result, dict | list) and len(result) > len(fields) == 1
        counts = dict.fromkeys(single, len(result)) if is_many else {}
    for name, number in counts.items():
        yield Doubt("WrongShape", f"{name} must be one value, not {number:,}")


def _of_the_data(
    context: RunContext, task: TaskState, outcome: Outcome, execution: Execution, tables: list[Table]
) -> Iterator[Doubt]:
    # Later in a conversation, the files may be those of another question.
    is_about_them = context.head.turn == 1 or any(profile.relevance(table, task.input) for table in tables)
    if tables and is_about_them and not task.needs and execution.report and not outcome.output.files:
        has_other_source = bool(outcome.evidence.pages or outcome.evidence.files)
        if not has_other_source and not _may_have_read(execution, outcome.code or ""):
            yield Doubt("DataUnused", "it never read the attached data")
        elif not task.steps and _is_hard_coded(outcome.code or ""):
            yield Doubt("DataUnused", "the result is written in, not worked out from the data")
    rows = len(outcome.result) if isinstance(outcome.result, list | dict) and not outcome.output.files else 0
    if rows >= _FEWEST_ROWS_LISTED and any(table.rows == rows for table in tables):
        text = f"the result has {rows:,} rows, one for each row of the table, and no total"
        yield Doubt("EveryRow", text, is_for_user=False)


def _of_the_parts(context: RunContext, task: TaskState, outcome: Outcome) -> Iterator[Doubt]:
    """A question in several parts that was left to one script needs a value for each."""
    is_plain = context.is_whole_question(task) and not (task.needs or context.schema_for(task) or outcome.output.files)
    if not is_plain or context.settings.effort == "quick" or is_truncated(outcome.result) or not context.has_room(2):
        return
    parts, values = parts_of(task.input, context.llm.complete), _number_of_values(outcome.result)
    values += len(outcome.result) if outcome.shape == "table" and isinstance(outcome.result, dict) else 0  # Its keys.
    if 0 < values < len(parts):
        text = f"{len(parts)} things are asked for ({'; '.join(parts)}), and the result has only {values}"
        yield Doubt("MissingPart", text, is_of_a_missing_part=True)


def _of_a_table_to_draw(task: TaskState, outcome: Outcome) -> Iterator[Doubt]:
    if task.id == TABLE_TO_DRAW and _number_of_values(outcome.result) == 1:
        yield Doubt("WrongShape", "a chart needs a row for each label, and the result is a single value")


def _number_of_values(value: Any) -> int:
    if isinstance(value, dict):
        return sum(map(_number_of_values, value.values()))
    return sum(map(_number_of_values, value)) if isinstance(value, list) else 1


def _may_have_read(execution: Execution, code: str) -> bool:
    """Where the file system cannot tell, a library that reads files without Python gets the benefit of the doubt."""
    could_read_unseen = bool(execution.may_have_read) and not _NATIVE_READERS.isdisjoint(imported_modules(code))
    return bool(execution.opened) or (could_read_unseen and not calls_sql(code))


def _of_earlier_questions(context: RunContext, code: str, tables: list[Table]) -> Iterator[Doubt]:
    """Columns that are used as they are, though they once needed converting."""
    prompt = prompts.load("lesson")
    for table in tables:
        for _, one in context.learner.about(table):
            name = offered_name(one, table)
            is_used = re.search(rf"(?<!\w){re.escape(one.column)}(?!\w)", method_of(code))
            is_unified = one.gives == "text" and f"{BY_RULE}{one.column!r}" in code
            if is_used and not is_unified and not converts(code, one.column):
                offer = prompt.part("offered", name=name) if name else ""
                yield Doubt("Unconverted", prompt.part("unconverted", column=one.column, code=one.code) + offer)


def _is_hard_coded(code: str) -> bool:
    """Whether `result` is only ever set to a literal, rather than calculated."""
    tree = parse(code) or ast.Module([], [])
    uses = sum(isinstance(node, ast.Name) and node.id == "result" for node in ast.walk(tree))
    values = [n.value for n in tree.body if isinstance(n, ast.Assign) and ast.unparse(n.targets[0]) == "result"]
    return uses == len(values) == 1 and not any(isinstance(node, ast.Name) for node in ast.walk(values[0]))
