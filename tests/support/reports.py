"""Reads saved reports back, and makes a font for letters that no real font has."""

from pathlib import Path

import docx
import pypdfium2
from bs4 import BeautifulSoup
from docx.table import Table
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

RARE_LETTER = "\U00031300"
"""A Chinese character that is too rare for the usual fonts."""


def lines_of(name):
    """An HTML report in order: each heading, paragraph, caption and row, and "(chart)" for each picture."""
    soup = BeautifulSoup(Path(name).read_bytes(), "lxml")
    return [
        " | ".join(cell.text for cell in tag(["th", "td"])) if tag.name == "tr" else tag.text or "(chart)"
        for tag in soup.body(["h1", "h2", "h3", "p", "figcaption", "tr", "img"])
    ]


def lines_of_word(source):
    lines = []
    for part in docx.Document(source).iter_inner_content():
        if isinstance(part, Table):
            lines += [" | ".join(cell.text for cell in row.cells) for row in part.rows]
        elif "graphicData" in part._p.xml:
            lines.append("(chart)")
        elif part.text:
            lines.append("• " * part.style.name.startswith("List Bullet") + part.text.replace("\t", " "))
    return lines


def text_of_pdf(source):
    return " ".join(" ".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(source)).split())


def save_font(folder):
    """A font that has only the rare letter."""
    pen = TTGlyphPen(None)
    pen.moveTo((100, 0))
    pen.lineTo((500, 700))
    pen.lineTo((900, 0))
    pen.closePath()
    glyphs = {".notdef": TTGlyphPen(None).glyph(), "rare": pen.glyph()}
    font = FontBuilder(1000, isTTF=True)
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap({ord(RARE_LETTER): "rare"})
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 100)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Rare", "styleName": "Regular", "psName": "Rare-Regular"})
    font.setupOS2(fsType=0)
    font.setupPost()
    folder.mkdir()
    font.save(folder / "rare.ttf")
