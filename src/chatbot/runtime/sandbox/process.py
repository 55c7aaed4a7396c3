"""Runs one command under limits, keeps the head and tail of what it prints, and leaves no process behind."""

import json
import os
import selectors
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal, cast

import psutil

from chatbot.common.cancellation import Cancellation
from chatbot.runtime.sandbox.base import CHILD
from chatbot.runtime.sandbox.channel import Calls, Channel, Serve

_KEPT_BYTES = 50_000
_KEPT_FOR_A_PROMPT = 4000
_WATCH_EVERY = 0.2
_GRACE = 2.0
_HELPER_PROCESSES = 3  # Two are Bubblewrap's own, and one forks the items.
_LEAST_ADDRESSABLE_MB = 2048  # With less, numpy hangs and pandas crashes rather than raise MemoryError.

Exceeded = Literal["time", "memory", "processes"]
AskUser = Callable[[str, str], str | None]
"""Takes what a script has printed and its prompt, and gives the user's line."""


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory_mb: int
    processes: int
    file_mb: int


@dataclass(frozen=True)
class Exit:
    """How a process ended. `status` is 128 plus the signal's number if a signal ended it."""

    status: int
    stdout: str
    stderr: str
    exceeded: Exceeded | None


class HeadAndTail:
    """The start and the end of some output. If there is more, the whole goes to `overflow`, up to `most_bytes`."""

    def __init__(self, overflow: Path | None = None, most_bytes: int = 0) -> None:
        self._overflow, self._most_bytes = overflow, most_bytes
        self.clear()

    def clear(self) -> None:
        if self._overflow:
            self._overflow.unlink(missing_ok=True)
        self._head = self._tail = self._new = b""
        self._total = 0

    def add(self, chunk: bytes) -> None:
        if self._overflow and 2 * _KEPT_BYTES < self._total + len(chunk) <= self._most_bytes:
            with self._overflow.open("ab") as file:
                file.write(chunk if file.tell() else self._head + self._tail + chunk)
        self._total += len(chunk)
        self._new = (self._new + chunk)[-_KEPT_FOR_A_PROMPT:]
        room = _KEPT_BYTES - len(self._head)
        self._head += chunk[:room]
        self._tail = (self._tail + chunk[room:])[-_KEPT_BYTES:]

    def news(self) -> str:
        """The end of the output that arrived since the last call."""
        new, self._new = self._new, b""
        return new.decode(errors="replace")

    def text(self) -> str:
        cut = self._total - len(self._head) - len(self._tail)
        gap = f"\n[… {cut:,} bytes of output left out …]\n".encode() if cut else b""
        return (self._head + gap + self._tail).decode(errors="replace")


class _Dialogue:
    """Carries a script's `input()` to the user, and the reply back; see `child/prompting.py`."""

    def __init__(self, reply: AskUser, stdout: HeadAndTail) -> None:
        self.ours, self.theirs = socket.socketpair()
        self.ours.settimeout(_GRACE)
        self._reply = reply
        self._stdout = stdout

    def serve(self) -> bool:
        """Answers one `input()` call. Returns whether the script is still running."""
        with suppress(OSError):
            if asked := self.ours.recv(2**16):
                line = self._reply(self._stdout.news(), asked[1:].decode(errors="replace"))
                self.ours.sendall(json.dumps(line).encode() + b"\n")
                return True
        return False


