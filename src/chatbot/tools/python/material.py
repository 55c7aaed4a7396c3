"""What a model is shown of a python task's data, under either policy."""

from collections.abc import Callable

from chatbot.agent.context import RunContext
from chatbot.data.file_set import FileSet
from chatbot.llm import pictures, prompts
from chatbot.models.attempt import Attempt
from chatbot.models.state import TaskState
from chatbot.tools.python.context import DataContext, describe_data


def describe_task_data(
    context: RunContext,
    attempt: Attempt,
    file_set: FileSet,
    *,
    is_brief: bool,
    wants_names: Callable[[], bool] | None = None,
) -> DataContext:
    task = attempt.task
    goal, room = task.input or task.final_code or "", context.policy.room // 2
    return describe_data(goal, _needs_shown(attempt), file_set, room, task.item, DataContext(is_brief, wants_names))


def lessons_about(context: RunContext, task: TaskState, data: DataContext) -> list[str]:
    """What the columns of these tables needed for earlier questions. A check is not told how that was done."""
    part = "warning" if task.checks else "evidence"
    return [
        prompts.load("lesson").part(part, source=source, column=conversion.column, advice=lesson.advice)
        for source, table in data.described.items()
        for lesson, conversion in context.learner.about(table)
    ]


def pictures_for(context: RunContext, attempt: Attempt, file_set: FileSet, *, as_text: bool) -> pictures.Shown:
    if attempt.task.item:
        return pictures.Shown()
    needs = _needs_shown(attempt)
    names = pictures.sources_of(needs, file_set) if needs else file_set.for_pictures(attempt.task.input)
    return pictures.for_model(file_set, names, context.llm, as_text=as_text)


def notes_on_unread(task: TaskState, read: list[str], file_set: FileSet) -> list[str]:
    """Which of many files a model's script left unread. One that works only on other tasks' results needs no note."""
    chose_files = task.author == "model" and not (task.item or task.checks) and bool(read or not task.needs)
    return file_set.notes_on_unread(read)[:1] if chose_files else []


def _needs_shown(attempt: Attempt) -> list[TaskState]:
    """The list that a task goes through is left out, since its script works on one item."""
    return attempt.as_known(need for need in attempt.needs if need.id != attempt.task.source)
