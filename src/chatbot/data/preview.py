"""The preview of a file, which lets the user check how it is read."""

from pathlib import Path

from chatbot.common.errors import UsageError
from chatbot.common.text import one_line
from chatbot.data import relations
from chatbot.data.readers.base import HEAD_ROWS, Column, Overrides
from chatbot.data.readers.files import read_file
from chatbot.data.readers.formats import format_of
from chatbot.data.readers.plain import check_readable
from chatbot.models import ColumnProfile, Preview

_MOST_SHOWN = 5


def preview(path: Path, sheet: str | None, overrides: Overrides) -> Preview:
    check_readable(path)
    reading = read_file(path, overrides, in_full=format_of(path) == "image")
    sheets = [table.sheet for table in reading.tables if table.sheet is not None]
    if sheet is not None and sheet not in sheets:
        raise UsageError(f"{path} has no sheet {sheet!r}" + (f"; it has {', '.join(sheets)}." if sheets else "."))
    shown = Preview(file=str(path), format=reading.format, size=reading.size, sheets=sheets)
    shown.tables = [table.sheet or path.stem for table in reading.tables]
    if reading.is_table or sheet is not None:
        table = next(table for table in reading.tables if sheet in (None, table.sheet))
        shown.sheet, shown.head = table.sheet, table.head
        shown.rows, shown.rows_estimated = table.rows, table.is_estimate
        shown.columns, shown.types = [c.name for c in table.columns], [c.kind for c in table.columns]
        shown.notes = [note.text for note in table.notes] + [table.remark] * (bool(table.remark) and reading.is_table)
        shown.notes += ["The profile is counted in a sample of the rows."] if table.is_sampled else []
        shown.profile = {column.name: _profile(column) for column in table.columns}
        shown.duplicate_rows, shown.ledger = table.duplicate_rows, table.ledger
        shown.code = None if table.member else table.call(path.name)
    elif reading.text is None and reading.format != "image":
        raise UsageError(f"{path} is binary, and neither a table nor a document. Only code can open it.")
    else:
        text = reading.text or ""
        lines = text.splitlines()
        shown.rows = round(len(lines) * reading.size / len(text)) if reading.is_cut else len(lines)
        shown.rows_estimated, shown.ledger = reading.is_cut, reading.ledger
        shown.head = [one_line(line, 300) for line in lines[:1000] if line.strip()][:HEAD_ROWS]
        shown.notes = ["It is too large to be read as a document; code gets all of it."] if reading.is_cut else []
    shown.notes += [note.text for note in reading.notes] + reading.summary.splitlines()
    shown.notes = list(dict.fromkeys(shown.notes))
    if others := [name for name in sheets if name != shown.sheet]:
        listed = one_line(", ".join(map(repr, others)), 1000)
        shown.notes.append(f"It also holds {'' if reading.is_table else 'the tables '}{listed}.")
    return shown


def _profile(column: Column) -> ColumnProfile:
    return ColumnProfile(
        type=column.kind,
        missing=column.missing,
        distinct=column.distinct,
        min=column.min,
        max=column.max,
        top=list(column.counts.items())[:_MOST_SHOWN],
        spellings=relations.spellings(column)[:_MOST_SHOWN],
    )
