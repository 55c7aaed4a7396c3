"""Reads any file, with the reader for its format."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field, replace
from pathlib import Path
from xml.parsers.expat import ExpatError

from chatbot.common.errors import UsageError
from chatbot.common.text import count, one_line, size
from chatbot.data.readers import archives, databases, delimited, logs, records
from chatbot.data.readers.base import Note, Overrides, Reading, Table
from chatbot.data.readers.decoding import doubts_about_text, encoding_of, with_doubts
from chatbot.data.readers.document import Document
from chatbot.data.readers.formats import format_by_name, format_of
from chatbot.data.readers.office import BROKEN_PACKAGE, check_package, locked_or_damaged
from chatbot.data.readers.plain import LARGEST_TEXT, check_readable, fingerprint

_LARGEST_JSON, _LARGEST_DOCUMENT, _LARGEST_MAIL = 100_000_000, 200_000_000, 50_000_000
_LARGEST_XML = 40_000_000  # Parsed, it takes forty times as much memory.
_START = 2**16
_MOST_MEMBERS_READ = 1000
_MOST_KEPT, _MOST_SMALL_KEPT, _LARGEST_SMALL = 512, 12_000, 16_000


@dataclass
class _Slot:
    """Holds one file's reading. Tasks that start together wait at its lock, and so read the file once."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    reading: Reading | None = None


_slots: OrderedDict[object, _Slot] = OrderedDict()
_small_slots: OrderedDict[object, _Slot] = OrderedDict()
"""These hold a whole folder of small files. With fewer, each pass over it would read every file again."""
_finding_slot = threading.Lock()


def read_file(path: Path, overrides: Overrides, *, in_full: bool = False, is_streamed: bool = False) -> Reading:
    """Reads a file, with caching. Raises UsageError if it is empty, damaged, locked or too large.

    `in_full` adds the slow work that only some uses need: all the rows of a large CSV file, and OCR of a picture.
    A query that streams the file leaves out rows by their text, so with `is_streamed` they are not numbered.
    """
    check_readable(path)
    length = path.stat().st_size
    is_sampled = length > delimited.LARGEST_COUNTED and format_by_name(path) != "workbook"
    in_full = in_full and (is_sampled or format_by_name(path) in ("image", ""))
    depth: delimited.Depth = "sample" if not in_full else "types" if is_streamed and is_sampled else "rows"
    journals = [(one.stat().st_size, one.stat().st_mtime_ns) for one in databases.journals_of(path) if one.is_file()]
    key = (fingerprint(path), path.name.partition(".")[2], *journals, overrides, depth)
    slots, most = (_small_slots, _MOST_SMALL_KEPT) if length <= _LARGEST_SMALL else (_slots, _MOST_KEPT)
    with _finding_slot:
        slot = slots.setdefault(key, _Slot())
        slots.move_to_end(key)
        if len(slots) > most:
            slots.popitem(last=False)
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
            encoding = encoding_of(path, overrides.encoding)
            return replace(reading, tables=[with_doubts(records.read_json_lines(path, encoding.name), encoding)])
        case "json":
            return _json(path, reading, overrides)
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
        return _office_document(path, reading, overrides)
    if reading.format == "mail":
        from chatbot.data.readers.mail.reader import read_mail

        _check_size(path, _LARGEST_MAIL, "a mail")
        return read_mail(path, reading, overrides, read_file)
    return (_page if reading.format == "html" else _text)(path, reading, overrides)


def _office_document(path: Path, reading: Reading, overrides: Overrides) -> Reading:
    _check_size(path, _LARGEST_DOCUMENT, "a document")
    check_package(path, _LARGEST_XML)
    document, is_word = Document(), reading.format == "word"
    try:
        if is_word:
            from chatbot.data.readers.word.reader import read_word

            read_word(path, document)
        else:
            from chatbot.data.readers.slides import read_slides

            read_slides(path, document)
    except (*BROKEN_PACKAGE, ExpatError, SyntaxError, OSError) as error:
        raise locked_or_damaged(path, "Word file" if is_word else "PowerPoint file", str(error)) from error
    if not document.parts:
        raise UsageError(f"{path} holds no text.")
    return document.reading(reading, overrides)


def _page(path: Path, reading: Reading, overrides: Overrides) -> Reading:
    from chatbot.data.readers.markup import walker

    _check_size(path, LARGEST_TEXT, "a page")
    raw, document = path.read_bytes(), Document()
    encoding = walker.encoding_of_page(raw, overrides.encoding)
    root = walker.parse(encoding.decode(raw))
    document.add(walker.title_of(root), "title")
    walker.walk(root, document)
    document.notes += doubts_about_text(document.text, encoding)
    return document.reading(reading, overrides)


def _text(path: Path, reading: Reading, overrides: Overrides) -> Reading:
    encoding, is_cut = encoding_of(path, overrides.encoding), reading.size > LARGEST_TEXT
    with path.open("rb") as file:
        text = encoding.decode(file.read(_START if is_cut else None))
    summary = logs.summarize_log(path, encoding.name) if reading.format == "log" else ""
    return replace(
        reading, text=text, is_cut=is_cut, summary=summary, notes=doubts_about_text(text + summary * is_cut, encoding)
    )


def _json(path: Path, reading: Reading, overrides: Overrides) -> Reading:
    _check_size(path, _LARGEST_JSON, "JSON (JSON Lines has none)")
    encoding = encoding_of(path, overrides.encoding, in_full=True)
    text = encoding.decode(path.read_bytes())
    tables = [with_doubts(table, encoding) for table in records.json_tables(path, text, encoding.name)]
    notes = doubts_about_text(text, encoding)
    return replace(reading, tables=tables, text=text[:LARGEST_TEXT], is_cut=len(text) > LARGEST_TEXT, notes=notes)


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


def _check_size(path: Path, largest: int, what: str) -> None:
    length = path.stat().st_size
    if length > largest:
        raise UsageError(f"{path} is {size(length)}; the limit is {size(largest)} for {what}.")
