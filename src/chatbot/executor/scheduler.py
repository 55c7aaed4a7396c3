"""The scheduler.

The calling thread owns the run. Workers and the planner send it messages. Each turn of its loop reads all waiting
messages, marks the tasks that can start, commits, and only then starts them. So a task is stored before it starts, and
its outcome is stored before its dependants start. No task waits for unrelated tasks. Only one that may be
told to give the answer waits for the plan to end, since until then nobody knows whether it is the last.

A pending task is in exactly one of `_unmet` (waiting for needs), `_held` (for the plan), `_delayed` (for a backoff) and
`_ready` (for a worker). A `for_each` task makes two attempts, one to list its items and one to gather their results; in
between, its items wait in `_item_queues`. A task makes one attempt for each of its steps.
"""

import heapq
import itertools
import queue
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from chatbot.common.errors import BudgetReached, Deferred, Halt, ModelError, TaskError
from chatbot.common.text import count
from chatbot.events import Listener, PhaseChanged
from chatbot.executor.for_each import ItemQueue
from chatbot.executor.pool import ThreadPool
from chatbot.executor.retry import RetryPolicy
from chatbot.executor.run_state import RunState
from chatbot.models import Task
from chatbot.models.attempt import Attempt, Outcome
from chatbot.models.state import TaskState
from chatbot.models.tools import Lane

_RETRIES_OF_A_CHECK = 1

Planning = Callable[[Callable[[Task], object]], bool]
"""Passes tasks one by one to a callback, each after its needs, and returns whether the plan continues."""


@dataclass(frozen=True)
class _Finished:
    attempt: Attempt
    outcome: Outcome


@dataclass(frozen=True)
class _PlanEnded:
    error: Exception | None = None
    continues: bool = False


_Message = Task | _Finished | _PlanEnded | None


