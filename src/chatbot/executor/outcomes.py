"""Writes what came of an attempt into its task."""

from datetime import UTC, datetime

from chatbot.common.errors import ModelError, TaskError
from chatbot.common.text import well_formed
from chatbot.models.attempt import Outcome
from chatbot.models.repairs import FailureState
from chatbot.models.state import TaskState

_OF_A_RESULT = (
    "shape",
    "output",
    "evidence",
    "artifacts",
    "wrote",
    "notes",
    "doubts",
    "trail",
    "conversions",
    "reused",
)


def note_success(task: TaskState, outcome: Outcome) -> None:
    note_work(task, outcome)
    task.result, task.error = outcome.result, None
    for name in _OF_A_RESULT:
        value = getattr(outcome, name)
        if value or getattr(task, name):  # Setting a model's field is slow.
            setattr(task, name, value)
    if outcome.step:
        task.steps = [*task.steps, outcome.step]
    task.was_fixed_by_llm = task.repairs.model_changed_it
    task.ended_at = datetime.now(UTC)


def note_step(task: TaskState, outcome: Outcome) -> None:
    _note_installs(task, outcome)
    task.steps = [*task.steps, *filter(None, [outcome.step])]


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
        clues=outcome.clues,
    )
    task.error_history.append(failure)
    if failure.source == "task":
        task.repairs.is_due, task.repairs.remedy = error.kind == "repairable", outcome.remedy
    elif task.repairs.is_due:
        task.error = f"{task.own_failures[-1].message} (It could not be repaired: {task.error})"


def note_retry(task: TaskState, outcome: Outcome, *, is_free: bool) -> None:
    """Counts a retry. One that `is_free` does not count against the task's limit."""
    source = task.error_history[-1].source
    task.retry_count += 1
    task.repairs.retries_used += source == "task" and not is_free
    task.repairs.remedies_used += bool(outcome.remedy)
    task.repairs.model_retries_used += source == "model"


def note_work(task: TaskState, outcome: Outcome) -> None:
    """Records an attempt's installs and code, and which strategy followed the earlier failures."""
    _note_installs(task, outcome)
    for failure in task.error_history:
        if failure.strategy is None and failure.source == "model":
            failure.strategy = "retry"
        elif failure.strategy is None and not isinstance(outcome.error, ModelError):
            failure.strategy, failure.clues.advised = outcome.strategy, outcome.advised
            failure.fix = task.repairs.remedy.change if task.repairs.remedy else None
    if outcome.code is not None:
        if outcome.strategy in ("model", "afresh") and task.final_code not in (None, outcome.code):
            task.repairs.model_changed_it = True
        task.original_code = task.original_code or outcome.code
        task.final_code, task.stdout, task.stderr = outcome.code, outcome.stdout, outcome.stderr


def _note_installs(task: TaskState, outcome: Outcome) -> None:
    if outcome.provided:
        task.provided = task.provided | outcome.provided
        task.installed = list(dict.fromkeys(task.provided.values()))
