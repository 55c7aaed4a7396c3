import io
import itertools
import random
import textwrap

import pytest
from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate, Table

from chatbot import Chatbot
from chatbot.data.pages.tables import find_tables
from chatbot.data.readers.pdf import read_contents
from chatbot.data.readers.printed import _grid
from tests.support.files import drawn, files_of, rows_of, saved, tables_in
from tests.support.model_server import plan, task

HEADER = ["Date", "Description", "Paid out", "Paid in", "Balance"]
STYLES = {
    "none": [],
    "grid": [("GRID", (0, 0), (-1, -1), 0.5, "black")],
    "rows": [("LINEBELOW", (0, 0), (-1, -1), 0.5, "black")],
    "header": [("LINEBELOW", (0, 0), (-1, 0), 0.5, "black"), ("BACKGROUND", (0, 0), (-1, 0), "lightgrey")],
    "columns": [("LINEBEFORE", (0, 0), (-1, -1), 0.5, "black"), ("BOX", (0, 0), (-1, -1), 1, "black")],
    "stripes": [("ROWBACKGROUNDS", (0, 0), (-1, -1), ["white", "lightgrey"])],
}
PROSE = "The harbour was busy all year, and the board expects the trade in timber to grow again."


def statement(length, seed=0):
    rng, rows = random.Random(seed), []
    for number in range(length):
        amount, is_out = f"{rng.uniform(1, 3000):,.2f}", number < 2 or rng.random() < 0.7
        what = rng.choice(["Card payment to Corner Shop", "Rent", "Salary from Acme Ltd", "transfer 8841"])
        rows.append(
            [f"{number % 28 + 1} Mar 2024", what, amount * is_out, amount * (not is_out), f"{number + 900:,.2f}"]
        )
    return [HEADER, *rows]


def typeset(rows, style, align="RIGHT", repeats_header=False):
    def footer(canvas, document):
        canvas.drawString(72, 40, "Harbour Bank")
        canvas.drawRightString(520, 40, f"Page {document.page}")

    table = Table(rows, style=[*STYLES[style], ("ALIGN", (2, 0), (-1, -1), align)], repeatRows=int(repeats_header))
    SimpleDocTemplate(content := io.BytesIO()).build([table], onFirstPage=footer, onLaterPages=footer)
    return saved("t.pdf", content.getvalue())


@pytest.mark.parametrize("style", STYLES)
def test_each_amount_stays_in_its_column_over_the_pages(style):
    # With 38 rows, the last is alone on its page.
    for length, align, repeats in itertools.product((6, 38, 90), ("RIGHT", "LEFT"), (False, True)):
        rows = statement(length, seed=length)
        assert tables_in(typeset(rows, style, align, repeats), raw=True) == {"1": rows}, (length, align, repeats)


def test_a_pdf_loads_as_text_and_its_tables_by_number(bot, run_code):
    rows = statement(60)
    preview = bot.preview(name := typeset(rows, "none"), "1")
    assert (preview.tables, preview.types[2:], "On pages 1 to 2." in preview.notes) == (["1"], ["number"] * 3, True)
    code = """[load('t.pdf', 1)['Paid in'].sum(), sql('select sum("Paid in") from t').squeeze(), load('t.pdf')]"""
    *sums, text = run_code(code, files=[name]).result
    assert sums == pytest.approx([sum(float(row[3].replace(",", "") or 0) for row in rows[1:])] * 2)
    assert [page.count("| Date | Description | Paid out | Paid in | Balance |") for page in text.split("\f")] == [1, 1]
    assert f"| {' | '.join(rows[-1])} |" in text


@pytest.mark.parametrize("style", ["none", "rows", "grid"])
def test_a_cell_of_two_lines_is_one_cell(style):
    rows = statement(8)
    rows[2][1] = rows[5][1] = "Card payment to the\ncorner shop"
    found = tables_in(typeset(rows, style), raw=True)
    assert found == {"1": [[cell.replace("\n", " ") for cell in row] for row in rows]}


