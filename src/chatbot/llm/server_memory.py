"""What is known about a server across calls: when it may next be called, and which parameters it refuses."""

import hashlib
import json
import time
from contextlib import suppress
from pathlib import Path

from chatbot.common import system
from chatbot.common.errors import Deferred

_paused_until: dict[str, float] = {}


def pause(url: str, seconds: float) -> None:
    """Delays every call that this process would make to the server."""
    _paused_until[url] = max(_paused_until.get(url, 0.0), time.monotonic() + seconds)


def check_not_paused(url: str) -> None:
    if (seconds := _paused_until.get(url, 0.0) - time.monotonic()) > 0:
        raise Deferred(seconds)


class RefusedParameters:
    """The parameters that one model on one server does not take. Losing the file costs one refused call for each."""

    def __init__(self, cache: Path | None, url: str, model: str) -> None:
        digest = hashlib.sha256(f"{url} {model}".encode()).hexdigest()[:16]
        self._path = cache / "servers" / f"{digest}.json" if cache else None
        self.names: frozenset[str] = frozenset()
        if self._path:
            with suppress(OSError, ValueError, TypeError):
                self.names = frozenset(json.loads(self._path.read_bytes()))

    def add(self, names: set[str]) -> None:
        if not names <= self.names:
            self.names |= names
            if self._path:
                with suppress(OSError):
                    system.write_atomically(self._path, json.dumps(sorted(self.names)).encode())
