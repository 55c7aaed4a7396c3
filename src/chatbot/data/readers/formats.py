"""Tells a file's format, going by its content first and by its name second."""

import re
from pathlib import Path

from chatbot.common.encodings import detect_encoding
from chatbot.common.errors import UsageError
from chatbot.data.readers import archives, databases, delimited, logs, records

COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_PACKAGES = (b"PK\x03\x04", COMPOUND_FILE)
_START = 2**16
_FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), "csv"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".md", ".markdown", ".py", ".rst"), "text"),
    **dict.fromkeys((".docx", ".docm", ".dotx"), "word"),
    **dict.fromkeys((".pptx", ".pptm"), "slides"),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp"), "image"),
    **dict.fromkeys((".eml", ".msg"), "mail"),
    **dict.fromkeys((".mht", ".mhtml"), "mail"),
    ".json": "json",
    ".log": "log",
    ".parquet": "parquet",
    ".pdf": "pdf",
}
_PICTURE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\x00|MM\x00\*", re.DOTALL)
_OUTLOOK_PART = "__substg1.0_".encode("utf-16-le")
_MAIL_HEADERS = re.compile(r"(?:From .*\n)?((?:[\w-]+:.*\n(?:[ \t].*\n)*)+)")
_UNTELLING = ("", ".txt", ".dat", ".data")
_DATABASE_SUFFIXES = (".sqlite", ".sqlite3", ".duckdb")
_OFFICE_PARTS = {
    "workbook": rb"xl/(workbook|worksheets|_rels)",
    "word": rb"word/(document|_rels)",
    "slides": rb"ppt/(slide|pres)",
}
_FOR_CODE = """
.heic .heif .wav .mp3 .flac .npy .npz .h5 .hdf5 .nc .mat .feather .arrow .sav .dta .sas7bdat .xlsb .shp .dbf .shx .pkl
"""


def format_of(path: Path) -> str:
    """Detects a file's format from its first bytes. Raises UsageError for a binary file named like text."""
    with path.open("rb") as file:
        start = file.read(_START)
    suffix = path.suffix.lower()
    if suffix in _FOR_CODE.split():
        return "other"
    if archives.is_archive(path.name):
        return "archive"
    if found := format_by_content(start, format_by_name(path)):
        return found
    if suffix in _DATABASE_SUFFIXES:
        raise UsageError(f"{path} is damaged or encrypted, or is no database.")
    if suffix in _FORMATS or suffix == ".txt":
        raise UsageError(f"{path} is binary, not the {suffix[1:]} file that its name says.")
    return "other" if suffix == ".db" else "binary"


def is_unknown_binary(path: Path) -> bool:
    """Raises UsageError as `format_of` does. It is quicker, since it does not tell one kind of text from another."""
    with path.open("rb") as file:
        start = file.read(_START)
    is_text = not start.startswith(_PACKAGES) and detect_encoding(start) is not None
    return not is_text and format_of(path) == "binary"


def format_by_name(path: Path) -> str:
    """The format that a file's extension implies, or "" if it implies none."""
    suffix = ".log" if re.search(r"(?i)\.log[.-][\d-]+$", path.name) else path.suffix.lower()
    return _FORMATS.get(suffix, "" if suffix in _UNTELLING else "text")


def format_by_content(start: bytes, claimed: str) -> str | None:
    """The format of these first bytes, or None if binary. `claimed` is what the extension or the server says, or ""."""
    if start.startswith(b"%PDF-") or (claimed == "pdf" and b"%PDF-" in start[:1024]):
        return "pdf"
    if _PICTURE.match(start) or (claimed == "image" and detect_encoding(start) is None):
        return "image"
    if start.startswith(b"PAR1") and detect_encoding(start) is None:
        return "parquet"
    if start.startswith(COMPOUND_FILE) and (claimed == "mail" or _OUTLOOK_PART in start):
        return "mail"
    if start.startswith(_PACKAGES):
        found = (kind for kind, part in _OFFICE_PARTS.items() if re.search(part, start))
        return claimed if claimed in _OFFICE_PARTS else next(found, None)
    if database := databases.format_in(start):
        return database
    encoding = detect_encoding(start)
    if encoding is None:  # A mail may carry binary parts as they are.
        return "mail" if _is_mail(start.decode("ascii", "replace"), claimed) else None
    return _format_of_text(encoding.decode(start).lstrip(), claimed)


def _is_mail(text: str, claimed: str) -> bool:
    """Without a mail's name, it takes a header that only mail programs write. People type the others in notes too."""
    if claimed in _OFFICE_PARTS:  # Office's "single file web page" is a mail in form.
        return bool(re.match(r"(?is)MIME-Version:.{0,500}multipart/related", text))
    start = first_header(text) if claimed == "mail" else 0
    headers = _MAIL_HEADERS.match(text[start:] + "\n") if claimed in ("mail", "") else None
    telling = "from|to|subject|received|content-type" if claimed else "message-id|mime-version|received"
    return bool(headers and re.search(rf"(?im)^({telling}):", headers[1]))


def first_header(text: str) -> int:
    """Where a mail's headers begin. A gateway may have put a few lines of its own before them."""
    found = re.match(r"(?:(?![\w-]+:|From ).*\n){1,10}(?=[\w-]+:)", text)
    return found.end() if found else 0


def _format_of_text(text: str, claimed: str) -> str:
    if _is_mail(text, claimed):
        return "mail"
    if re.search(r"<(\w+:)?Workbook\b[^>]*urn:schemas-microsoft-com:office:spreadsheet", text[:2000]):
        return "workbook"
    if claimed in ("log", "") and logs.looks_like_log(text) and not text.startswith("{"):
        return "log"
    if claimed == "log":
        return "jsonl" if all(map(records.is_json_object, text.splitlines()[:-1] or [text])) else claimed
    if claimed != "text" and re.match(
        r"(<\?xml[^>]*>\s*)?<(!doctype html|html|head|body|table)\b", text, re.IGNORECASE
    ):
        return "html"
    if claimed in (*_OFFICE_PARTS, "parquet", "pdf", "mail", ""):
        is_json = re.match(r'\{\s*"|\[\s*[\[{"]|\[[\d\s.,-]+\]\s*$', text)
        return "json" if is_json else "csv" if delimited.looks_delimited(text) else "text"
    return claimed