class LimitedProcess:
    """A started command with resource limits. Its time counts from `wait`.

    The supervisor kills all its processes when its standard input closes: when we close it, or when we die.
    """

    def __init__(
        self,
        python: Path,
        command: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        limits: Limits,
        reply: AskUser | None,
        gate: int,
        overflow: Path,
    ) -> None:
        """`gate` is a descriptor that the command inherits. If it prints more than is kept, `overflow` has it all."""
        sizes = max(limits.memory_mb, _LEAST_ADDRESSABLE_MB) * 2**20, limits.file_mb * 2**20
        supervised = [str(python), "-I", "-S", str(CHILD / "supervise.py"), *map(str, sizes), *command]
        self._limits, self._printed, pipe = limits, HeadAndTail(overflow, sizes[1]), subprocess.PIPE
        self._dialogue = dialogue = _Dialogue(reply, self._printed) if reply else None
        with ExitStack() as stack:
            ends = [stack.enter_context(end).fileno() for end in (dialogue.ours, dialogue.theirs)] if dialogue else []
            self._channel = stack.enter_context(closing(Channel()))
            env = {**env, "ASK_CHANNEL": str(self._channel.theirs.fileno())}
            env = {**env, "ASK_DIALOGUE": str(ends[1])} if ends else env
            self._process = stack.enter_context(
                subprocess.Popen(
                    supervised,
                    cwd=cwd,
                    env=env,
                    stdin=pipe,
                    stdout=pipe,
                    stderr=pipe,
                    pass_fds=[gate, self._channel.theirs.fileno(), *ends[1:]],
                    start_new_session=True,
                )
            )
            stack.callback(self._end)
            self.close = stack.pop_all().close

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def wait(self, cancel: Cancellation, serve: Serve, pause: socket.socket | None = None) -> Exit:
        """Waits until the command ends, or until it sends a byte through `pause`, after which it keeps running."""
        process, complaints = self._process, HeadAndTail()
        self._printed.clear()
        lifeline, stdout, stderr = cast(list[IO[bytes]], [process.stdin, process.stdout, process.stderr])
        outputs = {stdout.fileno(): self._printed, stderr.fileno(): complaints}
        with cancel.calling(lifeline.close), self._channel.serving(serve) as calls:
            exceeded = _watch(process.pid, outputs, self._dialogue, calls, self._limits, lifeline, pause)
        if lifeline.closed or not outputs:
            self.close()
        cancel.check()
        return Exit(process.returncode or 0, self._printed.text(), complaints.text(), exceeded)

    def _end(self) -> None:
        cast(IO[bytes], self._process.stdin).close()
        try:
            self._process.wait(_GRACE)
        except subprocess.TimeoutExpired:
            self._process.kill()


def _watch(
    pid: int,
    outputs: dict[int, HeadAndTail],
    dialogue: _Dialogue | None,
    calls: Calls,
    limits: Limits,
    lifeline: IO[bytes],
    pause: socket.socket | None,
) -> Exceeded | None:
    deadline = time.monotonic() + limits.seconds
    next_look = min(time.monotonic() + _WATCH_EVERY, deadline)
    exceeded: Exceeded | None = None
    with selectors.DefaultSelector() as selector:
        for descriptor in [
            *outputs,
            *(end.fileno() for end in (dialogue and dialogue.ours, calls.channel, pause) if end),
        ]:
            selector.register(descriptor, selectors.EVENT_READ)
        while outputs:
            ready = [key.fd for key, _ in selector.select(max(0, next_look - time.monotonic()))]
            for descriptor in _read_from(ready, outputs):
                selector.unregister(descriptor)
                del outputs[descriptor]
            calls.accept_from(ready, selector)
            if pause and ready == [pause.fileno()] and pause.recv(1):
                break
            if dialogue and ready == [dialogue.ours.fileno()]:  # Not before all that it has printed is in.
                asked_at = time.monotonic()
                if not dialogue.serve():
                    selector.unregister(dialogue.ours)
                deadline += time.monotonic() - asked_at  # The user's time is not the script's.
            now = time.monotonic()
            if now >= next_look and outputs:
                if exceeded:
                    break
                seconds_left = deadline + calls.seconds_waited - now
                if exceeded := "time" if seconds_left <= 0 else _overuse(pid, limits):
                    lifeline.close()
                next_look = now + (_GRACE if exceeded else min(_WATCH_EVERY, seconds_left))
    return exceeded


def _read_from(ready: list[int], outputs: dict[int, HeadAndTail]) -> list[int]:
    """Reads the ready descriptors, and returns those that reached end of file."""
    chunks = {descriptor: os.read(descriptor, 2**16) for descriptor in outputs.keys() & ready}
    for descriptor, chunk in chunks.items():
        outputs[descriptor].add(chunk)
    return [descriptor for descriptor, chunk in chunks.items() if not chunk]


def _overuse(pid: int, limits: Limits) -> Exceeded | None:
    """The limit that a process tree exceeds, if any. The kernel's limits apply only to single processes."""
    try:
        family = psutil.Process(pid).children(recursive=True)
    except psutil.Error:
        return None
    if len(family) > limits.processes + _HELPER_PROCESSES:
        return "processes"
    memory = 0
    for member in family:
        with suppress(psutil.Error):
            memory += member.memory_info().rss
    return "memory" if memory > limits.memory_mb * 2**20 else None
