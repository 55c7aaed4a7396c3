"""The XML workbook of Excel 2003, which many programs export under the name .xls."""

import re
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from chatbot.data.readers.books.sheet import Sheet, Style, attribute, size_of
from chatbot.data.readers.grids.grid import Cell, number_as_text
from chatbot.data.readers.grids.number_formats import meaning_of
from chatbot.data.readers.office import locked_or_damaged

_NAMED = {"Percent": "%", "Euro Currency": "€"}


def read_spreadsheet_ml(path: Path) -> list[Sheet]:
    try:
        book = ElementTree.fromstring(path.read_bytes().lstrip())
        styles = {attribute(style, "ID"): _style(style) for style in book.iterfind(".//{*}Style")}
        return [_sheet(one, place, styles, path) for place, one in enumerate(book.iterfind("{*}Worksheet"))]
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise locked_or_damaged(path, "workbook", str(error)) from error


def _style(style: Element) -> Style:
    code, bold, struck, indent = (
        "".join(attribute(part, name) for part in style) for name in ("Format", "Bold", "StrikeThrough", "Indent")
    )
    return Style(_NAMED.get(code) or meaning_of(code), bold == "1", struck == "1", int(indent or 0))


def _sheet(element: Element, position: int, styles: dict[str, Style], path: Path) -> Sheet:
    sheet, number = Sheet(attribute(element, "Name"), position, is_read_by_pandas=False), -1
    values: dict[Cell, str] = {}
    for row in element.iterfind("{*}Table/{*}Row"):
        number, place = int(attribute(row, "Index") or number + 2) - 1, -1
        sheet.grid.hidden |= {number} if attribute(row, "Hidden") == "1" else set()
        for cell in row.iterfind("{*}Cell"):
            place = int(attribute(cell, "Index") or place + 2) - 1
            data = cell.find("{*}Data")
            if data is not None and (text := "".join(data.itertext())):
                values[number, place] = _value(text, attribute(data, "Type"))
            elif attribute(cell, "Formula"):
                sheet.grid.unsaved.append((number, place))
            if style := styles.get(attribute(cell, "StyleID")):
                sheet.styles[number, place] = style
            down, across = (int(attribute(cell, name) or 0) for name in ("MergeDown", "MergeAcross"))
            sheet.grid.spans += [(number, place, number + down, place + across)] if down or across else []
            place += across
    height, width = size_of(values, path, sheet.name)
    sheet.grid.rows = [[values.get((number, place), "") for place in range(width)] for number in range(height)]
    return sheet


def _value(text: str, kind: str) -> str:
    if kind == "Number" and re.fullmatch(r"-?[\d.]+([eE][-+]?\d+)?", text) and not text.isdigit():
        return number_as_text(float(text))
    if kind == "DateTime":
        return text.removesuffix(".000").removesuffix("T00:00:00")
    return str(text == "1") if kind == "Boolean" else text
