"""Switches to a fallback model while the first is down."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from chatbot.common.errors import ModelError
from chatbot.events import Listener, Notice
from chatbot.llm.base import LLM, OnText, Reply, Request
from chatbot.llm.faults import PicturesRefused, PromptTooLong
from chatbot.llm.model_profile import ModelProfile

_FAILURES_OF_ONE_CALL = 3
_FIRST_PAUSE, _LONGEST_PAUSE = 10.0, 300.0


class Failover:
    """An LLM that switches for good after a permanent failure, and for a while after one call has failed repeatedly.

    Failures are counted for each call, so that many calls which meet one short outage cause no switch.
    """

    def __init__(self, first: LLM, second: LLM, emit: Listener, clock: Callable[[], float] = time.monotonic) -> None:
        self._first = first
        self._second = second
        self._emit = emit
        self._clock = clock
        self._failures: Counter[str] = Counter()
        self._pause = 0.0
        self._down_until = -math.inf
        self._lock = threading.Lock()

    @property
    def name(self) -> str:
        return self._current.name

    @property
    def profile(self) -> ModelProfile:
        """The current model's profile. It has prices only if both models have, since either may be paid."""
        profile = self._current.profile
        return profile if self._first.profile.prices and self._second.profile.prices else replace(profile, prices=None)

    @property
    def _current(self) -> LLM:
        return self._second if self._clock() < self._down_until else self._first

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        if self._current is self._first:
            began = self._clock()
            try:
                reply = self._first.complete(request, on_text)
            except ModelError as error:
                if not self._switches_after(error, request, self._clock() - began):
                    raise
            else:
                if self._pause and self._current is self._first:
                    self._pause = 0
                    self._emit(Notice(f"{self._first.name} answers again."))
                return reply
        return self._second.complete(request, on_text)

    def _switches_after(self, error: ModelError, request: Request, seconds: float) -> bool:
        if isinstance(error, PicturesRefused) or (isinstance(error, PromptTooLong) and not request.may_shrink):
            return False  # The caller has another way.
        with self._lock:
            self._failures[request.key] += 1
            if self._current is self._second:
                return True
            if error.kind != "permanent" and not self._pause and self._failures[request.key] < _FAILURES_OF_ONE_CALL:
                return False
            if not self._pause:
                self._emit(Notice(f"{error} Switching to the fallback model, {self._second.name}."))
            # Trying a server that hangs is slow, so it is tried less often.
            self._pause = max(min(self._pause * 2, _LONGEST_PAUSE), _FIRST_PAUSE, seconds * 10)
            self._down_until = math.inf if error.kind == "permanent" else self._clock() + self._pause
            return True
