"""One attempt at a python task."""

import ast
import functools
import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from chatbot.errors import NotApproved, TaskError
from chatbot.memory import is_from_earlier_turn
from chatbot.readers.shelf import Shelf
from chatbot.runners.base import Attempt, Outcome
from chatbot.sandbox.report import Crash
from chatbot.sandbox.script import Execution, Input, Script
from chatbot.source import uses_item
from chatbot.state import TaskState
from chatbot.tools.base import RunContext
from chatbot.tools.python import acceptance, reading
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
        self._approved: set[tuple[str, str | None]] = set()

    def write(self, attempt: Attempt) -> str | None:
        """A script for the task, which is not run."""
        self._context.site.check()
        return self._healer.next_code(attempt, self._context.shelf_for(attempt)).code

    def run(self, attempt: Attempt) -> Outcome:
        task, context = attempt.task, self._context
        self._context.site.check()  # No model call is spent on code that may not run.
        shelf = context.shelf_for(attempt, task.final_code or "")
        waits_for_model = not task.remedy and (task.needs_repair or task.final_code is None)
        if not (waits_for_model and any(reading.is_table for reading in shelf.readings(task.input).values())):
            return self._write_and_run(attempt, shelf)
        inputs, item = self._inputs(attempt, "")
        with context.site.expecting(Script("", inputs, shelf.paths, item=item), context.workspace.task_folder(task)):
            return self._write_and_run(attempt, shelf)

    def _write_and_run(self, attempt: Attempt, shelf: Shelf) -> Outcome:
        task, context = attempt.task, self._context
        if (outcome := self._healer.next_code(attempt, shelf)).was_refused:
            return outcome
        users_code = self._users_code(task)
        shelf, written = context.shelf_for(attempt, outcome.code or "") if task.item else shelf, outcome.code
        outcome.code = code = make_explicit(written or "", shelf, users_code)
        if task.item and code != users_code and not uses_item(code):
            message = "ItemUnused: the script runs once for each item, so it must work on `item`, which is already set."
            outcome.error = TaskError("repairable", "ItemUnused", message)
            return outcome
        if not self._is_approved(task, written, code):
            outcome.error = NotApproved(f"The script of task {task.id} was not approved, so it did not run.")
            return outcome
        loadable = reading.loadable(code, shelf)
        inputs, item = self._inputs(attempt, code)
        script = Script(code, inputs, shelf.paths, task.given_code is None, loadable, item)
        crash = self._execute(attempt, script, outcome)
        if outcome.error is None and script.lenient:
            may_repair = task.retries_used < context.settings.retries
            acceptance.check(task, outcome, shelf, context.schema_for(task), may_repair=may_repair)
        if outcome.error is None:
            outcome.notes += reading.doubts(code, shelf, is_users_own=code == users_code)
        elif isinstance(error := outcome.error, TaskError):
            outcome.clues = clues_to(error, crash, code, attempt, shelf)
            if error.kind == "repairable":
                outcome.remedy = self._healer.remedy(
                    shelf, attempt, code, crash or Crash(type=error.label, message=""), outcome.clues
                )
        return outcome

    def _is_approved(self, task: TaskState, written: str | None, code: str) -> bool:
        """One yes serves all the items."""
        key, user = (task.item.of if task.item else task.id, written), self._context.user
        if not self._context.settings.approve or (task.item and key in self._approved):
            return True
        if is_approved := bool(user and user.approve_script(key[0], code)):
            self._approved |= {key, (key[0], code)}
        return is_approved

    def _users_code(self, task: TaskState) -> str:
        """The script as the user gave or edited it, if they did."""
        if task.unedited_code:
            return (task.error_history[0].code if task.error_history else task.final_code) or ""
        return (task.given_code or "") if self._context.head.origin == "file" else ""

    def _inputs(self, attempt: Attempt, code: str) -> tuple[dict[str, Input], Input | None]:
        """The needs' results, and the item. An item is not handed the whole list unless its code may want it."""
        folder, task = self._context.workspace.folder, attempt.task
        inputs = {n.id: Input(n.result, folder / n.value_file if n.value_file else None) for n in attempt.needs}
        for need in (need for need in attempt.needs if need.can_go_by_item and need.by_item in code):
            inputs[need.by_item] = replace(inputs[need.id], keys=need.shared.names)
        if task.item is None:
            return inputs, None
        source = next((need for need in attempt.needs if need.id == task.source), None)
        # Of a source with items, each has a file of its own; but those of an earlier turn were left there.
        is_indexed = (
            source
            and (not source.items or is_from_earlier_turn(source))
            and source.result_type in ("list", "tuple", "dict")
        )
        item = Input(task.item.value, inputs[source.id].value_file if source and is_indexed else None, task.item.index)
        item = Input(task.item.value, folder / task.item.value_file) if task.item.value_file else item
        if task.source and not re.search(rf"""inputs\b(?!\[['"](?!{re.escape(task.source)}['"]))""", code):
            inputs = {name: given for name, given in inputs.items() if name != task.source}
        return inputs, item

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
