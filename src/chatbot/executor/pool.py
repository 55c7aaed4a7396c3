"""The pool that runs attempts. Its threads are daemons, so that a stuck call cannot delay Ctrl-C."""

import logging
import queue
import threading
from collections.abc import Callable, Mapping

from chatbot.common.errors import Cancelled, TaskError
from chatbot.common.redaction import redact
from chatbot.models.attempt import Attempt, Outcome
from chatbot.models.tools import Lane

log = logging.getLogger(__name__)
_Job = tuple[Attempt, Callable[[Attempt, Outcome], None]]


class ThreadPool:
    """Calls `perform` on threads, which it starts as needed. `capacity` is how many may work at once in each lane."""

    def __init__(self, perform: Callable[[Attempt], Outcome], capacity: Mapping[Lane, int]) -> None:
        self.capacity = capacity
        self._perform = perform
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._threads = 0
        # These two are counts that threads can share without a lock.
        self._idle: list[None] = []
        self._stuck: list[None] = []

    def submit(self, attempt: Attempt, deliver: Callable[[Attempt, Outcome], None]) -> None:
        self._jobs.put((attempt, deliver))
        if self._idle:
            self._idle.pop()
        elif self._threads < sum(self.capacity.values()) + len(self._stuck):
            self._threads += 1
            threading.Thread(target=self._work, name=f"worker-{self._threads}", daemon=True).start()

    def replace_stuck_thread(self) -> None:
        self._stuck.append(None)

    def close(self) -> None:
        for _ in range(self._threads):
            self._jobs.put(None)
        self._threads = 0

    def _work(self) -> None:
        while job := self._jobs.get():
            attempt, deliver = job
            try:
                outcome = self._perform(attempt)
            except Cancelled:
                continue
            except BaseException as error:  # A fault in one tool must not leave the run waiting for ever.
                log.exception("Task %s failed unexpectedly", attempt.task.id)
                label = type(error).__name__
                outcome = Outcome(error=TaskError("permanent", label, redact(f"Unexpected {label}: {error}")))
            self._idle.append(None)
            deliver(attempt, outcome)
