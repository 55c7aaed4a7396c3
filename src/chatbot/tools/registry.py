"""Passes each attempt to its tool, and turns any error into an outcome."""

import functools
import pkgutil
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import cast

from chatbot.agent.lessons.learner import site_of
from chatbot.common import system
from chatbot.common.errors import Deferred, Halt, StoreError, TaskError
from chatbot.events import Notice
from chatbot.models.attempt import Attempt, Outcome
from chatbot.models.state import Item, TaskState
from chatbot.models.tools import TOOLS
from chatbot.tools.base import RunContext, Tool
from chatbot.tools.custom.tool import CustomTool, CustomToolRunner
from chatbot.tools.for_each.gathering import RESULTS, gather
from chatbot.tools.for_each.inputs import as_plain_task
from chatbot.tools.for_each.listing import items_of
from chatbot.tools.python.run import Python
from chatbot.tools.whole_results import save_what_is_cut
from chatbot.verify import baseline


class ToolRegistry:
    """The tools of one run. `keep_files` stores a task's files before its checkpoint is written."""

    def __init__(
        self,
        context: RunContext,
        custom_tools: Mapping[str, CustomTool],
        keep_files: Callable[[Iterable[str]], None],
    ) -> None:
        self._context = context
        self._keep_files = keep_files
        roles = context.roles
        self._tools_of = {
            llm: _tools(replace(context, llm=llm), custom_tools) for llm in (roles.main, roles.cheap) if llm
        }

    def perform(self, attempt: Attempt) -> Outcome:
        if (outcome := self._run(attempt)).kept is not None:
            return outcome
        if attempt.task.needs_repair and outcome.strategy == "retry":
            outcome.strategy = "model"
        if (
            isinstance(error := outcome.error, TaskError)
            and error.kind == "repairable"
            and self._is_fixed(attempt.task)
        ):
            outcome.error, outcome.remedy = TaskError("permanent", error.label, str(error), detail=error.detail), None
        if isinstance(outcome.error, TaskError):
            self._add_clues(attempt.task, outcome, outcome.error)
        return outcome

    def _is_fixed(self, task: TaskState) -> bool:
        """Whether a task's script may not be repaired. A rerun must work its results out as they were before."""
        return bool(self._context.head.rerun_of) and task.final_code is not None

    def _add_clues(self, task: TaskState, outcome: Outcome, error: TaskError) -> None:
        clues = outcome.clues
        clues.tool = task.tool
        if not clues.signature:
            # Other tools' messages quote servers and files, so only a status is taken from them.
            status = re.search(r" answered (\d{3})\b", str(error))
            clues.signature = f"{error.label} {status[1]}" if status else error.label
            clues.context = site_of(task)

    def _run(self, attempt: Attempt) -> Outcome:
        try:
            outcome, task = self._dispatch(attempt), attempt.task
            if outcome.listed is None and outcome.kept is None and not task.item:
                self._complete(attempt, outcome)
            if outcome.files or outcome.value_file:
                self._keep_files(filter(None, [*outcome.files.values(), outcome.value_file]))
            return outcome
        except (TaskError, Deferred, Halt) as error:
            return Outcome(error=error)
        except OSError as error:
            if system.is_disk_full(error):
                return Outcome(error=StoreError("The disk is full. Make room, then resume."))
            raise

    def _complete(self, attempt: Attempt, outcome: Outcome) -> None:
        """Hands a task's files to the user, unless it is a rerun's and breaks its baseline."""
        task, files = attempt.task, outcome.files
        try:
            if task.baseline:
                baseline.check(task.baseline, outcome)
            if outcome.error is not None:
                return
            if (
                attempt.is_last
                and task.spec.calculates
                and not task.checks
                and not (task.for_each and RESULTS in files)
            ):
                files = files | save_what_is_cut(self._context, task, outcome)
        except TaskError as error:
            outcome.error = error
            return
        if task.tool != "read_file" and not task.checks:
            outcome.artifacts += self._context.workspace.publish(files)

    def _dispatch(self, attempt: Attempt) -> Outcome:
        task, context = attempt.task, self._context
        if context.roles.takes_over(task) and not context.roles.takes_over(_before_last_failure(task)):
            context.emit(
                Notice(f"The cheap model could not repair task {task.id}, so {context.llm.name} takes it over.")
            )
        if task.item and task.for_each and task.tool != "python":
            attempt = as_plain_task(attempt, task.item, functools.partial(self._read, attempt))
        if task.item or not task.for_each:
            return self._tool(task.tool, task).run(attempt)
        if task.items:
            is_for_reading = attempt.is_last and context.head.origin == "model" and task.tool in ("python", "think")
            return gather(attempt, context.workspace, wants_table=is_for_reading)
        return self._list(attempt)

    def _tool(self, name: str, task: TaskState) -> Tool:
        return self._tools_of[self._context.roles.model_for(task)][name]

    def _list(self, attempt: Attempt) -> Outcome:
        """Lists a `for_each` task's items. For a python task, it also has the script written, from the first item."""
        task, values = attempt.task, items_of(attempt, self._context.file_set(attempt.needs))
        present = [Item(of=task.id, index=n, value=value) for n, value in enumerate(values) if value is not None]
        if task.tool != "python" or task.final_code is not None or not values:
            return Outcome(listed=values)
        items = [task.model_copy(update={"item": item}) for item in present or [Item(of=task.id, index=0, value=None)]]
        python = cast(Python, self._tool("python", task))
        return Outcome(listed=values, code=python.write(replace(attempt, task=items[0], items=items)))

    def _read(self, attempt: Attempt, name: str) -> TaskState | None:
        if name not in self._context.file_set_for(attempt).paths:
            return None
        reading = attempt.task.model_copy(update={"id": "item", "tool": "read_file", "input": name, "for_each": None})
        outcome = self._tool("read_file", attempt.task).run(replace(attempt, task=reading))
        return reading.model_copy(update={"result": outcome.result, "profile": outcome.profile})


def _tools(context: RunContext, custom_tools: Mapping[str, CustomTool]) -> dict[str, Tool]:
    built_in = {name: pkgutil.resolve_name(spec.implementation)(context) for name, spec in TOOLS.items()}
    return built_in | {name: CustomToolRunner(tool, context) for name, tool in custom_tools.items()}


def _before_last_failure(task: TaskState) -> TaskState:
    return task.model_copy(update={"error_history": task.error_history[:-1]})
