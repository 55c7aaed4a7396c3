"""The python tool. Its steps are cells and scripts, which run in the sandbox."""

import functools
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from chatbot.agent.context import RunContext
from chatbot.agent.environment import Action, Brief, Doubt, Environment, shown
from chatbot.agent.lessons.tables import changed_conversions
from chatbot.common.errors import StoreError, TaskError
from chatbot.common.passages import mentions
from chatbot.common.source import host_calls_in, joined, method_of, uses_item
from chatbot.common.text import clip
from chatbot.data.attachments import file_names_in
from chatbot.data.file_set import FileSet
from chatbot.data.readers.base import Table
from chatbot.data.versions import answers_by_version, changed_files
from chatbot.llm import prompts
from chatbot.models.attempt import Attempt, Outcome
from chatbot.runtime.sandbox.report import Crash
from chatbot.runtime.sandbox.script import Execution, Script
from chatbot.tools.python import cells, charts, doubts, free, guided, pitfalls, reuse, scripts
from chatbot.tools.python.both_readings import Trial, try_others, users_answer
from chatbot.tools.python.calls import HostCalls
from chatbot.tools.python.errors import NEEDS_NETWORK, NETWORK_CLOSED, clues_to, diagnose
from chatbot.tools.python.formulas import keep_data_as_text
from chatbot.tools.python.hiding import doubt_about_repair
from chatbot.tools.python.loading import loadable, tables_read
from chatbot.tools.python.material import notes_on_unread
from chatbot.tools.python.outcomes import outcome_of
from chatbot.tools.python.reading_notes import add_reading_notes, doubts_of, reads_by_our_rules
from chatbot.tools.python.repair import goes_in_circles, last_failure, remedy
from chatbot.tools.python.rules.fault import Fault
from chatbot.tools.python.workbooks import SavedWorkbooks

_LONGEST_OUTPUT = 20_000


