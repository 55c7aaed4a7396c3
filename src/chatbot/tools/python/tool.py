"""One attempt at a python task."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from chatbot.errors import NotApproved, TaskError
from chatbot.readers.shelf import Shelf
from chatbot.runners.base import Attempt, Outcome
from chatbot.sandbox.report import Crash
from chatbot.sandbox.script import Execution, Input, Script
from chatbot.state import Clues, Remedy, TaskState
from chatbot.tools.base import RunContext
from chatbot.tools.python import reading
from chatbot.tools.python.author import Author
from chatbot.tools.python.clues import clues_to
from chatbot.tools.python.diagnosis import diagnose
from chatbot.tools.python.explicit import make_explicit
from chatbot.tools.python.lab import Lab
from chatbot.tools.python.repair import plan_repair
from chatbot.tools.python.review import objection
from chatbot.tools.python.rules import fix_by_rule
from chatbot.tools.python.rules.fault import Fault


class Python:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._author = Author(context)
        self._lab = Lab(context)

    def run(self, attempt: Attempt) -> Outcome:
        task, context, workspace = attempt.task, self._context, self._context.workspace
        self._lab.confinement()  # No model call is spent on code that may not run.
        shelf = context.shelf(attempt.needs)
        outcome = self._choose_code(attempt, shelf)
        if outcome.was_refused:
            return outcome
        inputs = {
            need.id: Input(need.result, workspace.folder / need.value_file if need.value_file else None)
            for need in attempt.needs
        }
        was_changed = task.model_changed_it or outcome.strategy in ("model", "afresh")
        is_users_own = not was_changed and bool(
            task.unedited_code or (task.given_code and context.head.origin == "file")
        )
        outcome.code = code = outcome.code or "" if is_users_own else make_explicit(outcome.code or "", shelf)
        script = Script(code, inputs, shelf.paths, task.given_code is None, reading.loadable(code, shelf))
        if context.settings.approve and not (context.user and context.user.approve_script(task.id, code)):
            outcome.error = NotApproved(f"The script of task {task.id} was not approved, so it did not run.")
            return outcome
        crash = None
        try:
            execution = self._lab.run(
                script, workspace.task_folder(task), outcome.provided, lambda text: context.tell(attempt, text)
            )
        except TaskError as error:
            outcome.error = error
        else:
            crash = execution.crash
            self._fill(outcome, script, execution)
            outcome.notes = reading.doubts(code, shelf, is_users_own=is_users_own)
        if isinstance(outcome.error, TaskError):
            outcome.clues = clues_to(outcome.error, crash, script.code, attempt, shelf)
            if outcome.error.kind == "repairable" and task.remedies_used < context.settings.retries:
                fault = Fault(script.code, crash or Crash(type=outcome.error.label, message=""))
                outcome.remedy = self._remedy(task, fault, outcome.clues)
        return outcome

    def _choose_code(self, attempt: Attempt, shelf: Shelf) -> Outcome:
        task = attempt.task
        if task.remedy:
            return Outcome(code=task.remedy.code, strategy=task.remedy.strategy, advised=task.remedy.lessons)
        if task.final_code is not None and not task.needs_repair:
            return Outcome(code=task.final_code)
        self._context.tell(attempt, "repairing the code" if task.needs_repair else "writing code")
        repair = plan_repair(task, small=self._context.llm.traits.small) if task.needs_repair else None
        code, told = self._author.write(attempt, shelf, repair)
        if repair is None:
            return Outcome(code=code)
        outcome = Outcome(code=code, strategy="afresh" if repair.is_afresh else "model", advised=repair.advised)
        failure = repair.failure
        has_data = bool(attempt.needs or shelf.paths or task.given_code or re.search(r"\w\.[a-z]{2,7}\b", task.input))
        if reason := objection(task.final_code or code, code, failure.type, failure.message, told, has_data=has_data):
            message = f"{failure.message} (A repair was refused: {reason}.)"
            outcome.error, outcome.was_refused = TaskError("repairable", "RepairRefused", message, detail=reason), True
        return outcome

    def _remedy(self, task: TaskState, fault: Fault, clues: Clues) -> Remedy | None:
        """A fix that is known to be right comes before one that a rule would make."""
        remedies = [fix_by_rule(fault)]
        if proven := self._context.learner.proven_code(clues):
            change = "used the code that fixed this very script before"
            remedies.insert(0, Remedy(strategy="lesson", code=proven[1], change=change, lessons=[proven[0].id]))
        tried = {fault.code, *(failure.code for failure in task.error_history)}
        return next((remedy for remedy in remedies if remedy and remedy.code not in tried), None)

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
