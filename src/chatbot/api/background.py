"""Runs a question on a background thread, for callers who stream its events or await it."""

import asyncio
import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import TypeVar

from chatbot.common.cancellation import Cancellation
from chatbot.events import Event, Listener
from chatbot.models import Run

T = TypeVar("T")
Action = Callable[[Listener | None, Cancellation], Run]
_SECONDS_TO_STOP = 2


def events_of(action: Action) -> Iterator[Event]:
    """Yields the events of a run. If the caller stops reading, the run is stopped and stored, and can be resumed."""
    events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
    cancel = Cancellation()
    outcome, thread = start(lambda: action(events.put, cancel))
    outcome.add_done_callback(lambda _: events.put(None))
    try:
        yield from iter(events.get, None)
        outcome.result()
    finally:
        cancel.cancel()
        thread.join(_SECONDS_TO_STOP)


async def awaited(action: Callable[[Listener | None, Cancellation], T]) -> T:
    """Awaits a run. Cancelling the await stops the run, which can be resumed."""
    cancel = Cancellation()
    outcome, thread = start(lambda: action(None, cancel))
    try:
        return await asyncio.wrap_future(outcome)
    except asyncio.CancelledError:
        cancel.cancel()
        await asyncio.to_thread(thread.join, _SECONDS_TO_STOP)
        raise


def start(work: Callable[[], T]) -> tuple["Future[T]", threading.Thread]:
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def act() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=act, name="run", daemon=True)
    thread.start()
    return outcome, thread
