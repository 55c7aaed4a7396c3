import datetime
from pathlib import Path

import docx
import openpyxl
import pypdfium2
import pytest
from bs4 import BeautifulSoup

from chatbot.api.export.documents import as_markdown
from chatbot.api.export.page import as_page
from tests.support.model_server import fenced, plan, script, task

ODD = ["=1+1", "<script>alert(1)</script>", "#panic() $x$ *y* | ![a](http://127.0.0.1:9/a)"]
CHART = f"""import pandas as pd
result = pd.DataFrame({{'who': {ODD}, 'sales': [271215.0, 5.0, 1.0]}})
result.sales.plot.bar()"""
TEXT = "# Sales\n\nThe best sold **271,215**, up 44%.\n\n1. One <b>point</b>\n2. Another\n\n![x](/etc/passwd)"


def written(run_tasks, code, name):
    run = run_tasks(script("a", code), task("b", "write_file", name, ["a"]))
    assert run.status == "succeeded", run.tasks
    return Path(name)


def test_a_report_has_headings_tables_charts_and_checked_numbers(run_tasks, model):
    model.on("think", TEXT)
    writes = [task(kind, "write_file", f"r.{kind}", ["t"]) for kind in ("docx", "pdf", "html")]
    run = run_tasks(script("a", CHART), task("t", "think", "Write it up", ["a"]), *writes)
    assert run.tasks[1].doubts == ["44% is in no result or source"]
    assert all(f"{done.input} has the text of task t without any mark" in done.doubts[0] for done in run.tasks[2:])
    word = docx.Document("r.docx")
    assert (word.paragraphs[0].style.name, len(word.inline_shapes)) == ("Heading 1", 1)
    assert word.paragraphs[2].text == "The best sold 271,215, up 44%."
    assert [[cell.text for cell in row.cells] for row in word.tables[0].rows][:2] == [
        ["Who", "Sales"],
        ["=1+1", "271,215"],
    ]
    page = pypdfium2.PdfDocument("r.pdf")[0]
    assert all(text in page.get_textpage().get_text_range() for text in [*ODD, "One <b>point</b>"])
    assert len(list(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))) == 1
    soup = BeautifulSoup(Path("r.html").read_bytes(), "lxml")
    assert ([cell.text for cell in soup("td")][::2], soup("script"), soup("b")) == (ODD, [], [])
    assert [image["src"][:15] for image in soup("img")] == ["data:image/png;"]


def test_a_workbook_has_typed_cells_headers_and_widths(run_tasks):
    code = f"""import pandas as pd
days = pd.to_datetime(['2024-03-05', None, '2024-03-07'])
result = pd.DataFrame({{'=who': {ODD}, 'day': days, 'sales': [1234.5, None, 2], 'id': [10**18 + 1, 2, 3]}})"""
    sheet = openpyxl.load_workbook(written(run_tasks, code, "t.xlsx")).active
    assert list(sheet.values)[:2] == [
        ("=who", "day", "sales", "id"),
        ("=1+1", datetime.datetime(2024, 3, 5), 1234.5, "1000000000000000001"),
    ]
    assert "f" not in {cell.data_type for row in sheet for cell in row}
    assert (sheet["A1"].font.b, sheet["C2"].number_format, sheet.column_dimensions["A"].width > 40) == (
        True,
        "#,##0.00",
        True,
    )


@pytest.mark.parametrize(
    "code",
    ["{'who': ['=A1', 'Bo'], 'n': [-1, 2]}", "'who,n\\n=A1,-1\\nBo,2\\n'", "[['who', 'n'], ['=A1', -1], ['Bo', 2]]"],
)
def test_any_form_of_table_is_written_as_one_with_no_formula(run_tasks, code):
    assert written(run_tasks, code, "t.csv").read_text() == "who,n\n'=A1,-1\nBo,2\n"
    sheet = openpyxl.load_workbook(written(run_tasks, code, "t.xlsx")).active
    assert (list(sheet.values), sheet["A2"].data_type) == ([("who", "n"), ("=A1", -1), ("Bo", 2)], "s")


def test_a_run_s_page_has_its_evidence_and_no_markup_of_the_data(bot, model):
    model.on("plan", plan(task("a", "python", ODD[1])))
    model.on("code", fenced(CHART))
    model.on("answer", f"It is {ODD[1]}.")
    run = bot.ask(ODD[1])
    soup = BeautifulSoup(as_page(run), "lxml")
    assert (soup("script"), len(soup("img")), soup.h1.text, CHART in soup.text) == ([], 1, ODD[1], True)
    assert [cell.text for cell in soup.table("td")][:2] == ["=1+1", "271,215"]
    assert r"| \<script\>alert(1)\</script\> | 5 |" in as_markdown(run)
    assert r"\<script\>" in written(lambda *tasks: bot.run({"tasks": tasks}), CHART, "t.md").read_text()
