"""A time limit for calls that cannot be interrupted. They run on reused threads, since starting one is slow."""

import os
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from chatbot.common.errors import TaskError

T = TypeVar("T")
_IDLE_SECONDS = 10
_Jobs = queue.SimpleQueue[Callable[[], None]]
_idle: list[_Jobs] = []


def within(seconds: float, what: str, action: Callable[[], T]) -> T:
    results: queue.SimpleQueue[tuple[Any, Exception | None]] = queue.SimpleQueue()

    def act() -> None:
        try:
            results.put((action(), None))
        except Exception as error:
            results.put((None, error))

    _free_thread().put(act)
    try:
        value, error = results.get(timeout=seconds)
    except queue.Empty:
        raise TaskError("transient", "Timeout", f"{what} took longer than {seconds:g} s.") from None
    if error:
        raise error
    return value  # type: ignore[no-any-return]


def _free_thread() -> _Jobs:
    try:
        return _idle.pop()
    except IndexError:
        jobs = _Jobs()
        threading.Thread(target=_serve, args=(jobs,), name="deadline", daemon=True).start()
        return jobs


def _serve(jobs: _Jobs) -> None:
    while True:
        try:
            jobs.get(timeout=_IDLE_SECONDS)()
            _idle.append(jobs)
        except queue.Empty:
            with suppress(ValueError):  # It has just been taken, and a job is on its way.
                _idle.remove(jobs)
                return


os.register_at_fork(after_in_child=_idle.clear)
