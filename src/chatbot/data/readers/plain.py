"""Text files, in whichever encoding they were saved."""

import json
from pathlib import Path
from typing import Any

from chatbot.common.encodings import decode
from chatbot.common.errors import UsageError
from chatbot.common.text import size

LARGEST_TEXT = 20_000_000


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


def read_text(path: Path, legacy: str | None = None) -> str:
    check_readable(path)
    if (length := path.stat().st_size) > LARGEST_TEXT:
        raise UsageError(f"{path} is {size(length)}; the limit for reading a file as text is {size(LARGEST_TEXT)}.")
    if (text := decode(path.read_bytes(), legacy)) is None:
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
