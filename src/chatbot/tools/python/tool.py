"""One attempt at a python task."""

import ast
import functools
import json
from contextlib import suppress
from typing import Any

from chatbot.errors import NotApproved, TaskError
from chatbot.runners.base import Attempt, Outcome
from chatbot.sandbox.report import Crash
from chatbot.sandbox.script import Execution, Input, Script
from chatbot.state import TaskState
from chatbot.tools.base import RunContext
from chatbot.tools.python import reading
from chatbot.tools.python.clues import clues_to
from chatbot.tools.python.diagnosis import diagnose
from chatbot.tools.python.explicit import make_explicit
from chatbot.tools.python.healer import Healer
from chatbot.tools.python.lab import Lab


class Python:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._healer = Healer(context)
        self._lab = Lab(context)

    def run(self, attempt: Attempt) -> Outcome:
        task, context = attempt.task, self._context
        self._lab.confinement()  # No model call is spent on code that may not run.
        shelf = context.shelf(attempt.needs)
        if (outcome := self._healer.next_code(attempt, shelf)).was_refused:
            return outcome
        users_code = self._users_code(task)
        outcome.code = code = make_explicit(outcome.code or "", shelf, users_code)
        if context.settings.approve and not (context.user and context.user.approve_script(task.id, code)):
            outcome.error = NotApproved(f"The script of task {task.id} was not approved, so it did not run.")
            return outcome
        script = Script(
            code, self._inputs(attempt), shelf.paths, task.given_code is None, reading.loadable(code, shelf)
        )
        crash = self._execute(attempt, script, outcome)
        if outcome.error is None:
            outcome.notes = reading.doubts(code, shelf, is_users_own=code == users_code)
        elif isinstance(error := outcome.error, TaskError):
            outcome.clues = clues_to(error, crash, code, attempt, shelf)
            if error.kind == "repairable":
                outcome.remedy = self._healer.remedy(
                    shelf, task, code, crash or Crash(type=error.label, message=""), outcome.clues
                )
        return outcome

    def _users_code(self, task: TaskState) -> str:
        """The script as the user gave or edited it, if they did."""
        if task.unedited_code:
            return (task.error_history[0].code if task.error_history else task.final_code) or ""
        return (task.given_code or "") if self._context.head.origin == "file" else ""

    def _inputs(self, attempt: Attempt) -> dict[str, Input]:
        folder = self._context.workspace.folder
        return {
            need.id: Input(need.result, folder / need.value_file if need.value_file else None) for need in attempt.needs
        }

    def _execute(self, attempt: Attempt, script: Script, outcome: Outcome) -> Crash | None:
        """Fills in the outcome."""
        folder, tell = self._context.workspace.task_folder(attempt.task), functools.partial(self._context.tell, attempt)
        try:
            execution = self._lab.run(script, folder, outcome.provided, tell)
        except TaskError as error:
            outcome.error = error
            return None
        self._fill(outcome, script, execution)
        return execution.crash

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
