"""A workbook's sheets, cells, tables and names, read from its XML."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lxml import etree
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_ISO8601, to_excel

from chatbot.data.workbooks.areas import Area, Place, cell_name, place_named
from chatbot.data.workbooks.elements import MAIN, RELATED, Element, remove
from chatbot.data.workbooks.formulas import filled
from chatbot.data.workbooks.package import Package
from chatbot.data.workbooks.styles import Styles

BOOK_ORDER = [
    *("fileVersion", "fileSharing", "workbookPr", "workbookProtection", "bookViews", "sheets", "functionGroups"),
    *("externalReferences", "definedNames", "calcPr", "oleSize", "customWorkbookViews", "pivotCaches", "smartTagPr"),
    *("smartTagTypes", "webPublishing", "fileRecoveryPr", "webPublishObjects", "extLst"),
]
SHEET_ORDER = [
    *("sheetPr", "dimension", "sheetViews", "sheetFormatPr", "cols", "sheetData", "sheetCalcPr", "sheetProtection"),
    *("protectedRanges", "scenarios", "autoFilter", "sortState", "dataConsolidate", "customSheetViews", "mergeCells"),
    *("phoneticPr", "conditionalFormatting", "dataValidations", "hyperlinks", "printOptions", "pageMargins"),
    *("pageSetup", "headerFooter", "rowBreaks", "colBreaks", "customProperties", "cellWatches", "ignoredErrors"),
    *("smartTags", "drawing", "legacyDrawing", "legacyDrawingHF", "drawingHF", "picture", "oleObjects", "controls"),
    *("AlternateContent", "webPublishItems", "tableParts", "extLst"),
]
FORMULA, VALUE, INLINE = f"{MAIN}f", f"{MAIN}v", f"{MAIN}is"
_FORMULA_TAG = re.compile(rb"[<:]f[ >/]")


class CellError(NamedTuple):
    code: str
    """Such as #DIV/0!."""


Value = float | str | bool | CellError | None
Address = tuple[str, Place]
"""A sheet's name, and a place on it."""


@dataclass(slots=True)
class Cell:
    """The `value` of a formula is the one saved with it. A date is a number, which only its format shows as a date."""

    element: Element
    value: Value
    formula: str | None

    @property
    def style(self) -> int:
        return int(self.element.get("s", 0))

    @property
    def content(self) -> tuple[str | None, Value, bool]:
        """What a person would have typed. TRUE is not 1."""
        value = self.value if self.formula is None else None
        return self.formula, value, isinstance(value, bool)

    @property
    def is_empty(self) -> bool:
        return self.formula is None and self.value in (None, "")

    @property
    def array(self) -> Area | None:
        """The cells that it fills, if it holds an array formula or a data table."""
        formula = self.element.find(FORMULA)
        is_array = formula is not None and formula.get("t") in ("array", "dataTable")
        return Area.named(formula.get("ref") or self.element.get("r")) if is_array else None

    def save_value(self, value: Value) -> None:
        """Sets the value that is saved with a formula. With None, it has none."""
        self.value = value
        self.element.attrib.pop("t", None)
        for old in [*self.element.findall(VALUE), *self.element.findall(INLINE)]:
            remove(old)
        if value is not None:
            kind, text = written(value)
            self.element.set("t", kind)
            saved = etree.Element(VALUE)
            saved.text = text
            self.element.insert(0 if self.formula is None else 1, saved)


def written(value: float | str | bool | CellError) -> tuple[str, str]:
    """A value's type and text in a file."""
    if isinstance(value, CellError):
        return "e", value.code
    if isinstance(value, bool):
        return "b", str(int(value))
    return ("str", value) if isinstance(value, str) else ("n", repr(value).removesuffix(".0"))


def text_in(element: Element) -> str:
    """The text of a cell or a comment, without its fonts and its guide to pronunciation."""
    return "".join(one.text or "" for one in element.iter(f"{MAIN}t") if one.getparent().tag != f"{MAIN}rPh")


