import io
import itertools
import warnings

import docx
import pypdfium2
import pytest
from matplotlib import font_manager
from matplotlib.figure import Figure

from chatbot.data.writers.blocks import Block, Report, of_markdown
from chatbot.data.writers.fitting import MARGIN
from chatbot.data.writers.pdf import write_pdf
from chatbot.data.writers.text import as_plain_text
from chatbot.data.writers.word import write_word
from chatbot.runtime.sandbox.child.chart_style import finish_chart
from tests.support.reports import RARE_LETTER, save_font, text_of_pdf

NAMES = ["Customer satisfaction percentage {}", "average_revenue_per_customer_{}", "WWWWMMMM" * 6 + "{}", "Größe{}"]


def wide(name, columns, rows):
    head = ["Branch", *map(name.format, range(1, columns))]
    body = [
        ["Newcastle-upon-Tyne", *(f"1,{row:03},{column:03}.5" for column in range(1, columns))] for row in range(rows)
    ]
    return Report("", [Block("table", rows=[head, *body], is_numeric=[False, *[True] * (columns - 1)])])


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("columns", "rows"), [(7, 2), (12, 22), (30, 2)])
def test_a_wide_table_keeps_every_cell_on_the_page_and_off_its_neighbour(name, columns, rows):
    report = wide(name, columns, rows)
    content = write_pdf(report).content
    assert set(itertools.chain(*report.blocks[0].rows[1:])) <= set(text_of_pdf(content).split())
    for page in pypdfium2.PdfDocument(content):
        boxes = sorted(one.get_bounds() for one in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_TEXT]))
        assert max(right for _, _, right, _ in boxes) <= page.get_width() - MARGIN + 1
        for a, b in itertools.combinations(boxes, 2):
            assert not (b[0] < a[2] - 1 and a[1] < b[3] - 1 and b[1] < a[3] - 1)


@pytest.mark.parametrize(("columns", "rows", "is_sideways"), [(12, 2, False), (9, 22, True)])
def test_a_wide_table_fits_in_word(columns, rows, is_sideways):
    document = docx.Document(io.BytesIO(write_word(wide(NAMES[0], columns, rows))))
    (page,) = document.sections
    widths = [sum(column.width for column in table.columns) for table in document.tables]
    assert max(widths) <= (page.page_width - page.left_margin - page.right_margin) * 1.001
    assert (page.page_width > page.page_height) == is_sideways
    assert sum(len(table.columns) - 1 for table in document.tables) == columns - 1


def test_a_few_rows_of_long_text_go_on_to_the_next_page():
    rows = [["Id", "Remark"], *([str(number), "word " * 300 + f"end{number}"] for number in range(8))]
    pdf = pypdfium2.PdfDocument(write_pdf(Report("", [Block("table", rows=rows, is_numeric=[False] * 2)])).content)
    assert len(pdf) > 1 and "end7" in pdf[len(pdf) - 1].get_textpage().get_text_bounded()


def test_a_caption_and_a_note_belong_to_their_table():
    text, table, note = of_markdown("Text.\n**Table 3:** Sales\n| a |\n|---|\n| 1 |\n\n*In euros.*", {})
    assert (text.text, table.text, table.is_numeric, note.kind) == ("Text.", "Sales", [True], "note")


@pytest.mark.parametrize(
    ("markdown", "plain"),
    [
        ("## Sales\n\n**Up** by *a lot*, in `a_b`.", "Sales\n\nUp by a lot, in a_b."),
        ("* **One:** x\n  - two\n1. three", "* One: x\n  - two\n1. three"),
        ("2*3*4 and __init__ and a \\* b", "2*3*4 and __init__ and a * b"),
        ("[Site](http://127.0.0.1/a)", "Site (http://127.0.0.1/a)"),
        ("```\nf(**a, **b)\n```", "f(**a, **b)"),
        ("| **A** | Long |\n|---|--:|\n| one | 2 |", "A    Long\n---  ----\none  2"),
        ("売上は**5円「最高」**です", "売上は5円「最高」です"),
    ],
)
def test_plain_text_has_no_marks(markdown, plain):
    assert as_plain_text(markdown) == plain


def test_a_pdf_uses_an_installed_font(tmp_path, monkeypatch):
    report = Report("", of_markdown(f"a {RARE_LETTER}", {}))
    assert write_pdf(report).missing_letters == RARE_LETTER
    save_font(tmp_path / "fonts")
    (tmp_path / "fonts.conf").write_text(f"<fontconfig><dir>{tmp_path / 'fonts'}</dir></fontconfig>")
    monkeypatch.setenv("FONTCONFIG_FILE", str(tmp_path / "fonts.conf"))
    content, missing_letters = write_pdf(report)
    assert (missing_letters, b"Rare-Regular" in content) == ("", True)


def test_a_chart_uses_an_installed_font(tmp_path, monkeypatch):
    save_font(tmp_path / "fonts")
    monkeypatch.setattr(font_manager, "X11FontDirectories", [str(tmp_path / "fonts")])
    monkeypatch.setattr(font_manager.fontManager, "ttflist", list(font_manager.fontManager.ttflist))
    figure = Figure()
    figure.subplots().bar([RARE_LETTER, "b"], [1, 2])
    assert finish_chart(figure, "") == ""
    with warnings.catch_warnings(action="error"):  # Matplotlib warns of each box that it draws.
        figure.savefig(io.BytesIO())
