"""A workbook with all that people put in one, and the rules that Excel holds a file to."""

import io
import zipfile
from pathlib import Path

import xlsxwriter
from PIL import Image

from chatbot.data.workbooks.areas import Area, place_named
from chatbot.data.workbooks.book import BOOK_ORDER, SHEET_ORDER, Book
from chatbot.data.workbooks.elements import MAIN, RELATED, name_of

SALES = [("North", "bolt", 200, 150), ("South", "nut", 100, 95), ("North", "=1+1", 400, 380), ("East", "pin", 300, 150)]


def sales_workbook(name="sales.xlsx"):
    """Sales has a title, a header in row 3, SALES in A4:D7 with a profit in E, and totals in row 8."""
    with xlsxwriter.Workbook(name, {"strings_to_formulas": False}) as book:
        _sales(book, book.add_worksheet("Sales"))
        _targets(book, book.add_worksheet("Targets"))
        book.define_name("Revenue", "=Sales!$C$4:$C$7")
        book.set_custom_property("Owner", "Finance")
    return Path(name)


def _sales(book, sheet):
    header = book.add_format({"bold": True, "font_color": "white", "bg_color": "#1F4E78", "font_name": "Arial"})
    text = book.add_format({"font_name": "Arial", "border": 1})
    money = book.add_format({"font_name": "Arial", "border": 1, "num_format": "$#,##0.00"})
    sheet.merge_range("A1:E1", "Sales", book.add_format({"font_size": 16}))
    sheet.write_rich_string("A2", "In ", book.add_format({"bold": True}), "dollars")
    sheet.write_row("A3", ["Region", "Item", "Revenue", "Cost", "Profit"], header)
    for row, (region, item, revenue, cost) in enumerate(SALES, 4):
        sheet.write_row(f"A{row}", [region, item], text)
        sheet.write_row(f"C{row}", [revenue, cost], money)
        sheet.write_formula(f"E{row}", f"=C{row}-D{row}", money, revenue - cost)
    sheet.write("A8", "Total", text)
    for column, total in zip("CDE", (1000, 775, 225), strict=True):
        sheet.write_formula(f"{column}8", f"=SUM({column}4:{column}7)", money, total)
    sheet.set_column("B:E", 12)
    sheet.freeze_panes(3, 0)
    sheet.write_comment("D5", "Includes freight", {"width": 300})
    sheet.conditional_format("C4:C7", {"type": "data_bar", "data_bar_2010": True})
    sheet.conditional_format("E4:E7", {"type": "formula", "criteria": "=$E4>$D4/2", "format": header})
    sheet.data_validation("A4:A7", {"validate": "list", "source": "=Targets!$A$2:$A$4"})
    sheet.add_sparkline("E2", {"range": "Sales!E4:E7"})
    chart = book.add_chart({"type": "column"})
    chart.add_series({"categories": "=Sales!$B$4:$B$7", "values": "=Sales!$E$4:$E$7", "fill": {"color": "#C0504D"}})
    chart.set_title({"name": "Profit"})
    sheet.insert_chart("H3", chart)
    Image.new("RGB", (40, 20), "teal").save(logo := io.BytesIO(), "png")
    sheet.insert_image("H1", "logo.png", {"image_data": logo})
    sheet.insert_textbox("B12", "Draft figures")


def _targets(book, sheet):
    columns = [{"header": "Region"}, {"header": "Target"}]
    sheet.add_table(
        "A1:B4", {"name": "Goals", "columns": columns, "data": [("North", 500), ("South", 90), ("East", 9)]}
    )
    sheet.write_formula("E1", "=SUM(Revenue)-SUM(Goals[Target])", None, 401)
    sheet.write_formula("E2", '=_xll.Rate("EUR")', None, 1.1)
    sheet.write_formula("E3", "=E2*Sales!C8", None, 1100)
    sheet.write_formula("E4", '=VLOOKUP("nut",Sales!B4:E7,4,FALSE)', None, 5)
    sheet.write_url("E6", "internal:Sales!C8", string="Go")


def parts_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def assert_is_sound(path):
    book = Book(Path(path))
    package = book.package
    for part in ["", *package.parts]:
        relations = package.relations(part)
        assert all(one.is_external or package.type_of(one.target) for one in relations.values())
        assert all(one.is_external or one.target in package.parts for one in relations.values())
        if part.endswith(".xml"):
            named = {key for one in package.xml(part).iter() for name, key in one.items() if name.startswith(RELATED)}
            assert named <= relations.keys()
    _assert_in_order(book.root, BOOK_ORDER)
    tables = [table for sheet in book.sheets for table in sheet.related("table")]
    assert len({table.get("id") for table in tables}) == len(tables)
    assert sum(len(sheet.root.findall(".//*[@tabSelected='1']")) for sheet in book.sheets) == 1
    for sheet in book.sheets:
        _assert_sheet_is_sound(sheet)


def _assert_sheet_is_sound(sheet):
    _assert_in_order(sheet.root, SHEET_ORDER)
    places = [place_named(cell.get("r")) for cell in sheet.root.iter(f"{MAIN}c")]
    assert places == sorted(set(places)) == list(sheet.cells)
    assert all(cell.style < len(sheet.book.styles.formats) for cell in sheet.cells.values())
    for table in sheet.related("table"):
        area = Area.named(table.get("ref"))
        header = [sheet.cells[area.top, column].value for column in range(area.left, area.right + 1)]
        assert header == [column.get("name") for column in table.iter(f"{MAIN}tableColumn")]


def _assert_in_order(root, order):
    places = [order.index(name_of(child)) for child in root if child.tag.startswith(MAIN)]
    assert places == sorted(places)
