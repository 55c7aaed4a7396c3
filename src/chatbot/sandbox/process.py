"""Runs one command under limits, keeps the head and tail of what it prints, and leaves no process behind."""

import os
import selectors
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal, cast

import psutil

from chatbot.cancellation import Cancellation
from chatbot.sandbox.base import CHILD

_KEPT_BYTES = 50_000
_WATCH_EVERY = 0.2
_GRACE = 2.0
_HELPER_PROCESSES = 2  # Bubblewrap's own.
_LEAST_ADDRESSABLE_MB = 2048  # With less, numpy hangs and pandas crashes rather than raise MemoryError.

Exceeded = Literal["time", "memory", "processes"]


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory_mb: int
    processes: int
    file_mb: int


@dataclass(frozen=True)
class Exit:
    """`status` is 128 plus the signal's number if one ended it."""

    status: int
    stdout: str
    stderr: str
    exceeded: Exceeded | None


class _HeadAndTail:
    def __init__(self) -> None:
        self._head = self._tail = b""
        self._total = 0

    def add(self, chunk: bytes) -> None:
        self._total += len(chunk)
        room = _KEPT_BYTES - len(self._head)
        self._head += chunk[:room]
        self._tail = (self._tail + chunk[room:])[-_KEPT_BYTES:]

    def text(self) -> str:
        cut = self._total - len(self._head) - len(self._tail)
        gap = f"\n[… {cut:,} bytes of output left out …]\n".encode() if cut else b""
        return (self._head + gap + self._tail).decode(errors="replace")


def run_limited(
    python: Path, command: Sequence[str], cwd: Path, env: Mapping[str, str], limits: Limits, cancel: Cancellation
) -> Exit:
    """The supervisor ends every process once its standard input closes: on our word, or when we die."""
    sizes = max(limits.memory_mb, _LEAST_ADDRESSABLE_MB) * 2**20, limits.file_mb * 2**20
    supervised = [str(python), "-I", "-S", str(CHILD / "supervise.py"), *map(str, sizes), *command]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        supervised, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
    ) as process:
        lifeline, stdout, stderr = cast(list[IO[bytes]], [process.stdin, process.stdout, process.stderr])
        outputs = {stdout.fileno(): _HeadAndTail(), stderr.fileno(): _HeadAndTail()}
        with cancel.calling(lifeline.close):
            exceeded = _watch(process.pid, outputs, limits, lifeline)
        lifeline.close()
        try:
            process.wait(_GRACE)
        except subprocess.TimeoutExpired:
            process.kill()
    cancel.check()
    printed, complaints = (output.text() for output in outputs.values())
    return Exit(process.returncode, printed, complaints, exceeded)


def _watch(pid: int, outputs: dict[int, _HeadAndTail], limits: Limits, lifeline: IO[bytes]) -> Exceeded | None:
    deadline = time.monotonic() + limits.seconds
    next_look = min(time.monotonic() + _WATCH_EVERY, deadline)
    exceeded: Exceeded | None = None
    with selectors.DefaultSelector() as selector:
        for descriptor in outputs:
            selector.register(descriptor, selectors.EVENT_READ)
        while selector.get_map():
            for key, _ in selector.select(max(0, next_look - time.monotonic())):
                if chunk := os.read(key.fd, 2**16):
                    outputs[key.fd].add(chunk)
                else:
                    selector.unregister(key.fd)
            if (now := time.monotonic()) >= next_look and selector.get_map():
                if exceeded:
                    break
                if exceeded := "time" if now >= deadline else _overuse(pid, limits):
                    lifeline.close()
                next_look = now + _GRACE if exceeded else min(now + _WATCH_EVERY, deadline)
    return exceeded


def _overuse(pid: int, limits: Limits) -> Exceeded | None:
    """Counted from outside, because the kernel's limits are per process, exempt root, or are missing on macOS."""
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
