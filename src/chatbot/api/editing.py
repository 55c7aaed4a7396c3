"""Works out which tasks run again when a turn is done anew: after a script was edited, or a file has changed."""

import itertools
from collections.abc import Collection
from pathlib import Path

from chatbot.api.lineage import Lineage
from chatbot.common.errors import UsageError
from chatbot.common.text import one_line
from chatbot.models import Task
from chatbot.models.graph import TaskGraph, in_order
from chatbot.models.state import Edit, RunHead, TaskState, is_from_earlier_turn
from chatbot.verify import agreement

_EDITED, _REDONE, _READ_AGAIN = "Edited: ", "With new files: ", "Read again: "


def edited(task: TaskState, code: str | None) -> TaskState:
    """A pending copy of a task with the user's code. None restores the code that it had before any edit."""
    if task.checks:
        raise UsageError(f"Task {task.id} only checks task {task.checks}, so it cannot be edited. Edit that task.")
    if code is not None:
        before = task.edit.before if task.edit else task.final_code or ""
        return task.pending_copy(final_code=code, edit=Edit(text=code, before=before), baseline=None)
    if task.edit is None:
        raise UsageError(f"The script of task {task.id} has not been edited.")
    return task.pending_copy(final_code=task.edit.before, edit=None, baseline=None)


def with_earlier_turns(tasks: list[TaskState], lineage: Lineage, changed: Collection[str]) -> list[TaskState]:
    """Replaces the results of earlier turns, which rest on the old files, with the tasks that gave them."""
    own = {task.id: task for task in tasks if not is_from_earlier_turn(task)}
    # They go first, so that the turn's own last script stays the last.
    positions = itertools.count(min((task.position for task in tasks), default=0) - len(lineage.tasks))
    for task in lineage.tasks.values():
        if task.id in own:
            links = {name: getattr(task, name) for name in ("needs", "aliases", "for_each")}
            for one in [one for one in own.values() if task.id in (one.id, one.checks)]:
                own[one.id] = one.model_copy(update=links)
        elif lineage.is_lost(task):
            raise UsageError(f"{min(changed)} has changed, and task {task.id} is from a pruned run. Ask again.")
        else:
            own[task.id] = task.pending_copy(position=next(positions), wrote=task.wrote)
    return list(own.values())


def tasks_to_redo(tasks: list[TaskState], out_of_date: Collection[str], run_id: str) -> list[TaskState]:
    """Copies of a run's tasks and items. Those that are `out_of_date`, rest on one or have failed start again."""
    planned = {task.id: task for task in tasks if not task.item}
    graph, stale = TaskGraph((task.id, task.needs) for task in planned.values()), set[str]()
    for root in out_of_date:
        stale |= set() if root in stale else {root, *graph.descendants(root)}
    copies = []
    for one in in_order([Task(id=task.id, tool=task.tool, needs=task.needs) for task in planned.values()]):
        task = planned[one.id]
        if task.checks and (task.checks in stale or task.status != "succeeded"):
            continue
        if task.id not in stale and task.status == "succeeded":
            copies.append(task.model_copy(update={"reused_from": task.reused_from or run_id}))
        elif task.id not in stale and task.items and task.status in ("pending", "running"):
            copies.append(task)  # Its finished items are kept.
        else:
            copies.append(task.pending_copy(wrote=task.wrote))
    with_items = {task.id for task in copies if task.items}
    return copies + [task for task in tasks if task.item and task.item.of in with_items]


def resting_on(changed: Collection[str], old: RunHead, tasks: list[TaskState]) -> list[str]:
    """The tasks that may rest on these files. Of the scripts, those that prove not to are reused, as in a rerun."""
    are_all_new = not set(changed).intersection(old.attachments)

    def may_rest(task: TaskState) -> bool:
        is_named = any(Path(name).name in task.input for name in changed)
        goes_through_files = bool(task.for_each and not task.source)
        return is_named or goes_through_files or (task.spec.reads_files and (task.spec.takes_code or not are_all_new))

    return [task.id for task in tasks if changed and not task.item and may_rest(task)]


def title_of(old: RunHead, edit: TaskState | None, *, is_read_otherwise: bool) -> str:
    title = (old.title or "a plan").removeprefix(_EDITED).removeprefix(_REDONE).removeprefix(_READ_AGAIN)
    return (_EDITED if edit else _READ_AGAIN if is_read_otherwise else _REDONE) + (old.question or title)


def notes_on(changed: Collection[str], old: RunHead, files: Collection[str], *, is_read_otherwise: bool) -> list[str]:
    """What the user is told of files that have changed. One that was only added needs no note."""
    why = "Read again, with the new settings" if is_read_otherwise else "Changed since the first time, and read again"
    kinds = {
        why: [n for n in changed if n in old.attachments and n in files],
        "No longer attached": [name for name in changed if name not in files],
    }
    return [f"{kind}: {one_line(', '.join(names), 300)}." for kind, names in kinds.items() if names]


def script_of(head: RunHead, tasks: list[TaskState], task_id: str | None) -> TaskState:
    """Finds a task that has a script: by default the last edited one, or else the last."""
    tasks = tasks if task_id else agreement.settled(tasks)
    scripts = [task for task in tasks if task.final_code is not None and not task.item and task_id in (None, task.id)]
    scripts.sort(key=lambda task: task.edit is not None)
    if not scripts:
        raise UsageError(f"Run {head.run_id} has no script" + (f" in a task {task_id!r}." if task_id else "."))
    return scripts[-1]
