"""Switches to a fallback model when the first stays down."""

import threading

from chatbot.common.errors import ModelError
from chatbot.events import Listener, Notice
from chatbot.llm.base import LLM, OnText, Reply, Request
from chatbot.llm.model_profile import ModelProfile

_FAILURES_IN_A_ROW = 3


class Failover:
    """An LLM that switches for good after a permanent failure, or after several consecutive transient ones."""

    def __init__(self, first: LLM, second: LLM, emit: Listener) -> None:
        self._first = self._current = first
        self._second = second
        self._emit = emit
        self._failures = 0
        self._lock = threading.Lock()

    @property
    def profile(self) -> ModelProfile:
        return self._current.profile

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        if self._current is self._first:
            try:
                reply = self._first.complete(request, on_text)
            except ModelError as error:
                if not self._gives_up_after(error):
                    raise
            else:
                self._failures = 0
                return reply
        return self._current.complete(request, on_text)

    def _gives_up_after(self, error: ModelError) -> bool:
        with self._lock:
            self._failures += 1
            if self._current is self._first and (error.kind == "permanent" or self._failures >= _FAILURES_IN_A_ROW):
                self._current = self._second
                self._emit(Notice(f"{error} Switching to the fallback model, {self._current.profile.name}."))
            return self._current is not self._first
