"""Lets the thread that owns a run stop everything that works for it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from chatbot.common.errors import Cancelled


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
