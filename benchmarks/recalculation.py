"""Compares the values that ask calculates for formulas with LibreOffice's, beside those of each library alone.

    python -m benchmarks.recalculation

It needs `soffice` on the PATH. Formulas for which LibreOffice gives an error are not counted.
"""

import datetime
import math
import subprocess
import tempfile
from pathlib import Path

import openpyxl
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.table import Table

from chatbot.data.workbooks.book import Book, CellError
from chatbot.data.workbooks.engines import by_formualizer, by_ironcalc
from chatbot.data.workbooks.recalculation import calculated_values

FORMULAS = Path(__file__).with_name("recalculation_formulas.txt").read_text().splitlines()
DATA = [
    ["Region", "Item", "Units", "Price", "Day", "Note"],
    ["North", "bolt", 10, 2.5, datetime.date(2026, 1, 31), "a b"],
    ["South", "nut", 0, 1.255, datetime.date(2026, 2, 28), None],
    ["north", "Screw", 7, 10.1, datetime.date(2026, 3, 15), "12"],
    ["East", "bolt", -3, 4, datetime.date(2025, 12, 31), " x  y "],
    ["South", "washer", 22, 0.1, datetime.date(2024, 2, 29), "Ünï"],
]


def save_workbook(path):
    book = openpyxl.Workbook()
    data, other, formulas = book.active, book.create_sheet("Other"), book.create_sheet("Formulas")
    data.title = "Data"
    for row in DATA:
        data.append(row)
    data.add_table(Table(displayName="Sales", ref="A1:F6"))
    for row in ([1], [2, None, 5], [4], ["=SUBTOTAL(9,A1:A3)"]):
        other.append(row)
    other.row_dimensions[2].hidden = True
    book.defined_names["Rate"] = DefinedName("Rate", attr_text="Data!$D$2")
    for formula in FORMULAS:
        formulas.append([f"={formula}"])
    book.save(path)


def by_libreoffice(path):
    profile, out = f"-env:UserInstallation={path.with_name('profile').as_uri()}", path.with_name("out")
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", out, path]
    subprocess.run(command, check=True, capture_output=True)
    cells = Book(out / path.name).sheet("Formulas").cells
    return [cells[row, 0].value for row in range(len(FORMULAS))]


def report(name, values, expected):
    counted = [one for one in zip(FORMULAS, values, expected, strict=True) if not isinstance(one[2], CellError)]
    given = [one for one in counted if isinstance(one[1], int | float | str)]
    differing = [one for one in given if not is_same(one[1], one[2])]
    same, none = len(given) - len(differing), len(counted) - len(given)
    print(f"{name}: of {len(counted)}, {same} the same, {none} with no value, {len(differing)} different")
    for formula, value, other in differing:
        print(f"    {formula} gives {value!r}, and in LibreOffice {other!r}")


def is_same(first, second):
    if isinstance(first, str) or isinstance(second, str):
        return first == second
    return math.isclose(first, second, rel_tol=1e-8, abs_tol=1e-12)


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "formulas.xlsx")
        save_workbook(path)
        expected, cells = by_libreoffice(path), [[2, row, 0] for row in range(len(FORMULAS))]
        ours = calculated_values(path)["Formulas"]
        results = {
            "formualizer": by_formualizer(str(path), cells),
            "IronCalc": by_ironcalc(str(path), cells),
            "ask": [ours.get((row, 0)) for row in range(len(FORMULAS))],
        }
    for name, values in results.items():
        report(name, values, expected)


if __name__ == "__main__":
    main()
