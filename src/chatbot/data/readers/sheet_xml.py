"""Reads from a workbook's XML what calamine does not give: cell formats, unsaved formulas and SpreadsheetML."""

import posixpath
import re
import zipfile
from collections.abc import Collection
from pathlib import Path
from xml.etree import ElementTree

from chatbot.common.errors import UsageError
from chatbot.data.readers.cutouts import number_as_text
from chatbot.data.readers.office import BROKEN_PACKAGE, locked_or_damaged
from chatbot.data.readers.sheet_formats import Cell, Sheet, meaning_of

_MOST_CELLS = 30_000_000
_BUILT_IN = {"9": "%", "10": "%"} | dict.fromkeys(("5", "6", "7", "8"), "$")
_NAMED = {"Percent": "%", "Euro Currency": "€"}
# Regular expressions find the few cells of interest several times faster than a parser visits them all.
_PLACE = rb'[^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>'
_FORMULA = re.compile(rb"<c\b(?=([^>]*))" + _PLACE + rb"\s*<f\b(?:[^>]*/>|[^<]*</f>)\s*(?:<v>([^<]*)</v>)?")
_ROW = re.compile(rb'<(?:\w+:)?row [^>]*?\br="(\d+)"')
_FAR_COLUMN = re.compile(rb' r="([A-Z]{2,})\d')


def read_details(path: Path) -> dict[str, Sheet]:
    """The formats and unsaved formulas of a workbook, by sheet. Raises UsageError if a sheet is too large to read."""
    if not zipfile.is_zipfile(path):
        return {}
    try:
        with zipfile.ZipFile(path) as package:
            if "xl/workbook.xml" in package.namelist():
                return _xlsx_details(package, path)
            return _ods_details(package.read("content.xml")) if "content.xml" in package.namelist() else {}
    except BROKEN_PACKAGE as error:
        raise locked_or_damaged(path, "workbook", str(error)) from error


def _xlsx_details(package: zipfile.ZipFile, path: Path) -> dict[str, Sheet]:
    book = ElementTree.fromstring(package.read("xl/workbook.xml"))
    links = ElementTree.fromstring(package.read("xl/_rels/workbook.xml.rels"))
    parts = {link.get("Id"): posixpath.join("/xl", link.get("Target", ""))[1:] for link in links}
    is_stale = any(options.get("fullCalcOnLoad") in ("1", "true") for options in book.iterfind("{*}calcPr"))
    meanings, sheets = _meanings(package), {}
    for listed in book.iterfind("{*}sheets/{*}sheet"):
        link = next((value for name, value in listed.items() if name.endswith("}id")), None)
        if parts.get(link) not in package.namelist():
            continue
        xml, sheet = package.read(parts[link]), Sheet(listed.get("name", ""))
        _check_extent(xml, path, sheet.name)
        styled = rb'<c\b(?=[^>]*\bs="(%s)")' % "|".join(meanings).encode() + _PLACE
        for style, column, row in re.findall(styled, xml) if meanings else ():
            sheet.formats[_cell(column, row)] = meanings[style.decode()]
        formulas = _FORMULA.findall(xml) if b"<f" in xml else []
        # Libraries that cannot calculate save nothing, or 0, and ask for a calculation on opening.
        are_zeros = is_stale and all(value in (b"", b"0") for *_, value in formulas)
        sheet.unsaved = [_cell(c, r) for tag, c, r, value in formulas if are_zeros or not (value or b'"str"' in tag)]
        sheets[sheet.name] = sheet
    return sheets


def _meanings(package: zipfile.ZipFile) -> dict[str, str]:
    """The meaning of each cell style that has one, by the style's number."""
    if "xl/styles.xml" not in package.namelist():
        return {}
    styles = ElementTree.fromstring(package.read("xl/styles.xml"))
    own = {one.get("numFmtId", ""): meaning_of(one.get("formatCode", "")) for one in styles.iterfind("{*}numFmts/*")}
    used = [(_BUILT_IN | own).get(style.get("numFmtId", "")) for style in styles.iterfind("{*}cellXfs/*")]
    return {str(number): meaning for number, meaning in enumerate(used) if meaning}


def _check_extent(xml: bytes, path: Path, name: str) -> None:
    """Refuses a sheet with one value in a far corner: calamine would end the process, for want of memory."""
    rows = max(map(int, _ROW.findall(xml)), default=0)
    if rows * (max((_cell(column, b"1")[1] for column in set(_FAR_COLUMN.findall(xml))), default=26)) > _MOST_CELLS:
        filled = [_cell(*found.groups()) for found in re.finditer(rb"<(?:\w+:)?c\b" + _PLACE, xml)]
        _size_of(filled, path, name)


