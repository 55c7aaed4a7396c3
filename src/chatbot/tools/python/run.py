"""Runs one attempt at a python task: an exploratory cell, or the whole script."""

import ast
import functools
import json
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from chatbot.agent.lessons.tables import changed_conversions
from chatbot.common.errors import NotApproved, TaskError
from chatbot.common.source import assumptions_in, uses_item
from chatbot.common.text import as_text, clip, one_line
from chatbot.data.file_set import FileSet
from chatbot.data.versions import changed_files
from chatbot.llm import prompts
from chatbot.models import Step
from chatbot.models.attempt import Attempt, Outcome
from chatbot.models.state import TaskState, is_from_earlier_turn
from chatbot.runtime.sandbox.report import Crash
from chatbot.runtime.sandbox.script import Execution, Input, Script
from chatbot.tools.base import RunContext
from chatbot.tools.python import cells, charts, check, reuse
from chatbot.tools.python.errors import clues_to, diagnose
from chatbot.tools.python.formulas import keep_data_as_text
from chatbot.tools.python.generate import CodeGenerator
from chatbot.tools.python.loading import loadable, reading_notes
from chatbot.tools.python.repair import plan_repair, remedy
from chatbot.tools.python.rules.fault import Fault
from chatbot.tools.python.table_cache import with_cached_tables

_LONGEST_OUTPUT, _LONGEST_RESULT_SHOWN = 20_000, 500
_LONGEST_TRAIL = 30
_READ = re.compile(r"Read (.+?\.\w+)(?:$|: | \()")
_FILE_NAME = re.compile(r"\w\.[a-z]{2,7}\b")


