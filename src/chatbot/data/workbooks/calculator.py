"""Has two libraries calculate formulas. They are given a bare workbook that we write, and never the user's file."""

import io
import itertools
import json
import logging
import math
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import xlsxwriter
from openpyxl.utils.datetime import MAC_EPOCH

from chatbot.common import temporary
from chatbot.data.workbooks.areas import Place, cell_name
from chatbot.data.workbooks.book import Address, Book, CellError, Sheet, Value, written
from chatbot.data.workbooks.dependence import Resolved
from chatbot.data.workbooks.elements import MAIN
from chatbot.data.workbooks.package import Package

_ENGINES = Path(__file__).with_name("engines.py")
_MOST_SECONDS = 60
_log = logging.getLogger(__name__)


def agreed_values(book: Book, formulas: Mapping[Address, Resolved]) -> dict[Address, Value]:
    """The values of those formulas that both libraries know and agree on. Every other cell counts with its value."""
    functions = sorted({name for one in formulas.values() for name in one.functions})
    numbers = {sheet.name: number for number, sheet in enumerate(book.sheets)}
    trials = [[len(numbers), row, 0] for row in range(len(functions))]
    wanted = [*([numbers[sheet], *place] for sheet, place in formulas), *trials]
    pairs = _calculated(_bare_copy(book, formulas, functions), wanted)
    # IFERROR would hide that a function is unknown, so each is also called by itself.
    tried = zip(functions, pairs[len(formulas) :], strict=False)
    unknown = {name for name, pair in tried if CellError("#NAME?") in pair}
    return {
        address: second
        for (address, formula), (first, second) in zip(formulas.items(), pairs, strict=False)
        if are_same(first, second) and second is not None and unknown.isdisjoint(formula.functions)
    }


def are_same(first: Value, second: Value) -> bool:
    if isinstance(first, float) and isinstance(second, float):
        return math.isclose(first, second, rel_tol=1e-9, abs_tol=1e-12)
    return type(first) is type(second) and first == second


def _calculated(content: bytes, wanted: list[list[int]]) -> list[tuple[Value, Value]]:
    with temporary.folder(prefix="ask-workbook-") as folder:
        workbook, values = folder / "book.xlsx", folder / "values.json"
        workbook.write_bytes(content)
        command = [sys.executable, "-P", str(_ENGINES), str(workbook), str(values)]
        cells = json.dumps(wanted).encode()
        try:
            subprocess.run(command, input=cells, capture_output=True, timeout=_MOST_SECONDS, check=True)
        except subprocess.SubprocessError as error:
            _log.warning("A workbook could not be calculated: %s", type(error).__name__)
            return []
        firsts, seconds = json.loads(values.read_bytes())
    return list(zip(map(_value, firsts), map(_value, seconds), strict=True))


def _value(given: Any) -> Value:
    if isinstance(given, dict):
        return CellError(given["error"])
    if isinstance(given, bool | str):
        return given
    return float(given) if isinstance(given, int | float) and math.isfinite(given) else None


def _bare_copy(book: Book, formulas: Mapping[Address, Resolved], functions: list[str]) -> bytes:
    """Only the cells, with one more sheet on which each function is called."""
    empty = io.BytesIO()
    with xlsxwriter.Workbook(empty, {"in_memory": True, "date_1904": book.epoch == MAC_EPOCH}) as new:
        for _ in range(len(book.sheets) + 1):
            new.add_worksheet().write_string(0, 0, "text")
    package = Package(empty.getvalue())
    for entry, sheet in zip(package.xml("xl/workbook.xml").iter(f"{MAIN}sheet"), [*book.sheets, None], strict=True):
        entry.set("name", sheet.name if sheet else "Trials of functions")
    trials = {(row, 0): f"><f>{escape(_as_written(name))}()</f>" for row, name in enumerate(functions)}
    for number, cells in enumerate([*(_cells_of(sheet, formulas) for sheet in book.sheets), trials], 1):
        package.parts[f"xl/worksheets/sheet{number}.xml"] = _sheet_xml(cells).encode()
    return package.as_bytes()


def _as_written(function: str) -> str:
    return function.replace("_XLFN.", "_xlfn.").replace("_XLWS.", "_xlws.")


def _cells_of(sheet: Sheet, formulas: Mapping[Address, Resolved]) -> dict[Place, str]:
    """Each cell's XML, from the end of its name on."""
    cells = {}
    for place, cell in sheet.cells.items():
        if formula := formulas.get((sheet.name, place)):
            # Excel takes the arguments of SUMPRODUCT as arrays. The libraries do so only in an array formula.
            is_array = cell.array or "SUMPRODUCT" in formula.functions
            kind = f' t="array" ref="{cell_name(place)}"' if is_array else ""
            cells[place] = f"><f{kind}>{escape(formula.text)}</f>"
        elif isinstance(cell.value, str):
            cells[place] = f' t="inlineStr"><is><t xml:space="preserve">{escape(cell.value)}</t></is>'
        elif cell.value is not None:
            kind, text = written(cell.value)
            cells[place] = f' t="{kind}"><v>{escape(text)}</v>'
    return cells


def _sheet_xml(cells: Mapping[Place, str]) -> str:
    rows = [
        f'<row r="{row + 1}">' + "".join(f'<c r="{cell_name(place)}"{cells[place]}</c>' for place in places) + "</row>"
        for row, places in itertools.groupby(sorted(cells), key=lambda place: place[0])
    ]
    return f'<worksheet xmlns="{MAIN[1:-1]}"><sheetData>{"".join(rows)}</sheetData></worksheet>'
