"""Checks that apply to any file, and text files in whichever encoding they were saved."""

import functools
import hashlib
import itertools
import json
import re
from pathlib import Path
from typing import Any

from chatbot.common.encodings import decode
from chatbot.common.errors import UsageError
from chatbot.common.text import size

LARGEST_TEXT = 20_000_000
DEEPEST_JSON = 200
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
    real = path.resolve() if status.st_size > _LARGEST_HASHED else path.absolute()  # Resolving is slow.
    return _fingerprint(real, status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)


@functools.lru_cache(maxsize=20_000)
def _fingerprint(path: Path, length: int, _inode: int, *times: int) -> str:
    if length > _LARGEST_HASHED:
        return hashlib.sha256(repr((path, length, times)).encode()).hexdigest()[:32]
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def read_text(path: Path, given: str | None = None) -> str:
    check_readable(path)
    length = path.stat().st_size
    if length > LARGEST_TEXT:
        raise UsageError(f"{path} is {size(length)}; the limit for reading a file as text is {size(LARGEST_TEXT)}.")
    text = decode(path.read_bytes(), given)
    if text is None:
        raise UsageError(f"{path} is binary, not text.")
    return text


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), path)


def parse_json(text: str, path: Path) -> Any:
    try:
        return load_json(text, path)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise UsageError(f"{path} is not valid JSON: {error.msg} at {place}.") from error


def load_json(text: str, name: object) -> Any:
    """As `json.loads`, but raises UsageError for a value that is nested too deeply for later steps to walk."""
    too_deep = f"{name} is nested too deeply; the limit for JSON is {DEEPEST_JSON} levels."
    try:
        value = json.loads(text)
    except RecursionError:
        raise UsageError(too_deep) from None
    if text.count("[") + text.count("{") > DEEPEST_JSON and _depth(value) > DEEPEST_JSON:
        raise UsageError(too_deep)
    return value


def _depth(value: Any) -> int:
    depth, level = 0, [value] if isinstance(value, list | dict) else []
    while level:
        depth += 1
        children = itertools.chain.from_iterable(one.values() if isinstance(one, dict) else one for one in level)
        level = [child for child in children if type(child) in (list, dict)]
    return depth
