"""Twenty small files of kinds that other tools have misread. Their data is invented."""

import json
import re
import zipfile
from collections.abc import Callable, Sequence
from datetime import date
from email.message import EmailMessage
from email.policy import SMTP
from pathlib import Path

import docx
import openpyxl
import xlsxwriter
import xlwt
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.table import Table as WordTable
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

Rows = Sequence[Sequence[object]]


def write_lines(path: Path, lines: Sequence[str], end: str = "\n") -> None:
    """Write UTF-8 lines with exactly this line end."""
    path.write_bytes("".join(line + end for line in lines).encode())


def write_page(path: Path, title: str, body: str) -> None:
    """Write an HTML page with a heading."""
    head = f'<head><meta charset="utf-8"><title>{title}</title></head>'
    write_lines(path, ["<!DOCTYPE html>", '<html lang="en">', head, f"<body><h1>{title}</h1>", body, "</body></html>"])


def html_table(rows: Rows) -> str:
    """Give a ruled HTML table whose first row is its header; cells may hold markup."""
    lines = ["".join(f"<th>{cell}</th>" for cell in rows[0])]
    lines += ["".join(f"<td>{cell}</td>" for cell in row) for row in rows[1:]]
    return '<table border="1">\n' + "".join(f"<tr>{line}</tr>\n" for line in lines) + "</table>"


def fill_word_table(table: WordTable, rows: Rows) -> None:
    """Rule a Word table and fill it with text."""
    table.style = "Table Grid"
    for row, values in zip(table.rows, rows, strict=True):
        for cell, value in zip(row.cells, values, strict=True):
            cell.text = str(value)


