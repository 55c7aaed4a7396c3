import docx
import pptx
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from tests.support.files import files_of, rows_of, saved, tables_in
from tests.support.model_server import fenced, plan, task

ROWS = [["region", "sales"], ["North", "1,010"], ["", "20"], ["South", "5"]]
READ = [["region", "sales"], ["North", 1010], ["North", 20], ["South", 5]]


def fill(table):
    table.cell(1, 0).merge(table.cell(2, 0))
    for y, row in enumerate(ROWS):
        for x, text in enumerate(row):
            if text:
                table.cell(y, x).text = text


def word_file():
    document = docx.Document()
    document.add_heading("Report", 0)
    document.add_heading("Sales", 2)
    document.add_paragraph("It went ").add_run("well.").bold = True
    document.add_paragraph("First point", "List Bullet")
    fill(document.add_table(4, 2))
    document.save("t.docx")
    return "t.docx"


def test_a_word_file_has_its_headings_lists_and_tables():
    reading = files_of(word_file()).read("t.docx")
    assert reading.text.split("\n\n")[:4] == ["# Report", "## Sales", "It went well.", "- First point"]
    assert "| North | 20 |" in reading.text
    assert rows_of(tables_in("t.docx")["1"]) == READ


def test_the_model_is_shown_a_document_s_tables_and_can_load_them(bot, model):
    model.on("plan", plan(task("a", "python", "Add up the sales")))
    model.on("code", fenced("result = load('t.docx', sheet='1').sales.sum()"))
    assert bot.ask("What are the sales?", [word_file()]).tasks[0].result == 1035
    assert "It went well." in model.calls("plan")[0].text
    assert (
        "load('t.docx', sheet='1') gives a pandas DataFrame:\n3 rows. Under the heading 'Sales'."
        in model.calls("code")[0].text
    )


def test_slides_have_their_titles_notes_tables_and_charts():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Sales"
    slide.notes_slide.notes_text_frame.text = "Be brief."
    fill(slide.shapes.add_table(4, 2, 0, 10**6, 10**6, 10**6).table)
    (data := CategoryChartData()).categories = ["Oslo", "Bern"]
    data.add_series("people", [700, 1.234])
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 10**6, 10**6, data)
    deck.save("t.pptx")
    text = files_of("t.pptx").read("t.pptx").text
    assert all(part in text for part in ("# Slide 1: Sales", "Speaker's notes: Be brief.", "# Slide 2"))
    assert list(map(rows_of, tables_in("t.pptx").values())) == [
        READ,
        [["category", "people"], ["Oslo", 700], ["Bern", 1.234]],
    ]


def test_a_slide_s_raised_mark_does_not_join_its_number():
    deck = pptx.Presentation()
    table = deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_table(4, 2, 0, 0, 10**6, 10**6).table
    fill(table)
    mark = table.cell(3, 1).text_frame.paragraphs[0].add_run()
    mark.text = "2"
    mark._r.get_or_add_rPr().set("baseline", "30000")
    deck.save("t.pptx")
    assert rows_of(tables_in("t.pptx")["1"]) == READ
    assert "| South | 5[2] |" in files_of("t.pptx").read("t.pptx").text


def test_a_log_is_profiled_to_its_end(bot):
    lines = [
        f"2024-03-05 10:{n // 60 % 60:02}:{n % 60:02},123 INFO served /item/{n} in {n % 7} ms" for n in range(3000)
    ]
    lines += [
        "2024-03-06 01:00:00,000 ERROR disk 2 is full",
        "  at save (no ERROR_CODE)",
        "2024-03-06 01:00:09,000 ERROR disk 3 is full",
    ]
    for name in ("app.log", "app.log.1", "app.txt"):
        preview = bot.preview(saved(name, "\r\n".join(lines)))
        assert (preview.format, preview.rows) == ("log", 3003)
        assert preview.notes[:4] == [
            "A log of 3,003 lines, from 2024-03-05 10:00:00 to 2024-03-06 01:00:09.",
            "Lines by level: INFO 3,000, ERROR 2.",
            "Commonest warnings and errors, with # for a number:",
            "2 × TIME,# ERROR disk # is full",
        ]


def test_a_table_of_times_is_no_log_and_a_log_of_json_is_a_table(bot):
    assert bot.preview(saved("t.txt", "2024-03-05 10:00,1,a\n2024-03-05 10:01,2,b\n" * 2)).format == "csv"
    assert bot.preview(saved("t.log", '{"level": "info"}\n{"level": "error"}\n')).columns == ["level"]
