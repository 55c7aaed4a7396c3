"""A run's state, and every way in which it can change. Only the thread that owns the run calls this.

Changes gather in memory; `commit` stores them together and only then tells the listener.
"""

import logging
import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from chatbot.checkpoint.base import CheckpointStore
from chatbot.errors import ModelError, TaskError
from chatbot.events import Listener, TaskChanged
from chatbot.graph import TaskGraph
from chatbot.models import Run, Task, TaskStatus
from chatbot.runners.base import Outcome
from chatbot.state import FailureState, RunHead, TaskState
from chatbot.text import well_formed

log = logging.getLogger(__name__)


class Ledger:
    """`refresh` brings into the head whatever others keep count of, just before it is stored.

    `on_end` is told of each task that has succeeded or died, once that is stored. `recall` gives the finished task
    of an earlier turn that an id stands for, if any.
    """

    def __init__(
        self,
        head: RunHead,
        tasks: Iterable[TaskState],
        store: CheckpointStore,
        emit: Listener,
        refresh: Callable[[RunHead], None] = lambda head: None,
        on_end: Callable[[TaskState], None] = lambda task: None,
        recall: Callable[[str], TaskState | None] = lambda task_id: None,
    ) -> None:
        self.head = head
        self.tasks = {task.id: task for task in tasks}
        self.graph = TaskGraph((task.id, task.needs) for task in self.tasks.values())
        self._store = store
        self._emit = emit
        self._refresh = refresh
        self._on_end = on_end
        self._recall = recall
        self._changed: dict[str, TaskState] = {}
        self._clock_zero = time.monotonic() - head.seconds

    @property
    def seconds(self) -> float:
        """How long the run has been worked on, earlier processes included."""
        return time.monotonic() - self._clock_zero

    def report(self) -> Run:
        return self.head.report(list(self.tasks.values()))

    def with_status(self, *statuses: TaskStatus) -> list[TaskState]:
        return [task for task in self.tasks.values() if task.status in statuses]

    def commit(self) -> None:
        self.head.seconds = round(self.seconds, 3)
        self._refresh(self.head)
        changed = list(self._changed.values())
        self._store.save(self.head, changed)
        self._changed.clear()
        for task in changed:
            log.info("Run %s: task %s (%s) is %s", self.head.run_id, task.id, task.tool, task.status)
            self._emit(TaskChanged(task.report()))
            if task.status in ("succeeded", "dead") and not task.reused_from:
                self._on_end(task)

    def put(self, task: Task) -> TaskState:
        """Adds a task, or replaces a dead or blocked one, whose history it keeps."""
        if earlier := self._recall(task.id):
            return self.adopt(earlier.model_copy(update={"needs": [], "position": len(self.tasks)}))
        self.graph.put(task.id, task.needs)
        old = self.tasks.get(task.id)
        new = self.tasks[task.id] = TaskState(
            id=task.id,
            tool=task.tool,
            input=task.input,
            needs=list(dict.fromkeys(task.needs)),
            position=old.position if old else len(self.tasks),
            given_code=task.code,
            original_code=task.code,
            final_code=task.code,
            error_history=old.error_history if old else [],
            retry_count=old.retry_count + (old.status == "dead") if old else 0,
        )
        if old and old.status == "dead":
            old.error_history[-1].strategy = "replan"
        self._set(new, "pending")
        if old or any(self.tasks[need].status in ("dead", "blocked") for need in new.needs):
            self._settle_blocks()
        return new

    def adopt(self, task: TaskState) -> TaskState:
        """Adds a task from another run as it stands, after its needs."""
        self.graph.put(task.id, task.needs)
        self.tasks[task.id] = task
        self._set(task, task.status)
        return task

    def start(self, task: TaskState) -> None:
        task.started_at = task.started_at or datetime.now(UTC)
        task.ended_at = None
        self._set(task, "running")

    def succeed(self, task: TaskState, outcome: Outcome) -> None:
        self._note_work(task, outcome)
        task.result, task.result_type, task.error = outcome.result, outcome.result_type, None
        task.files, task.value_file, task.artifacts = outcome.files, outcome.value_file, outcome.artifacts
        task.profile, task.pages, task.notes = outcome.profile, outcome.pages, outcome.notes
        task.was_fixed_by_llm = task.model_changed_it
        task.ended_at = datetime.now(UTC)
        self._set(task, "succeeded")

    def fail(self, task: TaskState, outcome: Outcome, error: TaskError, *, retry: bool) -> None:
        """Records a failed attempt. Without `retry` the task is dead, and what needs it is blocked."""
        log.warning("Task %s failed (%s): %s\n%s", task.id, error.kind, error, error.detail)
        self._note_work(task, outcome)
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
            was_refused=outcome.was_refused,
        )
        task.error_history.append(failure)
        if failure.source == "task":
            task.needs_repair, task.remedy = error.kind == "repairable", outcome.remedy
        elif task.needs_repair:
            task.error = f"{task.own_failures[-1].message} (It could not be repaired: {task.error})"
        if retry:
            task.retry_count += 1
            task.retries_used += failure.source == "task" and not outcome.remedy
            task.remedies_used += bool(outcome.remedy)
            task.model_retries_used += failure.source == "model"
            self._set(task, "pending")
        else:
            task.ended_at = failure.at
            self._set(task, "dead")
            for task_id in self.graph.descendants(task.id):
                self._block(self.tasks[task_id], task)

    def put_back(self, task: TaskState, outcome: Outcome | None = None) -> None:
        """Returns a running task to the queue, at no cost to it. Code that was written for it is kept."""
        if outcome and outcome.code is not None:
            self._note_work(task, outcome)
            task.needs_repair, task.remedy = False, None
        self._set(task, "pending")

    def reopen(self) -> None:
        """Readies a run for work: whatever was in flight, or died for want of the model, is pending again."""
        self.head.status, self.head.error, self.head.answer, self.head.resumable = "running", None, None, True
        self.head.sources, self.head.notes = [], []
        for task in self.tasks.values():
            if task.lost_its_model:
                task.model_retries_used = 0
                self._set(task, "pending")
            elif task.status == "running":
                self._set(task, "pending")
        self._settle_blocks()

    def revive(self, task: TaskState) -> None:
        """Gives a dead task new attempts. The first is unrepaired, since the cause may have been put right."""
        task.retries_used = task.model_retries_used = task.remedies_used = 0
        task.needs_repair = task.dropped = False
        task.started_at = task.remedy = None
        task.retry_count += 1
        self._set(task, "pending")

    def drop(self, task: TaskState) -> None:
        task.dropped = True
        self._set(task, "dead")

    def set_artifacts(self, task: TaskState, artifacts: list[str]) -> None:
        task.artifacts = artifacts
        self._set(task, task.status)

    def _set(self, task: TaskState, status: TaskStatus) -> None:
        # In this order, Ctrl-C between the two lines cannot leave a change unstored.
        self._changed[task.id] = task
        task.status = status

    def _note_work(self, task: TaskState, outcome: Outcome) -> None:
        task.provided = task.provided | outcome.provided
        task.installed = list(dict.fromkeys(task.provided.values()))
        for failure in task.error_history:
            if failure.strategy is None and failure.source == "model":
                failure.strategy = "retry"
            elif failure.strategy is None and not isinstance(outcome.error, ModelError):
                failure.strategy, failure.clues.advised = outcome.strategy, outcome.advised
                failure.fix = task.remedy.change if task.remedy else None
        if outcome.code is not None and not outcome.was_refused:
            if outcome.strategy in ("model", "afresh") and task.final_code not in (None, outcome.code):
                task.model_changed_it = True
            task.original_code = task.original_code or outcome.code
            task.final_code, task.stdout = outcome.code, outcome.stdout

    def _block(self, task: TaskState, cause: TaskState) -> None:
        if task.status == "pending":
            task.error = f"It needs task {cause.id}, which failed."
            self._set(task, "blocked")

    def _settle_blocks(self) -> None:
        """Makes the blocked tasks exactly the descendants of the dead ones."""
        causes = {task_id: dead for dead in self.with_status("dead") for task_id in self.graph.descendants(dead.id)}
        for task in self.with_status("pending", "blocked"):
            if task.id in causes:
                self._block(task, causes[task.id])
            elif task.status == "blocked":
                task.error = None
                self._set(task, "pending")
