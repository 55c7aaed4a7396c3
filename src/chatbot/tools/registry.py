"""Takes each attempt through the step loop in its tool's environment, and turns any error into an outcome."""

import functools
import pkgutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from chatbot.agent import failures, loop
from chatbot.agent.context import RunContext
from chatbot.agent.environment import Environment
from chatbot.common import system
from chatbot.common.errors import Deferred, Halt, StoreError, TaskError
from chatbot.events import Notice
from chatbot.models.attempt import Attempt, Outcome
from chatbot.models.state import Item, TaskState
from chatbot.models.tools import TOOLS
from chatbot.tools.custom.tool import CustomCall, CustomTool
from chatbot.tools.for_each.gathering import RESULTS, gather
from chatbot.tools.for_each.inputs import as_plain_task
from chatbot.tools.for_each.listing import items_of
from chatbot.tools.whole_results import save_what_is_cut
from chatbot.verify import baseline

Tool = Callable[[RunContext, Attempt], Environment]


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
        self._contexts = {llm: replace(context, llm=llm) for llm in (context.roles.main, context.roles.cheap) if llm}
        self._tools: dict[str, Tool] = {name: pkgutil.resolve_name(spec.implementation) for name, spec in TOOLS.items()}
        self._tools |= {name: functools.partial(CustomCall, tool) for name, tool in custom_tools.items()}

    def perform(self, attempt: Attempt) -> Outcome:
        """Makes one attempt, on a worker thread."""
        outcome = self._run(attempt)
        if attempt.task.repairs.is_due and outcome.strategy == "retry":
            outcome.strategy = "model"  # Its reply was of no use, or it only listed items.
        if isinstance(outcome.error, TaskError):
            failures.settle(self._context, attempt.task, outcome, outcome.error)
        return outcome

    def _run(self, attempt: Attempt) -> Outcome:
        try:
            outcome, task = self._dispatch(attempt), attempt.task
            if outcome.listed is None and not outcome.goes_on and not task.item:
                self._complete(attempt, outcome)
            if outcome.output.files or outcome.output.value_file:
                self._keep_files(filter(None, [*outcome.output.files.values(), outcome.output.value_file]))
            return outcome
        except (TaskError, Deferred, Halt) as error:
            return Outcome(error=error)
        except OSError as error:
            if system.is_disk_full(error):
                return Outcome(error=StoreError("The disk is full. Make room, then resume."))
            raise

    def _complete(self, attempt: Attempt, outcome: Outcome) -> None:
        """Hands a task's files to the user, unless it is a rerun's and breaks its baseline."""
        task, files = attempt.task, outcome.output.files
        try:
            if task.baseline:
                baseline.check(task.baseline, outcome)
            if outcome.error is not None:
                return
            is_for_user = attempt.is_last and task.spec.calculates and not task.checks
            if is_for_user and not (task.for_each and RESULTS in files):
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
            return loop.take_step(self._environment(attempt))
        if task.items:
            is_for_reading = attempt.is_last and context.head.origin == "model" and task.tool in ("python", "think")
            return gather(attempt, context.workspace, wants_table=is_for_reading)
        return self._list(attempt)

    def _environment(self, attempt: Attempt) -> Environment:
        context = self._contexts[self._context.roles.model_for(attempt.task)]
        return self._tools[attempt.task.tool](context, attempt)

    def _list(self, attempt: Attempt) -> Outcome:
        """Lists a `for_each` task's items. For a python task, it also has the script written, from the first item."""
        task, values = attempt.task, items_of(attempt, self._context.file_set(attempt.needs))
        present = [Item(of=task.id, index=n, value=value) for n, value in enumerate(values) if value is not None]
        if task.tool != "python" or task.final_code is not None or not values:
            return Outcome(listed=values)
        items = [task.model_copy(update={"item": item}) for item in present or [Item(of=task.id, index=0, value=None)]]
        context = self._contexts[self._context.roles.model_for(task)]
        environment = self._tools["python"](context, replace(attempt, task=items[0], items=items))
        return Outcome(listed=values, code=loop.next_action(environment).text)

    def _read(self, attempt: Attempt, name: str) -> TaskState | None:
        if name not in self._context.file_set_for(attempt).paths:
            return None
        reading = TaskState(
            id="item", tool="read_file", input=name, position=attempt.task.position, item=attempt.task.item
        )
        outcome = loop.take_step(self._environment(replace(attempt, task=reading)))
        if outcome.error:
            raise outcome.error
        return reading.model_copy(update={"result": outcome.result, "output": outcome.output})


def _before_last_failure(task: TaskState) -> TaskState:
    return task.model_copy(update={"error_history": task.error_history[:-1]})
