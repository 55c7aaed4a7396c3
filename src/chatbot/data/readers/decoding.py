"""A file's encoding, and the notes that say where its letters may be wrong."""

import os
from dataclasses import replace
from pathlib import Path

from chatbot.common.encodings import Encoding, detect_encoding, telling_part
from chatbot.common.errors import UsageError
from chatbot.data.readers.base import Note, Table

_PIECE = 2**20
_MOST_PIECES = 32


def encoding_of(path: Path, given: str | None, *, in_full: bool = False) -> Encoding:
    """A text file's encoding. Unless `in_full`, a huge file is judged by pieces spread over it."""
    length = path.stat().st_size
    skipped = 0 if in_full else max(length // _MOST_PIECES - _PIECE, 0)
    with path.open("rb") as file:
        sample = file.read(_PIECE)
        if b"\0" not in sample:  # UTF-16 and UTF-32 show at once, and cannot be cut at the ends of lines.
            sample += file.readline(_PIECE)
            while len(sample) < _PIECE * 4 and file.tell() < length:
                if skipped:
                    file.seek(skipped, os.SEEK_CUR)
                    file.readline(_PIECE)
                piece = file.read(_PIECE) + file.readline(_PIECE)
                sample += b"" if piece.isascii() else telling_part(piece)
    encoding = detect_encoding(sample, given)
    if encoding is None:
        raise UsageError(f"{path} is binary, not text.")
    return encoding


def doubts_about_text(text: str, encoding: Encoding) -> list[Note]:
    doubt = encoding.doubt([text])
    notes = [Note(doubt, is_doubt=True)] if doubt else []
    if "\ufffd" in text[:-1]:
        notes.append(Note("Some characters are damaged, and are shown as \ufffd."))
    return notes


def with_doubts(table: Table, encoding: Encoding) -> Table:
    """The table, with a doubt for each column whose name or text has letters that a rival encoding reads otherwise."""
    if not encoding.is_guess:
        return table
    notes = []
    for column in table.columns:
        doubt = encoding.doubt([column.name, *(value for value in column.counts if isinstance(value, str))])
        has_unseen_text = column.kind == "text" and (table.is_sampled or column.distinct > len(column.counts))
        if has_unseen_text and encoding.rivals and not doubt:
            doubt = f"The encoding is a guess: {encoding.name}. If letters look wrong, pass --encoding NAME."
        if doubt:
            notes.append(Note(doubt, is_doubt=True, column=column.name, affects_figures=False))
    return replace(table, notes=[*table.notes, *notes])
