"""Reads any file, with the reader for its format."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field, replace
from pathlib import Path

from chatbot.common.encodings import detect_encoding
from chatbot.common.errors import UsageError
from chatbot.common.text import count, one_line, size
from chatbot.data.readers import archives, databases, delimited, logs, records
from chatbot.data.readers.base import Note, Overrides, Reading, Table
from chatbot.data.readers.formats import format_by_name, format_of
from chatbot.data.readers.plain import LARGEST_TEXT, check_readable, fingerprint, read_text

_LARGEST_JSON = 100_000_000
_START = 2**16
_MOST_KEPT, _MOST_MEMBERS_READ = 512, 1000


@dataclass
class _Slot:
    """Holds one file's reading. Tasks that start together wait at its lock, and so read the file once."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    reading: Reading | None = None


_slots: OrderedDict[object, _Slot] = OrderedDict()
_finding_slot = threading.Lock()


def read_file(path: Path, overrides: Overrides, *, in_full: bool = False, is_streamed: bool = False) -> Reading:
    """Reads a file, with caching. Raises UsageError if it is empty, damaged, locked or too large.

    `in_full` adds the slow work that only some uses need: all the rows of a large CSV file, and OCR of a picture.
    A query that streams the file leaves out rows by their text, so with `is_streamed` they are not numbered.
    """
    check_readable(path)
    is_sampled = path.stat().st_size > delimited.LARGEST_COUNTED and format_by_name(path) != "workbook"
    in_full = in_full and (is_sampled or format_by_name(path) in ("image", ""))
    depth: delimited.Depth = "sample" if not in_full else "types" if is_streamed and is_sampled else "rows"
    journals = [(one.stat().st_size, one.stat().st_mtime_ns) for one in databases.journals_of(path) if one.is_file()]
    key = (fingerprint(path), path.name.partition(".")[2], *journals, overrides, depth)
    with _finding_slot:
        slot = _slots.setdefault(key, _Slot())
        _slots.move_to_end(key)
        if len(_slots) > _MOST_KEPT:
            _slots.popitem(last=False)
    with slot.lock:
        reading = slot.reading or _read(path, overrides, depth)
        slot.reading = None if reading.format == "archive" or reading.lacks_ocr else reading
    return reading


def _read(path: Path, overrides: Overrides, depth: delimited.Depth) -> Reading:
    reading = Reading(format_of(path), path.stat().st_size)
    match reading.format:
        case "csv":
            return replace(reading, tables=delimited.read_delimited(path, overrides, depth))
        case "parquet":
            return replace(reading, tables=[records.read_parquet(path)])
        case "jsonl":
            return replace(reading, tables=[records.read_json_lines(path, _encoding(path, overrides))])
        case "json":
            _check_size(path, _LARGEST_JSON, "JSON (JSON Lines has none)")
            raw = path.read_bytes()
            encoding = detect_encoding(raw, overrides.encoding) or "utf-8"
            text = raw.decode(encoding, errors="replace")
            tables = records.json_tables(path, text, encoding)
            return replace(reading, tables=tables, text=text[:LARGEST_TEXT], is_cut=len(text) > LARGEST_TEXT)
        case "workbook":
            from chatbot.data.readers import sheets

            _check_size(path, sheets.LARGEST_WORKBOOK, "a workbook")
            return replace(reading, tables=sheets.read_sheets(path, overrides))
        case "image":
            from chatbot.data.readers.picture import read_picture

            return read_picture(path, reading, overrides, with_ocr=depth != "sample")
        case "sqlite" | "duckdb":
            tables, notes = databases.read_database(path, reading.format)
            return replace(reading, tables=tables, notes=notes)
        case "archive":
            return _archive(path, reading, overrides)
        case "other" | "binary":
            return reading
    return _document(path, reading, overrides)


def _document(path: Path, reading: Reading, overrides: Overrides) -> Reading:
    if reading.format == "pdf":
        from chatbot.data.readers import pdf

        _check_size(path, pdf.LARGEST_PDF, "a PDF")
        return pdf.read_pdf(path, reading, overrides)
    if reading.format in ("word", "slides"):
        from chatbot.data.readers import documents

        _check_size(path, documents.LARGEST_DOCUMENT, "a document")
        return documents.read_document(path, reading, overrides)
    if reading.format == "log":
        reading = replace(reading, summary=logs.summarize_log(path, _encoding(path, overrides)))
    if reading.format == "html":
        from chatbot.data.readers.page import read_page

        _check_size(path, LARGEST_TEXT, "a page")
        page = read_page(path.read_bytes(), overrides.encoding, "")
        tables = [
            replace(records.table_of(rows), options={"data": repr(rows)}, sheet=str(number), position=number - 1)
            for number, rows in enumerate(page["tables"], 1)
        ]
        return replace(reading, tables=tables, text=f"{page['title']}\n\n{page['text']}".strip())
    if reading.size > LARGEST_TEXT:
        with path.open(encoding=_encoding(path, overrides), errors="replace") as file:
            return replace(reading, text=file.read(_START), is_cut=True)
    return replace(reading, text=read_text(path, overrides.encoding))


def _archive(path: Path, reading: Reading, overrides: Overrides) -> Reading:
    """The tables of an archive's files, and the files' names as its text."""
    members, tables = archives.members(path, overrides.cache), list[Table]()
    notes = [Note(f"It holds {count(len(members), 'file')}: {one_line(', '.join(members), 300)}.")]
    if len(members) > _MOST_MEMBERS_READ:
        notes.append(Note(f"Its tables are those of its first {_MOST_MEMBERS_READ:,} files.", True))
    for name, member in list(members.items())[:_MOST_MEMBERS_READ]:
        try:
            inside = read_file(member, overrides, in_full=format_by_name(member) == "csv").tables
        except UsageError as error:
            notes.append(Note(str(error).replace(str(member), name), True))
            continue
        for table in inside:
            sheet = f"{name}:{table.sheet}" if len(inside) > 1 else name
            tables.append(replace(table, sheet=sheet, position=len(tables), member=name))
    return replace(reading, tables=tables, notes=notes, text="\n".join(members))


def _encoding(path: Path, overrides: Overrides) -> str:
    with path.open("rb") as file:
        return detect_encoding(file.read(2**22), overrides.encoding) or "utf-8"


def _check_size(path: Path, largest: int, what: str) -> None:
    length = path.stat().st_size
    if length > largest:
        raise UsageError(f"{path} is {size(length)}; the limit is {size(largest)} for {what}.")
