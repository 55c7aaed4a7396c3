"""Works out the values of a workbook's formulas. A value that might be wrong is left out, with all that rest on it."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from openpyxl.styles.numbers import is_date_format, is_timedelta_format
from openpyxl.utils.datetime import from_excel
from openpyxl.utils.escape import unescape

from chatbot.data.workbooks.book import Address, Book, Cell, CellError, Value
from chatbot.data.workbooks.calculator import agreed_values
from chatbot.data.workbooks.dependence import Dependence, Resolved
from chatbot.data.workbooks.elements import MAIN
from chatbot.data.workbooks.package import UNREADABLE

SKIP_ROWS = {"SUBTOTAL", "AGGREGATE", "_XLFN.AGGREGATE"}
_ABOUT_THE_FILE = {"CELL", "INFO", "_XLFN.FORMULATEXT", "_XLFN.ISFORMULA", "_XLFN.SHEETS"}
_TAKE_CRITERIA = re.compile(r"(COUNT|SUM|AVERAGE|MAX|MIN)IF")
_FORMATTED_NUMBER = re.compile(r'"[<>=]*-?([$€£][0-9.,]+|[0-9.]*[,%][0-9.,%]*(?<![",]))"')
_ARRAY_ARITHMETIC = re.compile(r"\{|:\$?[A-Z]*\$?[0-9]*\s*[-+*/^&<>=]|[-+*/^&<>=]\s*('[^']+'!|[\w.]+!)?[$A-Z0-9]+:")
_RIGHT_WITH_ARRAYS = {
    *("SUMPRODUCT", "SUM", "AVERAGE", "MEDIAN", "MAX", "MIN", "IF", "IFERROR", "INDEX", "MATCH", "ABS", "ROUND"),
    *("DATE", "EDATE", "EOMONTH", "IRR", "XIRR"),
}
_TOO_MANY_DIGITS = re.compile(r"(?=[0-9.]{17})[0-9]*\.[0-9]|0{20}")
_SURE_ERRORS = ("#DIV/0!", "#N/A", "#REF!")


def calculated_values(path: Path) -> dict[str, dict[tuple[int, int], object]]:
    """The values of the formulas that have no saved one, by sheet, row and column (counted from 0).

    A value is a float, a str or a bool, or else a datetime, a time or a timedelta if the cell is formatted so. A
    formula that gives an error, or cannot be calculated, is left out. A file that cannot be opened gives nothing.
    """
    found: dict[str, dict[tuple[int, int], object]] = {}
    with suppress(*UNREADABLE, OSError):
        book = Book(Path(path))
        wanted = unsaved(book) if book.may_have_formulas else set()
        if not wanted:
            return {}
        cells = book.cells
        for (sheet, place), value in calculate(book, Dependence(book), wanted).items():
            if not isinstance(value, CellError):
                found.setdefault(sheet, {})[place] = _as_formatted(value, cells[sheet, place], book)
    return found


def unsaved(book: Book) -> set[Address]:
    """The formulas that have no saved value. XlsxWriter saves 0 for each, and asks for them all to be calculated."""
    values = {address: cell.value for address, cell in book.cells.items() if cell.formula is not None}
    asks = book.root.find(f"{MAIN}calcPr[@fullCalcOnLoad]") is not None
    has_only_zeros = asks and not any(values.values())
    return {address for address, value in values.items() if value is None or (has_only_zeros and value == 0)}


def calculate(book: Book, dependence: Dependence, wanted: Collection[Address]) -> dict[Address, Value]:
    """The values of those of the wanted formulas that are sure. Other formulas count with their saved values."""
    if not wanted:
        return {}
    hiding = {sheet.name for sheet in book.sheets if sheet.hidden_rows}
    # A subtotal leaves out other subtotals, so those must stay formulas.
    formulas = {
        address: formula
        for address, formula in dependence.formulas.items()
        if (address in wanted or formula.functions & SKIP_ROWS)
        and len(dependence.filled_by(address)) == 1
        and _can_be_trusted(formula, hiding)
    }
    values = {address: one for address, one in agreed_values(book, formulas).items() if _is_sure(one)}
    subtotals = [address for address, formula in dependence.formulas.items() if formula.functions & SKIP_ROWS]
    unsure = dependence.reached_from(address for address in [*wanted, *subtotals] if address not in values)
    return {address: value for address, value in values.items() if address in wanted and address not in unsure}


def _can_be_trusted(formula: Resolved, hiding: set[str]) -> bool:
    """False where both libraries would make the same mistake. `hiding` are the sheets that have hidden rows."""
    text, functions = formula.text, formula.functions
    if not text or formula.unknown or functions & _ABOUT_THE_FILE:
        return False
    if functions & SKIP_ROWS and any(sheet in hiding for sheet, _ in formula.areas):
        return False
    if any(map(_TAKE_CRITERIA.search, functions)) and _FORMATTED_NUMBER.search(text):  # As in "<10%".
        return False
    return functions <= _RIGHT_WITH_ARRAYS or not ("SUMPRODUCT" in functions or _ARRAY_ARITHMETIC.search(text))


def _is_sure(value: Value) -> bool:
    """The libraries give other errors for what they cannot do, and join a number to text with more than 15 digits."""
    if isinstance(value, CellError):
        return value.code in _SURE_ERRORS
    return not (isinstance(value, str) and _TOO_MANY_DIGITS.search(value))


def _as_formatted(value: Value, cell: Cell, book: Book) -> object:
    code = book.styles.format(cell.style).number_code
    if isinstance(value, float) and is_date_format(code):
        with suppress(OverflowError, ValueError):
            return from_excel(value, book.epoch, timedelta=is_timedelta_format(code))
    return unescape(value) if isinstance(value, str) else value
