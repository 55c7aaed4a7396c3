"""Spaces searches out and caches their results, because engines block frequent callers."""

import functools
import hashlib
import json
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from chatbot.common import system
from chatbot.common.errors import Deferred
from chatbot.tools.search.engines import Hit

_FRESH_SECONDS = 600
_LONGEST_SLEEP = 0.2
_GAP_FOR_DDGS, _GAP_FOR_SEARXNG = 0.7, 0.02


class RateLimiter:
    """Limits the rate of one engine's searches, across all the runs of a process."""

    def __init__(self, gap: float) -> None:
        self._gap = gap
        self._next = 0.0
        self._lock = threading.Lock()

    def take_turn(self) -> None:
        """Waits for the next free slot. If that is far off, raises Deferred so that no worker is held."""
        with self._lock:
            wait = self._next - time.monotonic()
            if wait > _LONGEST_SLEEP:
                raise Deferred(wait)
            time.sleep(max(wait, 0))
            self._next = time.monotonic() + self._gap

    def hold(self, seconds: float) -> None:
        """Delays all searches, after the engine has refused one."""
        with self._lock:
            self._next = max(self._next, time.monotonic() + seconds)


@functools.cache
def limiter_of(engine: str) -> RateLimiter:
    return RateLimiter(_GAP_FOR_DDGS if engine == "ddgs" else _GAP_FOR_SEARXNG)


class RecentSearches:
    """The results of the last few minutes, as files, so that the next command has them too."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._locks: dict[Path, threading.Lock] = {}
        self._cleared_at = -math.inf

    def get(self, engine: str, query: str, search: Callable[[], list[Hit]]) -> list[Hit]:
        digest = hashlib.sha256(f"{engine} {' '.join(query.lower().split())}".encode())
        path = self._folder / f"{digest.hexdigest()[:32]}.json"
        with self._locks.setdefault(path, threading.Lock()):  # Tasks that ask the same at once share one search.
            self._clear_stale()
            with suppress(OSError, ValueError):
                return list(json.loads(path.read_bytes()))
            hits = search()
            with suppress(OSError):
                system.write_atomically(path, json.dumps(hits).encode(), 0o600)
            return hits

    def _clear_stale(self) -> None:
        if time.monotonic() - self._cleared_at < _FRESH_SECONDS / 10:
            return
        self._cleared_at = time.monotonic()
        for path in self._folder.glob("*.json"):
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > _FRESH_SECONDS:
                    path.unlink()