def test_prose_in_columns_and_lists_are_no_tables():
    def columns(canvas):
        for line, left in itertools.product(range(30), (50, 310)):
            canvas.drawString(left, 750 - 12 * line, PROSE[line % 4 * 4 :][:52].lower())

    def numbered(canvas):
        for line in range(6):
            canvas.drawString(50, 750 - 14 * line, f"{line + 1}.")
            canvas.drawString(80, 750 - 14 * line, PROSE[: 20 + 5 * line])

    assert files_of(saved("t.pdf", drawn(columns, numbered))).read("t.pdf").tables == []


def written(canvas, rows, lefts=(60, 140, 380), top=750):
    """Draws rows of cells, line by line. A row that is None leaves a gap."""
    for y, row in enumerate(rows):
        for left, cell in zip(lefts, row or (), strict=False):
            canvas.drawString(left, top - 12 * y, cell)


@pytest.mark.parametrize("gap", [[], [None]])
@pytest.mark.parametrize("days", [("13/02/2025", "14/02/2025", "20/02/2025"), ("Feb 13", "", "Feb 20")])
def test_an_amount_on_an_entry_s_last_line_belongs_to_that_entry(days, gap):
    entries = [
        [days[0], ["Wick Books", "card 4410"], "18.00"],
        [days[1], ["Stow Dairy", "Ref. A7", "High Street"], "6.40"],
        [days[2], ["Account fee"], "5.00"],
        [days[2], ["Leek Garage", "Card 4410"], "31.00"],
    ]
    lines = [["Date", "Details", "Amount"]]
    for day, details, amount in entries:
        lines += [[day * (n == 0), text, amount * (n == len(details) - 1)] for n, text in enumerate(details)] + gap
    found = tables_in(saved("t.pdf", drawn(lambda canvas: written(canvas, lines))), raw=True)
    assert found == {"1": [lines[0], *([day, " ".join(details), amount] for day, details, amount in entries)]}