def _size_of(filled: Collection[Cell], path: Path, name: str) -> tuple[int, int]:
    """The height and width of a sheet. Raises UsageError if it is too large."""
    height, width = (max((cell[side] + 1 for cell in filled), default=0) for side in (0, 1))
    if height * width > _MOST_CELLS:
        raise UsageError(f"In {path}, {name!r} spans {height:,} × {width:,} cells; the limit is {_MOST_CELLS:,}.")
    return height, width


def _cell(column: bytes, row: bytes) -> Cell:
    return int(row) - 1, sum((letter - 64) * 26**power for power, letter in enumerate(reversed(column))) - 1


def _ods_details(xml: bytes) -> dict[str, Sheet]:
    sheets = {}
    for table in ElementTree.fromstring(xml).iterfind(".//{*}table"):
        sheet, number = Sheet(_attribute(table, "name")), 0
        for row in table.iterfind(".//{*}table-row"):
            place = 0
            for cell in row:
                down = int(_attribute(cell, "number-rows-spanned") or 1)
                if down > 1:
                    sheet.merged.append((number, place, number + down - 1, place))
                across = int(_attribute(cell, "number-columns-repeated") or 1)
                if unit := "%" if _attribute(cell, "value-type") == "percentage" else _attribute(cell, "currency"):
                    sheet.formats |= {(number, place + step): unit for step in range(min(across, 1000))}
                place += across
            number += int(_attribute(row, "number-rows-repeated") or 1)
        sheets[sheet.name] = sheet
    return sheets


def _attribute(element: ElementTree.Element, name: str) -> str:
    return next((value for key, value in element.items() if key.rpartition("}")[2] == name), "")


def is_ods(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, "content.xml").exists()


def is_spreadsheet_ml(path: Path) -> bool:
    with path.open("rb") as file:
        return not file.read(4).startswith((b"PK", b"\xd0\xcf"))


def read_spreadsheet_ml(path: Path) -> list[Sheet]:
    """The XML workbook of Excel 2003, which many programs export under the name .xls."""
    try:
        book = ElementTree.fromstring(path.read_bytes().lstrip())
        codes = {
            _attribute(s, "ID"): _attribute(f, "Format")
            for s in book.iterfind(".//{*}Style")
            for f in s
            if _attribute(f, "Format")
        }
        meanings = {style: _NAMED.get(code) or meaning_of(code) for style, code in codes.items()}
        return [_xml_sheet(one, place, meanings, path) for place, one in enumerate(book.iterfind("{*}Worksheet"))]
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise locked_or_damaged(path, "workbook", str(error)) from error


def _xml_sheet(element: ElementTree.Element, position: int, meanings: dict[str, str], path: Path) -> Sheet:
    sheet, number = Sheet(_attribute(element, "Name"), position, is_read_by_pandas=False), -1
    values: dict[Cell, str] = {}
    for row in element.iterfind("{*}Table/{*}Row"):
        number, place = int(_attribute(row, "Index") or number + 2) - 1, -1
        for cell in row.iterfind("{*}Cell"):
            place = int(_attribute(cell, "Index") or place + 2) - 1
            data = cell.find("{*}Data")
            if data is not None and (text := "".join(data.itertext())):
                values[number, place] = _xml_value(text, _attribute(data, "Type"))
            elif _attribute(cell, "Formula"):
                sheet.unsaved.append((number, place))
            if meaning := meanings.get(_attribute(cell, "StyleID")):
                sheet.formats[number, place] = meaning
            down, across = (int(_attribute(cell, name) or 0) for name in ("MergeDown", "MergeAcross"))
            sheet.merged += [(number, place, number + down, place + across)] if down else []
            place += across
    height, width = _size_of(values, path, sheet.name)
    sheet.rows = [[values.get((number, place), "") for place in range(width)] for number in range(height)]
    return sheet


def _xml_value(text: str, kind: str) -> str:
    if kind == "Number" and re.fullmatch(r"-?[\d.]+([eE][-+]?\d+)?", text) and not text.isdigit():
        return number_as_text(float(text))
    if kind == "DateTime":
        return text.removesuffix(".000").removesuffix("T00:00:00")
    return str(text == "1") if kind == "Boolean" else text
