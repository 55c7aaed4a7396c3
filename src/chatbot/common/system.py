"""Operating system helpers: file operations that survive crashes and races, and background processes."""

import errno
import fcntl
import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from chatbot.common import temporary

_LONGEST_EXIT = 10
# A watcher reads the pipe from the parent, which closes however the parent ends, and then kills the process group.
_DIE_WITH_PARENT = 'exec 3<&0 </dev/null; (read -r _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" 3<&-'


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """Yields a temporary file, which replaces `path` once it is completely written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with temporary.path_in(path.parent, ".ask-draft-") as draft:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


def write_atomically(path: Path, content: bytes, mode: int = 0o666) -> None:
    with replacing(path, mode) as file:
        file.write(content)


@contextmanager
def locked(path: Path, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
    """Holds a lock that the kernel frees if the process dies. Without `wait`, raises BlockingIOError if it is taken."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        yield


def is_locked(path: Path) -> bool:
    """Whether someone holds the exclusive lock."""
    if not path.exists():
        return False
    try:
        with locked(path, shared=True, wait=False):
            return False
    except BlockingIOError:
        return True


@contextmanager
def holding_pid(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Holds a lock whose file has this process's id, for `kill_holder`."""
    with locked(path, wait=wait):
        path.write_text(str(os.getpid()))
        try:
            yield
        finally:
            path.write_text("")


def kill_holder(path: Path) -> bool:
    """Kills the process that is in `holding_pid`, and returns whether there was one."""
    if not is_locked(path):
        return False
    with suppress(ProcessLookupError, ValueError):  # The lock proves that the id is still that process's.
        os.kill(int(path.read_text()), signal.SIGKILL)
    deadline = time.monotonic() + _LONGEST_EXIT
    while is_locked(path) and time.monotonic() < deadline:
        time.sleep(0.02)
    return True


def link_or_copy(source: str | Path, target: str | Path) -> None:
    """Hard-links a file, or copies it if that fails. An existing target is left alone."""
    if not os.path.lexists(target):
        try:
            os.link(source, target)
        except OSError:
            shutil.copy2(source, target)


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Locks a user's folder without leaving a lock file in it, where its file system allows."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def variables_without_keys() -> dict[str, str]:
    return {
        name: value for name, value in os.environ.items() if not name.endswith(("API_KEY", "CHATBOT_DB", "PGPASSWORD"))
    }


def variables_for_uv() -> dict[str, str]:
    """The environment for an install, which uses pip's index if the user has set one."""
    variables = variables_without_keys()
    index = variables.get("PIP_INDEX_URL")
    return ({"UV_DEFAULT_INDEX": index} if index else {}) | variables


def start_detached(command: list[str], output: IO[bytes] | int, **options: Any) -> subprocess.Popen[bytes]:
    """Starts a process that Ctrl-C does not reach, and reaps it when it ends. `options` are those of `Popen`."""
    options = {"cwd": "/", "stdin": subprocess.DEVNULL, **options}
    process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True, **options)
    threading.Thread(target=process.wait, name="reaper", daemon=True).start()
    return process


@contextmanager
def child_process(command: list[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Runs a command in a process group of its own, which is killed when the block ends or this process dies."""
    wrapped = ["/bin/sh", "-c", _DIE_WITH_PARENT, "sh", *command]
    with subprocess.Popen(wrapped, stdin=subprocess.PIPE, process_group=0, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
