"""Tells a client how far a run has come."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable
from contextlib import suppress

from chatbot import events
from chatbot.api.progress import progress
from chatbot.common.text import one_line, size

_LONGEST_SILENCE = 10
"""Seconds. Many clients give a call up unless it keeps reporting."""
_SHORTEST_PAUSE = 0.1


class Reporter:
    """A listener for any thread. `send` passes on the latest of what it has heard, so it never falls behind."""

    def __init__(self) -> None:
        self.notices: list[str] = []
        self._loop = asyncio.get_running_loop()
        self._changed = asyncio.Event()
        self._line = "Starting"

    def __call__(self, event: events.Event) -> None:
        if isinstance(event, events.Notice):
            self.notices.append(event.text)
        line = _line_for(event)
        if line and line != self._line:
            self._line = line
            with suppress(RuntimeError):  # The client has gone, and the loop with it.
                self._loop.call_soon_threadsafe(self._changed.set)

    async def send(self, report: Callable[[float, None, str], Awaitable[None]]) -> None:
        """Goes on until it is cancelled. There is no total, since a plan may grow."""
        for number in itertools.count(1):
            self._changed.clear()
            await report(number, None, one_line(self._line))
            await asyncio.sleep(_SHORTEST_PAUSE)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), _LONGEST_SILENCE)


def _line_for(event: events.Event) -> str | None:
    match event:
        case events.PhaseChanged(phase):
            return phase.capitalize()
        case events.TaskChanged(task) if task.status == "running":
            return f"Task {task.id}: {progress(task.items) if task.items else task.input or task.tool}"
        case events.TaskActivity(task_id, text):
            return f"Task {task_id}: {text}"
        case events.Progress(label, done, total):
            return f"{label}: {size(done)} of {size(total)}"
    return None
