"""Validates a caller's question, schema and files before any work is done."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from chatbot.common.config import Settings
from chatbot.common.errors import UsageError
from chatbot.common.schemas import check_schema
from chatbot.common.text import well_formed
from chatbot.data import attachments
from chatbot.data.file_set import MOST_DESCRIBED
from chatbot.data.own_files import OUTPUTS
from chatbot.data.readers import archives
from chatbot.data.readers.base import Overrides
from chatbot.data.readers.files import read_file
from chatbot.data.readers.formats import is_unknown_binary
from chatbot.data.readers.plain import read_json

Files = Iterable[str | Path] | str | Path
_LONGEST_QUESTION, _LONGEST_INSTRUCTIONS = 50_000, 20_000


def checked_question(question: str) -> str:
    question = well_formed(question).strip()
    if not question:
        raise UsageError('The question is empty. Ask something, as in: ask "What is 15% of 240?"')
    if len(question) > _LONGEST_QUESTION:
        raise UsageError(f"The question has more than {_LONGEST_QUESTION:,} characters. Attach its data with --file.")
    return question


def checked_instructions(text: str) -> str:
    if len(text) > _LONGEST_INSTRUCTIONS:
        raise UsageError(
            f"--system has more than {_LONGEST_INSTRUCTIONS:,} characters. Attach a long text with --file."
        )
    return well_formed(text).strip()


def checked_schema(schema: object) -> dict[str, Any] | None:
    """Validates a JSON schema, given as a mapping or as a path."""
    if isinstance(schema, str | Path):
        return check_schema(read_json(Path(schema)), str(schema))
    return (
        None if schema is None else check_schema(dict(schema) if isinstance(schema, Mapping) else schema, "The schema")
    )


def as_list(files: Files) -> list[str | Path]:
    return [files] if isinstance(files, str | Path) else list(files)


def collect_files(
    files: Files, words: str, settings: Settings, tell: Callable[[str], None], *, for_model: bool
) -> dict[str, Path]:
    """Finds the files to attach. Unreadable files are refused only `for_model`: a user's script may open any."""
    # Only the first few files are read now. Errors in the rest show when they are used.
    looked_into, overrides = itertools.count(), Overrides.of(settings, tell)

    def check(path: Path) -> None:
        if is_unknown_binary(path) and for_model:
            raise UsageError(f"{path} is binary, and of no format that ask knows. `ask run SCRIPT.py` can take it.")
        if for_model and archives.is_archive(path.name):
            archives.members(path, overrides.cache)
        elif for_model and next(looked_into) < MOST_DESCRIBED:
            read_file(path, overrides)

    own = [settings.home, settings.cache, Path.cwd() / OUTPUTS, *filter(None, [settings.out])]
    return attachments.collect(as_list(files), words, Path.cwd(), check, tell, own)