class Sheet:
    def __init__(self, book: "Book", entry: Element, part: str) -> None:
        self.book = book
        self.entry = entry
        """Its element in the workbook's list of sheets."""
        self.part = part

    @property
    def name(self) -> str:
        return str(self.entry.get("name"))

    @property
    def root(self) -> Element:
        return self.book.package.xml(self.part)

    @property
    def rows(self) -> list[Element]:
        return list(self.root.iterfind(f"{MAIN}sheetData/{MAIN}row"))

    @property
    def hidden_rows(self) -> set[str]:
        return {row.get("r") for row in self.rows if row.get("hidden") in ("1", "true")}

    @functools.cached_property
    def cells(self) -> dict[Place, Cell]:
        """Reading them gives each row and cell its name, and each cell of a shared formula its own text."""
        cells: dict[Place, Cell] = {}
        shared: dict[str, tuple[Place, str]] = {}
        row = -1
        for line in self.rows:
            row, column = int(line.get("r", row + 2)) - 1, -1
            line.set("r", str(row + 1))
            for element in line.iterchildren(f"{MAIN}c"):
                if "r" not in element.attrib:
                    element.set("r", cell_name((row, column + 1)))
                column = place_named(element.get("r"))[1]
                cells[row, column] = self._cell(element, (row, column), shared)
        return cells

    def forget_cells(self) -> None:
        """To be called once their XML has been changed."""
        vars(self).pop("cells", None)

    @property
    def formulas(self) -> dict[Place, str]:
        return {place: cell.formula for place, cell in self.cells.items() if cell.formula is not None}

    def related(self, kind: str) -> list[Element]:
        """The roots of its parts of one kind, such as "table"."""
        return list(map(self.book.package.xml, self.book.package.related(self.part, kind)))

    @property
    def comments(self) -> dict[Place, Element]:
        found = (one for root in self.related("comments") for one in root.iter(f"{MAIN}comment"))
        return {place_named(one.get("ref")): one for one in found}

    def _cell(self, element: Element, place: Place, shared: dict[str, tuple[Place, str]]) -> Cell:
        cell = Cell(element, None, None)
        for child in element:
            if child.tag == VALUE:
                cell.value = self._value(element.get("t", "n"), child.text)
            elif child.tag == INLINE:
                cell.value = text_in(child)
            elif child.tag == FORMULA:
                if child.get("t") == "shared":
                    _unshare(child, place, shared)
                cell.formula = child.text or ""
        return cell

    def _value(self, kind: str, text: str | None) -> Value:
        if kind in ("str", "inlineStr"):
            return text or ""
        if not text:
            return None
        if kind == "s":
            return self.book.texts[int(text)]
        if kind == "d":
            return float(to_excel(from_ISO8601(text), self.book.epoch))
        if kind == "b":
            return text in ("1", "true")
        return CellError(text) if kind == "e" else float(text)


def _unshare(formula: Element, place: Place, shared: dict[str, tuple[Place, str]]) -> None:
    """Of a formula that was filled down or across, Excel writes the text only in the first cell."""
    if formula.text:
        shared[formula.get("si")] = place, formula.text
    else:
        first, text = shared[formula.get("si")]
        formula.text = filled(text, place[0] - first[0], place[1] - first[1])
    for attribute in ("t", "si", "ref"):
        formula.attrib.pop(attribute, None)


class Book:
    """Any use of it may raise one of `package.UNREADABLE`."""

    def __init__(self, content: bytes | Path) -> None:
        self.package = Package(content)
        self.part = self.package.related("", "officeDocument")[0]
        self.root = self.package.xml(self.part)
        if self.root.tag != f"{MAIN}workbook":
            raise ValueError("it is not in the usual xlsx format")
        relations = self.package.relations(self.part)
        entries = self.root.iterfind(f"{MAIN}sheets/{MAIN}sheet")
        self.sheets = [Sheet(self, entry, relations[entry.get(f"{RELATED}id")].target) for entry in entries]

    def sheet(self, name: str) -> Sheet | None:
        return next((sheet for sheet in self.sheets if sheet.name.casefold() == name.casefold()), None)

    @functools.cached_property
    def strings(self) -> list[Element]:
        """The texts that its cells share."""
        parts = self.package.related(self.part, "sharedStrings")
        return [one for part in parts for one in self.package.xml(part).iterchildren(f"{MAIN}si")]

    @functools.cached_property
    def texts(self) -> list[str]:
        return list(map(text_in, self.strings))

    @functools.cached_property
    def styles(self) -> Styles:
        parts = self.package.related(self.part, "styles")
        return Styles(self.package.xml(parts[0]) if parts else etree.Element(f"{MAIN}styleSheet"))

    @property
    def epoch(self) -> object:
        """The day that its dates are counted from."""
        settings = self.root.find(f"{MAIN}workbookPr")
        return MAC_EPOCH if settings is not None and settings.get("date1904") in ("1", "true") else WINDOWS_EPOCH

    @property
    def may_have_formulas(self) -> bool:
        """Tells without reading the cells."""
        return any(_FORMULA_TAG.search(self.package.parts[sheet.part]) for sheet in self.sheets)

    @property
    def charts(self) -> list[Element]:
        parts = (part for part in self.package.parts if part.startswith("xl/charts/chart") and part.endswith(".xml"))
        return list(map(self.package.xml, parts))

    @property
    def names(self) -> dict[tuple[str, str | None], Element]:
        """Its defined names, each with the sheet that it belongs to, if any."""
        sheets = {str(number): sheet.name for number, sheet in enumerate(self.sheets)}
        found = self.root.iterfind(f"{MAIN}definedNames/{MAIN}definedName")
        return {(one.get("name"), sheets.get(one.get("localSheetId"))): one for one in found}

    @property
    def formulas(self) -> dict[Address, str]:
        return {(sheet.name, place): text for sheet in self.sheets for place, text in sheet.formulas.items()}

    @property
    def cells(self) -> dict[Address, Cell]:
        return {(sheet.name, place): cell for sheet in self.sheets for place, cell in sheet.cells.items()}
