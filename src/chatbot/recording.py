"""What an attempt leaves in its task. The ledger calls these, and then gives the task its status."""

from datetime import UTC, datetime

from chatbot.errors import ModelError, TaskError
from chatbot.runners.base import Outcome
from chatbot.state import FailureState, TaskState
from chatbot.text import well_formed

_FROM_OUTCOME = ("result_type", "files", "value_file", "artifacts", "profile", "pages", "notes", "doubts", "wrote")


def note_success(task: TaskState, outcome: Outcome) -> None:
    note_work(task, outcome)
    task.result, task.error = outcome.result, None
    for name in _FROM_OUTCOME:
        if (value := getattr(outcome, name)) or getattr(task, name):  # Setting a model's field is slow.
            setattr(task, name, value)
    if outcome.step:
        task.steps = [*task.steps, outcome.step]
    task.was_fixed_by_llm = task.model_changed_it
    task.ended_at = datetime.now(UTC)


def note_step(task: TaskState, outcome: Outcome) -> None:
    _note_installs(task, outcome)
    task.steps = [*task.steps, *filter(None, [outcome.step])]
    task.cells = [*task.cells, outcome.kept or ""]


def note_failure(task: TaskState, outcome: Outcome, error: TaskError) -> None:
    note_work(task, outcome)
    task.error = well_formed(str(error))
    failure = FailureState(
        at=datetime.now(UTC),
        kind=error.kind,
        source="model" if isinstance(error, ModelError) else "task",
        type=error.label,
        message=task.error,
        detail=error.detail,
        code=outcome.code,
        suggestions=outcome.suggestions,
        clues=outcome.clues,
    )
    task.error_history.append(failure)
    if failure.source == "task":
        task.needs_repair, task.remedy = error.kind == "repairable", outcome.remedy
    elif task.needs_repair:
        task.error = f"{task.own_failures[-1].message} (It could not be repaired: {task.error})"


def note_retry(task: TaskState, outcome: Outcome, *, is_free: bool) -> None:
    """A retry that `is_free` uses none of the task's allowance."""
    source = task.error_history[-1].source
    task.retry_count += 1
    task.retries_used += source == "task" and not is_free
    task.remedies_used += bool(outcome.remedy)
    task.model_retries_used += source == "model"


def note_work(task: TaskState, outcome: Outcome) -> None:
    """What was installed and written, and how that answered the failures before it."""
    _note_installs(task, outcome)
    for failure in task.error_history:
        if failure.strategy is None and failure.source == "model":
            failure.strategy = "retry"
        elif failure.strategy is None and not isinstance(outcome.error, ModelError):
            failure.strategy, failure.clues.advised = outcome.strategy, outcome.advised
            failure.fix = task.remedy.change if task.remedy else None
    if outcome.code is not None:
        if outcome.strategy in ("model", "afresh") and task.final_code not in (None, outcome.code):
            task.model_changed_it = True
        task.original_code = task.original_code or outcome.code
        task.final_code, task.stdout = outcome.code, outcome.stdout


def _note_installs(task: TaskState, outcome: Outcome) -> None:
    if outcome.provided:
        task.provided = task.provided | outcome.provided
        task.installed = list(dict.fromkeys(task.provided.values()))
