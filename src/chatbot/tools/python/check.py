"""Finds reasons to doubt a model's script: from what happened as it ran, and from how a repair changed it.

Each kind of doubt about a result goes back to the model once. If it recurs, the result is kept and the user is told.
"""

import ast
import builtins
import re
from collections.abc import Iterator
from typing import Any

from chatbot.agent.lessons.conversions import converts
from chatbot.agent.lessons.tables import BY_RULE
from chatbot.common.errors import TaskError
from chatbot.common.passages import mentions
from chatbot.common.schemas import alike, blank_fields, fitted, schema_error, takes_one_value
from chatbot.common.source import ONE_VALUE, method_of, parse
from chatbot.data import profile
from chatbot.data.file_set import FileSet
from chatbot.data.readers.base import Table
from chatbot.llm import prompts
from chatbot.models.attempt import Outcome
from chatbot.models.state import TaskState, is_all_none
from chatbot.runtime.sandbox.script import Execution
from chatbot.tools.base import RunContext
from chatbot.tools.python.query.catalog import offered_name

Doubt = tuple[str, str]
_NO_COLUMN = re.compile(r"^There is no column '([^']+)'", re.MULTILINE)
_FEWEST_ROWS_LISTED = 30
_ONLY_FOR_THE_MODEL = "EveryRow"
_READS = re.compile(
    r"\binputs\b|\b(?:load|loadtxt|load_workbook|read_\w+|open|urlopen|genfromtxt|glob|listdir|Path|sql)\(|\brequests\."
)
_RANDOM = re.compile(r"\brandom\b|\bmake_(?:classification|regression|blobs)\b|\bFaker\b")
_IDLE = re.compile(r"print|str|repr|exit|sys\.exit|pd\.DataFrame|(logg|traceback|warn).*|.*\.(append|format)")
_LACKS_DATA = ("FileNotFoundError", "KeyError", "NameError", "AttributeError", "ModuleNotFoundError")
_FEWEST_INVENTED = 3


def check(context: RunContext, task: TaskState, outcome: Outcome, execution: Execution, file_set: FileSet) -> None:
    """Checks a successful script. Sets the outcome's error if the model should try again, and otherwise its doubts."""
    tables = [
        table for reading in file_set.readings(task.input).values() if reading.is_table for table in reading.tables
    ]
    # An empty filter is no doubt if the model already saw it in an earlier step.
    seen = "".join(step.output for step in task.steps)
    findings = execution.report.findings if execution.report else []
    doubts = [
        *((label, text) for label, text in findings if label != "EmptyFilter" or text not in seen),
        *_of_the_value(outcome, execution, context.schema_for(task)),
        *_of_the_data(context, task, outcome, execution, tables),
        *_of_earlier_questions(context, outcome.code or "", tables),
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
    """Fails the task if a repair dropped a missing column that the goal names. Using another one is a doubt."""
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
    """The string constants in the code, except the keys of dict literals."""
    nodes = list(ast.walk(parse(code) or ast.Pass()))
    keys = {key for node in nodes if isinstance(node, ast.Dict) for key in node.keys}
    return [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str) and n not in keys]


def _of_the_value(outcome: Outcome, execution: Execution, schema: dict[str, Any]) -> Iterator[Doubt]:
    result, fields = fitted(outcome.result, schema), schema.get("properties", {})
    has_nan = bool(execution.report and execution.report.has_nan)
    if has_nan and is_all_none(result) and (not schema or schema_error(result, schema)):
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
    is_about_them = context.head.turn == 1 or any(profile.relevance(table, task.input) for table in tables)
    if tables and is_about_them and not task.needs and execution.report and not outcome.files:
        if not execution.report.has_read_data and not re.search(r"pyarrow|polars|duckdb", outcome.code or ""):
            yield "DataUnused", "it never read the attached data"
        elif not task.steps and _is_hard_coded(outcome.code or ""):
            yield "DataUnused", "the result is written in, not worked out from the data"
    rows = len(outcome.result) if isinstance(outcome.result, list | dict) and not outcome.files else 0
    if rows >= _FEWEST_ROWS_LISTED and any(table.rows == rows for table in tables):
        yield _ONLY_FOR_THE_MODEL, f"the result has {rows:,} rows, one for each row of the table, and no total"


def _of_earlier_questions(context: RunContext, code: str, tables: list[Table]) -> Iterator[Doubt]:
    """Columns that are used as they are, though they once needed converting. A large model was told, and has judged."""
    prompt = prompts.load("lesson")
    for table in tables if context.llm.profile.needs_examples else ():
        for _, one in context.learner.about(table):
            name = offered_name(one, table)
            is_used = re.search(rf"(?<!\w){re.escape(one.column)}(?!\w)", method_of(code))
            is_unified = one.gives == "text" and f"{BY_RULE}{one.column!r}" in code
            if is_used and not is_unified and not converts(code, one.column):
                offer = prompt.part("offered", name=name) if name else ""
                yield "Unconverted", prompt.part("unconverted", column=one.column, code=one.code) + offer