class Python(Environment):
    role = "code"
    language = "python"
    comment_mark = "#"

    def __init__(self, context: RunContext, attempt: Attempt) -> None:
        super().__init__(context, attempt)
        context.scripts.check()  # No model call is spent on code that may not run.
        self._files = context.file_set_for(attempt, self.task.final_code or "")
        # A `for_each` task whose items could not be listed has no script to repair.
        self._is_repair = self.task.repairs.is_due and bool(self.task.final_code or not self.task.for_each)
        self._execution: Execution | None = None
        self._trials: dict[str, Trial] = {}
        self._workbook_doubts: list[Doubt] = []
        self._provided: dict[str, str] = {}
        self._calls = HostCalls(context, attempt, self._files)

    def briefs(self) -> Iterable[Brief]:
        self._prepare()
        return [free.brief(self.context, self.attempt, self._files, is_repair=self._is_repair)]

    def guided_briefs(self) -> Iterable[Brief]:
        self._prepare()
        return guided.briefs(self.context, self.attempt, self._files, is_repair=self._is_repair)

    def can_look(self) -> bool:
        """One script serves all of a task's items, so it is written whole."""
        return not (self.task.for_each or self.task.item)

    def is_look(self, cell: str) -> bool:
        return cells.is_look(cell) and not self._is_repeat(cell)

    def look(self, cell: str) -> Outcome:
        """Runs a cell after the earlier ones. If it fails, the statements before the one that failed are kept."""
        code, prompt = joined(*self.task.cells, cell), prompts.load("code")
        lines = code.split("\n")
        start = len(lines) - cell.count("\n")
        execution = self._run(replace(self._prepared(self._script(code)), cell_line=start))
        report, kept = execution.report, cell
        output = [clip(execution.exit.stdout.rstrip(), _LONGEST_OUTPUT)]
        if not execution.succeeded:
            error = self._explained(diagnose(execution, code, self.context.settings), execution)
            # After a refusal, the model may try another address.
            was_refused = self._calls.error_behind(execution.crash) is not None
            if not isinstance(error, TaskError) or not (error.kind == "repairable" or was_refused):
                return Outcome(error=error, provided=self._provided)
            kept = "\n".join(lines[start - 1 : report.lines_done if report else 0])
            output += [str(error), error.detail, prompt.part("stopped" if kept else "no_effect")]
        seen = "".join(step.output for step in self.task.steps)
        output += [f"Note: {text}." for _, text in (report.findings if report else ()) if text not in seen]
        return replace(shown(cell, joined(*output), kept=kept), provided=self._provided)

    def completed(self, action: Action) -> Action:
        task = self.task
        earlier = task.cells[:-1] if self._is_repeat(action.text) else task.cells
        code = cells.whole_script(earlier, action.text, is_repair=self._is_repair)
        if not self._is_repair:
            return replace(action, text=code)
        has_data = bool(self.attempt.needs or task.item or task.given or self._files.paths or file_names_in(task.input))
        failure = last_failure(task)
        before = task.final_code or code
        sign = doubt_about_repair(
            before, code, failure.type, failure.message, action.told, goal=task.input, has_data=has_data
        )
        return replace(action, text=code, doubts=[f"since its repair, {sign}"] if sign else [])

    def finish(self, code: str) -> Outcome:
        context, task = self.context, self.task
        is_users_own = task.author_of(code) == "user"
        if task.item:
            needs_all = "find" in host_calls_in(code)
            self._files = (
                context.file_set(self.attempt.needs) if needs_all else context.file_set_for(self.attempt, code)
            )
            self._calls = HostCalls(context, self.attempt, self._files)
        if task.item and not is_users_own and not uses_item(code):
            message = "ItemUnused: the script runs once for each item, so it must work on `item`, which is already set."
            raise TaskError("repairable", "ItemUnused", message)
        script = self._script(code)
        if earlier := reuse.reused(context, self.attempt, script, self._files):
            return earlier
        execution = self._execution = self._run_as_meant(script, is_users_own=is_users_own)
        outcome = outcome_of(context, script, execution)
        outcome.evidence.answers = answers_by_version(context.head, self._files.answers)
        self._calls.add_to(outcome.evidence)
        if isinstance(outcome.error, TaskError):
            outcome.error = self._explained(outcome.error, execution)
        elif outcome.error is None and self._does_without_its_download(code):
            outcome.error = TaskError("permanent", NETWORK_CLOSED, NEEDS_NETWORK)
        if not self._calls.was_called:
            outcome.evidence.proof = reuse.proof_of(context, script, execution, self._files)
        self._finish_files(code, execution, outcome)
        return outcome

    def _finish_files(self, code: str, execution: Execution, outcome: Outcome) -> None:
        task, workbooks = self.task, SavedWorkbooks(execution, self._files)
        if task.author_of(code) != "user":
            outcome.notes += keep_data_as_text(execution.files, code, self.attempt.needs, self._files, workbooks)
        if outcome.error is None and not task.checks:
            self._workbook_doubts = workbooks.finish(task, code, outcome)

    def doubts(self, outcome: Outcome) -> list[Doubt]:
        assert self._execution
        found = [*self._workbook_doubts, *doubts.about(self.context, self.task, outcome, self._execution, self._files)]
        if failures := self._calls.failures():
            found.append(Doubt("RequestFailed", failures))
        if self.may_send_back(charts.LABEL) and not any(self.may_send_back(doubt.label) for doubt in found):
            return [*charts.review(self.context, self.attempt, outcome), *found]
        return found

    def conclude(self, outcome: Outcome) -> None:
        outcome.provided = self._provided
        if outcome.error is None and self.task.author == "model" and not self.task.item:
            doubts.check_lost_columns(self.task, outcome.code or "", outcome, self._files)
        if outcome.error is None:
            self._add_notes(outcome, outcome.code or "")
        elif isinstance(outcome.error, TaskError):
            self._add_clues(outcome, outcome.code or "", outcome.error)
            if outcome.error.kind == "repairable" and goes_in_circles(self.task, outcome):
                outcome.ends_repairs = self.context.policy.pick(free=False, guided=True)
            is_last = outcome.ends_repairs or self.task.repairs.retries_used >= self.context.settings.retries
            if outcome.error.kind == "permanent" or is_last:
                self._calls.forget_error_responses()  # The user may mend the cause, and retry.

    def _explained(self, error: TaskError | StoreError, execution: Execution) -> TaskError | StoreError:
        """The error of the call that ended the script, if any. A model's script that used the network is repaired."""
        if not isinstance(error, TaskError):
            return error
        if cause := self._calls.error_behind(execution.crash):
            return TaskError(cause.kind, cause.label, str(cause), detail=error.detail, retry_after=cause.retry_after)
        if error.label == NETWORK_CLOSED and self.task.author != "user" and self.context.settings.runner != "ray":
            return TaskError("repairable", error.label, str(error), detail=error.detail)
        return error

    def _does_without_its_download(self, code: str) -> bool:
        """Whether a repair has dropped the download that failed. Code that lacks its data tends to make some up."""
        failures = (failure for failure in self.task.error_history if failure.code != code)
        needed_it = any(failure.type == NETWORK_CLOSED for failure in failures)
        is_offline = self.task.author != "user" and not self.context.settings.allow_network
        return needed_it and is_offline and not self._calls.has_used_web

    def _add_notes(self, outcome: Outcome, code: str) -> None:
        context, task = self.context, self.task
        is_users_own = task.author_of(code) == "user"
        outcome.doubts += [f"{name} changed while it was being read" for name in changed_files(context.head)]
        # Only a model's own task has had its doubts weighed.
        if task.author != "model" or task.item:
            outcome.doubts += [doubt.text for doubt in self._workbook_doubts if doubt.is_for_user]
            if failures := self._calls.failures():
                outcome.notes.append(f"{failures}.")
        if outdated := context.history.outdated(task.id):
            outcome.notes.append(f"An earlier result was worked out again, since {outdated}.")
        reads = reads_by_our_rules(outcome.evidence.reads, is_users_own=is_users_own)
        add_reading_notes(outcome, reads, self._files, self._trials)
        outcome.notes += notes_on_unread(task, outcome.evidence.files, self._files)
        if not task.item:
            tables = tables_read(outcome.evidence.reads, self._files).values()
            lessons = [conversion for table in tables for _, conversion in context.learner.about(table)]
            outcome.notes = [_with_columns_used(note, code, tables) for note in outcome.notes]
            outcome.evidence.guesses += pitfalls.converted_by_lessons(code, lessons)
        if outcome.doubts or task.checks or task.item:
            return
        found = changed_conversions(task, code, self._files)
        # A small model's repair often runs and is wrong, as when it strips the k of 12k. So it teaches nothing.
        outcome.conversions = found if is_users_own or not found else context.policy.pick(free=found, guided=[])

    def _add_clues(self, outcome: Outcome, code: str, error: TaskError) -> None:
        report = self._execution.report if self._execution else None
        crash = report.crash if report else None
        clues = clues_to(error, crash, code, self.attempt, self._files)
        clues.is_doubt = outcome.clues.is_doubt
        outcome.clues = clues
        if error.kind == "repairable" and self._execution:
            fault = Fault(code, crash or Crash(type=error.label, message=""))
            outcome.remedy = remedy(self.context, self._files, self.attempt, fault, report, clues)

    def _is_repeat(self, cell: str) -> bool:
        """A model that writes its last cell again has nothing more to look at."""
        return bool(self.task.steps) and self.task.steps[-1].code == cell

    def _prepare(self) -> None:
        """Starts the script's process while the model writes."""
        self.context.tell(self.attempt, "repairing the code" if self._is_repair else "writing code")
        scripts.start_ahead(self.context, self.attempt, self._files)

    def _script(self, code: str) -> Script:
        return scripts.script_for(self.context, self.attempt, code, self._files)

    def _prepared(self, script: Script) -> Script:
        return scripts.with_tables(self.context, self.task, script, self._files)

    def _run_as_meant(self, script: Script, *, is_users_own: bool) -> Execution:
        """Runs a script, and again if the user chooses the other reading of a file."""
        execution = self._run(self._prepared(script))
        self._trials = {trial.choice.key: trial for trial in self._other_readings(script, execution)}
        for trial in self._trials.values() if not (is_users_own or self.task.item) else ():
            answer = users_answer(self.context, trial)
            if answer is not None:
                self._files = self._files.answering({name: {trial.choice.key: answer} for name in trial.files})
            if answer:
                return self._run_as_meant(script, is_users_own=is_users_own)
        return execution

    def _other_readings(self, script: Script, execution: Execution) -> Iterable[Trial]:
        """Only a script that has no effect and gives the same each time can be run again to compare."""
        report = execution.report
        is_repeatable = report and not set(report.uses) - {"unseen"} and not self._calls.was_called
        if not (report and execution.succeeded and is_repeatable and reuse.is_confined(self.context)):
            return []

        def run(files: FileSet, folder: Path) -> Execution:
            other = replace(script, loadable=loadable(script.code, files))
            return self.context.installer.run(other, folder, {}, lambda text: None)

        reads = reads_by_our_rules(report.reads, is_users_own=self.task.author_of(script.code) == "user")
        bearing, others = doubts_of(reads, script.code, report.result, self._files)
        notes = bearing if self.task.item else [*bearing, *others]
        return try_others(notes, execution, self._files, run, self.context.workspace.task_folder(self.task))

    def _run(self, script: Script) -> Execution:
        folder = self.context.workspace.task_folder(self.task)
        tell = functools.partial(self.context.tell, self.attempt)
        return self.context.installer.run(script, folder, self._provided, tell, self._calls.serve)


def _with_columns_used(note: str, code: str, tables: Iterable[Table]) -> str:
    """A note on a stand-in is written before the script is, so only now can it name the columns."""
    if not note.startswith(guided.STAND_IN):
        return note
    method = method_of(code)
    used = [column.name for table in tables for column in table.columns if mentions(method, column.name)]
    return f"{note} This uses {', '.join(dict.fromkeys(used))}." if used else note
