"""Delivers events to the caller's listeners."""

import logging
import threading

from chatbot.events import Event, Listener, Notice

log = logging.getLogger(__name__)


def guarded(*listeners: Listener | None) -> Listener:
    """Hands these listeners one event at a time, and keeps their faults from failing a run."""
    lock = threading.RLock()

    def emit(event: Event) -> None:
        if isinstance(event, Notice):
            log.info("%s", event.text)
        for listener in filter(None, listeners):
            try:
                with lock:
                    listener(event)
            except Exception:
                log.exception("The event listener failed")

    return emit
