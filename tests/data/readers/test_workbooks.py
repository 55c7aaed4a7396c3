import pytest
import xlsxwriter
import xlwt

from chatbot import UsageError
from tests.support.files import ods, rows_of, saved, tables_in, workbook

SALES = [["region", "sales"], ["North", 10], [None, 20], [None, 30], ["South", 5]]
COSTS = [["item", "cost", "supplier"], ["ink", 3, "Ann"], ["paper", 4, "Bo"]]
TOWNS = [["town", "people"], ["Oslo", 700], ["Bern", 130], ["Graz", 290]]


def read(rows, change=lambda sheet: None):
    return {name: rows_of(frame) for name, frame in tables_in(saved("t.xlsx", workbook(change, S=rows))).items()}


def notes(bot, sheet=None):
    return " ".join(bot.preview("t.xlsx", sheet).notes)


def formatted(**codes):
    def change(sheet):
        for cell, code in codes.items():
            sheet[cell].number_format = code

    return change


def test_a_merged_label_is_in_each_of_its_rows(run_code):
    saved("t.xlsx", workbook(lambda sheet: sheet.merge_cells("A2:A4"), S=SALES))
    code = "[load('t.xlsx').groupby('region').sales.sum()['North'], sql('select count(region) from t').squeeze()]"
    assert run_code(code, files=["t.xlsx"]).result == [60, 4]


def test_a_merged_amount_counts_once_and_a_merged_key_in_each_row(bot):
    rows = [["year", "item", "freight"], [2024, "ink", 9], [None, "paper", None], [2025, "ink", 1]]
    found = read(rows, lambda sheet: [sheet.merge_cells(cells) for cells in ("A2:A3", "C2:C3")])
    assert found["S"][1:] == [[2024, "ink", 9], [2024, "paper", None], [2025, "ink", 1]]
    assert "in the first cell only" in notes(bot)


def test_a_header_of_two_merged_rows():
    rows = [
        ["region", "2024", None, "2025", None],
        [None, "in", "out", "in", "out"],
        ["North", 1, 2, 3, 4],
        ["South", 5, 6, 7, 8],
    ]
    found = read(rows, lambda sheet: [sheet.merge_cells(cells) for cells in ("A1:A2", "B1:C1", "D1:E1")])
    assert found["S"] == [["region", "2024 in", "2024 out", "2025 in", "2025 out"], *rows[2:]]


def test_formulas_without_saved_results_are_calculated():
    saved("a.xlsx", workbook(S=[["n", "twice"], [1, "=A2*2"], [2, "=A3*2"]]))
    with xlsxwriter.Workbook("b.xlsx") as book:  # It saves 0 for each.
        book.add_worksheet().write_column(0, 0, ["twice", "=1*2", "=2*2"])
        book.worksheets()[0].write_column(0, 1, ["n", 1, 2])
    for name in ("a.xlsx", "b.xlsx"):
        assert [list(table["twice"]) for table in tables_in(name).values()] == [[2, 4]]


def test_one_that_cannot_be_calculated_is_named_as_the_cause(bot):
    preview = bot.preview(saved("t.xlsx", workbook(S=[["n", "rate"], [1, "=NOSUCH(A2)"], [2, "=A3*2"]])))
    assert [row["rate"] for row in preview.head] == [None, 4]
    assert "'rate' has formulas with no saved result" in " ".join(preview.notes)


def test_formulas_with_saved_results_are_read(bot):
    with xlsxwriter.Workbook("t.xlsx") as book:
        (sheet := book.add_worksheet()).write_row(0, 0, ["n", "twice"])
        for row in range(3):
            sheet.write(row + 1, 0, row)
            sheet.write_formula(row + 1, 1, f"=A{row + 2}*2", value=row * 2)
    assert (list(tables_in("t.xlsx")["Sheet1"]["twice"]), notes(bot)) == ([0, 2, 4], "")


def test_cell_formats_keep_their_meaning(bot):
    rows = [["zip", "rate", "price", "fee"], [501, 0.25, 10, 1], [10001, 0.5, 20, 2]]
    codes = {
        "A2": "00000",
        "B2": "0%",
        "B3": "0.0%",
        "C2": '"$"#,##0.00',
        "C3": "#,##0 [$€-407]",
        "D2": "£0",
        "D3": "£0",
    }
    assert read(rows, formatted(**codes))["S"][1:] == [["00501", 0.25, "10 $", 1], ["10001", 0.5, "20 €", 2]]
    for said in ("'rate' is shown as percentages", "'price' mixes $ and €", "'fee' is shown in £"):
        assert said in notes(bot)


