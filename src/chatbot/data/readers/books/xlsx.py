"""Reads from an xlsx file's XML what calamine does not give."""

import posixpath
import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from chatbot.data.readers.books.sheet import MOST_CELLS, Sheet, Style, size_of
from chatbot.data.readers.grids.grid import Cell
from chatbot.data.readers.grids.number_formats import meaning_of
from chatbot.data.readers.runs import Look, Run
from chatbot.data.workbooks.areas import column_number

_BUILT_IN = {"9": "%", "10": "%"} | dict.fromkeys(("5", "6", "7", "8"), "$")
# Regular expressions find the few cells of interest several times faster than a parser visits them all.
_PLACE = rb'[^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>'
_FORMULA = re.compile(rb"<c\b(?=([^>]*))" + _PLACE + rb"\s*<f\b(?:[^>]*/>|[^>]*>([^<]*)</f>)\s*(?:<v>([^<]*)</v>)?")
_SUM = re.compile(rb"(?:SUM\(|SUBTOTAL\(\d+,)\$?([A-Z]+)\$?\d+[:,]\$?\1\$?\d+[^()]*\)")
_ROW = re.compile(rb'<(?:\w+:)?row [^>]*?\br="(\d+)"')
_HIDDEN_ROW = re.compile(rb'<row\b(?=[^>]*\bhidden="(?:1|true)")[^>]*?\br="(\d+)"')
_FAR_COLUMN = re.compile(rb' r="([A-Z]{2,})\d')
_STYLED_RUN = re.compile(rb"<strike\b|superscript")


def sheets_of_xlsx(package: zipfile.ZipFile, path: Path) -> dict[str, Sheet]:
    """The sheets, without their values. Raises UsageError if one is too large to read."""
    book = ElementTree.fromstring(package.read("xl/workbook.xml"))
    links = ElementTree.fromstring(package.read("xl/_rels/workbook.xml.rels"))
    parts = {link.get("Id"): posixpath.join("/xl", link.get("Target", ""))[1:] for link in links}
    is_stale = any(options.get("fullCalcOnLoad") in ("1", "true") for options in book.iterfind("{*}calcPr"))
    styles, shared, sheets = _styles(package), _shared_runs(package), {}
    for listed in book.iterfind("{*}sheets/{*}sheet"):
        link = next((value for name, value in listed.items() if name.endswith("}id")), None)
        if parts.get(link) not in package.namelist():
            continue
        xml, sheet = package.read(parts[link]), Sheet(listed.get("name", ""))
        _check_extent(xml, path, sheet.name)
        styled = rb'<c\b(?=[^>]*\bs="(%s)")' % b"|".join(styles) + _PLACE
        sheet.styles = {_cell(c, r): styles[style] for style, c, r in re.findall(styled, xml)} if styles else {}
        sheet.runs = _runs_by_cell(xml, shared)
        sheet.grid.hidden = {int(row) - 1 for row in _HIDDEN_ROW.findall(xml)} if b"hidden=" in xml else set()
        _read_formulas(xml, sheet, is_stale=is_stale)
        sheets[sheet.name] = sheet
    return sheets


def _read_formulas(xml: bytes, sheet: Sheet, *, is_stale: bool) -> None:
    formulas = _FORMULA.findall(xml) if b"<f" in xml else []
    # Libraries that cannot calculate save nothing, or 0, and ask for a calculation on opening.
    are_zeros = is_stale and all(value in (b"", b"0") for *_, value in formulas)
    for tag, column, row, formula, value in formulas:
        if are_zeros or not (value or b'"str"' in tag):
            sheet.grid.unsaved.append(_cell(column, row))
        if (found := _SUM.fullmatch(formula)) and found[1] == column:
            sheet.grid.sums.add(int(row) - 1)


def _styles(package: zipfile.ZipFile) -> dict[bytes, Style]:
    """The cell styles that say something, by their numbers."""
    if "xl/styles.xml" not in package.namelist():
        return {}
    xml = ElementTree.fromstring(package.read("xl/styles.xml"))
    own = {one.get("numFmtId", ""): meaning_of(one.get("formatCode", "")) for one in xml.iterfind("{*}numFmts/*")}
    fonts, styles = dict(enumerate(xml.iterfind("{*}fonts/*"))), {}
    for number, one in enumerate(xml.iterfind("{*}cellXfs/*")):
        font = fonts.get(int(one.get("fontId", 0)), Element("font"))
        indent = max((int(alignment.get("indent", 0)) for alignment in one.iterfind("{*}alignment")), default=0)
        meaning = (_BUILT_IN | own).get(one.get("numFmtId", ""), "")
        styles[b"%d" % number] = Style(meaning, _is_on(font, "b"), _is_on(font, "strike"), indent)
    return {number: style for number, style in styles.items() if any(style)}


def _is_on(font: Element, name: str) -> bool:
    return any(flag.get("val", "1") in ("1", "true") for flag in font.iterfind(f".//{{*}}{name}"))


def _shared_runs(package: zipfile.ZipFile) -> dict[bytes, list[Run]]:
    """The shared texts that have raised or struck-out parts, by their numbers."""
    xml = package.read("xl/sharedStrings.xml") if "xl/sharedStrings.xml" in package.namelist() else b""
    texts = map(_runs, ElementTree.fromstring(xml)) if _STYLED_RUN.search(xml) else ()
    return {b"%d" % number: runs for number, runs in enumerate(texts) if runs}


def _runs_by_cell(xml: bytes, shared: dict[bytes, list[Run]]) -> dict[Cell, list[Run]]:
    pointers = re.findall(rb'<c\b(?=[^>]*\bt="s")' + _PLACE + rb"\s*<v>(\d+)</v>", xml) if shared else []
    found = {_cell(column, row): shared[number] for column, row, number in pointers if number in shared}
    inline = re.findall(rb"(?s)<c\b" + _PLACE + rb"\s*(<is>.*?</is>)", xml) if _STYLED_RUN.search(xml) else []
    return found | {_cell(c, r): runs for c, r, text in inline if (runs := _runs(ElementTree.fromstring(text)))}


def _runs(text: Element) -> list[Run]:
    """A text's runs, unless all are plain."""
    runs = []
    for run in text.iterfind("{*}r"):
        is_raised = run.find(".//{*}vertAlign[@val='superscript']") is not None
        runs.append(Run(run.findtext("{*}t") or "", Look(is_struck=_is_on(run, "strike"), is_raised=is_raised)))
    return runs if any(any(run.look) for run in runs) else []


def _check_extent(xml: bytes, path: Path, name: str) -> None:
    """Refuses a sheet with one value in a far corner: calamine would end the process, for want of memory."""
    rows = max(map(int, _ROW.findall(xml)), default=0)
    if rows * (max((_cell(column, b"1")[1] for column in set(_FAR_COLUMN.findall(xml))), default=26)) > MOST_CELLS:
        filled = [_cell(*found.groups()) for found in re.finditer(rb"<(?:\w+:)?c\b" + _PLACE, xml)]
        size_of(filled, path, name)


def _cell(column: bytes, row: bytes) -> Cell:
    return int(row) - 1, column_number(column.decode())
