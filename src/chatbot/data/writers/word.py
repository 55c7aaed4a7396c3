"""A report as a Word file. Its look is in its styles, so that whoever gets it can change that in one place."""

import io
from datetime import UTC, datetime
from typing import Any

import docx
from docx.enum.section import WD_ORIENT
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Pt, RGBColor

from chatbot.data.writers import fitting
from chatbot.data.writers.blocks import BULLET, Block, Report
from chatbot.data.writers.fitting import FittedTable, Part

_FONT, _CODE_FONT = "Arial", "Consolas"
_ACCENT, _MUTED, _RULE, _TINT = "1F3A5F", "59636E", "D5D9DE", "EEF2F6"
_STYLES = {  # The size of the type, its colour, and the space above and below.
    "Normal": (10.5, None, 0, 7),
    "Heading 1": (21, _ACCENT, 0, 3),
    "Heading 2": (13.5, _ACCENT, 14, 4),
    **{f"Heading {level}": (11, _ACCENT, 12, 3) for level in range(3, 7)},
    "Caption": (9.5, _ACCENT, 10, 4),
    "Note": (9.5, _MUTED, 0, 11),
    "Table Text": (9.5, None, 2.5, 2.5),
    "Table End": (4, None, 0, 4),
    "Footer": (8, _MUTED, 0, 0),
}
_EAST_ASIAN = {"zh": "zh-CN", "ja": "ja-JP", "ko": "ko-KR"}
_FEWEST_ROWS_ON_A_PAGE = 4
_TWIPS = 20
"""How many of Word's units make a point."""


def write_word(report: Report) -> bytes:
    document = docx.Document()
    _describe(document, report)
    _set_styles(document)
    for place, section in enumerate(fitting.sections_of(report.blocks)):
        _set_page(document.add_section() if place else document.sections[0], is_sideways=section.is_sideways)
        for block, table in section.blocks:
            if block.is_exhibit and block.marker:
                _add_caption(document, block)
            if table:
                _add_table(document, block, table)
            elif block.picture:
                _add_picture(document, block, *fitting.fit_picture(block.picture))
            else:
                _add_text(document, block)
    footer = document.sections[0].footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    footer.add_run(f"{report.title}  ·  " if report.title else "")
    _add_field(footer, "PAGE", "1")
    content = io.BytesIO()
    document.save(content)
    return content.getvalue()


def _describe(document: Any, report: Report) -> None:
    about = document.core_properties
    about.title, about.language, about.author, about.comments = report.title, report.language, "", ""
    about.created = about.modified = datetime.now(UTC)
    for language in document.styles.element.iter(qn("w:lang")):
        language.set(qn("w:val"), report.language)
        if report.language in _EAST_ASIAN:  # They draw some of the same characters differently.
            language.set(qn("w:eastAsia"), _EAST_ASIAN[report.language])
    for setting in document.settings.element.iter(qn("w:compatSetting")):
        if setting.get(qn("w:name")) == "compatibilityMode":
            setting.set(qn("w:val"), "15")  # Or Word opens it as a file of an old release.


def _set_styles(document: Any) -> None:
    styles = document.styles
    for name, (size, colour, above, below) in _STYLES.items():
        style = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        for fonts in style.element.xpath("w:rPr/w:rFonts"):  # A theme's font would win over ours.
            fonts.getparent().remove(fonts)
        style.font.name, style.font.size, style.font.bold = _FONT, Pt(size), name.startswith("Heading")
        style.font.color.rgb = RGBColor.from_string(colour) if colour else None
        layout = style.paragraph_format
        layout.space_before, layout.space_after = Pt(above), Pt(below)
        layout.line_spacing = 1.15 if name == "Normal" else 1.0
    styles["Caption"].paragraph_format.keep_with_next = True
    for style in (style for style in styles if style.name.startswith("List")):
        for spacing in style.element.xpath("w:pPr/w:contextualSpacing"):  # Or items have no space between them.
            spacing.getparent().remove(spacing)
            style.paragraph_format.space_after = Pt(4)


def _set_page(section: Any, *, is_sideways: bool) -> None:
    sides = Pt(fitting.PAGE_WIDTH), Pt(fitting.PAGE_HEIGHT)
    section.page_width, section.page_height = sides[::-1] if is_sideways else sides
    section.orientation = WD_ORIENT.LANDSCAPE if is_sideways else WD_ORIENT.PORTRAIT
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Pt(fitting.MARGIN)


