"""Notices calls that run past their time limit. The calls stay on their own threads, since a handover is slow."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from chatbot.common.cancellation import Cancellation
from chatbot.common.errors import Cancelled


class Watchdog:
    """One thread that watches any number of calls, until the run ends."""

    def __init__(self, seconds: float, cancel: Cancellation) -> None:
        self._seconds = seconds
        self._cancel = cancel
        self._deadlines: dict[Callable[[], None], float] = {}
        self._started = threading.Lock()

    @contextmanager
    def watching(self, on_timeout: Callable[[], None]) -> Iterator[None]:
        """Calls `on_timeout` if the block takes too long. If the block still ends after that, it raises Cancelled."""
        self._deadlines[on_timeout] = time.monotonic() + self._seconds
        if self._started.acquire(blocking=False):
            threading.Thread(target=self._watch, name="watchdog", daemon=True).start()
        try:
            yield
        finally:
            if self._deadlines.pop(on_timeout, None) is None:
                raise Cancelled

    def _watch(self) -> None:
        with suppress(Cancelled):
            while True:
                now, deadlines = time.monotonic(), self._deadlines.copy()
                for on_timeout, deadline in deadlines.items():
                    if deadline <= now and self._deadlines.pop(on_timeout, None) is not None:
                        on_timeout()
                # A call that begins meanwhile is due no sooner than a whole limit from now.
                self._cancel.sleep(min(deadlines.values(), default=now + self._seconds) - now)
