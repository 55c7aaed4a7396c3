"""The scheduler.

The calling thread owns the run. Workers and the planner send it messages, and each turn of its loop takes all that
have come, marks what can start, stores the lot in one commit, and only then starts those tasks. So a task is stored
before it starts, its outcome before anything that needs it starts, and nothing waits for a wave or for the plan's end.

A pending task is in exactly one of three places: `_unmet` (it waits for needs), `_delayed` (it waits out a backoff)
or `_ready` (it waits for a worker).
"""

import heapq
import itertools
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from chatbot.errors import BudgetReached, Deferred, Halt, ModelError, TaskError
from chatbot.events import Listener, PhaseChanged
from chatbot.ledger import Ledger
from chatbot.models import Task
from chatbot.retry import RetryPolicy
from chatbot.runners.base import Attempt, Outcome, Runner
from chatbot.state import TaskState
from chatbot.text import count

Planning = Callable[[Callable[[Task], object]], None]
"""Hands over tasks one by one, each after its needs, and returns when the plan is complete."""


@dataclass(frozen=True)
class _Finished:
    attempt: Attempt
    outcome: Outcome


@dataclass(frozen=True)
class _PlanEnded:
    error: Exception | None


_Message = Task | _Finished | _PlanEnded | None


class Executor:
    """Runs the pending tasks of a ledger."""

    def __init__(
        self,
        ledger: Ledger,
        runner: Runner,
        policy: RetryPolicy,
        emit: Listener,
        *,
        max_tasks: int | None = None,
        check_time: Callable[[], float | None] = lambda: None,
    ) -> None:
        """`check_time` gives the seconds that the run has left, and raises once there are none."""
        self._ledger = ledger
        self._runner = runner
        self._policy = policy
        self._emit = emit
        self._max_tasks = max_tasks
        self._check_time = check_time
        self._inbox: queue.SimpleQueue[_Message] = queue.SimpleQueue()
        self._unmet: dict[str, set[str]] = {}
        self._delayed: list[tuple[float, str]] = []
        self._ready: deque[str] = deque()
        self._running: dict[str, int] = {}
        self._attempt_ids = itertools.count()
        self._begun = {task.id for task in ledger.tasks.values() if task.started_at}
        self._planning = False
        self._stop: Exception | None = None

    def run(self, planning: Planning | None = None) -> None:
        """Returns when nothing more can run. After a halt or a failed plan, lets tasks in flight end, then raises."""
        self._queue_pending()
        if planning is not None:
            self._planning = True
            threading.Thread(target=self._plan, args=(planning,), name="planner", daemon=True).start()
        while True:
            attempts = list(self._next_attempts())
            self._ledger.commit()
            for attempt in attempts:
                self._runner.submit(attempt, lambda *finished: self._inbox.put(_Finished(*finished)))
            if not (self._planning or self._running or (self._delayed and not self._stop)):
                break
            for message in self._messages(wait=self._patience()):
                self._receive(message)
        if stop := self._stop:
            self._stop = None
            raise stop

    def wake(self) -> None:
        """Has the loop look at the time, and so see that the run was cancelled. Any thread may call this."""
        self._inbox.put(None)

    def wind_up(self) -> None:
        """After an interruption, keeps the successes that have already arrived and puts the rest back."""
        for message in self._messages(wait=0):
            if isinstance(message, _Finished) and message.outcome.error is None:
                self._finish(message.attempt, message.outcome)
        for task in self._ledger.with_status("running"):
            self._ledger.put_back(task)

    def _plan(self, planning: Planning) -> None:
        try:
            planning(self._inbox.put)
        except Exception as error:
            self._inbox.put(_PlanEnded(error))
        else:
            self._inbox.put(_PlanEnded(None))

    def _patience(self) -> float | None:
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
            self._ledger.head.plan_complete = message.error is None
            self._stop = self._stop or message.error
            self._emit(PhaseChanged("running"))
        elif message.id in self._ledger.tasks:
            self._ledger.put(message)
            self._queue_pending()  # A replacement unblocks its descendants.
        elif (task := self._ledger.put(message)).status == "pending":
            self._queue(task)

    def _queue_pending(self) -> None:
        self._unmet.clear()
        placed = {*self._ready, *(task_id for _, task_id in self._delayed)}
        for task in self._ledger.with_status("pending"):
            if task.id not in placed:
                self._queue(task)

    def _queue(self, task: TaskState) -> None:
        if unmet := {need for need in task.needs if self._ledger.tasks[need].status != "succeeded"}:
            self._unmet[task.id] = unmet
        else:
            self._ready.append(task.id)

    def _next_attempts(self) -> Iterator[Attempt]:
        while self._delayed and self._delayed[0][0] <= time.monotonic():
            self._ready.append(heapq.heappop(self._delayed)[1])
        while self._ready and len(self._running) < self._runner.capacity and not self._stop:
            task = self._ledger.tasks[self._ready[0]]
            if task.id not in self._begun and self._max_tasks is not None and len(self._begun) >= self._max_tasks:
                limit = count(self._max_tasks, "task")
                self._stop = BudgetReached(f"The run reached its limit of {limit}. Resume with a higher --max-tasks.")
                return
            self._begun.add(self._ready.popleft())
            self._ledger.start(task)
            self._running[task.id] = attempt_id = next(self._attempt_ids)
            yield Attempt(attempt_id, task, [self._ledger.tasks[need] for need in task.needs])

    def _finish(self, attempt: Attempt, outcome: Outcome) -> None:
        task = attempt.task
        if self._running.get(task.id) != attempt.id:
            return
        del self._running[task.id]
        match outcome.error:
            case None:
                self._ledger.succeed(task, outcome)
                self._release_dependants(task)
            case Deferred() as pause:
                self._ledger.put_back(task)
                self._delay(task, pause.seconds)
            case Halt() as halt:
                self._ledger.put_back(task, outcome)
                self._stop = self._stop or halt
            case TaskError() as error:
                used = task.model_retries_used if isinstance(error, ModelError) else task.retries_used
                seconds = 0.0 if outcome.remedy else self._policy.delay(error, used)
                self._ledger.fail(task, outcome, error, retry=seconds is not None)
                if seconds is not None:
                    self._delay(task, seconds)

    def _release_dependants(self, task: TaskState) -> None:
        for dependant in self._ledger.graph.dependants(task.id):
            if unmet := self._unmet.get(dependant):
                unmet.discard(task.id)
                if not unmet:
                    del self._unmet[dependant]
                    self._ready.append(dependant)

    def _delay(self, task: TaskState, seconds: float) -> None:
        heapq.heappush(self._delayed, (time.monotonic() + seconds, task.id))
