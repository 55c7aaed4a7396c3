"""Tells the user what in the reading of a file bears on a script's result, and nothing else."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from chatbot.common.errors import UsageError
from chatbot.common.text import as_text, count
from chatbot.data import relations
from chatbot.data.file_set import MOST_DESCRIBED, FileSet
from chatbot.data.readers.base import Note, Table
from chatbot.models.attempt import Outcome
from chatbot.models.evidence import Read
from chatbot.tools.python.both_readings import FileNote, Trial
from chatbot.tools.python.loading import reading_of, reads_by_file, tables_read

_LONGEST_SEARCHED = 20_000


def reads_by_our_rules(reads: Sequence[Read], *, is_users_own: bool) -> list[Read]:
    """A user who reads a file with pandas has chosen how, and needs no notes."""
    readers = ("load", "sql") if is_users_own else ("load", "sql", "pandas")
    return [read for read in reads if read.by in readers]


def doubts_of(
    reads: Sequence[Read], code: str, result: object, file_set: FileSet
) -> tuple[list[FileNote], list[FileNote]]:
    """The doubts about what a script read: those that concern it, and those about columns that it did not name."""
    bearing: list[FileNote] = []
    others: list[FileNote] = []
    for name, own in reads_by_file(reads, file_set).items():
        with suppress(UsageError):
            bearing += [(name, note) for note in reading_of(name, file_set).notes if note.is_doubt]
        for table in tables_read(own, file_set).values():
            notes = list(_doubts_about(table, code))
            used = _columns_used(table, code, result) if notes else set()
            for note in notes:
                (bearing if note.column is None or note.column in used else others).append((name, note))
    return bearing, others


def add_reading_notes(outcome: Outcome, reads: Sequence[Read], file_set: FileSet, trials: Mapping[str, Trial]) -> None:
    """Adds the notes. What a note leaves in doubt is a guess, which two scripts that share it do not confirm."""
    bearing, others = doubts_of(reads, outcome.code or "", outcome.result, file_set)
    concerning = set(bearing)
    for name, note in [*bearing, *others]:
        trial = trials.get(note.choice.key) if note.choice else None
        if not (trial.matters if trial else (name, note) in concerning):
            continue
        if trial and trial.both_results:
            text = f"{trial.choice.doubt} {trial.both_results} {trial.choice.remedy}".strip()
            outcome.notes.append(f"{trial.files[0]}: {text}")
        else:
            outcome.notes.append(f"{name}: {note.text}")
        if note.affects_figures and (subject := note.column or (trial and trial.both_results and trial.choice.key)):
            outcome.evidence.guesses.append(subject)
    outcome.notes = list(dict.fromkeys([*outcome.notes, *_on_joins(tables_read(reads, file_set))]))


def _columns_used(table: Table, code: str, result: object) -> set[str]:
    """Those that the script or its result names. If it names none, it may have used any."""
    text = f"{code}\n{as_text(result)[:_LONGEST_SEARCHED] if isinstance(result, dict | list) else ''}"
    names = [column.name for column in table.columns]
    spelled = {name: (name, repr(name)[1:-1]) for name in names}
    used = {name for name in names if any(_has_word(text, one) for one in spelled[name])}
    return used or set(names)


def _has_word(text: str, word: str) -> bool:
    return word.lower() in text.lower() and bool(re.search(rf"(?i)(?<![^\W_]){re.escape(word)}(?![^\W_])", text))


def _doubts_about(table: Table, code: str) -> Iterator[Note]:
    # A script that changes the case of its text has already handled variant spellings.
    is_unified = re.search(r"\b(lower|upper|title|capitalize|casefold)\(", code, re.IGNORECASE)
    for note in table.notes:
        if note.is_doubt and not (is_unified and note.text.endswith("count as different.")):
            yield note
    if relations.has_suspect_duplicates(table):
        yield Note(f"{table.duplicate_rows:,} of its {table.rows:,} rows are exact repeats of another.", True)


def _on_joins(tables: Mapping[str, Table]) -> Iterator[str]:
    for join in relations.joins(tables) if len(tables) <= MOST_DESCRIBED else ():
        if join.loose > join.exact:
            rows = count(join.loose - join.exact, "row")
            yield f"{join.table}: in {rows}, {join.column!r} matches {join.target} only if case and spaces are ignored."
