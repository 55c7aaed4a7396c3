"""Makes an outcome of a script's run: its result, that result's shape, and the evidence that its process recorded."""

import ast
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from chatbot.agent.context import RunContext
from chatbot.common.errors import StoreError, TaskError
from chatbot.common.source import tree_of
from chatbot.common.tabular import is_truncated
from chatbot.common.text import one_line
from chatbot.data.writers import fonts
from chatbot.models import Shape
from chatbot.models.attempt import Outcome
from chatbot.models.evidence import EvidenceState, Output
from chatbot.models.state import RunHead
from chatbot.runtime.sandbox.report import Report
from chatbot.runtime.sandbox.script import Execution, Script
from chatbot.tools.python.errors import diagnose

_LONGEST_TRAIL = 30
_READ = re.compile(r"Read (.+?\.\w+)(?:$|: | \()")


def outcome_of(context: RunContext, script: Script, execution: Execution) -> Outcome:
    report = execution.report
    outcome = Outcome(stdout=execution.exit.stdout, stderr=execution.exit.stderr, evidence=evidence_of(execution))
    if report is None or not execution.succeeded:
        outcome.error = _error_of(context, script, execution)
        return outcome
    outcome.result, outcome.output = report.result, output_of(context, execution)
    outcome.trail = [one_line(_with_real_name(context.head, step), 300) for step in report.trail[:_LONGEST_TRAIL]]
    if report.missing_letters:
        outcome.notes.append(fonts.advice_on(report.missing_letters, "a chart"))
    printed = outcome.stdout.strip()
    if report.result_type is not None:
        outcome.shape = _shape_of(report)
    elif printed:
        outcome.result = _as_value(printed) if script.lenient else printed
    elif script.lenient and not outcome.output.files:
        message = "NoResult: the code ran, but gave nothing. It must store the answer in `result`."
        outcome.error = TaskError("repairable", "NoResult", message)
    return outcome


def output_of(context: RunContext, execution: Execution) -> Output:
    report, relative = execution.report or Report(), context.workspace.relative
    return Output(
        type=report.result_type,
        part_types=report.part_types,
        is_ordered=report.is_sorted or "unseen" in report.uses,  # What was not watched may have been a sort.
        value_file=relative(execution.value_file) if execution.value_file else None,
        files={name: relative(path) for name, path in execution.files.items()},
    )


def evidence_of(execution: Execution) -> EvidenceState:
    report = execution.report or Report()
    return EvidenceState(
        files=execution.opened,
        varies=any(use != "unseen" for use in report.uses),
        uses=report.uses,
        reads=report.reads,
        has_queried=report.has_queried,
        matches=report.matches,
    )


def _shape_of(report: Report) -> Shape | None:
    """The shape, where the JSON value alone does not show it."""
    if report.is_drawing:
        return "file"
    is_mapping = report.is_keyed_by_data and bool(report.result) and not is_truncated(report.result)
    return "table" if is_mapping or report.result_type == "DataFrame" else None


def _error_of(context: RunContext, script: Script, execution: Execution) -> TaskError | StoreError:
    is_file_missing = execution.crash and execution.crash.type == "FileNotFoundError"
    outdated = context.history.outdated_files(script.code) if is_file_missing else []
    if outdated:
        message = f"OutdatedFile: {outdated[0]}. Work it out from the attached files instead."
        return TaskError("repairable", "OutdatedFile", message)
    return diagnose(execution, script.code, context.settings)


def _with_real_name(head: RunHead, step: str) -> str:
    """In a rerun, a script knows a new file by the old one's name. The account gives the new one's."""
    found = _READ.match(step)
    if not (head.rerun_of and found and found[1] in head.originals):
        return step
    real = Path(head.originals[found[1]]).name
    return step if real == Path(found[1]).name else step.replace(found[1], real, 1)


def _as_value(printed: str) -> Any:
    """Parses printed output as a number, list or dict if it is one, so that later scripts can calculate with it."""
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        (statement,) = tree_of(printed.lstrip(" \t")).body
        value = ast.literal_eval(statement.value) if isinstance(statement, ast.Expr) else None
        if isinstance(value, int | float | list | dict):
            return json.loads(json.dumps(value, allow_nan=False, ensure_ascii=False).encode(errors="replace"))
    return printed