def _add_text(document: Any, block: Block) -> None:
    # Word would number all of a document's lists as one, so a numbered item has its own number as text.
    item = ("List Bullet" if block.marker == BULLET else "List") + ("", " 2", " 3")[min(block.level, 2)]
    styles = {"heading": f"Heading {block.level}", "item": item, "note": "Note"}
    paragraph = document.add_paragraph(style=styles.get(block.kind))
    if block.marker not in ("", BULLET):
        paragraph.add_run(f"{block.marker}\t")
    for span in block.spans:
        run = paragraph.add_run(span.text)
        run.bold, run.italic = span.is_bold or None, span.is_italic or None
        run.font.name = _CODE_FONT if span.is_code else None


def _add_caption(document: Any, block: Block) -> None:
    label = block.marker + (". " if block.spans else "")
    paragraph = document.add_paragraph(style="Caption")
    paragraph.add_run(label).bold = True
    paragraph.add_run(block.text)


def _add_field(paragraph: Any, instruction: str, shown: str) -> None:
    field = _add(paragraph._p, "fldSimple", instr=instruction)
    field.append(paragraph.add_run(shown)._r)


def _add_picture(document: Any, block: Block, width: float, height: float) -> None:
    paragraph = document.add_paragraph()
    paragraph.alignment, paragraph.paragraph_format.line_spacing = WD_ALIGN_PARAGRAPH.CENTER, 1.0
    picture = paragraph.add_run().add_picture(str(block.picture), Pt(width), Pt(height))
    picture._inline.docPr.set("descr", block.text)


def _add_table(document: Any, block: Block, fitted: FittedTable) -> None:
    style = document.styles["Table Text"].style_id  # Finding a style by its name for each cell takes seconds.
    for part in fitted.parts:
        table = _empty_table(document, part, fitted.type_size)
        for place, texts in enumerate(part.rows):
            row = table.add_row()
            _add(row._tr.get_or_add_trPr(), "cantSplit")
            goes_on = (fitted.stays_whole or place < _FEWEST_ROWS_ON_A_PAGE) and place < len(part.rows) - 1
            for cell, text, is_number in zip(row.cells, texts, part.is_numeric, strict=True):
                paragraph = cell.paragraphs[0]
                paragraph._p.style = style
                paragraph.paragraph_format.keep_with_next = goes_on or None
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if is_number else None
                run = paragraph.add_run(text)
                run.font.size, run.bold = Pt(fitted.type_size), place == 0 or place in block.bold_rows or None
        _mark_header(table.rows[0])
        document.add_paragraph(style="Table End")


def _empty_table(document: Any, part: Part, type_size: float) -> Any:
    table = document.add_table(0, len(part.widths))
    for column, width in zip(table.columns, part.widths, strict=True):
        column.width = Pt(width)
    settings = table._tbl.tblPr
    settings.clear()  # Word wants these in this order.
    _add(settings, "tblW", type="dxa", w=round(sum(part.widths) * _TWIPS))
    borders = _add(settings, "tblBorders")
    for side in ("bottom", "insideH"):
        _add(borders, side, val="single", sz=4, color=_RULE)
    _add(settings, "tblLayout", type="fixed")
    margins = _add(settings, "tblCellMar")
    for side in ("left", "right"):
        _add(margins, side, type="dxa", w=int(fitting.PADDING * type_size * _TWIPS))
    return table


def _mark_header(row: Any) -> None:
    _add(row._tr.get_or_add_trPr(), "tblHeader")  # It is repeated on each page.
    for cell in row.cells:
        settings = cell._tc.get_or_add_tcPr()
        _add(_add(settings, "tcBorders"), "bottom", val="single", sz=6, color=_ACCENT)
        _add(settings, "shd", val="clear", color="auto", fill=_TINT)
        cell.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.BOTTOM


def _add(parent: Any, name: str, **attributes: object) -> Any:
    """Adds an element for which python-docx has no method."""
    element = OxmlElement(f"w:{name}", {qn(f"w:{key}"): str(value) for key, value in attributes.items()})
    parent.append(element)
    return element
