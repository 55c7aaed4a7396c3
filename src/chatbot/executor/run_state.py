"""A run's state, and every change to it. Only the thread that owns the run may call this.

Changes are collected in memory. `commit` stores them together, and only then emits their events.
"""

import logging
import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from chatbot.checkpoint.base import CheckpointStore
from chatbot.common.errors import TaskError
from chatbot.common.text import as_text, one_line
from chatbot.events import Listener, RunStarted, TaskChanged
from chatbot.executor.findings import planned_from, taken_from
from chatbot.executor.items import ItemIndex
from chatbot.executor.outcomes import note_failure, note_retry, note_step, note_success, note_work
from chatbot.models import Items, Run, Task, TaskStatus
from chatbot.models.attempt import Outcome
from chatbot.models.graph import TaskGraph
from chatbot.models.repairs import Repairs
from chatbot.models.state import Cause, GivenCode, RunHead, Shared, TaskState

log = logging.getLogger(__name__)
_HEAD_EVERY = 2.0
_PLACE = ("id", "input", "position", "checks", "artifacts", "cause", "planned_from")
"""The fields that belong to a task's place in the plan, rather than to the work that was done for it."""


class RunState:
    """The head and tasks of one run.

    `refresh` updates the head's usage just before it is stored. `on_end` is called for each task that has succeeded or
    died, once that is stored. `recall` gives the tasks behind an earlier turn's result. `withdraw` is called for each
    task whose results are out of date.
    """

    def __init__(
        self,
        head: RunHead,
        tasks: Iterable[TaskState],
        store: CheckpointStore,
        emit: Listener | None = None,
        refresh: Callable[[RunHead], None] = lambda head: None,
        on_end: Callable[[TaskState], None] = lambda task: None,
        recall: Callable[[str], list[TaskState]] = lambda task_id: [],
        withdraw: Callable[[TaskState], None] = lambda task: None,
    ) -> None:
        self.head = head
        stored = list(tasks)
        self._last_position = max((task.position for task in stored), default=-1)
        self.tasks = {task.id: task for task in stored if not task.item}
        self.all_items = ItemIndex(stored, self._next_position)
        self.graph = TaskGraph((task.id, task.needs) for task in self.tasks.values())
        self._store = store
        self._emit = emit
        self._refresh = refresh
        self._on_end = on_end
        self._recall = recall
        self._withdraw = withdraw
        self._changed: dict[int, TaskState] = {}
        self._head_stored = (-_HEAD_EVERY, head.plan_complete)
        self._clock_zero = time.monotonic() - head.seconds

    @property
    def seconds(self) -> float:
        """How long the run has been worked on, earlier processes included."""
        return time.monotonic() - self._clock_zero

    def report(self) -> Run:
        return self.head.report([*self.tasks.values(), *self.all_items])

    def announce(self) -> None:
        """Tells the listener, if there is one, that the run has started."""
        if self._emit:
            self._emit(RunStarted(self.report()))

    def with_status(self, *statuses: TaskStatus) -> list[TaskState]:
        return [task for task in self.tasks.values() if task.status in statuses]

    def commit(self) -> None:
        self.head.seconds = round(self.seconds, 3)
        usage = self.head.usage
        self._refresh(self.head)
        changed = list(self._changed.values())
        # The head names every attached file, so storing it with each item would make big jobs quadratic.
        stored_at, was_complete = self._head_stored
        is_fresh = self.head.seconds < stored_at + _HEAD_EVERY and self.head.plan_complete == was_complete
        is_routine = any(task.item or self.head.usage is usage for task in changed)
        keeps_head = is_fresh and self.head.status == "running" and is_routine
        self._store.save(self.head, changed, keeps_head=keeps_head)
        self._head_stored = self._head_stored if keeps_head else (self.head.seconds, self.head.plan_complete)
        self._changed.clear()
        for task in changed:
            if not task.item:
                level = logging.DEBUG if task.items and task.status == "running" else logging.INFO
                log.log(level, "Run %s: task %s (%s) is %s", self.head.run_id, task.id, task.tool, task.status)
                if self._emit:
                    self._emit(TaskChanged(task.report()))
            # Only items that were repaired or died can yield a lesson.
            is_news = (task.item.leads or task.status == "dead") if task.item else not (task.reused_from or task.items)
            if task.status in ("succeeded", "dead") and is_news:
                self._on_end(task)

    def put(self, task: Task) -> TaskState:
        """Adds a task, or replaces a dead or blocked one, whose history it keeps."""
        if task.id not in self.tasks and (earlier := self._recall(task.id)):
            for one in earlier:
                place = {"position": self._next_position(), "plan_round": self.head.plan_round, "planned_from": {}}
                self.adopt(one.model_copy(update=place))
            return self.tasks[task.id]
        self.graph.put(task.id, task.needs)
        old = self.tasks.get(task.id)
        fields = task.model_dump(exclude={"code"})
        fields["needs"] = list(dict.fromkeys(task.needs))
        new = self.tasks[task.id] = TaskState(**fields, position=old.position if old else self._next_position())
        new.plan_round = self.head.plan_round
        if task.code is not None:
            is_users_own = self.head.origin == "file" and new.plan_round == 1
            new.given = GivenCode(text=task.code, author="user" if is_users_own else "planner")
            new.original_code = new.final_code = task.code
        if new.plan_round > 1:
            new.planned_from = planned_from(new, self.tasks.values(), self.head.question or "")
        if old:
            for waiting in map(self.tasks.__getitem__, self.graph.descendants(task.id)):
                waiting.plan_round = new.plan_round
            new.round, new.error_history = old.round, list(old.error_history)
            new.retry_count = old.retry_count + (old.status == "dead")
        if old and old.status == "dead":
            old.error_history[-1].strategy = "replan"
        self._set(new, "pending")
        self.touch(*self.all_items.discard(new))
        if old or any(self.tasks[need].status in ("dead", "blocked") for need in new.needs):
            self._settle_blocks()
        return new

    def adopt(self, task: TaskState) -> TaskState:
        """Adds a task without changing its status. Its needs must already be in the run."""
        if task.item:
            self.all_items.add(task)
        else:
            self.graph.put(task.id, task.needs)
            self.tasks[task.id] = task
        self._last_position = max(self._last_position, task.position)
        self.touch(task)
        return task

    def start(self, task: TaskState) -> None:
        task.started_at = task.started_at or datetime.now(UTC)
        task.ended_at = None
        self._set(task, "running")

    def list_items(self, task: TaskState, outcome: Outcome) -> None:
        """Gives a `for_each` task its items, and the script that they start with."""
        note_work(task, outcome)
        task.repairs.is_due, task.error = False, None
        task.shared = Shared(versions=task.shared.versions or list(filter(None, [task.final_code])))
        self.touch(*self.all_items.fill(task, outcome.listed or [], self.tasks[task.source] if task.source else None))
        task.items = Items(total=len(outcome.listed or []))
        self._set(task, "pending")

    def add_step(self, task: TaskState, outcome: Outcome) -> None:
        """Stores a step that did not end its task."""
        note_step(task, outcome)
        self._set(task, "pending")

    def add_check(self, check: TaskState) -> None:
        plan_round = self.tasks[check.checks or ""].plan_round
        self.adopt(check.model_copy(update={"position": self._next_position(), "plan_round": plan_round}))

    def promote(self, task: TaskState, leader: TaskState, settled: TaskState) -> None:
        """Gives an outvoted task its `settled` result, for later tasks. Its own takes the winning check's place."""
        for place, work in ((task, settled), (leader, task)):
            kept = {name: getattr(place, name) for name in _PLACE}
            self.tasks[place.id] = work.model_copy(update=kept | {"is_outvoted": False, "is_leader": False})
            self.touch(self.tasks[place.id])
        self._reset_descendants(task)

    def take_over(self, old: TaskState) -> None:
        """Starts a task again, for the main model to write. Its earlier script and result stay in its history."""
        message = f"A check disagreed with the cheap model's result, {one_line(as_text(old.result))}."
        new = self.tasks[old.id] = old.pending_copy(
            final_code=None, is_taken_over=True, round=old.round + 1, error_history=list(old.error_history)
        )
        note_failure(new, Outcome(), TaskError("repairable", "Disagreed", message))
        new.error_history[-1].code, new.error_history[-1].strategy = old.final_code, "afresh"
        new.repairs.is_due, new.error, new.retry_count = False, None, old.retry_count + 1
        self._withdraw(old)
        self.touch(new)
        self._reset_descendants(new)
        self._settle_blocks()

    def set_cause(self, check: TaskState, cause: Cause) -> None:
        check.cause = cause
        self.touch(check)

    def set_leader(self, task: TaskState, leader: TaskState) -> None:
        """Records whose result the answer has: the task's own, or that of one of its checks."""
        for one in (one for one in self.tasks.values() if task.id in (one.id, one.checks)):
            marks = one is task and leader is not task, one is leader and leader is not task
            if (one.is_outvoted, one.is_leader) != marks:
                one.is_outvoted, one.is_leader = marks
                self.touch(one)

    def succeed(self, task: TaskState, outcome: Outcome) -> None:
        note_success(task, outcome)
        if task.spec.calculates:  # A model has typed these facts into its script.
            facts = [need for need in map(self.tasks.get, task.needs) if need and need.spec.finds]
            task.planned_from = taken_from(task, facts, self.head.question or "") | task.planned_from
        self._set(task, "succeeded")

    def fail(self, task: TaskState, outcome: Outcome, error: TaskError, *, retry: bool, is_free: bool = False) -> None:
        """Records a failed attempt. Without `retry` the task is dead, and what needs it is blocked."""
        log.warning("Task %s failed (%s): %s", task.id, error.kind, error.label)
        log.debug("%s\n%s", error, error.detail)
        note_failure(task, outcome, error)
        if retry:
            note_retry(task, outcome, is_free=is_free)
            self._set(task, "pending")
        else:
            self._mark_dead(task)

    def give_up(self, item: TaskState) -> None:
        """Ends an item that was waiting for a repair."""
        item.retry_count -= 1
        self._mark_dead(item)

    def put_back(self, task: TaskState, outcome: Outcome | None = None) -> None:
        """Returns a running task to the queue without using a retry. Code that was written for it is kept."""
        if outcome and outcome.code is not None:
            note_work(task, outcome)
            task.repairs.is_due, task.repairs.remedy = False, None
        self._set(task, "pending")

    def reopen(self) -> None:
        """Prepares a run for work: tasks that were running, or could not reach the model, are pending again."""
        self.head.status, self.head.error, self.head.answer, self.head.resumable = "running", None, None, True
        self.head.sources, self.head.notes, self.head.checked = [], [], "unchecked"
        self.head.answered, self.head.claims, self.head.verdict = "no", [], ""
        self.head.answer_text = None
        # Items that failed as their lead did have died with it.
        for lost in {task.item.of for task in self.all_items if task.item and task.item.leads and task.lost_its_model}:
            for item in self.all_items.of(self.tasks[lost]):
                if item.is_dead_letter:
                    self.revive(item)
        for task in [*self.tasks.values(), *self.all_items]:
            if task.lost_its_model:
                task.repairs.model_retries_used = 0
                self._set(task, "pending")
                self._reopen_task_of(task)
            elif task.status == "running":
                self._set(task, "pending")
            if task.status == "pending" and task.started_at:
                task.started_at = None  # Or its time would include the pause.
        self._settle_blocks()
        self._head_stored = (-_HEAD_EVERY, False)

    def revive(self, task: TaskState) -> None:
        """Gives a dead task new attempts. The first runs unrepaired, since the user may have fixed the cause."""
        if task.status != "dead":
            return
        is_as_repaired = task.code_to_run_again == task.final_code
        task.repairs = Repairs(model_changed_it=task.repairs.model_changed_it and is_as_repaired)
        task.final_code = task.code_to_run_again
        task.dropped, task.started_at = False, None
        task.retry_count += 1
        self._set(task, "pending")
        if task.item:
            task.final_code, task.item.version, task.item.leads = None, 0, False
            self.tasks[task.item.of].shared.leads_used, self.tasks[task.item.of].shared.hopeless = 0, []
            self._reopen_task_of(task)
        for item in self.all_items.of(task):
            self.revive(item)

    def drop(self, task: TaskState) -> None:
        for dead in [task, *(item for item in self.all_items.of(task) if item.status == "dead")]:
            dead.dropped = True
            self.touch(dead)

    def set_artifacts(self, task: TaskState, artifacts: list[str]) -> None:
        task.artifacts = artifacts
        self.touch(task)

    def touch(self, *tasks: TaskState) -> None:
        """Marks tasks to be stored by the next commit."""
        self._changed.update((task.position, task) for task in tasks)

    def _next_position(self) -> int:
        self._last_position += 1
        return self._last_position

    def _mark_dead(self, task: TaskState) -> None:
        task.ended_at = task.error_history[-1].at
        self._set(task, "dead")
        for task_id in () if task.item else self.graph.descendants(task.id):
            self._block(self.tasks[task_id], task)

    def _reopen_task_of(self, item: TaskState) -> None:
        """Resets an item's task and that task's descendants, whose results lack this item."""
        if item.item is None or (task := self.tasks[item.item.of]).status not in ("succeeded", "dead"):
            return
        self._withdraw(task)
        task.result = task.error = task.reused_from = None
        task.dropped, task.shared.names = False, []
        self._set(task, "pending")
        self._reset_descendants(task)

    def _reset_descendants(self, task: TaskState) -> None:
        for old in map(self.tasks.__getitem__, self.graph.descendants(task.id)):
            self._withdraw(old)
            kept = {name: getattr(old, name) for name in ("error_history", "retry_count", "shared", "wrote")}
            repairs = Repairs(model_changed_it=old.repairs.model_changed_it)
            self.tasks[old.id] = old.pending_copy(round=old.round + 1, repairs=repairs, cause=None, **kept)
            self.touch(self.tasks[old.id])

    def _set(self, task: TaskState, status: TaskStatus) -> None:
        # In this order, Ctrl-C between the two lines cannot leave a change unstored.
        self._changed[task.position] = task
        task.status = status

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
