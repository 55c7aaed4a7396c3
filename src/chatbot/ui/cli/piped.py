"""Standard input as an attached file."""

import os
import select
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from chatbot.common.cache import Cache
from chatbot.common.config import load_settings
from chatbot.common.errors import UsageError
from chatbot.common.text import size
from chatbot.data.attachments import LARGEST_TOTAL
from chatbot.data.readers.formats import format_by_content
from chatbot.ui.cli.options import Options

_SUFFIXES = {name: f".{name}" for name in ("csv", "json", "html", "pdf", "parquet", "log", "sqlite", "duckdb")} | {
    "workbook": ".xlsx",
    "word": ".docx",
    "slides": ".pptx",
    "mail": ".eml",
    "text": ".txt",
    "image": ".png",
}
_PACKED = {b"PK\x03\x04": ".zip", b"\x1f\x8b": ".gz"}
_WAIT_TO_BEGIN = 1.0
_WAIT_FOR_MORE = 10.0


@contextmanager
def attached(files: list[str], options: Options, *, unasked: bool) -> Iterator[list[str | Path]]:
    """The files, plus standard input if `-` is among them or, with `unasked`, if something is piped in."""
    named: list[str | Path] = [name for name in files if name != "-"]
    is_asked_for = "-" in files
    if sys.stdin is None or not (is_asked_for or (unasked and not sys.stdin.isatty())):
        yield named
        return
    with Cache(load_settings(options).cache).scratch() as folder:  # There, a run keeps even a large input.
        path = Path(folder, "stdin")
        _copy_input(path, patient=is_asked_for)
        with path.open("rb") as file:
            head = file.read(2**16)
        yield [*named, path.rename(path.with_suffix(_suffix(head)))] if head.strip() else named


def _copy_input(path: Path, *, patient: bool) -> None:
    source = sys.stdin.fileno()
    with path.open("wb") as file:
        while True:
            wait = None if patient else _WAIT_FOR_MORE if file.tell() else _WAIT_TO_BEGIN
            if not select.select([source], [], [], wait)[0]:
                if file.tell():
                    raise UsageError(f"Piped input paused for {wait:g} s without ending. To wait for it, add: -f -")
                print("Standard input is idle, so it is ignored. To wait for it, add: -f -", file=sys.stderr)
                return
            chunk = os.read(source, 2**20)
            if not chunk:
                return
            file.write(chunk)
            if file.tell() > LARGEST_TOTAL:
                raise UsageError(f"Piped input is larger than the limit of {size(LARGEST_TOTAL)}.")


def _suffix(head: bytes) -> str:
    packed = next((suffix for start, suffix in _PACKED.items() if head.startswith(start)), "")
    return _SUFFIXES.get(format_by_content(head, "") or "", packed)
