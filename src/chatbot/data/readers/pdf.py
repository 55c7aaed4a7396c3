"""The text of a PDF."""

import threading
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, cast

import pypdfium2

from chatbot.common.errors import UsageError
from chatbot.common.passages import PAGE_BREAK
from chatbot.common.text import well_formed

if TYPE_CHECKING:
    from PIL.Image import Image

LARGEST_PDF = 200_000_000
_MOST_PAGES = 5000
_RENDERED_SIDE = 2000
_one_at_a_time = threading.Lock()  # PDFium is not thread-safe, even across documents.


def read_pdf(source: Path | bytes, name: object) -> tuple[str, list[int]]:
    """The text, with a form feed between pages, and the numbers of the pages that are only pictures."""
    with _one_at_a_time:
        try:
            with closing(pypdfium2.PdfDocument(source)) as document:
                if len(document) > _MOST_PAGES:
                    raise UsageError(f"{name} has {len(document):,} pages; the limit is {_MOST_PAGES:,}.")
                pages = [_text_of(page) for page in document]
                scanned = [n + 1 for n, text in enumerate(pages) if not text and any(document[n].get_objects())]
        except pypdfium2.PdfiumError as error:
            if "password" in str(error).lower():
                raise UsageError(f"{name} is locked with a password. Save a copy without one.") from error
            raise UsageError(f"{name} is damaged, or is no PDF.") from error
    if not any(pages) and not scanned:
        raise UsageError(f"{name} holds no text.")
    return f"\n{PAGE_BREAK}\n".join(pages), scanned


def render(path: Path, page: int) -> "Image":
    with _one_at_a_time, closing(pypdfium2.PdfDocument(path)) as document:
        sheet = document[page - 1]
        return cast("Image", sheet.render(scale=_RENDERED_SIDE / max(sheet.get_size())).to_pil().copy())


def _text_of(page: pypdfium2.PdfPage) -> str:
    with closing(page), closing(page.get_textpage()) as text:
        # U+FFFE marks a word that was broken at a line's end.
        return well_formed(text.get_text_range()).replace("\r\n", "\n").replace("\ufffe", "").strip()
