"""What a model is told about a file."""

from pathlib import Path

from chatbot.readers.plain import decode
from chatbot.text import clip

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".parquet", ".jsonl", ".ndjson")
_LINES = 4


def is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES


def profile(path: Path, room: int) -> str:
    with path.open("rb") as file:
        text = decode(file.read(2**16)) or ""
    return clip("\n".join(text.splitlines()[:_LINES]), room)


def schema_of(path: Path) -> str:
    """The same for files that the same code can read in the same way."""
    with path.open("rb") as file:
        return repr(file.readline(2**16))
