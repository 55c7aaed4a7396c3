import datetime
import io
import re
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Font, PatternFill
from openpyxl.worksheet.table import Table

from chatbot.data.workbooks.book import Book
from chatbot.data.workbooks.features import features_of
from chatbot.data.workbooks.finishing import finish, is_copy
from chatbot.data.workbooks.merging.workbook import Editing
from chatbot.data.workbooks.moves import Move
from tests.support.files import zipped
from tests.support.workbooks import assert_is_sound, parts_of, sales_workbook

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:openpyxl")
OUT = Path("out.xlsx")
RED = PatternFill("solid", bgColor="FFC7CE")


class Edit:
    """Stands for a script, and for the record of what it does."""

    def __init__(self, original, **options):
        self.original, self.moves = original, []
        self.book = openpyxl.load_workbook(original, **options)
        self.sheet = self.book.worksheets[0]
        self._sheets = {name: self.book[name] for name in self.book.sheetnames}

    def move(self, axis, at, amount, sheet="Sales"):
        method = f"{'insert' if amount > 0 else 'delete'}_{axis[:3]}s"
        getattr(self._sheets[sheet], method)(at, abs(amount))
        self.moves.append(Move(sheet, axis, at - 1, amount))

    def finish(self, path=OUT):
        self.book.save(path)
        kept = {name: sheet.title for name, sheet in self._sheets.items() if sheet in self.book._sheets}
        finished = finish(path, self.original, Editing(self.original, self.moves, kept))
        assert_is_sound(path)
        return finished


@pytest.fixture
def edit():
    return Edit(sales_workbook())


def saved(sheet="Sales", **options):
    return openpyxl.load_workbook(OUT, **options)[sheet]


def features(sheet=0):
    return {(one.kind, one.where) for one in features_of(Book(OUT).sheets[sheet])}


def chart_references():
    return re.findall(r"<c:f>(.*?)</c:f>", parts_of(OUT)["xl/charts/chart1.xml"].decode())


def add_margin(sheet):
    sheet["F3"] = "Margin"
    for row in range(4, 9):
        sheet.cell(row, 6, f"=E{row}/C{row}").number_format = "0.0%"


def test_with_no_edit_nothing_changes(edit):
    finished = edit.finish()
    assert (finished.comparison.changes, finished.faults, finished.uncalculated) == ([], [], "")
    assert parts_of(OUT).keys() == parts_of(edit.original).keys()


def test_a_column_a_highlight_and_a_sheet_are_added_and_all_else_stays(edit):
    add_margin(edit.sheet)
    edit.sheet.conditional_formatting.add("A4:F7", FormulaRule(["$F4<0.1"], fill=RED))
    summary = edit.book.create_sheet("Summary", 0)
    summary.append(["North", "=SUMIFS(Sales!E:E,Sales!A:A,A1)"])
    summary["A1"].font = Font(bold=True)
    finished = edit.finish()
    assert finished.comparison.changes == [
        "Summary: new sheet (cells A1:B1)",
        "Sales: new values in F3; new formulas in F4:F8; new conditional format at A4:F7",
    ]
    assert (finished.comparison.lost, finished.faults, finished.uncalculated) == ([], [], "")
    assert [cell.value for cell in saved(data_only=True)["F"][3:8]] == [0.25, 0.05, 0.05, 0.5, 0.225]
    assert (saved("Summary", data_only=True)["B1"].value, saved("Targets", data_only=True)["E3"].value) == (70, 1100)
    before, after = parts_of(edit.original), parts_of(OUT)
    assert all(after[part] == before[part] for part in ("xl/media/image1.png", "xl/drawings/vmlDrawing1.vml"))
    assert {("shape", "B12"), ("sparkline", "E2"), ("chart", "H3")} <= features(1)
    assert str(saved(rich_text=True)["A2"].value[1]) == "dollars"
    assert (saved("Summary")["A1"].font.b, saved("Summary")["A1"].font.name) == (True, "Calibri")
    assert openpyxl.load_workbook(OUT).active.title == "Sales"


def test_a_new_rule_comes_before_the_old_ones_and_has_its_colour(edit):
    edit.sheet.conditional_formatting.add("A4:E7", FormulaRule(["$E4<10"], fill=RED))
    edit.finish()
    rules = sorted((rule for one in saved().conditional_formatting for rule in one.rules), key=lambda r: r.priority)
    assert [rule.priority for rule in rules] == [1, 2, 3]
    assert (rules[0].formula, rules[0].dxf.fill.bgColor.rgb) == (["$E4<10"], "00FFC7CE")


