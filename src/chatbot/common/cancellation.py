"""Lets the thread that owns a run stop everything that works for it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from chatbot.common.errors import Cancelled


class Cancellation:
    """A one-way switch that workers check, wait on, or hang a clean-up on."""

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
        """Has `action` called if the run is, or has been, cancelled before the block ends."""
        with self._lock:
            self._actions.append(action)
            if self._cancelled.is_set():
                action()
        try:
            yield
        finally:
            with self._lock:
                self._actions.remove(action)
