"""Checks that apply to any file, and text files in whichever encoding they were saved."""

import functools
import hashlib
import json
import re
from pathlib import Path
from typing import Any

from chatbot.common.encodings import decode
from chatbot.common.errors import UsageError
from chatbot.common.text import size

LARGEST_TEXT = 20_000_000
_LARGEST_HASHED = 100_000_000
_KEY_FILE = re.compile(r"\.(env|pem|key|p12|pfx|ppk|kdbx)$|^id_(rsa|dsa|ecdsa|ed25519)|^credentials")


def check_readable(path: Path) -> None:
    """Raises UsageError unless this is a regular file with something in it."""
    try:
        if path.is_dir():
            raise UsageError(f"{path} is a folder, not a file.")
        if path.stat() and not path.is_file():
            raise UsageError(f"{path} is not a regular file.")
        with path.open("rb") as file:
            if not file.read(1):
                raise UsageError(f"{path} is empty.")
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error


def is_private(relative: Path) -> bool:
    """Whether a file is hidden, or is named like one that holds a key."""
    return any(part.startswith(".") for part in relative.parts) or bool(_KEY_FILE.search(relative.name.lower()))


def fingerprint(path: Path) -> str:
    """A key for what a file holds. Copies of a file have the same key, unless it is too large to be hashed.

    The key of such a file has the time of its inode's last change, which no program can set back.
    """
    status = path.stat()
    return _fingerprint(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@functools.lru_cache(maxsize=20_000)
def _fingerprint(path: Path, length: int, *times: int) -> str:
    if length > _LARGEST_HASHED:
        return hashlib.sha256(repr((path, length, times)).encode()).hexdigest()[:32]
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def read_text(path: Path, legacy: str | None = None) -> str:
    check_readable(path)
    length = path.stat().st_size
    if length > LARGEST_TEXT:
        raise UsageError(f"{path} is {size(length)}; the limit for reading a file as text is {size(LARGEST_TEXT)}.")
    text = decode(path.read_bytes(), legacy)
    if text is None:
        raise UsageError(f"{path} is binary, not text.")
    return text


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), path)


def parse_json(text: str, path: Path) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise UsageError(f"{path} is not valid JSON: {error.msg} at {place}.") from error
