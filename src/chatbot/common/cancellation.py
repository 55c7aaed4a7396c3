"""Lets the thread that owns a run stop everything that works for it."""

import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from chatbot.common.errors import Cancelled

T = TypeVar("T")


class Cancellation:
    """A flag that is set once. Workers can check it, wait for it, or register a callback."""

    def __init__(self) -> None:
        self._cancelled = threading.Event()
        self._lock = threading.Lock()
        self._actions: list[Callable[[], object]] = []

    def cancel(self) -> None:
        with self._lock:
            self._cancelled.set()
            for action in self._actions:
                action()

    def check(self) -> None:
        if self._cancelled.is_set():
            raise Cancelled

    def sleep(self, seconds: float) -> None:
        if self._cancelled.wait(seconds):
            raise Cancelled

    def wait_for(self, action: Callable[[], T]) -> T:
        """Runs a call that may block on a thread of its own, so that a cancellation ends the wait at once."""
        ends: queue.SimpleQueue[tuple[T] | BaseException] = queue.SimpleQueue()

        def act() -> None:
            try:
                ends.put((action(),))
            except BaseException as error:
                ends.put(error)

        self.check()
        with self.calling(lambda: ends.put(Cancelled())):
            threading.Thread(target=act, name="call", daemon=True).start()
            try:
                end = ends.get()
            except KeyboardInterrupt:
                self.cancel()
                raise
        if isinstance(end, BaseException):
            raise end
        return end[0]

    @contextmanager
    def calling(self, action: Callable[[], object]) -> Iterator[None]:
        """Calls `action` if the run is cancelled before the block ends, or already was."""
        with self._lock:
            self._actions.append(action)
            if self._cancelled.is_set():
                action()
        try:
            yield
        finally:
            with self._lock:
                self._actions.remove(action)
