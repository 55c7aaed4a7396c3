"""Works out which tasks run again after the user has edited a script."""

from chatbot.common.errors import UsageError
from chatbot.models import Task
from chatbot.models.graph import TaskGraph, in_order
from chatbot.models.state import TaskState


def tasks_after_edit(tasks: list[TaskState], target: TaskState, code: str | None, run_id: str) -> list[TaskState]:
    """Copies of the tasks, in which the edited one and its descendants are pending again. They keep their code."""
    if code is None and target.unedited_code is None:
        raise UsageError(f"The script of task {target.id} has not been edited.")
    stale = {target.id, *TaskGraph((task.id, task.needs) for task in tasks).descendants(target.id)}
    by_id, copies = {task.id: task for task in tasks}, []
    for planned in in_order([Task(id=task.id, tool=task.tool, needs=task.needs) for task in tasks]):
        task = by_id[planned.id]
        if task.checks and task.id != target.id and (task.checks in stale or task.status != "succeeded"):
            continue
        if task.id not in stale and task.status == "succeeded":
            copies.append(task.model_copy(update={"reused_from": task.reused_from or run_id}))
            continue
        copies.append(copy := task.pending_copy())
        if task.id == target.id:
            before = task.unedited_code or task.final_code
            copy.final_code, copy.unedited_code = (before, None) if code is None else (code, before)
    return copies
