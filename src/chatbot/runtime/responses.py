"""Keeps what scripts were sent, in their run's folder, so that nothing in that run asks for it again."""

import hashlib
import json
import threading
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from chatbot.common import system
from chatbot.common.errors import TaskError
from chatbot.common.text import size
from chatbot.runtime.http import Fetched

MOST_REQUESTS = 1000
_MOST_BYTES = 1_000_000_000
_SUFFIX = ".response"


class ResponseStore:
    """A file for each response: a line of JSON, and then its body. Only the host can write there."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._lock = threading.Lock()

    def turn(self, request: str) -> threading.Lock:
        """Held while a request is made, so that scripts which make the same one at once share it."""
        with self._lock:
            return self._locks[request]

    def get(self, request: str) -> Fetched | None:
        return read_response(self._path(request))

    def put(self, request: str, response: Fetched) -> None:
        head = {name: value for name, value in vars(response).items() if name != "body"}
        system.write_atomically(self._path(request), json.dumps(head).encode() + b"\n" + response.body, 0o600)

    def forget(self, request: str) -> None:
        self._path(request).unlink(missing_ok=True)

    def paths(self) -> list[Path]:
        return list(self._folder.glob(f"*{_SUFFIX}"))

    def count_request(self, task: str) -> None:
        """Counts a request that is about to be made. Raises TaskError if the task has reached a limit."""
        with self._lock:
            requests, received = self._usage(task)
            if requests >= MOST_REQUESTS:
                message = f"A task may make at most {MOST_REQUESTS:,} requests, and this one has made them."
                raise TaskError("repairable", "TooManyRequests", message)
            if received >= _MOST_BYTES:
                raise TaskError("repairable", "TooLarge", f"A task may download at most {size(_MOST_BYTES)}.")
            self._set_usage(task, requests + 1, received)

    def count_bytes(self, task: str, number: int) -> None:
        with self._lock:
            requests, received = self._usage(task)
            self._set_usage(task, requests, received + number)

    def _usage(self, task: str) -> tuple[int, int]:
        with suppress(FileNotFoundError, ValueError):
            requests, received = json.loads((self._folder / f"{task}.usage").read_bytes())
            return requests, received
        return 0, 0

    def _set_usage(self, task: str, requests: int, received: int) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / f"{task}.usage").write_text(json.dumps([requests, received]))

    def _path(self, request: str) -> Path:
        return self._folder / f"{hashlib.sha256(request.encode()).hexdigest()}{_SUFFIX}"


def read_response(path: Path) -> Fetched | None:
    try:
        head, _, body = path.read_bytes().partition(b"\n")
    except FileNotFoundError:
        return None
    return Fetched(**json.loads(head), body=body)