def _is_hard_coded(code: str) -> bool:
    """Whether `result` is only ever set to a literal, rather than calculated."""
    tree = parse(code) or ast.Module([], [])
    uses = sum(isinstance(node, ast.Name) and node.id == "result" for node in ast.walk(tree))
    values = [n.value for n in tree.body if isinstance(n, ast.Assign) and ast.unparse(n.targets[0]) == "result"]
    return uses == len(values) == 1 and not any(isinstance(node, ast.Name) for node in ast.walk(values[0]))


def doubt_about_repair(
    old_code: str, new_code: str, error_type: str, error: str, known: str, *, has_data: bool = True
) -> str | None:
    """Why a repair may hide the error instead of fixing it, or None.

    `known` is the rest of the model's prompt. Without `has_data`, the old script's input files were invented, so a
    repair may drop them.
    """
    old, new = parse(old_code), parse(new_code)
    if old is None or new is None:
        return None
    before, after = ast.unparse(old), ast.unparse(new)
    missing = set(re.findall(r"'([^']+)'", error)) if error_type == "KeyError" else set()
    if _count_swallowed_errors(new) > _count_swallowed_errors(old):
        return "it catches the error and carries on"
    if set(_defaulted_keys(new, missing)) - set(_defaulted_keys(old, missing)) and _was_looked_up(old, missing):
        return "it puts a default in the place of the missing value"
    if has_data and _READS.search(before) and not _READS.search(after) and error_type != "NoResult":
        return "it no longer reads the script's data"
    if _RANDOM.search(after) and not _RANDOM.search(before) and not re.search(r"random|sampl|simulat", known, re.I):
        return "it makes up random data"
    if error_type in _LACKS_DATA and _has_new_data(new, f"{before}\n{known}"):
        return "it makes up data"
    return None


def _count_swallowed_errors(tree: ast.Module) -> int:
    swallowed = 0
    for node in ast.walk(tree):
        if isinstance(node, ast.Try):
            only_imports = all(isinstance(part, ast.Import | ast.ImportFrom) for part in node.body)
            swallowed += sum(not only_imports and not _deals_with_it(handler, node) for handler in node.handlers)
        swallowed += isinstance(node, ast.Call) and ast.unparse(node.func).endswith("suppress")
    return swallowed


def _deals_with_it(handler: ast.ExceptHandler, attempt: ast.Try) -> bool:
    """Whether an `except` block raises, or calculates the value in another way from the same data."""
    data = {
        n.id for part in attempt.body for n in ast.walk(part) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)
    }
    data -= set(dir(builtins))
    for node in (node for statement in handler.body for node in ast.walk(statement)):
        is_work = isinstance(node, ast.Call) and not _IDLE.fullmatch(ast.unparse(node.func))
        if isinstance(node, ast.Raise) or (is_work and any(getattr(part, "id", "") in data for part in ast.walk(node))):
            return True
    return False


def _defaulted_keys(tree: ast.Module, missing: set[str]) -> Iterator[str]:
    """The missing keys that the code reads with a default, tests for, or simply sets."""
    for node in ast.walk(tree):
        match node:
            case (
                ast.Call(func=ast.Attribute(attr="get" | "setdefault"), args=[ast.Constant(value=str(key)), *_])
                | ast.Compare(left=ast.Constant(value=str(key)), ops=[ast.In() | ast.NotIn()])
                | ast.Assign(
                    targets=[ast.Subscript(slice=ast.Constant(value=str(key)))], value=ast.Constant() | ast.List()
                )
            ) if key in missing:
                yield key


def _was_looked_up(tree: ast.Module, missing: set[str]) -> bool:
    """Whether a missing key was read outside a loop. A key that only some items lack may rightly have a default."""
    looped = {
        name.id
        for loop in ast.walk(tree)
        if isinstance(loop, ast.For | ast.comprehension)
        for name in ast.walk(loop.target)
        if isinstance(name, ast.Name)
    }
    return any(
        isinstance(node, ast.Subscript)
        and isinstance(node.ctx, ast.Load)
        and getattr(node.slice, "value", None) in missing
        and ast.unparse(node.value) not in looped
        for node in ast.walk(tree)
    )


def _has_new_data(tree: ast.Module, known: str) -> bool:
    seen = set(map(float, re.findall(r"\d+(?:\.\d+)?", known))) | {0, 1}
    # `.quantile([0.25, 0.5, 0.75])` is no data, but what builds a table or a file is.
    methods = [n for n in ast.walk(tree) if isinstance(n, ast.Call) and isinstance(n.func, ast.Attribute)]
    plain = [
        call
        for call in methods
        if not re.search(r"(DataFrame|Series|array|StringIO|write\w*|dump)$", ast.unparse(call.func))
    ]
    options = {value for call in plain for value in (*call.args, *(option.value for option in call.keywords))}
    for node in (node for node in ast.walk(tree) if node not in options):
        numbers: list[object] = []
        if isinstance(node, ast.List | ast.Dict):
            numbers = [part.value for part in ast.walk(node) if isinstance(part, ast.Constant)]
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value.count("\n") > 1:
            numbers = [float(number) for number in re.findall(r"\d+(?:\.\d+)?", node.value)]
        if len({n for n in numbers if isinstance(n, int | float) and n not in seen}) >= _FEWEST_INVENTED:
            return True
    return False
