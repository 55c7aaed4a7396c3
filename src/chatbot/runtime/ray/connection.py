"""The driver's connection to the agent, in lines of JSON. Each reply carries the id of its request."""

import itertools
import json
import os
import queue
import re
import socket
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from chatbot.common import system
from chatbot.common.cancellation import Cancellation
from chatbot.common.errors import ClusterLost
from chatbot.common.text import one_line
from chatbot.runtime.ray import address as addresses
from chatbot.runtime.ray import faults

_SOURCE = Path(__file__).resolve().parents[3]
_SECRET = re.compile(
    r"^(CHATBOT_|OPENAI_|RAY_ADDRESS$|RAY_API_SERVER)|^(?!RAY_|UV_).*(KEY|TOKEN|SECRET|PASSWORD)", re.I
)
_RAY_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_AUTO_CONNECT": "0",
    # Under `uv run`, Ray would pack the agent's working folder, which is the root of the disk, for the nodes.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
_LOG_TAIL = 20_000
_Message = dict[str, Any] | None


class ClusterConnection:
    """Starts the agent at the first request. With no `address`, the agent starts a private cluster."""

    def __init__(self, address: str | None, cancel: Cancellation) -> None:
        self.address = address
        self._cancel = cancel
        self._lock = threading.Lock()
        self._ids = itertools.count()
        self._waiting: dict[int, queue.SimpleQueue[_Message]] = {}
        self._socket: socket.socket | None = None
        self._end: str | None = None
        """Why the agent exited, once it has."""

    def ask(
        self, action: str, *, on_text: Callable[[str], None] = print, patience: float | None = None, **arguments: Any
    ) -> Any:
        """Sends a request and returns the reply. Raises the agent's error, ClusterLost or TimeoutError."""
        replies: queue.SimpleQueue[_Message] = queue.SimpleQueue()
        with self._lock:
            channel = self._socket = self._socket or self._start()
            request_id = next(self._ids)
            self._waiting[request_id] = replies
            if self._end is not None:
                replies.put(None)
            with suppress(OSError):  # The listener sees it too, and says why.
                channel.sendall(json.dumps({"id": request_id, "action": action, **arguments}).encode() + b"\n")
        try:
            with self._cancel.calling(lambda: replies.put(None)):
                while (reply := replies.get(timeout=patience)) and "text" in reply:
                    on_text(reply["text"])
        except queue.Empty:
            raise TimeoutError from None
        finally:
            del self._waiting[request_id]
        self._cancel.check()
        if reply is None:
            raise ClusterLost(f"The Ray cluster was lost: {self._end}")
        faults.check(reply)
        return reply["value"]

    def close(self) -> None:
        """Disconnects. The agent then cancels its work, and stops a private cluster."""
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_WR)

    def _start(self) -> socket.socket:
        addresses.check_installed()
        if self.address:
            addresses.check_reachable(self.address)
        ours, theirs = socket.socketpair()
        env = {name: value for name, value in os.environ.items() if not _SECRET.search(name)} | _RAY_SETTINGS
        if not _SOURCE.name.endswith("-packages"):  # A clone, which is not installed.
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(_SOURCE), env.get("PYTHONPATH")]))
        command = [sys.executable, "-P", "-m", "chatbot.runtime.ray.agent", str(theirs.fileno()), self.address or ""]
        log = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            process = system.start_detached(command, log, env=env, pass_fds=[theirs.fileno()])

        def listen() -> None:
            with ours, log:
                with suppress(OSError), ours.makefile("rb") as lines:
                    for reply in (json.loads(line) for line in lines if line.endswith(b"\n")):
                        if replies := self._waiting.get(reply["id"]):
                            replies.put(reply)
                process.wait()
                log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_TAIL))
                words = _fatal_error(log.read().decode(errors="replace"))
            with self._lock:
                self._end = words
                for replies in list(self._waiting.values()):
                    replies.put(None)

        threading.Thread(target=listen, name="ray-link", daemon=True).start()
        return ours


def _fatal_error(log: str) -> str:
    """The fatal error in the agent's log. Ray prints it before a stack trace."""
    fatal = re.findall(r"Check failed: \S+(?: \|\| \S+)? (.+)|\] \S+:\d+: (Failed to connect to GCS within .+?\.)", log)
    return one_line("".join(fatal[-1]) if fatal else log.strip().rpartition("\n")[2] or "its connection ended.", 500)
