"""What is known about a server across calls: when it may next be called, what it refuses, and what its models are."""

import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from chatbot.common import system
from chatbot.common.errors import Deferred
from chatbot.llm.model_info import ModelInfo
from chatbot.llm.model_profile import FREE

_FRESH_SECONDS = 3600
_paused_until: dict[str, float] = {}


def pause(url: str, seconds: float) -> None:
    """Delays every call that this process would make to the server."""
    _paused_until[url] = max(_paused_until.get(url, 0.0), time.monotonic() + seconds)


def check_not_paused(url: str) -> None:
    seconds = _paused_until.get(url, 0.0) - time.monotonic()
    if seconds > 0:
        raise Deferred(seconds)


class _Remembered(BaseModel):
    refused: set[str] = set()
    info: tuple[ModelInfo, ModelInfo] | None = None
    looked_up_at: float = 0


class ServerMemory:
    """What is known of one model on one server, kept in the cache. Losing it costs only a few more requests."""

    def __init__(self, cache: Path | None, url: str, model: str) -> None:
        digest = hashlib.sha256(f"{url} {model}".encode()).hexdigest()[:16]
        self._path = cache / "servers" / f"{digest}.model.json" if cache else None
        self._known = _Remembered()
        with suppress(OSError, ValueError):
            self._known = _Remembered.model_validate_json(self._path.read_bytes() if self._path else "{}")

    @property
    def refused(self) -> set[str]:
        """The parts of a request that the server has refused."""
        return self._known.refused

    def add_refused(self, names: set[str]) -> None:
        if not names <= self.refused:
            self._known.refused = self.refused | names
            self._save()

    def info(self, look_up: Callable[[], tuple[ModelInfo, ModelInfo]]) -> tuple[ModelInfo, ModelInfo]:
        """What the server and the price list say. A self-hosted model is looked up each time, as it may be reloaded."""
        if self._known.info and 0 <= time.time() - self._known.looked_up_at < _FRESH_SECONDS:
            return self._known.info
        found = look_up()
        if found[0].prices != FREE:
            self._known.info, self._known.looked_up_at = found, time.time()
            self._save()
        return found

    def _save(self) -> None:
        if self._path:
            with suppress(OSError):
                system.write_atomically(self._path, self._known.model_dump_json().encode())