def edit_zip_member(path: Path, member: str, edit: Callable[[str], str]) -> None:
    """Rewrite one XML part of an Office file."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts[member] = edit(parts[member].decode()).encode()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def comma_after_data_rows(path: Path) -> None:
    """Every data row ends in a comma, but the header does not."""
    lines = [
        "kiln,firings,pots,cracked",
        "Alder,4,212,9,",
        "Birch,7,388,14,",
        "Cedar,3,145,2,",
        "Damson,6,301,11,",
        "Elder,5,264,7,",
    ]
    write_lines(path, lines, "\r\n")


def unpaired_quotes(path: Path) -> None:
    """A TSV that never quotes has one text that opens a quotation, and a later one that ends in an inch mark."""
    rows = [
        ("lot", "description", "bid"),
        (101, "Oak hall bench", 140),
        (102, '"Morning over the estu', 620),
        (103, "Pair of brass lamps", 85),
        (104, "Walnut writing slope", 210),
        (105, 'Terrestrial globe 12"', 330),
        (106, "Box of sheet music", 25),
        (107, "Copper jam pan", 48),
    ]
    write_lines(path, ["\t".join(map(str, row)) for row in rows])


def backslash_escaped_quotes(path: Path) -> None:
    """Quotes inside quoted fields are escaped by a backslash, and some are followed by a comma."""
    lines = [
        "ticket,remark,minutes",
        '1,"Printer jams on the second tray",15',
        r'2,"Screen says \"no signal\", then goes dark",40',
        '3,"Needs a new badge, lost the old one",10',
        r'4,"Asked for a 27\" monitor",25',
        r'5,"Folders \"drafts\", \"sent\" and \"old\" are gone",55',
        '6,"Keyboard types twice",20',
    ]
    write_lines(path, lines)


def values_wrapped_as_formulas(path: Path) -> None:
    """Every value is written as ="value", so that Excel leaves it alone."""
    rows = [
        ("00412", "Fallen tree", 4, "2.5"),
        ("00413", "Flooded cellar", 6, "4.0"),
        ("00417", "Loose roof sheet", 3, "1.5"),
        ("00420", "Fallen tree", 5, "3.25"),
        ("00426", "Blocked culvert", 2, "0.75"),
    ]
    write_lines(path, ["Job,Cause,Crew,Hours", *(",".join(f'="{cell}"' for cell in row) for row in rows)], "\r\n")


def column_legend_below(path: Path) -> None:
    """Below the data and a blank line, rows of the same width describe each column, one of them with numbers."""
    lines = [
        "day;WHT;BRL;OAT",
        "2025-02-17;221,50;198,25;17,40",
        "2025-02-18;223,00;197,75;17,55",
        "2025-02-19;219,75;199,00;17,35",
        "2025-02-20;224,25;201,50;17,60",
        "2025-02-21;226,00;200,25;17,80",
        "2025-02-24;225,50;202,00;17,75",
        "",
        "market code;W2;B1;O4",
        "crop;milling wheat;feed barley;rolled oats",
        "kilos per quote;1000;1000;100",
    ]
    write_lines(path, lines, "\r\n")


def two_row_header(path: Path) -> None:
    """The header has two rows: each merged route name stands over the same two column names."""
    book = openpyxl.Workbook()
    sheet = book.active
    for row in [
        ("Month", "Island route", None, "Coast route", None),
        (None, "Adults", "Children", "Adults", "Children"),
        ("April", 1210, 340, 860, 115),
        ("May", 1485, 420, 930, 160),
        ("June", 1920, 675, 1140, 245),
        ("July", 2460, 1030, 1385, 410),
    ]:
        sheet.append(row)
    for cells in ("A1:A2", "B1:C1", "D1:E1"):
        sheet.merge_cells(cells)
    book.save(path)


def east_asian_date_format(path: Path) -> None:
    """Dates have built-in format 31, which East Asian Excel saves by its number alone, with no format code."""
    rows = [
        (date(2025, 4, 22), "Longjing", 18),
        (date(2025, 5, 6), "Keemun", 32),
        (date(2025, 5, 19), "Oolong", 27),
        (date(2025, 5, 30), "Longjing", 14),
        (date(2025, 6, 13), "Keemun", 41),
    ]
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        long_date = book.add_format({"num_format": 31})
        sheet.set_column(0, 0, 18)
        sheet.write_row(0, 0, ("Shipped", "Tea", "Chests"))
        for index, (day, *rest) in enumerate(rows, 1):
            sheet.write_datetime(index, 0, day, long_date)
            sheet.write_row(index, 1, rest)


def web_archive_named_xls(path: Path) -> None:
    """A report saved as .xls is really a MIME web archive that holds quoted-printable HTML."""
    rows = [
        ("Branch", "Bicycles", "Repairs"),
        ("Mühlbach", 64, 19),
        ("Eastgate", 112, 37),
        ("Canal Street", 48, 12),
        ("Old Market", 91, 26),
    ]
    page = (
        '<html xmlns:x="urn:schemas-microsoft-com:office:excel">\n'
        '<head><meta http-equiv="Content-Type" content="text/html; charset=utf-8">'
        '<meta name="ProgId" content="Excel.Sheet"></head>\n'
        f"<body>{html_table(rows)}</body></html>\n"
    )
    part = EmailMessage(SMTP)
    part.set_content(page, subtype="html", cte="quoted-printable", headers=["Content-Location: file:///C:/fleet.htm"])
    del part["MIME-Version"]
    archive = EmailMessage(SMTP)
    archive["MIME-Version"] = "1.0"
    archive["X-Document-Type"] = "Workbook"
    archive["Content-Type"] = 'multipart/related; boundary="----=_NextPart_Fleet"'
    archive.attach(part)
    path.write_bytes(archive.as_bytes())


def cells_without_addresses(path: Path) -> None:
    """Rows and cells lack the optional address, so only their order places them; an empty cell holds a place."""
    rows = [
        ("Hive", "Spring", "Summer", "Autumn"),
        ("Orchard", 11, 24, 6),
        ("Meadow", None, 31, 9),
        ("Heath", 8, None, 17),
        ("Rooftop", 13, 19, 4),
    ]
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        ruled = book.add_format({"border": 1})
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row, ruled)
    addresses = r' r="[A-Z]*\d+"| spans="[\d:]+"|<dimension [^>]*>'
    edit_zip_member(path, "xl/worksheets/sheet1.xml", lambda xml: re.sub(addresses, "", xml))


def real_dates_among_text(path: Path) -> None:
    """A binary workbook's column of real dates also has a cell of typed words."""
    rows = [
        ("Lift", "Inspected", "Floors"),
        ("North tower", date(2024, 9, 16), 14),
        ("South tower", date(2024, 10, 21), 12),
        ("Car park", "out of service", 4),
        ("Library", date(2024, 10, 29), 3),
        ("Clinic", date(2024, 11, 18), 5),
        ("Annexe", date(2024, 10, 14), 2),
    ]
    book = xlwt.Workbook()
    sheet = book.add_sheet("Lifts")
    sheet.col(1).width = 4000
    plain, dated = xlwt.easyxf(), xlwt.easyxf(num_format_str="DD/MM/YYYY")
    for index, row in enumerate(rows):
        for column, value in enumerate(row):
            sheet.write(index, column, value, dated if isinstance(value, date) else plain)
    book.save(str(path))


