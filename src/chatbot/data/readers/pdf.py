"""The text of a PDF."""

import threading
from contextlib import closing
from pathlib import Path

import pypdfium2

from chatbot.common.errors import UsageError
from chatbot.common.text import well_formed

LARGEST_PDF = 200_000_000
_MOST_PAGES = 5000
_one_at_a_time = threading.Lock()  # PDFium is not thread-safe, even across documents.


def read_pdf(source: Path | bytes, name: object) -> str:
    with _one_at_a_time:
        try:
            with closing(pypdfium2.PdfDocument(source)) as document:
                if len(document) > _MOST_PAGES:
                    raise UsageError(f"{name} has {len(document):,} pages; the limit is {_MOST_PAGES:,}.")
                pages = [_text_of(page) for page in document]
        except pypdfium2.PdfiumError as error:
            if "password" in str(error).lower():
                raise UsageError(f"{name} is locked with a password. Save a copy without one.") from error
            raise UsageError(f"{name} is damaged, or is no PDF.") from error
    if not any(pages):
        raise UsageError(f"{name} holds no text. If it is a scan, run OCR on it first.")
    return "\n\n".join(pages)


def _text_of(page: pypdfium2.PdfPage) -> str:
    with closing(page), closing(page.get_textpage()) as text:
        # U+FFFE marks a word that was broken at a line's end.
        return well_formed(text.get_text_range()).replace("\r\n", "\n").replace("\ufffe", "").strip()