class Python:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._generator = CodeGenerator(context)
        self._installer = context.installer
        self._approved: set[tuple[str, str]] = set()

    def write(self, attempt: Attempt) -> str | None:
        """A script for the task, which is not run."""
        self._context.scripts.check()
        return self._next_code(attempt, self._context.file_set_for(attempt)).code

    def run(self, attempt: Attempt) -> Outcome:
        task, context = attempt.task, self._context
        self._context.scripts.check()  # No model call is spent on code that may not run.
        file_set = context.file_set_for(attempt, task.final_code or "")
        waits_for_model = not task.remedy and (task.needs_repair or task.final_code is None)
        if waits_for_model and not task.item and any(one.is_table for one in file_set.readings(task.input).values()):
            # Two, if a check is to follow: its process then starts while this script is written and run.
            number = 1 if task.checks or task.needs_repair or context.settings.effort == "quick" else 2
            script = Script("", self._inputs(attempt, "")[0], file_set.paths)
            context.scripts.expect(script, context.workspace.task_folder(task), number)
        return self._write_and_run(attempt, file_set)

    def _next_code(self, attempt: Attempt, file_set: FileSet) -> Outcome:
        """Chooses or generates the next code. In the outcome, `kept` is set if that is an exploratory cell."""
        task, context = attempt.task, self._context
        if task.remedy:
            return Outcome(code=task.remedy.code, strategy=task.remedy.strategy, advised=task.remedy.lessons)
        is_repair = task.needs_repair and bool(task.final_code or not task.for_each)
        if task.final_code is not None and not is_repair:
            return Outcome(code=task.final_code)
        context.tell(attempt, "repairing the code" if is_repair else "writing code")
        repair = plan_repair(task, needs_help=not context.llm.profile.debugs_unaided) if is_repair else None
        written = self._generator.write(attempt, file_set, repair)
        if written.question:
            return self._ask_the_user(written.question)
        # A model that writes its last cell again has nothing more to look at.
        is_repeat = bool(task.steps) and task.steps[-1].code == written.code
        earlier = task.cells[: -1 if is_repeat else None]
        if self._generator.may_look(attempt) and cells.is_look(written.code) and not is_repeat:
            return Outcome(code=cells.joined(*earlier, written.code), kept=written.code)
        outcome = Outcome(
            code=(code := cells.whole_script(earlier, written.code, is_repair=is_repair)), notes=[*written.notes]
        )
        if repair:
            outcome.strategy = "afresh" if repair.is_afresh else "model"
            has_data = bool(
                attempt.needs or task.item or file_set.paths or task.given_code or _FILE_NAME.search(task.input)
            )
            failure = repair.failure
            if sign := check.doubt_about_repair(
                task.final_code or code, code, failure.type, failure.message, written.told, has_data=has_data
            ):
                outcome.doubts.append(f"since its repair, {sign}")
        return outcome

    def _ask_the_user(self, question: str) -> Outcome:
        """Asks the user the model's question. The reply becomes a step, and an assumption in the script."""
        user = self._context.user
        reply = one_line((user and user.reply("", f"{question} ")) or "", 500)
        step = Step(code=cells.ASKED + question, output=reply or prompts.load("code").part("unanswered"))
        return Outcome(step=step, kept=f"# Assumed: {question} {reply}" if reply else "")

    def _write_and_run(self, attempt: Attempt, file_set: FileSet) -> Outcome:
        task, context = attempt.task, self._context
        if (code := (outcome := self._next_code(attempt, file_set)).code) is None:
            return outcome
        is_users_own = code == self._users_code(task)
        file_set = context.file_set_for(attempt, code) if task.item else file_set
        if task.item and not is_users_own and not uses_item(code):
            message = "ItemUnused: the script runs once for each item, so it must work on `item`, which is already set."
            outcome.error = TaskError("repairable", "ItemUnused", message)
            return outcome
        if not self._is_approved(task, outcome.kept or code):
            refusal = NotApproved(f"The script of task {task.id} was not approved, so it did not run.")
            return Outcome(error=refusal) if outcome.kept else replace(outcome, error=refusal)
        inputs, item = self._inputs(attempt, code)
        script = Script(code, inputs, file_set.paths, task.given_code is None, item=item)
        if not outcome.kept and (earlier := reuse.reused(context, attempt, script, file_set)):
            return earlier
        script = replace(script, loadable=loadable(code, file_set))
        if context.settings.runner == "threads" and not task.item:
            script = with_cached_tables(
                script, file_set, lambda own, folder: self._installer.run(own, folder, {}, lambda text: None)
            )
        if outcome.kept:
            return self._look(attempt, script, outcome.kept)
        return self._run_whole(attempt, script, outcome, file_set, is_users_own=is_users_own)

    def _run_whole(
        self, attempt: Attempt, script: Script, outcome: Outcome, file_set: FileSet, *, is_users_own: bool
    ) -> Outcome:
        task, context, code = attempt.task, self._context, script.code
        if execution := self._run(attempt, script, outcome):
            self._fill(outcome, script, execution)
            outcome.proof = reuse.proof_of(context, script, execution, file_set)
        # Items are not checked, since an odd result is normal for a single one.
        if execution and outcome.error is None and task.has_models_script and not task.item:
            check.check(context, task, outcome, execution, file_set)
            charts.review(context, attempt, outcome)
        if execution and not is_users_own:
            outcome.notes += keep_data_as_text(execution.files, code, attempt.needs, file_set)
        if outcome.error is None:
            self._describe(attempt, outcome, file_set, is_users_own=is_users_own)
        elif isinstance(error := outcome.error, TaskError):
            report, is_doubt = execution.report if execution else None, outcome.clues.is_doubt
            crash = report.crash if report else None
            outcome.clues = clues_to(error, crash, code, attempt, file_set).model_copy(update={"is_doubt": is_doubt})
            if error.kind == "repairable":
                fault = Fault(code, crash or Crash(type=error.label, message=""))
                outcome.remedy = remedy(context, file_set, attempt, fault, report, outcome.clues)
        return outcome

    def _look(self, attempt: Attempt, script: Script, cell: str) -> Outcome:
        """Runs an exploratory cell. If it fails, the model is shown the error and no retry is used."""
        lines = script.code.split("\n")
        start, outcome = len(lines) - cell.count("\n"), Outcome()
        if (execution := self._run(attempt, replace(script, cell_line=start), outcome)) is None:
            return outcome
        report, shown = execution.report, [clip(execution.exit.stdout.rstrip(), _LONGEST_OUTPUT)]
        outcome.kept = cell
        if not execution.succeeded:
            error = diagnose(execution, script.code, self._context.settings)
            if not isinstance(error, TaskError) or error.kind != "repairable":
                return Outcome(error=error, provided=outcome.provided)
            outcome.kept = "\n".join(lines[start - 1 : report.lines_done if report else 0])
            shown += [str(error), error.detail, prompts.load("code").part("stopped" if outcome.kept else "no_effect")]
        earlier = "".join(step.output for step in attempt.task.steps)
        shown += [f"Note: {text}." for _, text in (report.findings if report else ()) if text not in earlier]
        outcome.step = Step(code=cell, output="\n".join(filter(None, shown)))
        return outcome

    def _describe(self, attempt: Attempt, outcome: Outcome, file_set: FileSet, *, is_users_own: bool) -> None:
        """Adds the assumptions and the final step to a successful outcome."""
        task, code = attempt.task, outcome.code or ""
        outcome.doubts += [f"{name} changed while it was being read" for name in changed_files(self._context.head)]
        if outdated := self._context.history.outdated(task.id):
            outcome.notes.append(f"An earlier result was worked out again, since {outdated}.")
        outcome.notes += reading_notes(code, file_set, is_users_own=is_users_own)
        # A small model's repair often runs and is wrong, as when it strips the k of 12k.
        is_trusted = is_users_own or self._context.llm.profile.debugs_unaided
        if is_trusted and not (outcome.doubts or task.checks or task.item):
            outcome.conversions = changed_conversions(task, code, file_set)
        if task.has_models_script:
            outcome.notes += [f"Assumed: {text}" for text in assumptions_in(code)]
        if task.has_models_script and not task.item:
            shown = "" if outcome.result is None else clip(as_text(outcome.result), _LONGEST_RESULT_SHOWN)
            outcome.step = Step(code=code.removeprefix(cells.joined(*task.cells)).strip("\n") or code, output=shown)

    def _is_approved(self, task: TaskState, code: str) -> bool:
        """Asks the user to approve the code, if that is required. One approval covers all of a task's items."""
        key, user = (task.item.of if task.item else task.id, code), self._context.user
        if not self._context.settings.approve or (task.item and key in self._approved):
            return True
        if is_approved := bool(user and user.approve_script(*key)):
            self._approved.add(key)
        return is_approved

    def _users_code(self, task: TaskState) -> str:
        """The script as the user gave or edited it, if they did."""
        if task.unedited_code:
            return (task.error_history[0].code if task.error_history else task.final_code) or ""
        return (task.given_code or "") if self._context.head.origin == "file" else ""

    def _inputs(self, attempt: Attempt, code: str) -> tuple[dict[str, Input], Input | None]:
        """The needs' results, and the item. An item is not handed the whole list unless its code may want it."""
        folder, task = self._context.workspace.folder, attempt.task
        needs = attempt.as_known(attempt.needs)
        inputs = {n.id: Input(n.result, folder / n.value_file if n.value_file else None) for n in needs}
        for need in (need for need in needs if need.can_go_by_item and need.by_item in code):
            inputs[need.by_item] = replace(inputs[need.id], keys=need.shared.names)
        if task.item is None:
            return inputs, None
        source = next((need for need in needs if need.id == task.aliases.get(task.source or "", task.source)), None)
        # Of a source with items, each has a file of its own; but those of an earlier turn were left there.
        is_one_file = source and (not source.items or is_from_earlier_turn(source))
        is_indexed = source and is_one_file and source.result_type in ("list", "tuple", "dict")
        item = Input(task.item.value, inputs[source.id].value_file if source and is_indexed else None, task.item.index)
        item = Input(task.item.value, folder / task.item.value_file) if task.item.value_file else item
        if source and not re.search(rf"""inputs\b(?!\[['"](?!{re.escape(source.id)}['"]))""", code):
            inputs = {name: given for name, given in inputs.items() if name != source.id}
        return inputs, item

    def _run(self, attempt: Attempt, script: Script, outcome: Outcome) -> Execution | None:
        """Runs a script in the sandbox. If it cannot start, returns None and sets the outcome's error."""
        folder, tell = self._context.workspace.task_folder(attempt.task), functools.partial(self._context.tell, attempt)
        try:
            return self._installer.run(script, folder, outcome.provided, tell)
        except TaskError as error:
            outcome.error = error
            return None

    def _with_real_name(self, step: str) -> str:
        """In a rerun, a script knows a new file by the old one's name. The account gives the new one's."""
        head = self._context.head
        if head.rerun_of and (found := _READ.match(step)) and found[1] in head.originals:
            real = Path(head.originals[found[1]]).name
            return step if real == Path(found[1]).name else step.replace(found[1], real, 1)
        return step

    def _fill(self, outcome: Outcome, script: Script, execution: Execution) -> None:
        outcome.stdout = execution.exit.stdout
        outcome.matches = execution.report.matches if execution.report else {}
        if not execution.succeeded or execution.report is None:
            outcome.error = diagnose(execution, script.code, self._context.settings)
            is_missing = execution.crash and execution.crash.type == "FileNotFoundError"
            if is_missing and (outdated := self._context.history.outdated_files(script.code)):
                message = f"OutdatedFile: {outdated[0]}. Work it out from the attached files instead."
                outcome.error = TaskError("repairable", "OutdatedFile", message)
            return
        relative = self._context.workspace.relative
        outcome.files = {name: relative(path) for name, path in execution.files.items()}
        outcome.value_file = relative(execution.value_file) if execution.value_file else None
        outcome.result, outcome.result_type = execution.report.result, execution.report.result_type
        outcome.trail = [one_line(self._with_real_name(step), 300) for step in execution.report.trail[:_LONGEST_TRAIL]]
        if outcome.result_type is None and (printed := outcome.stdout.strip()):
            outcome.result = _as_value(printed) if script.lenient else printed
        elif outcome.result_type is None and script.lenient and not outcome.files:
            message = "NoResult: the code ran, but gave nothing. It must store the answer in `result`."
            outcome.error = TaskError("repairable", "NoResult", message)


def _as_value(printed: str) -> Any:
    """Parses printed output as a number, list or dict if it is one, so that later scripts can calculate with it."""
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        if isinstance(value := ast.literal_eval(printed), int | float | list | dict):
            return json.loads(json.dumps(value, allow_nan=False, ensure_ascii=False).encode(errors="replace"))
    return printed