def paragraphs_in_cells(path: Path) -> None:
    """Cells hold several paragraphs, with no white space between the tags."""
    rows = [
        ("Course", "Tutors", "Rooms"),
        ("Bookbinding", "<p>Imke</p><p>Rafael</p>", "<p>12</p><p>14</p>"),
        ("Etching", "<p>Sunita</p>", "<p>7</p>"),
        ("Weaving", "<p>Olek</p><p>Maren</p><p>Tobias</p>", "<p>3</p><p>21</p>"),
        ("Glazing", "<p>Yusuf</p>", "<p>9</p>"),
    ]
    write_page(path, "Evening courses", html_table(rows))


def signs_in_their_own_cells(path: Path) -> None:
    """As in company filings, a dollar sign and a negative amount's closing bracket have cells of their own."""
    rows = [
        ("Net earnings", 8420, 7615),
        ("Depreciation", 1930, 1780),
        ("Change in inventories", -2315, 640),
        ("Change in receivables", -1104, -985),
        ("Change in payables", 760, -1210),
    ]
    lines = ['<tr><td></td><td colspan="3" align="center">2025</td><td colspan="3" align="center">2024</td></tr>']
    for index, (label, *amounts) in enumerate(rows):
        cells = f"<td>{label}</td>"
        for amount in amounts:
            sign = "&nbsp;" if index else "$"
            opening, closing = ("(", ")") if amount < 0 else ("", "&nbsp;")
            cells += f'<td>{sign}</td><td align="right">{opening}{abs(amount):,}</td><td>{closing}</td>'
        lines.append(f"<tr>{cells}</tr>")
    write_page(path, "Cash from operations", '<table cellspacing="0">\n' + "\n".join(lines) + "\n</table>")


def table_inside_a_list_item(path: Path) -> None:
    """A table stands inside a numbered step, and one of its cells holds a list."""
    rows = [
        ("Programme", "Suits", "Minutes"),
        ("Rinse", "<p>Glassware</p>", 12),
        ("Standard", "<ul><li><p>Steel trays</p></li><li><p>Silicone moulds</p></li></ul>", 45),
        ("Intensive", "<p>Roasting tins</p>", 80),
    ]
    steps = [
        "Load the racks so that no item touches the spray arm.",
        f'Choose a programme from the table.<div class="table"><p>Programmes</p>{html_table(rows)}</div>',
        "Close the hood and press the green button.",
    ]
    items = "\n".join(f"<li>{step}</li>" for step in steps)
    write_page(path, "Running the pot washer", f"<p>Follow these steps at the end of a shift.</p>\n<ol>{items}</ol>")


def smart_tags(path: Path) -> None:
    """Older Word wrapped the names of places in nested smart tags, which do not show on the page."""
    document = docx.Document()
    document.add_heading("Choir tour", 1)
    for before, city, after in [
        ("The first concert is in ", "Tromsø", " on the Friday."),
        ("We fly home from ", "Bergen", " after the last rehearsal."),
    ]:
        paragraph = document.add_paragraph(before)
        inner = paragraph.add_run(city).element
        for kind in ("City", "place"):
            attributes = {qn("w:uri"): "urn:schemas-microsoft-com:office:smarttags", qn("w:element"): kind}
            tag = OxmlElement("w:smartTag", attributes)
            inner.addprevious(tag)
            tag.append(inner)
            inner = tag
        paragraph.add_run(after)
    document.save(path)


def nested_word_table(path: Path) -> None:
    """A cell of a form holds a whole table of its own."""
    document = docx.Document()
    document.add_heading("Request for stage equipment", 1)
    form = document.add_table(3, 2)
    fill_word_table(form, [("Requested by", "Lighting crew"), ("Items", ""), ("Needed for", "Winter revue")])
    items = [("Item", "Cost"), ("Follow spot", 1340), ("Haze machine", 465), ("Dimmer pack", 720)]
    fill_word_table(form.cell(1, 1).add_table(len(items), 2), items)
    document.save(path)


def cells_in_content_controls(path: Path) -> None:
    """Some whole cells of a table are wrapped in content controls, as a template's fields are."""
    rows = [
        ("Plot", "Holder", "Area", "Rent"),
        ("A1", "Okafor", 120, 54),
        ("A2", "Lindqvist", 250, 96),
        ("B1", "Marchetti", 180, 72),
        ("B2", "Devereux", 90, 41),
    ]
    document = docx.Document()
    document.add_heading("Allotment register", 1)
    table = document.add_table(len(rows), 4)
    fill_word_table(table, rows)
    for cell in [table.cell(2, 1), table.cell(3, 0), table.cell(4, 3)]:
        control, content = OxmlElement("w:sdt"), OxmlElement("w:sdtContent")
        control.extend([OxmlElement("w:sdtPr"), content])
        cell._tc.addprevious(control)
        content.append(cell._tc)
    document.save(path)


