"""Reads any file, going by its content first and by its name second."""

import functools
import re
import threading
from dataclasses import replace
from pathlib import Path

from chatbot.common.encodings import detect_encoding
from chatbot.common.errors import UsageError
from chatbot.common.text import size
from chatbot.data.readers import delimited, records
from chatbot.data.readers.base import Note, Overrides, Reading
from chatbot.data.readers.plain import LARGEST_TEXT, check_readable, read_text

_LARGEST_JSON = 100_000_000
_START = 2**16
_FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), "csv"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".md", ".markdown", ".py", ".rst", ".log"), "text"),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp"), "image"),
    ".json": "json",
    ".parquet": "parquet",
    ".pdf": "pdf",
}
_PICTURE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\x00|MM\x00\*", re.DOTALL)
_UNTELLING = ("", ".txt", ".dat", ".data")
_FOR_CODE = """
.heic .heif .wav .mp3 .flac .zip .gz .tgz .tar .bz2 .xz .db .sqlite .sqlite3 .duckdb
.npy .npz .h5 .hdf5 .nc .mat .feather .arrow .sav .dta .sas7bdat .docx .pptx .xlsb .shp .dbf .shx .gpkg .pkl
"""
_reading = threading.Lock()


def read_file(path: Path, overrides: Overrides, *, for_code: bool = False) -> Reading:
    """Reads a file, with caching. Raises UsageError if it is empty, damaged, password-protected or too large."""
    check_readable(path)
    status = path.stat()
    with _reading:  # Tasks that start together then read it once.
        is_sampled = status.st_size > delimited.LARGEST_COUNTED
        return _read(path, (status.st_size, status.st_mtime_ns, status.st_ctime_ns), overrides, for_code and is_sampled)


def format_of(path: Path) -> str:
    """Detects a file's format from its first bytes. Raises UsageError for a binary file named like text."""
    with path.open("rb") as file:
        start = file.read(_START)
    suffix = path.suffix.lower()
    if suffix in _FOR_CODE.split():
        return "other"
    if found := format_by_content(start, format_by_name(path)):
        return found
    if suffix in _FORMATS or suffix == ".txt":
        raise UsageError(f"{path} is binary, not the {suffix[1:]} file that its name says.")
    return "binary"


def format_by_name(path: Path) -> str:
    """The format that a file's extension implies, or "" if it implies none."""
    suffix = path.suffix.lower()
    return _FORMATS.get(suffix, "" if suffix in _UNTELLING else "text")


def format_by_content(start: bytes, claimed: str) -> str | None:
    """The format of these first bytes, or None if binary. `claimed` is what the extension or the server says, or ""."""
    if start.startswith(b"%PDF-") or (claimed == "pdf" and b"%PDF-" in start[:1024]):
        return "pdf"
    if _PICTURE.match(start) or (claimed == "image" and detect_encoding(start) is None):
        return "image"
    if start.startswith(b"PAR1") and detect_encoding(start) is None:
        return "parquet"
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "workbook" if claimed == "workbook" or re.search(rb"xl/(workbook|worksheets|_rels)", start) else None
    if (encoding := detect_encoding(start)) is None:
        return None
    text = start.decode(encoding, errors="replace").lstrip()
    if claimed != "text" and re.match(
        r"(<\?xml[^>]*>\s*)?<(!doctype html|html|head|body|table)\b", text, re.IGNORECASE
    ):
        return "html"
    if claimed in ("workbook", "parquet", "pdf", ""):
        is_json = re.match(r'\{\s*"|\[\s*[\[{"]|\[[\d\s.,-]+\]\s*$', text)
        return "json" if is_json else "csv" if delimited.looks_delimited(text) else "text"
    return claimed


@functools.lru_cache(maxsize=512)
def _read(path: Path, version: tuple[int, ...], overrides: Overrides, for_code: bool) -> Reading:
    reading = Reading(format_of(path), version[0])
    match reading.format:
        case "csv":
            return replace(reading, tables=[delimited.read_delimited(path, overrides, for_code=for_code)])
        case "parquet":
            return replace(reading, tables=[records.read_parquet(path)])
        case "jsonl":
            return replace(reading, tables=[records.read_json_lines(path, _encoding(path, overrides))])
        case "json":
            _check_size(path, _LARGEST_JSON, "JSON (JSON Lines has none)")
            encoding = detect_encoding(raw := path.read_bytes(), overrides.encoding) or "utf-8"
            text = raw.decode(encoding, errors="replace")
            tables = records.json_tables(path, text, encoding)
            return replace(reading, tables=tables, text=text[:LARGEST_TEXT], is_cut=len(text) > LARGEST_TEXT)
        case "workbook":
            from chatbot.data.readers import sheets

            _check_size(path, sheets.LARGEST_WORKBOOK, "a workbook")
            return replace(reading, tables=sheets.read_sheets(path, overrides))
        case "image":
            from chatbot.data.readers.picture import size_of

            return replace(reading, notes=[Note("A picture of {} × {} pixels.".format(*size_of(path)))])
        case "other" | "binary":
            return reading
    return _document(path, reading, overrides)


def _document(path: Path, reading: Reading, overrides: Overrides) -> Reading:
    if reading.format == "pdf":
        from chatbot.data.readers import pdf

        _check_size(path, pdf.LARGEST_PDF, "a PDF")
        text, scanned = pdf.read_pdf(path, path)
        notes = [Note(f"Page {', '.join(map(str, scanned))} is a scan, with no text.", True)] if scanned else []
        return replace(reading, text=text, scanned_pages=scanned, notes=notes)
    if reading.format == "html":
        from chatbot.data.readers.page import read_page

        _check_size(path, LARGEST_TEXT, "a page")
        page = read_page(path.read_bytes(), overrides.encoding, "")
        tables = [
            replace(records.table_of(rows), options={"data": repr(rows)}, sheet=str(number))
            for number, rows in enumerate(page["tables"], 1)
        ]
        return replace(reading, tables=tables, text=f"{page['title']}\n\n{page['text']}".strip())
    if reading.size > LARGEST_TEXT:
        with path.open(encoding=_encoding(path, overrides), errors="replace") as file:
            return replace(reading, text=file.read(_START), is_cut=True)
    return replace(reading, text=read_text(path, overrides.encoding))


def _encoding(path: Path, overrides: Overrides) -> str:
    with path.open("rb") as file:
        return detect_encoding(file.read(2**22), overrides.encoding) or "utf-8"


def _check_size(path: Path, largest: int, what: str) -> None:
    if (length := path.stat().st_size) > largest:
        raise UsageError(f"{path} is {size(length)}; the limit is {size(largest)} for {what}.")
