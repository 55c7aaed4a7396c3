"""Delivers events to the caller's listeners."""

import logging
import threading

from chatbot.events import Event, Listener, Notice

log = logging.getLogger(__name__)


def combine_listeners(*listeners: Listener | None) -> Listener:
    """One listener that passes each event to all of these, one event at a time. Their exceptions are only logged."""
    lock = threading.RLock()

    def emit(event: Event) -> None:
        if isinstance(event, Notice):
            log.debug("%s", event.text)
        for listener in filter(None, listeners):
            try:
                with lock:
                    listener(event)
            except Exception:
                log.exception("The event listener failed")

    return emit
