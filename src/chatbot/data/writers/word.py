"""A report as a Word file."""

import io
from collections.abc import Sequence
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.shared import Cm, Pt

from chatbot.data.writers.blocks import Block

_WIDTH, _TALLEST_PICTURE = Cm(16.5), Cm(9)


def write_word(blocks: Sequence[Block], title: str) -> bytes:
    document = docx.Document()
    document.core_properties.title, document.core_properties.author, document.core_properties.comments = title, "", ""
    document.sections[0].left_margin = document.sections[0].right_margin = Cm(2.5)
    document.styles["Normal"].font.name = "Calibri"
    for block in blocks:
        if block.kind == "table":
            _add_table(document, block)
        elif block.picture:
            picture = document.add_picture(str(block.picture), width=_WIDTH)
            scale = min(_TALLEST_PICTURE / picture.height, 1) if picture.height < picture.width else 0.7
            picture.width, picture.height = Cm(picture.width.cm * scale), Cm(picture.height.cm * scale)
            document.paragraphs[-1].alignment = WD_ALIGN_PARAGRAPH.CENTER
        else:
            _add_text(document, block)
    content = io.BytesIO()
    document.save(content)
    return content.getvalue()


def _add_text(document: Any, block: Block) -> None:
    # Word would number all of a document's lists as one, so a numbered item has its own number as text.
    item = ("List Bullet" if block.marker == "•" else "List") + ("", " 2", " 3")[min(block.level, 2)]
    paragraph = document.add_paragraph(style={"heading": f"Heading {block.level}", "item": item}.get(block.kind))
    if block.marker not in ("", "•"):
        paragraph.add_run(f"{block.marker}\t")
    for span in block.spans:
        run = paragraph.add_run(span.text)
        run.bold, run.italic, run.font.name = (
            span.is_bold or None,
            span.is_italic or None,
            "Consolas" * span.is_code or None,
        )


def _add_table(document: Any, block: Block) -> None:
    table = document.add_table(0, len(block.rows[0]), "Light List Accent 1")
    for texts in block.rows:
        for cell, text, is_number in zip(table.add_row().cells, texts, block.is_numeric, strict=True):
            run = cell.paragraphs[0].add_run(text)
            run.font.size, run.bold = Pt(10 if len(texts) < 8 else 8), texts is block.rows[0]
            cell.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.RIGHT if is_number else WD_ALIGN_PARAGRAPH.LEFT
            cell.paragraphs[0].paragraph_format.keep_with_next = len(block.rows) < 20  # A short table stays whole.
    table.rows[0]._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))  # The header is repeated on each page.
    document.add_paragraph()