def test_new_cells_take_their_neighbours_formats(edit):
    add_margin(edit.sheet)
    edit.move("row", 20, 1)
    edit.sheet["C9"], edit.sheet["A30"] = 5, "A note"
    edit.sheet["F5"].font = Font(color="FF0000")
    edit.finish()
    sheet = saved()
    assert (sheet["F3"].font.b, sheet["F3"].fill.fgColor.rgb) == (True, "FF1F4E78")
    assert (sheet["F4"].font.name, sheet["F4"].border.left.style, sheet["F4"].number_format) == (
        "Arial",
        "thin",
        "0.0%",
    )
    assert (sheet["F5"].font.color.rgb, sheet["C9"].number_format) == ("00FF0000", "$#,##0.00")
    assert not sheet["A30"].has_style


def test_a_new_date_looks_like_the_one_above():
    with xlsxwriter.Workbook("a.xlsx") as book:
        book.add_worksheet("Sales").write("A1", 46000, book.add_format({"num_format": "dd mmm"}))
    edit = Edit(Path("a.xlsx"))
    edit.sheet.append([datetime.datetime(2026, 3, 30)])
    edit.finish()
    assert (saved()["A2"].number_format, saved()["A2"].value.day) == ("dd mmm", 30)


def test_a_row_under_the_header_looks_like_the_data(edit):
    edit.move("row", 4, 1)
    edit.sheet["A4"], edit.sheet["C4"] = "West", 7
    edit.finish()
    assert (saved()["A4"].font.b, saved()["C4"].number_format) == (False, "$#,##0.00")


def test_a_changed_value_renews_what_rests_on_it(edit):
    edit.sheet["C4"] = 300
    finished = edit.finish()
    assert finished.comparison.changes == [
        "Sales: changed values in C4; other results in E4, C8, E8",
        "Targets: other results in E1, E3",
    ]
    assert [cell.value for cell in saved("Targets", data_only=True)["E"][:4]] == [501, 1.1, 1.1 * 1100, 5]


def test_no_stale_value_stays_where_none_can_be_calculated(edit):
    edit.book["Targets"]["E2"] = '=_xll.Rate("GBP")'
    finished = edit.finish()
    assert (finished.uncalculated, finished.uncalculated_new) == ("E2:E3 of Targets", "E2 of Targets")
    assert saved("Targets", data_only=True)["E3"].value is None


def test_all_that_refers_to_a_cell_follows_an_inserted_column_and_row(edit):
    edit.move("column", 1, 1)
    edit.move("row", 5, 2)
    finished = edit.finish()
    assert finished.comparison.changes == ["Sales: inserted rows 5:6; inserted column A"]
    sheet, targets = saved(), saved("Targets")
    assert [sheet[name].value for name in ("F4", "F7", "D10")] == ["=D4-E4", "=D7-E7", "=SUM(D4:D9)"]
    assert (targets["E3"].value, targets["E6"].hyperlink.location) == ("=E2*Sales!D10", "Sales!D10")
    assert openpyxl.load_workbook(OUT).defined_names["Revenue"].value == "Sales!$D$4:$D$9"
    assert chart_references() == ["Sales!$C$4:$C$9", "Sales!$F$4:$F$9"]
    assert features() == {
        *(("comment", "E7"), ("chart", "I3"), ("picture", "I1"), ("shape", "C14"), ("sparkline", "F2")),
        *(("conditional format", "D4:D9"), ("conditional format", "F4:F9"), ("validation", "B4:B9")),
        ("merged cell", "B1:F1"),
    }
    assert b"<x:Row>6</x:Row>" in parts_of(OUT)["xl/drawings/vmlDrawing1.vml"]


def test_deleted_rows_are_named_with_what_they_held(edit):
    edit.move("row", 4, -2)
    finished = edit.finish()
    assert finished.comparison.lost == [
        "Sales: the formulas in the deleted cells E4:E5",
        "Sales: the comments in the deleted cells D5",
    ]
    assert finished.faults == ["the formulas in E4 of Targets give #N/A"]
    assert (saved()["C6"].value, saved(data_only=True)["C6"].value) == ("=SUM(C4:C5)", 700)
    assert ["$E4>$D4/2"] in [rule.formula for one in saved().conditional_formatting for rule in one.rules]