@pytest.mark.parametrize(("lefts", "width"), [((50, 310), 50), ((50, 225, 400), 32)])
def test_columns_of_prose_are_read_one_after_another_though_drawn_line_by_line(lefts, width):
    story = " ".join(PROSE.replace("timber", f"timber of kind {number}") for number in range(8))
    lines = textwrap.wrap(story, width)
    length = -(-len(lines) // len(lefts))

    def page(canvas):
        canvas.drawString(200, 770, "The yearly report of the harbour board")
        written(canvas, [lines[start::length] for start in range(length)], lefts)
        canvas.drawString(50, 40, "Page 1")

    reading = files_of(saved("t.pdf", drawn(page))).read("t.pdf")
    assert " ".join(reading.text.split()) == f"The yearly report of the harbour board {story} Page 1"
    assert reading.tables == []


@pytest.mark.parametrize("angle", [90, 270])
@pytest.mark.parametrize("lines_of_prose", [0, 4])
def test_a_sideways_table_is_read_apart_from_the_upright_text(angle, lines_of_prose):
    rows = [["Depot", "Crates", "Value"], ["Leek", "12", "340.50"], ["Stow", "7", "120.00"], ["Wick", "30", "905.25"]]

    def page(canvas):
        written(canvas, [["Annual report, page 14"], *[[PROSE]] * lines_of_prose], lefts=(200,), top=800)
        canvas.translate(260, 380)
        canvas.rotate(angle)
        written(canvas, rows, lefts=(-150, 0, 150), top=0)

    assert tables_in(saved("t.pdf", drawn(page)), raw=True) == {"1": rows}
    assert "Annual report, page 14" in files_of("t.pdf").read("t.pdf").text


def test_a_raised_mark_does_not_join_its_number():
    rows = [["Hall", "Area in m<super>2</super>"], ["Leek<super>a</super>", "250<super>2</super>"]]
    rows += [["Stow", "<super>1</super>300"], ["Wick", "500"]]
    table = Table([list(map(Paragraph, row)) for row in rows])
    prose = Paragraph(
        "On the 1<super>st</super> we paid 900<super>3</super>, for 10<super>6</super> tons of H<sub>2</sub>O."
    )
    SimpleDocTemplate("t.pdf").build([table, PageBreak(), prose])
    assert rows_of(tables_in("t.pdf")["1"]) == [["Hall", "Area in m²"], ["Leek", 250], ["Stow", 300], ["Wick", 500]]
    text = files_of("t.pdf").read("t.pdf").text
    assert "| Leek[a] | 250[2] |" in text and "On the 1st we paid 900[3], for 10⁶ tons of H2O." in text


def test_bold_and_indented_rows_are_known():
    def page(canvas):
        for y, (left, label, amount) in enumerate(
            [
                (60, "Depot", "Crates"),
                (60, "North", "30"),
                (72, "Leek", "10"),
                (72, "Stow Hill", "20"),
                (60, "Sea", "7"),
            ]
        ):
            canvas.setFont("Helvetica-Bold" if left == 60 else "Helvetica", 10)
            written(canvas, [[label, amount]], (left, 200), 750 - 14 * y)

    pages = read_contents(drawn(page), "t.pdf").pages
    grid = _grid(find_tables(pages)[0], pages)
    assert (grid.bold, [row for row, indent in grid.indents.items() if indent]) == ({1, 4}, [2, 3])


def test_tables_with_other_headers_on_following_pages_stay_apart():
    def page(rows):
        return lambda canvas: [
            canvas.drawString(50 + 90 * x, 750 - 14 * y, cell)
            for y, row in enumerate(rows)
            for x, cell in enumerate(row)
        ]

    first, second = ([[name, "n"], ["Oslo", "1"], ["Bern", "2"], ["Graz", "3"]] for name in ("town", "port"))
    assert tables_in(saved("t.pdf", drawn(page(first), page(second))), raw=True) == {"1": first, "2": second}


def test_a_form_gives_its_filled_fields():
    def form(canvas):
        canvas.drawString(50, 750, "Claim")
        canvas.acroForm.textfield(name="amount", tooltip="Amount claimed", value="1,234.50", x=50, y=700)
        canvas.acroForm.textfield(name="remarks", value="", x=50, y=650)
        canvas.acroForm.checkbox(name="urgent", checked=True, x=50, y=600)

    text = files_of(saved("t.pdf", drawn(form))).read("t.pdf").text
    assert text.splitlines() == ["Claim", "Amount claimed / amount: 1,234.50", "urgent: Yes"]


RECEIPT = [["Item", "Count", "Price"], ["Coffee", "2", "7.40"], ["Bread", "1", "3.15"], ["Apples", "6", "4.80"]]


def photo():
    picture = Image.new("RGB", (1000, 500), "white")
    for (y, row), x in itertools.product(enumerate(RECEIPT), range(3)):
        ImageDraw.Draw(picture).text((80 + 300 * x, 80 + 70 * y), row[x], "black", ImageFont.load_default(36))
    return picture.rotate(1.5, Image.Resampling.BICUBIC, fillcolor="white")


def with_a_scan():
    pages = lambda c: c.drawString(50, 750, PROSE), lambda c: c.drawImage(ImageReader(photo()), 40, 500, 500, 250)
    return saved("t.pdf", drawn(*pages))


@pytest.mark.slow
def test_scans_and_pictures_are_read_by_ocr_and_marked(bot, run_tasks, model):
    done = run_tasks(task("a", "read_file", name := with_a_scan()), files=[name]).tasks[0]
    assert "| Bread | 1 | 3.15 |" in done.result.split("\f")[1]
    assert done.notes == ["t.pdf: Page 2: scanned, and read by OCR, which can mistake a digit."]
    photo().save("receipt.jpg")
    assert rows_of(tables_in("receipt.jpg")["1"])[1] == ["Coffee", 2, 7.4]
    model.on("plan", plan())
    with Chatbot(model_images="off") as blind:
        run = blind.ask("What did the bread cost?", ["receipt.jpg"])
    assert ("3.15" in run.answer, "read by OCR" in run.answer) == (True, True)


def test_without_ocr_a_scanned_page_is_named(tmp_path):
    with Chatbot(cache=tmp_path / "empty", install="off") as bot:
        preview = bot.preview(with_a_scan())
    assert preview.notes == ["Page 2: scanned, and not read, because OCR is not installed, and CHATBOT_INSTALL is off."]