def bold_by_overprinting(path: Path) -> None:
    """The heading, the header and the amounts are made bold by drawing them twice, a hair apart."""
    rows = [("Charge", "Days", "Amount"), ("Berth", 30, 615), ("Power", 28, 84), ("Crane", 2, 190), ("Storage", 14, 57)]
    canvas = Canvas(str(path), pagesize=A4, invariant=True)
    canvas.setFont("Helvetica", 11)

    def draw(x: float, y: float, text: object, *, bold: bool) -> None:
        for shift in (0, 0.3) if bold else (0,):
            canvas.drawString(x + shift, y, str(text))

    draw(72, 770, "Boatyard bill for September", bold=True)
    edges = [72, 220, 320, 420]
    canvas.grid(edges, [740 - 22 * index for index in range(len(rows) + 1)])
    for index, row in enumerate(rows):
        for column, value in enumerate(row):
            draw(edges[column] + 6, 725 - 22 * index, value, bold=index == 0 or column == 2)
    canvas.save()


def merged_pdf_cells(path: Path) -> None:
    """In a ruled table, each group's label is centred in one cell that spans the group's rows."""
    rows = [
        ("Wood", "Species", "Saplings"),
        ("Hollin", "Oak", 320),
        ("", "Hazel", 145),
        ("", "Rowan", 80),
        ("Crag End", "Pine", 510),
        ("", "Larch", 230),
        ("Withy", "Willow", 175),
        ("", "Alder", 260),
        ("", "Aspen", 65),
    ]
    style = [("GRID", (0, 0), (-1, -1), 0.5, "black"), ("VALIGN", (0, 0), (-1, -1), "MIDDLE")]
    style += [("SPAN", (0, first), (0, last)) for first, last in [(1, 3), (4, 5), (6, 8)]]
    title = Paragraph("Winter planting", getSampleStyleSheet()["Title"])
    SimpleDocTemplate(str(path), pagesize=A4, invariant=True).build([title, Table(rows, colWidths=110, style=style)])


def stray_lines_before_mail_headers(path: Path) -> None:
    """A gateway left lines that are not headers at the start of a message, whose body is in base64."""
    message = EmailMessage(SMTP)
    message["From"] = "Petra Vogel <petra@example.org>"
    message["To"] = "Sam Ashby <sam@example.com>"
    message["Date"] = "Tue, 11 Mar 2025 09:42:00 +0000"
    message["Subject"] = "Marquee for the fair"
    message.set_content("Hello Sam,\n\nThe marquee will cost 2,860 euros with its floor.\n\nPetra\n", cte="base64")
    path.write_bytes(b"Released from quarantine by gateway 4\r\nqueue 7F31C2 scanned clean\r\n" + message.as_bytes())


def json_with_a_schema(path: Path) -> None:
    """A JSON table lists its fields in a schema before its rows, so the first list of objects is not the data."""
    types = {"index": "integer", "pool": "string", "lanes": "integer", "swimmers": "integer"}
    rows = [("Lido", 8, 1460), ("Riverside", 6, 935), ("Hilltop", 4, 512)]
    table = {
        "schema": {"fields": [{"name": name, "type": kind} for name, kind in types.items()], "primaryKey": ["index"]},
        "data": [dict(zip(types, (index, *row), strict=True)) for index, row in enumerate(rows)],
    }
    write_lines(path, [json.dumps(table)])


FILES: dict[str, Callable[[Path], None]] = {
    "kilns.csv": comma_after_data_rows,
    "auction.tsv": unpaired_quotes,
    "helpdesk.csv": backslash_escaped_quotes,
    "callouts.csv": values_wrapped_as_formulas,
    "grain.csv": column_legend_below,
    "ferries.xlsx": two_row_header,
    "tea.xlsx": east_asian_date_format,
    "fleet.xls": web_archive_named_xls,
    "honey.xlsx": cells_without_addresses,
    "lifts.xls": real_dates_among_text,
    "courses.html": paragraphs_in_cells,
    "cashflow.html": signs_in_their_own_cells,
    "washer.html": table_inside_a_list_item,
    "tour.docx": smart_tags,
    "stage.docx": nested_word_table,
    "allotments.docx": cells_in_content_controls,
    "boatyard.pdf": bold_by_overprinting,
    "planting.pdf": merged_pdf_cells,
    "marquee.eml": stray_lines_before_mail_headers,
    "pools.json": json_with_a_schema,
}
