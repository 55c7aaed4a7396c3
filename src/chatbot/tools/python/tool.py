"""One attempt at a python task."""

import ast
import json
from contextlib import suppress
from typing import Any

from chatbot.errors import TaskError
from chatbot.runners.base import Attempt, Outcome
from chatbot.sandbox.script import Execution, Input, Script
from chatbot.tools.base import RunContext
from chatbot.tools.python.author import Author
from chatbot.tools.python.diagnosis import diagnose
from chatbot.tools.python.lab import Lab


class Python:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._author = Author(context)
        self._lab = Lab(context)

    def run(self, attempt: Attempt) -> Outcome:
        task, context, workspace = attempt.task, self._context, self._context.workspace
        self._lab.confinement()  # No model call is spent on code that may not run.
        files = {name: workspace.input(name) for name in context.head.attachments} | workspace.files_of(attempt.needs)
        outcome = Outcome(code=task.final_code)
        if outcome.code is None or task.needs_repair:
            context.tell(attempt, "repairing the code" if task.needs_repair else "writing code")
            outcome = Outcome(code=self._author.write(attempt, files), written_by_model=True)
        inputs = {
            need.id: Input(need.result, workspace.folder / need.value_file if need.value_file else None)
            for need in attempt.needs
        }
        script = Script(outcome.code or "", inputs, files, lenient=task.given_code is None)
        try:
            execution = self._lab.run(
                script, workspace.task_folder(task), outcome.installed, lambda text: context.tell(attempt, text)
            )
        except TaskError as error:
            outcome.error = error
        else:
            self._fill(outcome, script, execution)
        return outcome

    def _fill(self, outcome: Outcome, script: Script, execution: Execution) -> None:
        outcome.stdout = execution.exit.stdout
        if not execution.succeeded or execution.report is None:
            outcome.error = diagnose(execution, script.code, self._context.settings)
            return
        relative = self._context.workspace.relative
        outcome.files = {name: relative(path) for name, path in execution.files.items()}
        outcome.value_file = relative(execution.value_file) if execution.value_file else None
        outcome.result, outcome.result_type = execution.report.result, execution.report.result_type
        if outcome.result_type is None and (printed := outcome.stdout.strip()):
            outcome.result = _as_value(printed) if script.lenient else printed
        elif outcome.result_type is None and script.lenient and not outcome.files:
            message = "NoResult: the code ran, but gave nothing. It must store the answer in `result`."
            outcome.error = TaskError("repairable", "NoResult", message)


def _as_value(printed: str) -> Any:
    """A printed number stays a number: added to another as text, it would be joined to it."""
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        if isinstance(value := ast.literal_eval(printed), int | float | list | dict):
            return json.loads(json.dumps(value, allow_nan=False, ensure_ascii=False).encode(errors="replace"))
    return printed
