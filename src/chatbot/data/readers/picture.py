"""Pictures: reading their text, and scaling them down for a model."""

import base64
import io
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from PIL import Image, ImageOps, ImageSequence

from chatbot.common.errors import UsageError
from chatbot.common.passages import PAGE_BREAK
from chatbot.common.text import one_line
from chatbot.data.readers import ocr
from chatbot.data.readers.base import Note, Overrides, Reading
from chatbot.data.readers.printed import read_pages, tally_of

_MOST_PIXELS, _MOST_FRAMES = 80_000_000, 100
_PIXELS_SENT, _LONGEST_SIDE_SENT = 1_200_000, 2000  # Providers scale larger ones down anyway.
_LARGEST_PNG = 400_000
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP")


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    """Opens a picture. Raises UsageError if it is damaged or too large."""
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > _MOST_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise UsageError(f"{path} has more than {_MOST_PIXELS:,} pixels, which is the limit.") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise UsageError(f"{path} is damaged, or is no picture ({one_line(str(error), 100)}).") from error


def read_picture(path: Path, reading: Reading, overrides: Overrides, *, with_ocr: bool) -> Reading:
    with opened(path) as image:
        image.load()
        notes = [Note(f"A picture of {image.width} × {image.height} pixels.")]
        if not with_ocr:
            return replace(reading, notes=notes)
        frames = itertools.islice(ImageSequence.Iterator(image), _MOST_FRAMES if image.format == "TIFF" else 1)
        try:
            pages = dict(enumerate(ocr.read(path, map(upright, frames), overrides.cache), 1))
        except ocr.NoOcr as error:
            return replace(
                reading, notes=[*notes, Note(f"Its text was not read, because {error}.", True)], lacks_ocr=True
            )
    texts, tables = read_pages(pages, pages, overrides)
    text = f"\n{PAGE_BREAK}\n".join(texts.values())
    said = "Its text was read by OCR, which can mistake a digit." if text.strip() else "OCR found no text in it."
    ledger = tally_of(texts.values()).ledger()
    return replace(reading, text=text, tables=tables, notes=[*notes, Note(said, True)], ledger=ledger)


def upright(image: Image.Image) -> Image.Image:
    """The picture as a viewer shows it: turned as its camera says, and on white where it is transparent."""
    turned = ImageOps.exif_transpose(image).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", turned.size, "white"), turned).convert("RGB")


def as_data_url(image: Image.Image) -> str:
    """The picture scaled down, and without its metadata, such as where it was taken."""
    scale = min((_PIXELS_SENT / (image.width * image.height)) ** 0.5, _LONGEST_SIDE_SENT / max(image.size), 1)
    image = upright(image)
    image.thumbnail((max(round(image.width * scale), 1), max(round(image.height * scale), 1)))
    image.info.clear()
    for kind in ("png", "jpeg"):  # PNG keeps small print sharp, but is too large for a photograph.
        content = io.BytesIO()
        image.save(content, kind, quality=85)
        if content.tell() <= _LARGEST_PNG:
            break
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
