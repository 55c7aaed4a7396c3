"""Reads from an OpenDocument sheet's XML what calamine does not give."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from chatbot.data.readers.books.sheet import Sheet, Style, attribute
from chatbot.data.readers.runs import Look, Run

_MOST_REPEATS = 1000
_SUM = re.compile(r"of:=(?:SUM\(|SUBTOTAL\(\d+;)\[\.\$?([A-Z]+)\$?\d+:\.\$?\1\$?\d+\]\)")


def sheets_of_ods(xml: bytes) -> dict[str, Sheet]:
    """The sheets, without their values."""
    content = ElementTree.fromstring(xml)
    styles = {attribute(style, "name"): style for style in content.iterfind(".//{*}style")}
    sheets = [_sheet(table, styles) for table in content.iterfind(".//{*}table")]
    return {sheet.name: sheet for sheet in sheets}


def _sheet(table: Element, styles: dict[str, Element]) -> Sheet:
    sheet, number = Sheet(attribute(table, "name")), 0
    for row in table.iterfind(".//{*}table-row"):
        place, repeats = 0, int(attribute(row, "number-rows-repeated") or 1)
        if attribute(row, "visibility") in ("collapse", "filter"):
            sheet.grid.hidden.update(range(number, number + min(repeats, _MOST_REPEATS)))
        for cell in row:
            across = int(attribute(cell, "number-columns-repeated") or 1)
            for step in range(min(across, _MOST_REPEATS)) if len(cell) else ():
                _read_cell(cell, number, place + step, sheet, styles)
            place += across
        number += repeats
    return sheet


def _read_cell(cell: Element, number: int, place: int, sheet: Sheet, styles: dict[str, Element]) -> None:
    down, across = (int(attribute(cell, f"number-{side}-spanned") or 1) for side in ("rows", "columns"))
    if down * across > 1:
        sheet.grid.spans.append((number, place, number + down - 1, place + across - 1))
    if _SUM.fullmatch(attribute(cell, "formula")):
        sheet.grid.sums.add(number)
    unit = "%" if attribute(cell, "value-type") == "percentage" else attribute(cell, "currency")
    is_bold, is_struck = _set_for(cell, "font-weight", styles) == "bold", _look(cell, styles).is_struck
    margin = re.match(r"[\d.]+", _set_for(cell, "margin-left", styles))
    if any(style := Style(unit, is_bold, is_struck, round(100 * float(margin[0])) if margin else 0)):
        sheet.styles[number, place] = style
    runs: list[Run] = []
    for paragraph in cell.iterfind("{*}p"):
        runs.append(Run(("\n" if runs else "") + (paragraph.text or ""), Look()))
        for span in paragraph:
            runs += [Run("".join(span.itertext()) or " ", _look(span, styles)), Run(span.tail or "", Look())]
    if any(any(run.look) for run in runs):
        sheet.runs[number, place] = runs


def _look(element: Element, styles: dict[str, Element]) -> Look:
    is_struck = _set_for(element, "text-line-through-style", styles) not in ("", "none")
    is_raised = bool(re.match(r"super|[1-9]", _set_for(element, "text-position", styles)))
    return Look(is_struck=is_struck, is_raised=is_raised)


def _set_for(element: Element, name: str, styles: dict[str, Element]) -> str:
    """The value that the element's own style gives a property."""
    return "".join(attribute(properties, name) for properties in styles.get(attribute(element, "style-name"), ()))
