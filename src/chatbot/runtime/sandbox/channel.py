"""Carries a script's calls of `fetch`, `search` and `find` to the host; `child/calls.py` is the other end.

For each call the script sends one byte, and is sent a new connection. So its threads and forks can call at once.
On that connection it writes a line of JSON, and reads a line of JSON and then any bytes that belong to the reply.
"""

import json
import selectors
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError

from chatbot.common.errors import TaskError

_MOST_AT_ONCE = 8
_MOST_UNTIMED = 5000
_LONGEST_CALL = 2**14
_SECONDS_TO_TRANSFER = 30
_CALL = TypeAdapter(tuple[str, str])


@dataclass(frozen=True)
class Reply:
    value: Any
    content: bytes = b""


Serve = Callable[[str, str], Reply]
"""Takes a call's name and its argument, which are not to be trusted. A TaskError is raised again in the script."""


def refuse(name: str, argument: str) -> Reply:
    raise TaskError("permanent", "NoHost", f"This script cannot call {name}().")


class Channel:
    """The two ends that last as long as a script's process."""

    def __init__(self) -> None:
        self.ours, self.theirs = socket.socketpair()
        self.ours.setblocking(False)

    def close(self) -> None:
        self.ours.close()
        self.theirs.close()

    @contextmanager
    def serving(self, serve: Serve) -> Iterator["Calls"]:
        """Serves one script, cell or item. What it leaves unread does not reach the next."""
        calls = Calls(self.ours, serve)
        try:
            yield calls
        finally:
            calls.end()
            for end in (self.ours, self.theirs):
                with suppress(OSError):
                    while end.recv(2**16, socket.MSG_DONTWAIT):
                        pass
        if calls.fault:
            raise calls.fault


class Calls:
    """The calls of one script, which are served on threads so that its limits are still watched."""

    def __init__(self, channel: socket.socket, serve: Serve) -> None:
        self.channel = channel
        self.fault: Exception | None = None
        """An error that is the host's own, such as a full disk."""
        self._serve = serve
        self._lock = threading.Lock()
        self._unserved = self._threads = 0
        self._untimed: set[bytes] = set()
        self._waits = 0
        self._waiting_since = self._waited = 0.0

    @property
    def seconds_waited(self) -> float:
        """How long the script has waited for the host. A repeated call is left out, or a loop might never time out."""
        with self._lock:
            return self._waited + (time.monotonic() - self._waiting_since if self._waits else 0)

    def accept_from(self, ready: list[int], selector: selectors.BaseSelector) -> None:
        """Takes on a call, if the channel is among the ready descriptors."""
        if self.channel.fileno() not in ready:
            return
        if not self.channel.recv(1):  # The script has shut it.
            selector.unregister(self.channel)
            return
        with self._lock:
            self._unserved += 1
            if self._threads < _MOST_AT_ONCE:
                self._threads += 1
                threading.Thread(target=self._work, name="script call", daemon=True).start()

    def end(self) -> None:
        with self._lock:
            self._unserved = 0

    def _work(self) -> None:
        while connection := self._connect():
            with connection, suppress(OSError):
                connection.settimeout(_SECONDS_TO_TRANSFER)
                with connection.makefile("rb") as stream:
                    call = stream.readline(_LONGEST_CALL)
                with self._waiting_for(call):
                    reply = self._reply_to(call)
                connection.sendall(reply)

    def _connect(self) -> socket.socket | None:
        """A connection for the next call. None, if there is no call, ends the thread."""
        with self._lock:
            if not self._unserved:
                self._threads -= 1
                return None
            self._unserved -= 1
            ours, theirs = socket.socketpair()
            with theirs, suppress(OSError):
                socket.send_fds(self.channel, [b"!"], [theirs.fileno()])
            return ours

    def _reply_to(self, call: bytes) -> bytes:
        try:
            reply = self._serve(*_parsed(call))
            return json.dumps({"value": reply.value}, default=str).encode() + b"\n" + reply.content
        except Exception as error:
            if not isinstance(error, TaskError):
                self.fault = error
            return json.dumps({"error": str(error)}).encode() + b"\n"

    @contextmanager
    def _waiting_for(self, call: bytes) -> Iterator[None]:
        with self._lock:
            is_untimed = call not in self._untimed and len(self._untimed) < _MOST_UNTIMED
            if is_untimed:
                self._untimed.add(call)
                self._count_waits(+1)
        try:
            yield
        finally:
            with self._lock:
                if is_untimed:
                    self._count_waits(-1)

    def _count_waits(self, change: int) -> None:
        now = time.monotonic()
        self._waited += now - self._waiting_since if self._waits else 0
        self._waits, self._waiting_since = self._waits + change, now


def _parsed(call: bytes) -> tuple[str, str]:
    try:
        return _CALL.validate_json(call)
    except ValidationError:
        raise TaskError("repairable", "BadCall", "The call could not be read.") from None
