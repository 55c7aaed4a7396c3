"""Gives a task's code all that it needs to run in the sandbox: its needs' results, its item and its files."""

import re
from dataclasses import replace
from pathlib import Path

from chatbot.agent.context import RunContext
from chatbot.data.file_set import FileSet
from chatbot.models.attempt import Attempt
from chatbot.models.state import Item, TaskState, is_from_earlier_turn
from chatbot.runtime.sandbox.script import Execution, Input, Script
from chatbot.tools.python.loading import loadable
from chatbot.tools.python.table_cache import with_cached_tables


def script_for(context: RunContext, attempt: Attempt, code: str, file_set: FileSet) -> Script:
    task, folder = attempt.task, context.workspace.folder
    needs = attempt.as_known(attempt.needs)
    inputs = {need.id: input_of(need, folder) for need in needs}
    for need in needs:
        if need.can_go_by_item and need.by_item in code:
            inputs[need.by_item] = replace(inputs[need.id], keys=need.shared.names)
    script = Script(code, inputs, file_set.paths, lenient=task.given is None)
    if task.item is None:
        return script
    source_id = task.aliases.get(task.source or "", task.source)
    source = next((need for need in needs if need.id == source_id), None)
    if source and not _may_use(code, source.id):  # Or each item would be handed the whole list.
        del inputs[source.id]
    return replace(script, inputs=inputs, item=_input_of_item(task.item, source, folder))


def input_of(need: TaskState, folder: Path) -> Input:
    value_file = need.output.value_file
    return Input(need.result, folder / value_file if value_file else None)


def with_tables(context: RunContext, task: TaskState, script: Script, file_set: FileSet) -> Script:
    """The script with the instructions for reading its tables, and with the cached copies of large ones."""

    def run(own: Script, folder: Path) -> Execution:
        return context.installer.run(own, folder, {}, lambda text: None)

    script = replace(script, loadable=loadable(script.code, file_set))
    may_cache = context.settings.runner == "threads" and not task.item
    return with_cached_tables(script, file_set, run) if may_cache else script


def start_ahead(context: RunContext, attempt: Attempt, file_set: FileSet) -> None:
    """Starts the process of a script about tables, so that pandas is imported by the time that it is written."""
    task = attempt.task
    if task.item or not any(reading.is_table for reading in file_set.readings(task.input).values()):
        return
    is_check_to_follow = not (task.checks or task.repairs.is_due or context.settings.effort == "quick")
    script = script_for(context, attempt, "", file_set)
    context.scripts.expect(script, context.workspace.task_folder(task), 2 if is_check_to_follow else 1)


def _input_of_item(item: Item, source: TaskState | None, folder: Path) -> Input:
    """An item, with the file that has its exact value: one of its own, or that of the whole list."""
    if item.value_file:
        return Input(item.value, folder / item.value_file)
    # Of a source with items, each has a file of its own; but those of an earlier turn were left there.
    is_one_file = source is not None and (not source.items or is_from_earlier_turn(source))
    if source and is_one_file and source.output.type in ("list", "tuple", "dict"):
        return Input(item.value, input_of(source, folder).value_file, item.index)
    return Input(item.value, None, item.index)


def _may_use(code: str, need_id: str) -> bool:
    """Whether the code uses `inputs` in any way but to take another need from it."""
    return bool(re.search(rf"""inputs\b(?!\[['"](?!{re.escape(need_id)}['"]))""", code))