@pytest.mark.parametrize(
    "rows",
    [
        [*TOWNS, [], *COSTS],
        [["Towns"], *TOWNS, [], [], ["Costs"], *COSTS, [], ["Source: us"]],
        [["Report"], [], *TOWNS, ["Total", 1120], [], ["Costs"], [], *COSTS],
        [[*a, None, *b] for a, b in zip(TOWNS, [*COSTS, []], strict=True)],
    ],
)
def test_several_tables_on_a_sheet_are_read_apart(bot, rows):
    assert read(rows) == {"S": TOWNS, "S (2)": COSTS}
    assert (bot.preview("t.xlsx").tables, "holds 2 tables" in notes(bot)) == (["S", "S (2)"], True)


@pytest.mark.parametrize(
    "rows",
    [
        [*TOWNS[:2], [], *TOWNS[2:]],
        [*TOWNS[:3], [], TOWNS[0], TOWNS[3]],
        [["Report:", "Towns"], ["Year:", 2024], ["Pages:", 1], [], *TOWNS],
        [[town, None, people] for town, people in TOWNS],
    ],
)
def test_gaps_in_one_table_do_not_split_it(rows):
    assert read(rows) == {"S": TOWNS}


def test_raw_rows_have_the_title_and_the_header():
    saved("t.xlsx", workbook(S=[["Towns"], *TOWNS]))
    assert tables_in("t.xlsx", raw=True)["S"][:3] == [["Towns", ""], ["town", "people"], ["Oslo", "700"]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_spreadsheet_ml_saved_as_xls(encoding):
    def cell(kind, text, more=""):
        return f'<Cell {more}><Data ss:Type="{kind}">{text}</Data></Cell>'

    rows = [
        "".join(cell("String", name) for name in ("town", "day", "n")),
        cell("String", "Zürich", 'ss:MergeDown="1"')
        + cell("DateTime", "2024-03-05T00:00:00.000")
        + cell("Number", 1.234),
        cell("Number", 2, 'ss:Index="3"'),
    ]
    space = '"urn:schemas-microsoft-com:office:spreadsheet"'
    table = "".join(f"<Row>{row}</Row>" for row in rows)
    sheet = f'<Worksheet ss:Name="S"><Table>{table}</Table></Worksheet>'
    xml = f'<?xml version="1.0"?><Workbook xmlns={space} xmlns:ss={space}>{sheet}</Workbook>'
    found = rows_of(tables_in(saved("t.xls", xml.encode(encoding)))["S"])
    assert found == [["town", "day", "n"], ["Zürich", "2024-03-05", 1.234], ["Zürich", None, 2]]


def test_a_value_in_the_far_corner_is_refused(bot):
    saved("t.xlsx", workbook(lambda sheet: sheet.cell(1_000_000, 16_000, "x"), S=TOWNS))
    with pytest.raises(UsageError, match="spans 1,000,000 × 16,000 cells"):
        bot.preview("t.xlsx")


def test_an_ods_file_is_read_with_its_merged_cells():
    name = saved("a.ods", ods(["region", "amount"], [("North", 2), 1.5], [None, 2], ["South", 4]))
    assert rows_of(tables_in(name)["Sheet1"]) == [["region", "amount"], ["North", 1.5], ["North", 2], ["South", 4]]


def test_raised_marks_and_struck_out_text_do_not_join_a_number():
    book = xlsxwriter.Workbook("t.xlsx")
    sheet, raised, struck = (
        book.add_worksheet("t"),
        book.add_format({"font_script": 1}),
        book.add_format({"font_strikeout": 1}),
    )
    for number, row in enumerate([["item"], ["a"], ["b"], ["c", 40], ["d", 5]]):
        sheet.write_row(number, 0, row, struck if row[0] == "d" else None)
    sheet.write_rich_string(0, 1, "m", raised, "2")
    sheet.write_rich_string(1, 1, "250", raised, "2")
    sheet.write_rich_string(2, 1, struck, "900", " 750")
    book.close()
    old, font = xlwt.Workbook(), xlwt.easyfont
    sheet = old.add_sheet("t")
    cells = [["m", ("2", font("escapement superscript"))], ["250", ("2", font("escapement superscript"))]]
    for number, runs in enumerate([*cells, [("900", font("struck_out on")), " 750"], ["40"]]):
        sheet.write(number, 0, ["item", "a", "b", "c"][number])
        sheet.write_rich_text(number, 1, runs)
    old.save("t.xls")
    for name in ("t.xlsx", "t.xls"):
        assert rows_of(tables_in(name)["t"]) == [["item", "m²"], ["a", 250], ["b", 750], ["c", 40]], name


def test_a_formula_that_adds_up_its_column_is_a_total_even_if_it_misses_a_row(bot):
    book = xlsxwriter.Workbook("t.xlsx")
    sheet = book.add_worksheet("t")
    for number, row in enumerate([["item", "n"], ["a", 400], ["b", 375], ["c", 20], ["Shop"]]):
        sheet.write_row(number, 0, row)
    sheet.write_formula(4, 1, "=SUM(B2:B3)", None, 775)
    book.close()
    preview = bot.preview("t.xlsx")
    assert preview.rows == 3 and "is 775, but its rows add up to 795" in " ".join(preview.notes)
