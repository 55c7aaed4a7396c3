"""Says what a column's reading set aside, and what in the column could still mislead."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from chatbot.common import dates, numbers
from chatbot.common.text import count, listed, one_line
from chatbot.data.readers.base import Note
from chatbot.data.readers.columns.field import Field
from chatbot.data.readers.columns.rewrites import FLAG

_MOST_NAMED = 5
_ROUNDED_BY_A_SPREADSHEET = re.compile(r"\d[.,]\d{1,5}E\+1[1-9]")


def remarks_on(one: Field, earlier: list[Note]) -> list[Note]:
    """`earlier` are the notes that have been made already. A cell that one of their choices is about needs no more."""
    notes = [Note(f"In {one.name!r}, {one.rewrites.doubt}", True)] if one.rewrites.doubt else []
    chosen = {note.choice.key for note in earlier if note.choice}
    if odd := {text: times for text, times in one.odd.items() if f"{text} in {one.name}" not in chosen}:
        has_figures = any(re.search(r"[1-8]", text) for text in odd)
        said = f"{one.name!r} has no value in {count(sum(odd.values()), 'row')}, where the file has {named(odd)}."
        notes.append(Note(said, True, affects_figures=has_figures))
    if one.numbers:
        notes += _remarks_on_numbers(one)
    if one.kind == "text":
        notes += _remarks_on_text(one)
    return [replace(note, column=one.name) for note in notes]


def named(cells: Mapping[str, int]) -> str:
    """Each of these cells, with its count if it occurs more than once."""
    shown = [repr(one_line(text, 30)) + (f" ({times:,})" if times > 1 else "") for text, times in cells.items()]
    return listed(shown, _MOST_NAMED)


def _remarks_on_numbers(one: Field) -> list[Note]:
    notes = []
    if unit := one.numbers[0].unit:
        notes.append(Note(f"{one.name!r} is in {unit}, and is read as plain numbers."))
    if (FLAG, "") in one.rewrites.steps:
        flagged = {text: one.counts[text] for text in one.values if re.search(FLAG, text)}
        said = f"In {one.name!r}, the marks after figures are left out: {named(flagged)}."
        notes.append(Note(said, True, affects_figures=False))
    if rounded := next(filter(_ROUNDED_BY_A_SPREADSHEET.fullmatch, one.values), None):
        notes.append(Note(f"In {one.name!r}, {rounded} may be a long id that has lost its last digits.", True))
    if one.kind == "integer" and re.search(r"(?i)(?<![a-z])(date|datum|day|time|timestamp|ts)(?![a-z])|_at$", one.name):
        counts = list(map(one.value_of, one.values))
        if all(20_000 < day < 70_000 for day in counts) and "time" not in one.name.lower():
            notes.append(Note(f"{one.name!r} may hold a spreadsheet's day numbers; it is read as numbers.", True))
        for unit, second in (("seconds", 1), ("milliseconds", 1000)):
            if all(9e8 < moment / second < 4e9 for moment in counts):
                notes.append(Note(f"{one.name!r} may hold {unit} since 1970; it is read as numbers."))
    return notes


def _remarks_on_text(one: Field) -> list[Note]:
    values = one.values
    if numbers.is_identifier(values):
        return [Note(f"{one.name!r} is kept as text, so that ids such as {min(values)} lose no digit.")]
    if all(re.fullmatch(r"\d+(\.\d+)?", value) for value in values):  # They are versions, or clauses.
        return []
    sample = values[:500]
    for what, fits in (("numbers", numbers.looks_like_number), ("dates", dates.looks_like_date)):
        odd = [value for value in sample if not fits(value)]
        if sample and len(odd) <= len(sample) / 3:
            reason = f"values such as {odd[0][:40]!r} are not" if odd else "they are written in several ways"
            said = f"{one.name!r} looks like {what}, but {reason}, so it is read as text."
            return [Note(said, True, affects_figures=False)]
    spellings = defaultdict(set)
    for value in values if len(values) <= 50 else []:
        spellings[" ".join(unicodedata.normalize("NFKC", value).casefold().split()).rstrip(".")].add(value)
    twins = [sorted(found) for found in spellings.values() if len({unicodedata.normalize("NFC", v) for v in found}) > 1]
    return [
        Note(f"{one.name!r} has both {a!r} and {b!r}, which count as different.", True, affects_figures=False)
        for a, b, *_ in twins[:1]
    ]
