import datetime
import subprocess
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.table import Table

from chatbot.data.workbooks.book import Book
from chatbot.data.workbooks.recalculation import calculated_values

ROWS = [["Region", "Units", "Day"], ["North", 10, datetime.date(2026, 1, 31)], ["South", 0], ["north", 7]]
KNOWN = {
    "SUM(Data!B:B)": 17.0,
    'SUMIFS(Sales[Units],Sales[Region],"North")': 17.0,
    'SUMPRODUCT((Data!A2:A4="North")*Data!B2:B4)': 17.0,
    "First*2": 20.0,
    'IFERROR(1/Data!B3,"")': "",
    'Data!A2&" <&> "&Data!B2': "North <&> 10",
    "Data!B2>5": True,
    "ROUND(2.675,2)": 2.68,
    "A1+1": 18.0,
}
# For most of these, the two libraries agree on a wrong value.
UNSURE = [
    "1/Data!B3",
    "IFERROR(NOSUCH(1),0)",
    "IFERROR(NoSuchName,0)",
    "IFERROR([1]Prices!A1,0)",
    'COUNTIF(Data!B2:B4,"<10%")',
    'COUNTIF(Data!B2:B4,"<1,000")',
    'SUM(COUNTIF(Data!A2:A4,{"South","North"}))',
    'LOOKUP(2,1/(Data!A2:A4="North"),Data!B2:B4)',
    "IFERROR(SUMPRODUCT(--(MONTH(Data!C2:C4)=1)),0)",
    '"x"&1/3',
    "SUBTOTAL(9,Data!B2:B4)",
    "RAND()",
]


def with_formulas(formulas, number_format="General"):
    book = openpyxl.Workbook()
    data = book.active
    data.title = "Data"
    for row in ROWS:
        data.append(row)
    data.add_table(Table(displayName="Sales", ref="A1:C4"))
    data.row_dimensions[4].hidden = True
    book.defined_names["First"] = DefinedName("First", attr_text="Data!$B$2")
    sheet = book.create_sheet("It's here")
    for row, formula in enumerate(formulas, 1):
        sheet.cell(row, 1, f"={formula}").number_format = number_format
    book.save("a.xlsx")
    return Path("a.xlsx")


def test_formulas_with_no_saved_value_are_calculated_and_unsure_ones_are_left_out():
    values = calculated_values(with_formulas([*KNOWN, *UNSURE]))
    assert values == {"It's here": {(row, 0): value for row, value in enumerate(KNOWN.values())}}


def test_whatever_rests_on_an_unsure_value_is_left_out():
    formulas = ["NOSUCH(1)", "IFERROR(A1,0)", "SUM(A1:A2)", "COUNT(1:1)", 'INDIRECT("A1")', "A7", "A6", "1+1"]
    assert calculated_values(with_formulas(formulas)) == {"It's here": {(7, 0): 2.0}}


def test_a_cell_that_is_formatted_as_a_date_gives_one():
    values = calculated_values(with_formulas(["EOMONTH(Data!C2,1)"], "yyyy-mm-dd"))
    assert values["It's here"][0, 0] == datetime.datetime(2026, 2, 28)


def test_a_saved_value_is_used_as_it_is():
    book = Book(with_formulas(["NOSUCH(1)", "A1*2"]))
    book.sheets[1].cells[0, 0].save_value(21.0)
    Path("a.xlsx").write_bytes(book.package.as_bytes())
    assert calculated_values(Path("a.xlsx")) == {"It's here": {(1, 0): 42.0}}


def test_inside_a_table_a_column_needs_no_table_s_name():
    with xlsxwriter.Workbook("a.xlsx") as book:
        columns = [{"header": "Net"}, {"header": "Gross", "formula": "=[@Net]*2", "total_function": "sum"}]
        book.add_worksheet("S").add_table("A1:B4", {"data": [[1], [2]], "columns": columns, "total_row": True})
    assert calculated_values(Path("a.xlsx")) == {"S": {(1, 1): 2.0, (2, 1): 4.0, (3, 1): 6.0}}


def test_the_zeros_that_xlsxwriter_saves_are_no_values():
    with xlsxwriter.Workbook("a.xlsx", {"date_1904": True}) as book:
        book.add_worksheet("S").write_row(0, 0, [3, "=A1*2", "=SUM(A1:B1)"])
    assert calculated_values(Path("a.xlsx")) == {"S": {(0, 1): 6.0, (0, 2): 9.0}}


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", b"PK\x05\x06" + bytes(18), None])
def test_a_file_that_cannot_be_opened_gives_nothing(content):
    if content is not None:
        Path("a.xlsx").write_bytes(content)
    assert calculated_values(Path("a.xlsx")) == {}


def test_a_calculation_that_takes_too_long_gives_nothing(monkeypatch):
    def too_slow(command, **options):
        raise subprocess.TimeoutExpired(command, options["timeout"])

    monkeypatch.setattr(subprocess, "run", too_slow)
    assert calculated_values(with_formulas(["1+1"])) == {}