def test_formulas_follow_a_renamed_sheet_and_break_with_a_deleted_one(edit):
    edit.sheet.title = "Q1 '26"
    assert edit.finish().comparison.changes == ["Q1 '26: renamed from Sales"]
    assert (saved("Targets")["E3"].value, chart_references()[0]) == ("=E2*'Q1 ''26'!C8", "'Q1 ''26'!$B$4:$B$7")
    edit.book.remove(edit.sheet)
    finished = edit.finish()
    assert finished.comparison.lost[0].startswith("Sales: the whole sheet (cells A1:A8, ")
    assert "#REF!" in finished.faults[0]
    assert not [part for part in parts_of(OUT) if "chart" in part or "media" in part]


def test_a_table_takes_in_a_new_column_and_follows_its_header(edit):
    targets = edit.book["Targets"]
    targets["B1"], targets["C1"], targets["C2"] = "Goal", "Half", "=Goals[[#This Row],[Goal]]/2"
    sheet = edit.book.create_sheet("More")
    sheet.append(["Year", 2026])
    sheet.append([1, 2])
    sheet.add_table(Table(displayName="More", ref="A1:B2"))
    assert edit.finish().faults == []
    assert (saved("Targets").tables["Goals"].ref, saved("Targets", data_only=True)["C2"].value) == ("A1:C4", 250)
    assert saved("Targets")["E1"].value == "=SUM(Revenue)-SUM(Goals[Goal])"


def test_tables_rules_and_charts_take_in_new_rows_of_figures(edit):
    edit.move("row", 8, 1)
    edit.sheet["A8"], edit.sheet["C8"] = "West", 7
    edit.book["Targets"]["A5"], edit.book["Targets"]["B5"] = "West", 1
    edit.finish()
    assert {("validation", "A4:A8"), ("conditional format", "C4:C8")} <= features()
    assert ("conditional format", "C4:C7") not in features()
    assert (chart_references()[1], saved("Targets").tables["Goals"].ref) == ("Sales!$E$4:$E$8", "A1:B5")


def test_a_column_can_be_inserted_into_a_table(edit):
    edit.move("column", 2, 1, "Targets")
    edit.book["Targets"]["B1"] = "Manager"
    assert edit.finish().faults == []
    assert saved("Targets").tables["Goals"].column_names == ["Region", "Manager", "Target"]


def test_charts_and_comments_are_added_beside_the_old_ones(edit):
    for sheet in edit.book:
        chart = BarChart()
        chart.add_data(Reference(edit.sheet, 3, 4, 3, 7))
        sheet.add_chart(chart, "H20")
        sheet["A4"].comment = Comment("Check", "ask")
    assert edit.finish().comparison.changes == [
        f"{name}: new chart at H20; new comment at A4" for name in ("Sales", "Targets")
    ]
    assert (saved()["A4"].comment.author, saved()["D5"].comment.text) == ("ask", "Includes freight")
    assert parts_of(OUT)["xl/drawings/vmlDrawing1.vml"].count(b'ObjectType="Note"') == 2


def test_a_chart_that_is_changed_or_moved_keeps_its_look(edit):
    edit.sheet._charts[0].series[0].val.numRef.f = "Sales!$C$4:$C$7"
    assert edit.finish().comparison.changes == ["Sales: changed chart at H3"]
    old = parts_of(edit.original)["xl/charts/chart1.xml"]
    assert parts_of(OUT)["xl/charts/chart1.xml"].partition(b"\n")[2] == old.partition(b"\n")[2].replace(b"$E$", b"$C$")
    edit = Edit(edit.original)
    edit.sheet._charts[0].anchor = "K9"
    assert (edit.finish().comparison.lost, ("chart", "K9") in features()) == ([], True)


def test_whatever_a_script_takes_away_is_lost(edit):
    sheet = edit.sheet
    sheet["E4"], sheet["D5"].comment, sheet["C4"].number_format = 50, None, "General"
    sheet._charts.clear()
    sheet.data_validations.dataValidation.clear()
    del sheet.conditional_formatting["E4:E7"], edit.book["Targets"].tables["Goals"], edit.book.defined_names["Revenue"]
    assert edit.finish().comparison.lost == [
        "Sales: the formulas in E4; the formats of C4; the chart at H3; the comment at D5; "
        "the conditional format at E4:E7; the validation at A4:A7",
        "Targets: the table at A1:B4",
        "The workbook: the name Revenue",
    ]


