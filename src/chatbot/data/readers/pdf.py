"""A PDF's text, form fields and tables."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

import pypdfium2

from chatbot.common.errors import UsageError
from chatbot.common.passages import PAGE_BREAK
from chatbot.common.text import one_line, well_formed
from chatbot.data.pages.layout import Page
from chatbot.data.readers import ocr, pdf_page
from chatbot.data.readers.base import Note, Overrides, Reading
from chatbot.data.readers.printed import read_pages, tally_of

if TYPE_CHECKING:
    from PIL.Image import Image

LARGEST_PDF = 200_000_000
_MOST_PAGES, _MOST_PAGES_WITH_TABLES, _MOST_SCANS = 5000, 1000, 100
_RENDERED_SIDE = 2000
_one_at_a_time = threading.Lock()
"""PDFium is not thread-safe, even across documents. This is held for one page at a time."""


class Contents(NamedTuple):
    """Each page's text, form fields and layout, by its number; and the numbers of the pages that are scans."""

    texts: dict[int, str]
    fields: dict[int, list[str]]
    pages: dict[int, Page]
    scans: list[int]


def read_pdf(path: Path, reading: Reading, overrides: Overrides) -> Reading:
    """Reads a PDF. Its text has a form feed between pages."""
    texts, fields, pages, scans = read_contents(path, path)
    notes, scanned = [], dict[int, Page]()
    try:
        wanted = scans[:_MOST_SCANS]
        scanned = dict(
            zip(
                wanted,
                ocr.read(path, (render(path, n) for n in wanted), overrides.cache) if wanted else (),
                strict=True,
            )
        )
    except ocr.NoOcr as error:
        notes.append(Note(f"{_pages(scans)}: scanned, and not read, because {error}.", True))
    if scanned:
        notes.append(Note(f"{_pages(list(scanned))}: scanned, and read by OCR, which can mistake a digit.", True))
    if scanned and len(scans) > _MOST_SCANS:
        notes.append(
            Note(f"{_pages(scans[_MOST_SCANS:])}: scanned, and past OCR's limit of {_MOST_SCANS} pages.", True)
        )
    if len(texts) > _MOST_PAGES_WITH_TABLES:
        notes.append(Note(f"Tables were looked for only in the first {_MOST_PAGES_WITH_TABLES:,} pages.", True))
    laid_out, tables = read_pages(pages | scanned, scanned, overrides)
    text = _whole(texts | laid_out, fields)
    tally = tally_of(text.split(PAGE_BREAK))
    for number in (number for number in scans if number not in scanned):
        tally.add("left out", f"Page {number}", "it is a scan that was not read")
    reading = replace(reading, text=text, tables=tables, notes=notes, ledger=tally.ledger())
    return replace(reading, scanned_pages=scans, lacks_ocr=bool(scans and not scanned))


def read_downloaded(content: bytes, url: str) -> str:
    texts, fields, pages, scans = read_contents(content, url)
    texts |= dict.fromkeys(scans, "(This page is a scan, and was not read.)")
    return _whole(texts | read_pages(pages, (), Overrides())[0], fields)


def page_texts(path: Path) -> tuple[list[str], bool]:
    """Each page's text and form fields, with no layout and no OCR; and whether any page is a scan."""
    texts, fields, _, scans = read_contents(path, path, most_laid_out=0)
    return ["\n".join([text, *fields[number]]) for number, text in texts.items()], bool(scans)


def render(path: Path, page: int) -> "Image":
    with _opened(path, path) as document, _one_at_a_time:
        sheet = document[page - 1]
        return cast("Image", sheet.render(scale=_RENDERED_SIDE / max(sheet.get_size())).to_pil().copy())


def read_contents(source: Path | bytes, name: object, most_laid_out: int = _MOST_PAGES_WITH_TABLES) -> Contents:
    texts, fields, pages, scans = {}, {}, {}, []
    with _opened(source, name) as document:
        with _one_at_a_time:
            total = len(document)
        if total > _MOST_PAGES:
            raise UsageError(f"{name} has {total:,} pages; the limit is {_MOST_PAGES:,}.")
        for number in range(1, total + 1):
            with _one_at_a_time:
                page = document[number - 1]
                # U+FFFE marks a word that was broken at a line's end.
                text = well_formed(page.get_textpage().get_text_range()).replace("\r\n", "\n").replace("\ufffe", "")
                texts[number], fields[number] = text.strip(), pdf_page.filled_fields(page)
                scans += [number] if not fields[number] and pdf_page.is_scan(page, texts[number]) else []
                if number <= most_laid_out:
                    pages[number] = pdf_page.layout_of(page)
                page.close()
    if not (any(texts.values()) or any(fields.values()) or scans):
        raise UsageError(f"{name} holds no text.")
    return Contents(texts, fields, pages, scans)


@contextmanager
def _opened(source: Path | bytes, name: object) -> Iterator[pypdfium2.PdfDocument]:
    try:
        with _one_at_a_time:
            document = pypdfium2.PdfDocument(source)
            document.init_forms()
        try:
            yield document
        finally:
            with _one_at_a_time:
                document.close()
    except pypdfium2.PdfiumError as error:
        if "password" in str(error).lower():
            raise UsageError(f"{name} is locked with a password. Save a copy without one.") from error
        raise UsageError(f"{name} is damaged, or is no PDF.") from error


def _whole(texts: dict[int, str], fields: dict[int, list[str]]) -> str:
    return f"\n{PAGE_BREAK}\n".join("\n".join([text, *fields[number]]).strip() for number, text in texts.items())


def _pages(numbers: list[int]) -> str:
    is_run = len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1
    listed = f"{numbers[0]} to {numbers[-1]}" if is_run else one_line(", ".join(map(str, numbers)), 200)
    return f"Page{'s' * (len(numbers) > 1)} {listed}"
