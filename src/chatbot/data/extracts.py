"""Takes the words out of a file for the index, as cheaply as its format allows.

The readers also work out types, headers and layout, and run OCR. A file that is only ranked needs none of that.
"""

import json
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from chatbot.common.encodings import decode
from chatbot.common.errors import UsageError
from chatbot.common.passages import PAGE_BREAK
from chatbot.data.readers.base import Overrides
from chatbot.data.readers.document import Document
from chatbot.data.readers.files import read_file
from chatbot.data.readers.formats import format_of
from chatbot.data.readers.office import check_package
from chatbot.data.readers.plain import is_private

IN_PART, SCANNED, NO_TEXT, UNREADABLE = "only in part", "scanned pages", "a picture or binary", "cannot be read"
_MOST_OF_DATA = 1_000_000
"""How many characters of a table or a log are taken."""
_MOST_ROWS = 20_000
_LARGEST_WORKBOOK, _LARGEST_XML = 20_000_000, 40_000_000
_ROWS_ABOVE_HEADER = 20
_LONGEST_HEADING = 20_000
_OFFICE_TEXT = re.compile(
    r"word/(document|footnotes|endnotes|comments|header\d*|footer\d*)\.xml|ppt/(slides|notesSlides)/\w+\.xml"
)


@dataclass(frozen=True)
class Section:
    """A page or a text; or a table's rows, a line each, with its sheet and columns as the `heading`."""

    text: str
    page: int | None = None
    heading: str = ""


@dataclass(frozen=True)
class Extract:
    sections: Sequence[Section] = ()
    gap: str = ""
    """Why some or all of the file's words are not here."""

    @property
    def length(self) -> int:
        return sum(len(section.text) for section in self.sections)

    @property
    def is_table(self) -> bool:
        return any(section.heading for section in self.sections)


def extract(path: Path, overrides: Overrides, most: int) -> Extract:
    """About `most` characters of a file at most. A file that cannot be read gives none."""
    try:
        found = _extract(path, overrides, most)
    except Exception:  # Each library has errors of its own, and one bad file must not hide the others.
        return Extract(gap=UNREADABLE)
    if found.is_table:
        most = min(most, _MOST_OF_DATA)
    if found.length <= most:
        return found
    share = most // len(found.sections)
    return Extract([replace(section, text=section.text[:share]) for section in found.sections], IN_PART)


def _extract(path: Path, overrides: Overrides, most: int) -> Extract:
    match kind := format_of(path):
        case "text" | "html":
            text, gap = _start_of(path, overrides, most)
            return Extract(_pages([_html_text(text)] if kind == "html" else text.split(PAGE_BREAK)), gap)
        case "csv" | "json" | "jsonl" | "log":
            text, gap = _start_of(path, overrides, min(most, _MOST_OF_DATA))
            section_of = {"csv": _delimited, "log": Section}.get(kind, _json)
            return Extract([section_of(text)], gap)
        case "pdf":
            from chatbot.data.readers.pdf import page_texts

            texts, has_scans = page_texts(path)
            return Extract(_pages(texts), SCANNED if has_scans else "")
        case "word" | "slides":
            return Extract([Section("\n".join(_paragraphs(path)))])
        case "mail":
            return _mail(path, overrides, most)
        case "workbook" if zipfile.is_zipfile(path):
            return _workbook(path)
        case "parquet":
            return _parquet(path)
        case "workbook" | "sqlite" | "duckdb":
            return _from_reader(path, overrides)
        case "archive":  # One that could be unpacked is in the index as its files.
            return Extract(gap=UNREADABLE)
    return Extract(gap=NO_TEXT)


def _start_of(path: Path, overrides: Overrides, most: int) -> tuple[str, str]:
    with path.open("rb") as file:
        text = decode(file.read(most), overrides.encoding)
        if text is None:
            raise UsageError(f"{path} is binary, not text.")
        return text, IN_PART if file.read(1) else ""


def _pages(texts: list[str]) -> list[Section]:
    return [Section(text, number if len(texts) > 1 else None) for number, text in enumerate(texts, 1)]


def _html_text(html: str) -> str:
    from chatbot.data.readers.markup import walker

    root = walker.parse(html)
    return f"{walker.title_of(root)}\n{walker.walk(root, Document()).plain_text}".strip()