class Scheduler:
    """Runs the pending tasks of a run."""

    def __init__(
        self,
        run_state: RunState,
        pool: ThreadPool,
        policy: RetryPolicy,
        emit: Listener,
        *,
        max_tasks: int | None = None,
        check_time: Callable[[], float | None] = lambda: None,
    ) -> None:
        """`check_time` returns the seconds that the run has left, and raises when there are none."""
        self._run_state = run_state
        self._pool = pool
        self._retry_policy = policy
        self._emit = emit
        self._max_tasks = max_tasks
        self._check_time = check_time
        self._inbox: queue.SimpleQueue[_Message] = queue.SimpleQueue()
        self._unmet: dict[str, set[str]] = {}
        self._held: set[str] = set()
        self._delayed: list[tuple[float, int, TaskState]] = []
        self._ready: deque[TaskState] = deque()
        self._item_queues: dict[str, ItemQueue] = {}
        self._running: dict[int, Lane] = {}
        self._busy: Counter[Lane] = Counter()
        self._attempt_ids = itertools.count()
        self._begun = {task.position for task in [*run_state.tasks.values(), *run_state.all_items] if task.started_at}
        self._planning = False
        self._stop: Exception | None = None

    def run(self, planning: Planning | None = None) -> None:
        """Runs tasks until none can start. After a halt or a failed plan, it lets running tasks finish, then raises."""
        self._planning = planning is not None
        self._queue_pending()
        if planning is not None:
            threading.Thread(target=self._plan, args=(planning,), name="planner", daemon=True).start()
        while True:
            attempts = list(self._next_attempts())
            self._run_state.commit()
            for attempt in attempts:
                self._pool.submit(attempt, self._deliver)
            if not (self._planning or self._running or (self._delayed and not self._stop)):
                break
            for message in self._messages(wait=self._wait_limit()):
                self._receive(message)
        if stop := self._stop:
            self._stop = None
            raise stop

    def wake(self) -> None:
        """Wakes the loop, so that it notices a cancellation. Any thread may call this."""
        self._inbox.put(None)

    def save_after_interrupt(self) -> None:
        """After an interruption, stores the successes that have already arrived, and marks running tasks as pending."""
        for message in self._messages(wait=0):
            if isinstance(message, _Finished) and message.outcome.error is None:
                self._finish(message.attempt, message.outcome)
        for task in [*self._run_state.tasks.values(), *self._run_state.all_items]:
            if task.status == "running":
                self._run_state.put_back(task)

    def _plan(self, planning: Planning) -> None:
        try:
            continues = planning(self._inbox.put)
        except Exception as error:
            self._inbox.put(_PlanEnded(error))
        else:
            self._inbox.put(_PlanEnded(continues=bool(continues)))

    def _wait_limit(self) -> float | None:
        """How long the loop may sleep if no message comes."""
        limits = [self._check_time()]
        if self._delayed and not self._stop:
            limits.append(max(0.0, self._delayed[0][0] - time.monotonic()))
        return min((limit for limit in limits if limit is not None), default=None)

    def _messages(self, wait: float | None) -> Iterator[_Message]:
        try:
            yield self._inbox.get(timeout=wait)
            while True:
                yield self._inbox.get_nowait()
        except queue.Empty:
            return

    def _receive(self, message: _Message) -> None:
        if message is None:
            self._check_time()
        elif isinstance(message, _Finished):
            self._finish(message.attempt, message.outcome)
        elif isinstance(message, _PlanEnded):
            self._planning = False
            self._run_state.head.plan_complete = message.error is None
            self._run_state.head.continues = message.continues
            self._stop = self._stop or message.error
            self._release(self._held)
            self._emit(PhaseChanged("running"))
        else:
            before = len(self._run_state.tasks)
            task = self._run_state.put(message)
            if len(self._run_state.tasks) != before + 1:  # It replaced a task, or it brought its own needs.
                self._queue_pending()
            elif task.status == "pending":
                self._queue(task)
                self._release(self._held.intersection(task.needs))

    def _release(self, held: set[str]) -> None:
        self._ready += sorted((self._run_state.tasks[name] for name in held), key=lambda task: task.position)
        self._held = self._held - held

    def _queue_pending(self) -> None:
        self._unmet.clear()
        self._held.clear()
        placed = {*(task.position for task in self._ready), *(position for _, position, _ in self._delayed)}
        for task in self._run_state.with_status("pending"):
            if task.position not in placed:
                self._queue(task)

    def _queue(self, task: TaskState) -> None:
        if unmet := {need for need in task.needs if self._run_state.tasks[need].status != "succeeded"}:
            self._unmet[task.id] = unmet
        elif self._planning and self._may_give_the_answer(task):
            self._held.add(task.id)
        else:
            self._ready.append(task)

    def _may_give_the_answer(self, task: TaskState) -> bool:
        """A last think task words the answer or a report, and a last script fills in the user's schema."""
        has_schema = self._run_state.head.answer_schema is not None
        is_told = task.tool == "think" or (task.tool == "python" and has_schema)
        return is_told and not task.for_each and self._is_last(task)

    def _is_last(self, task: TaskState) -> bool:
        if task.item or self._run_state.head.is_on_the_way(task):
            return False
        return not any(self._run_state.graph.dependants(task.id))

    def _next_attempts(self) -> Iterator[Attempt]:
        while self._delayed and self._delayed[0][0] <= time.monotonic():
            task = heapq.heappop(self._delayed)[2]
            (self._item_queues[task.item.of].again if task.item else self._ready.append)(task)
        for item_queue in [item_queue for item_queue in self._item_queues.values() if not item_queue.is_open]:
            self._ready.append(self._item_queues.pop(item_queue.task.id).task)
        while self._ready and self._may_start(self._ready[0], "tasks"):
            task = self._ready.popleft()
            self._run_state.start(task)
            may_repair = self._retry_policy.retries > 0
            if task.items and (item_queue := ItemQueue(self._run_state, task, may_repair=may_repair)).is_open:
                self._item_queues[task.id] = item_queue
            else:
                yield self._attempt(task, "tasks", self._run_state.all_items.of(task))
        for item_queue in self._item_queues.values():
            while (item := item_queue.next()) and self._may_start(item, item_queue.lane):
                item_queue.take()
                self._run_state.start(item)
                yield self._attempt(item, item_queue.lane, item_queue.items)

    def _may_start(self, task: TaskState, lane: Lane) -> bool:
        if self._stop or self._busy[lane] >= self._pool.capacity[lane]:
            return False
        if task.position not in self._begun and self._max_tasks is not None and len(self._begun) >= self._max_tasks:
            limit = count(self._max_tasks, "task")
            self._stop = BudgetReached(f"The run reached its limit of {limit}. Resume with a higher --max-tasks.")
            return False
        self._begun.add(task.position)
        return True

    def _attempt(self, task: TaskState, lane: Lane, items: list[TaskState]) -> Attempt:
        attempt_id = next(self._attempt_ids)
        self._running[attempt_id] = lane
        self._busy[lane] += 1
        needs = [self._run_state.tasks[need] for need in task.needs]
        checked = self._run_state.tasks.get(task.checks or "")
        saved_as = self._saved_as(task)
        is_for_a_file = saved_as or (task.tool == "write_file" and not task.item)
        sources = self._run_state.graph.ancestors(task.id) if is_for_a_file else ()
        upstream = [one for one in self._run_state.tasks.values() if one.id in sources] if sources else []
        return Attempt(attempt_id, task, needs, items, self._is_last(task), checked, upstream, self._give_up, saved_as)

    def _saved_as(self, task: TaskState) -> list[str]:
        if task.tool != "think" or task.for_each:
            return []
        dependants = (self._run_state.tasks[name] for name in self._run_state.graph.dependants(task.id))
        return [one.input.strip() for one in dependants if one.tool == "write_file" and not one.for_each]

    def _deliver(self, attempt: Attempt, outcome: Outcome) -> None:
        self._inbox.put(_Finished(attempt, outcome))

    def _give_up(self, attempt: Attempt, outcome: Outcome) -> None:
        self._pool.replace_stuck_thread()
        self._deliver(attempt, outcome)

    def _finish(self, attempt: Attempt, outcome: Outcome) -> None:
        lane = self._running.pop(attempt.id, None)
        if lane is None:
            return
        self._busy[lane] -= 1
        task = attempt.task
        item_queue = self._item_queues[task.item.of] if task.item else None
        match outcome.error:
            case None if outcome.listed is not None:
                self._run_state.list_items(task, outcome)
                self._ready.appendleft(task)
            case None if outcome.goes_on:
                self._run_state.add_step(task, outcome)
                (item_queue.again if item_queue else self._ready.appendleft)(task)
            case None:
                self._run_state.succeed(task, outcome)
                (item_queue.ended if item_queue else self._release_dependants)(task)
            case Deferred() as pause:
                self._run_state.put_back(task)
                self._delay(task, pause.seconds)
                if item_queue:
                    item_queue.defer(task)
            case Halt() as halt:
                self._run_state.put_back(task, outcome)
                self._stop = self._stop or halt
            case TaskError() as error:
                self._fail(task, outcome, error, item_queue)

    def _fail(self, task: TaskState, outcome: Outcome, error: TaskError, item_queue: ItemQueue | None) -> None:
        used = task.repairs.model_retries_used if isinstance(error, ModelError) else task.repairs.retries_used
        if outcome.ends_repairs or (task.checks and used >= _RETRIES_OF_A_CHECK):
            used = self._retry_policy.retries
        is_free = outcome.remedy or (item_queue and item_queue.decides_on(task, error))
        seconds = 0.0 if is_free else self._retry_policy.delay(error, used)
        self._run_state.fail(task, outcome, error, retry=seconds is not None, is_free=bool(is_free))
        if seconds is not None:
            self._delay(task, seconds)
        elif item_queue:
            item_queue.ended(task)
            self._stop = self._stop or (error if item_queue.has_lost_its_model else None)

    def _release_dependants(self, task: TaskState) -> None:
        for dependant in self._run_state.graph.dependants(task.id):
            if unmet := self._unmet.get(dependant):
                unmet.discard(task.id)
                if not unmet:
                    del self._unmet[dependant]
                    self._queue(self._run_state.tasks[dependant])

    def _delay(self, task: TaskState, seconds: float) -> None:
        heapq.heappush(self._delayed, (time.monotonic() + seconds, task.position, task))
