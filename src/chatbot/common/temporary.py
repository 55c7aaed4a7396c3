"""Temporary files and folders. They are deleted however this process ends, even if it is killed."""

import functools
import json
import secrets
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, cast

from chatbot.common import janitor

_telling = threading.Lock()


@contextmanager
def path_in(parent: Path, prefix: str) -> Iterator[Path]:
    """An unused path. Whatever is there when the block ends is deleted."""
    path = parent.absolute() / f"{prefix}{secrets.token_hex(6)}"
    _tell_janitor(path, is_in_use=True)
    try:
        yield path
    finally:
        janitor.remove(path)
        _tell_janitor(path, is_in_use=False)


@contextmanager
def folder(parent: Path | None = None, prefix: str = "ask-") -> Iterator[Path]:
    """A new folder that only this user can read; by default in the system's temporary folder."""
    with path_in(parent or Path(tempfile.gettempdir()).resolve(), prefix) as path:
        path.mkdir(0o700)
        yield path


def _tell_janitor(path: Path, *, is_in_use: bool) -> None:
    with _telling, suppress(OSError):  # Without it, only a kill leaves anything behind.
        _janitor().write(json.dumps([is_in_use, str(path)]).encode() + b"\n")


@functools.cache
def _janitor() -> IO[bytes]:
    command, silent = [sys.executable, "-I", "-S", janitor.__file__], subprocess.DEVNULL
    process = subprocess.Popen(
        command, bufsize=0, stdin=subprocess.PIPE, stdout=silent, stderr=silent, cwd="/", env={}, start_new_session=True
    )
    threading.Thread(target=process.wait, name="reaper", daemon=True).start()
    return cast(IO[bytes], process.stdin)