def test_nothing_is_left_of_a_data_bar_or_a_sparkline_that_was_removed(edit):
    edit.move("row", 2, -1)
    del edit.sheet.conditional_formatting["C4:C7"]
    edit.finish()
    assert b"extLst" not in parts_of(OUT)["xl/worksheets/sheet1.xml"]


def test_a_workbook_that_was_opened_for_its_values_loses_its_formulas():
    lost = Edit(sales_workbook(), data_only=True).finish().comparison.lost
    assert lost == ["Sales: the formulas in E4:E8, C8:D8", "Targets: the formulas in E1:E4"]


def test_a_workbook_that_is_written_anew_is_a_copy_that_has_lost_its_parts():
    original = sales_workbook()
    frame = pd.read_excel(original, header=2, engine="calamine")
    frame.groupby("Region").Revenue.sum().to_excel(OUT)
    assert not is_copy(OUT, original)
    frame.to_excel(OUT, sheet_name="Sales", startrow=2, index=False)
    assert is_copy(OUT, original)
    sales, targets, whole = finish(OUT, original).comparison.lost
    assert all(kind in sales for kind in ("formulas in E4:E8", "formats of", "chart at H3", "comment at D5", "picture"))
    assert (targets[:24], whole) == ("Targets: the whole sheet", "The workbook: the name Revenue")


@pytest.mark.parametrize(
    ("move", "cells", "fault"),
    [
        (None, {"F4": "=C4/0"}, "the formulas in F4 of Sales give #DIV/0!"),
        (None, {"F4": "=MAXIFS(C4:C7,A4:A7,A4)"}, "a newer function is written _xlfn.MAXIFS"),
        (None, {"F4": "=Target!B2"}, "the formulas in F4 of Sales name Target!B2, which the workbook does not have"),
        (("row", 8, 1), {"C8": 5}, "C9 of Sales; E1 of Targets stop just above the new rows"),
        (("row", 6, 1), {"E6": "=SUM(E4:E5)"}, "E9 of Sales take in a new total as well as the cells that it adds up"),
        (None, {"G1": 1, "H1": "=G1+I1", "I1": 2, "J1": "=SUM(G1:I1)"}, "J1 of Sales take in a new total"),
        (None, {"D4": 95, "D5": 150}, "the comments in D5 of Sales are about values that have moved"),
        (("column", 4, 1), {}, "the formulas in E4 of Targets count columns"),
    ],
)
def test_a_mistake_is_found(edit, move, cells, fault):
    if move:
        edit.move(*move)
    for name, value in cells.items():
        edit.sheet[name] = value
    (found,) = edit.finish().faults
    assert fault in found


def test_the_first_cell_of_a_shared_formula_can_be_changed():
    parts = parts_of(sales_workbook())
    sheet = parts["xl/worksheets/sheet1.xml"].replace(b"<f>C4-D4", b'<f t="shared" ref="E4:E7" si="0">C4-D4')
    parts["xl/worksheets/sheet1.xml"] = re.sub(rb"<f>C[5-7]-D[5-7]</f>", b'<f t="shared" si="0"/>', sheet)
    Path("shared.xlsx").write_bytes(zipped(parts))
    edit = Edit(Path("shared.xlsx"))
    edit.sheet["E4"] = "=C4-D4+0"
    assert edit.finish().comparison.changes == ["Sales: changed formulas in E4"]
    assert [cell.value for cell in saved()["E"][4:7]] == ["=C5-D5", "=C6-D6", "=C7-D7"]


def test_macros_stay_in_an_xlsm_file_and_are_lost_in_an_xlsx_file():
    with xlsxwriter.Workbook("a.xlsm") as book:
        book.add_worksheet().write("A1", 1)
        book.add_vba_project(io.BytesIO(b"macros"), is_stream=True)
    edit = Edit(Path("a.xlsm"))
    assert edit.finish(Path("out.xlsm")).comparison.lost == []
    assert parts_of("out.xlsm")["xl/vbaProject.bin"] == b"macros"
    assert edit.finish().comparison.lost == ["The workbook: the macros, which only an .xlsm file can hold"]
    assert b"macroEnabled" not in parts_of(OUT)["[Content_Types].xml"]


def test_a_new_workbook_s_formulas_get_values():
    with xlsxwriter.Workbook(OUT) as book:
        book.add_worksheet("Sales").write_row("A1", [2, "=A1*3", '=A1&"x"'])
    assert finish(OUT).comparison.changes == []
    assert list(saved(data_only=True).values) == [(2, 6, "2x")]