def _mail(path: Path, overrides: Overrides, most: int) -> Extract:
    from chatbot.data.readers.mail import message, reader

    mail = message.open_message(path, overrides.encoding)
    texts, is_whole = [reader.own_text(mail).plain_text], True
    for attachment in mail.attachments:
        with reader.saved(attachment) as file:
            is_read = file is not None and not is_private(Path(file.name))
            found = extract(file, overrides, most) if file and is_read else Extract(gap=UNREADABLE)
        texts += [attachment.name, *(f"{section.heading}\n{section.text}".strip() for section in found.sections)]
        is_whole &= found.gap in ("", NO_TEXT)
    return Extract([Section("\n".join(texts))], "" if is_whole else IN_PART)


def _paragraphs(path: Path) -> Iterator[str]:
    """Word and PowerPoint both keep their text in `t` elements inside `p` elements."""
    check_package(path, _LARGEST_XML)
    with zipfile.ZipFile(path) as package:
        for part in sorted(filter(_OFFICE_TEXT.fullmatch, package.namelist()), key=lambda name: (len(name), name)):
            for paragraph in ElementTree.fromstring(package.read(part)).iterfind(".//{*}p"):
                runs = (one for one in paragraph.iter() if one.tag.endswith(("}t", "}tab", "}br")))
                yield "".join(run.text or " " for run in runs)


def _delimited(text: str) -> Section:
    lines = [line for line in text.split("\n") if line.strip()]
    widths = [len(re.findall(r"[^,;|\t]+", re.sub(r'"[^"]*"', "cell", line))) for line in lines[:_ROWS_ABOVE_HEADER]]
    return _table("", lines, widths)


def _json(text: str) -> Section:
    text = re.sub(r"(?:\\u[0-9a-fA-F]{4})+", lambda escapes: json.loads(f'"{escapes[0]}"'), text)
    has_records = re.search(r"\[\s*\{|\}\n\{", text)
    keys = dict.fromkeys(re.findall(r'"([^"\n]{1,100})"\s*:', text[:_LONGEST_HEADING])) if has_records else {}
    return Section(re.sub(r"\},\s*\{", "},\n{", text), heading=", ".join(keys))


def _workbook(path: Path) -> Extract:
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    check_package(path)
    is_large = path.stat().st_size > _LARGEST_WORKBOOK
    sections, is_cut = [], is_large
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        for name in [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]:
            rows = [] if is_large else book.get_sheet_by_name(name).to_python(nrows=_MOST_ROWS)
            sections.append(_table_of_cells(name, rows))
            is_cut |= len(rows) == _MOST_ROWS
    return Extract(sections, IN_PART if is_cut else "")


def _parquet(path: Path) -> Extract:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        batch = next(file.iter_batches(_MOST_ROWS), None)
        rows = [row.values() for row in batch.to_pylist()] if batch else []
        section = _table_of_cells("", [file.schema_arrow.names, *rows])
        return Extract([section], IN_PART if file.metadata.num_rows > len(rows) else "")


def _from_reader(path: Path, overrides: Overrides) -> Extract:
    """For a format with no cheaper way in. Each column's values stand in place of the rows."""
    sections, is_cut = [], False
    for table in read_file(path, overrides).tables:
        lines = [f"{column.name}: {value}" for column in table.columns for value in column.counts]
        names = ", ".join(column.name for column in table.columns)
        sections.append(Section("\n".join(lines), heading=f"{table.sheet}: {names}"))
        is_cut |= table.is_sampled or any(column.distinct > len(column.counts) for column in table.columns)
    return Extract(sections, IN_PART if is_cut else "")


def _table_of_cells(sheet: str, rows: Iterable[Iterable[Any]]) -> Section:
    texts = [[_cell_text(cell) for cell in row] for row in rows]
    widths = [sum(map(bool, row)) for row in texts[:_ROWS_ABOVE_HEADER]]
    return _table(sheet, [", ".join(row) for row in texts], widths)


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"
    return "" if cell is None else str(cell)


def _table(sheet: str, lines: list[str], widths: list[int]) -> Section:
    """The heading runs to the first line that fills most of the columns, so it has any title above that too."""
    end = next((number for number, width in enumerate(widths, 1) if width > max(widths) / 2), 0)
    heading = "\n".join(filter(None, [sheet, *lines[:end]]))
    return Section("\n".join(lines[end:]), heading=heading[:_LONGEST_HEADING])
