"""Reports from a question to the saved files, and again in a rerun."""

import threading
from datetime import date
from pathlib import Path

import pytest
from babel.dates import format_date

from chatbot import Chatbot
from tests.support.files import saved
from tests.support.model_server import error, fenced, in_turn, plan, script, task
from tests.support.reports import RARE_LETTER, lines_of, lines_of_word, text_of_pdf

JUNE = "region,amount\nNorth,12000.5\nSouth,4000\nNorth,3000\n"
JULY = "region,amount\nNorth,1000\nSouth,7000\nWest,2000\n"
TABLE = """# Assumed: amounts are in euros.
# Assumed: all 3 rows are sales.
table = load('june.csv').groupby('region', as_index=False).amount.sum().sort_values('amount', ascending=False)
table['share'] = table.amount / table.amount.sum()
result = {'total': table.amount.sum(), 'by_region': table}"""
CHART = f"{TABLE}\ntable.plot.bar(x='region', y='amount', title='Amounts')"
PLACED = '{{table("a", "by_region", ["region", "Region"], ["amount", "Sales (€)", ",.0f"], ["share", "Share", ".0%"])}}'
DRAFT = f"""# Sales report

Sales were €{{{{cell("a", "total"):,.0f}}}}. {{{{always}}}} North did very well.

## Regions {{{{always}}}}
Table: Sales by region, in euros {{{{always}}}}
{PLACED}

The first is {{{{cell("a", "by_region", 1, "region")}}}}. {{{{always}}}}

![Sales by region](figure-1.png)"""


@pytest.fixture
def make(bot, model):
    def ask(draft, code=TABLE, names=("r.html",), using=bot):
        writes = [task(f"w{number}", "write_file", name, ["t"]) for number, name in enumerate(names)]
        model.on("plan", plan(task("a", "python", "Add up"), task("t", "think", "Write it up", ["a"]), *writes))
        model.on("code", fenced(code))
        model.on("think", draft)
        model.on("answer", "It is saved.")
        return using.ask("Report on sales by region", [saved("june.csv", JUNE)])

    return ask


def dated(run, language="en"):
    return format_date(date.fromtimestamp(run.started_at.timestamp()), "long", language)


def test_every_format_has_the_same_report_and_a_rerun_renews_it(make, bot, model):
    run = make(DRAFT, CHART, ["r.html", "r.docx", "r.pdf", "r.txt"])
    expected = [
        *("Sales report", dated(run), "Sales were €19,001. North did very well.", "Regions"),
        *("Table 1. Sales by region, in euros", "Region | Sales (€) | Share", "North | 15,001 | 79%"),
        *("South | 4,000 | 21%", "The first is North.", "Figure 1. Sales by region", "(chart)"),
        *("Sources", "• june.csv", "Assumptions", "• Amounts are in euros.", "• All 3 rows are sales."),
    ]
    assert (run.status, lines_of("r.html"), lines_of_word("r.docx")) == ("succeeded", expected, expected)
    assert text_of_pdf("r.pdf") == " ".join(expected).replace(" |", "").replace(" (chart)", "")
    assert Path("r.txt").read_text().startswith("Sales report\n\nSales were €19,001.")
    assert "The charts are figure-1.png" in model.calls("think")[0].text and not model.calls("pages")

    old_chart = Path("r.html").read_text().partition("base64,")[2][:20_000]
    again = bot.rerun(files=[saved("july.csv", JULY)])
    assert lines_of("r.html")[2:] == [
        *("Sales were €10,000.", "Regions", "Table 1. Sales by region, in euros", "Region | Sales (€) | Share"),
        *("South | 7,000 | 70%", "West | 2,000 | 20%", "North | 1,000 | 10%", "The first is South."),
        *("Figure 1. Sales by region", "(chart)", "Sources", "• july.csv", "Assumptions", "• Amounts are in euros."),
    ]
    assert (again.status, again.usage.calls, old_chart in Path("r.html").read_text()) == ("succeeded", 0, False)
    assert again.answer.startswith("Saved `r.html`, `r.docx`") and "leaves out 1 statement" in again.answer


def test_a_rerun_keeps_the_whole_text_only_for_the_same_results(make, bot):
    make("# A fine June\n\nNorth leads, of €{{cell('a', 'total'):,.0f}}.\n\n## North is far ahead\n\n" + PLACED)
    first = lines_of("r.html")
    bot.rerun(files=[saved("june.csv", JULY)])
    assert lines_of("r.html")[2:5] == [
        "In Table 1, sales (€) is highest for South (7,000) and lowest for North (1,000).",
        "• Total: €10,000",
        "Table 1. Sales (€) and share by region",
    ]
    assert not any(words in " ".join(lines_of("r.html")) for words in ("fine", "leads", "ahead"))
    again = bot.rerun(files=[saved("june.csv", JUNE)])
    assert (lines_of("r.html")[2:8], "leaves out" in again.answer) == (first[2:8], False)


def test_a_rerun_overrules_a_mark_that_the_new_results_contradict(make, bot):
    make(
        """# Sales
North has the highest amount. {{always}} South sold {{cell("a", "by_region", "South", "amount")}}. {{always}}
North sold {{cell("a", "by_region", "North", "amount")}}. {{always}}

| Region | Sales |
|---|---|
| South | 4,000 |"""
    )
    bot.rerun(files=[saved("july.csv", "region,amount\nNorth,5\nWest,9\n")])
    assert lines_of("r.html")[2:6] == [
        "North sold 5.",
        "Table 1. Amount and share by region",
        "Region | Amount | Share",
        "West | 9 | 0.643",
    ]


def test_columns_that_are_named_after_the_data_follow_it_in_a_rerun(make, bot):
    code = "result = load('june.csv').assign(of='All').pivot_table('amount', 'of', 'region', 'sum').reset_index()"
    make('# Sales\n\nText.\n\n{{table("a", ["of", "Of"], ["North", "North"], ["South", "South"])}}', code)
    bot.rerun(files=[saved("july.csv", JULY)])
    assert "Of | North | South | West" in lines_of("r.html")


def test_the_text_waits_until_the_plan_says_where_it_is_saved(bot, model):
    has_result = threading.Event()

    @bot.tool
    def notice() -> int:
        """Runs once the script has."""
        has_result.set()
        return 1

    def slowly(asked):
        tasks = [script("a", "1"), task("t", "think", "Write it up", ["a"]), task("n", "notice", "{}", ["a"])]
        whole = plan(*tasks, task("w", "write_file", "r.html", ["t"]))
        yield whole[: whole.index('"w"')]
        assert has_result.wait(60)
        yield whole[whole.index('"w"') :]

    model.on("plan", slowly)
    model.on("think", "# Sales")
    bot.ask("Report on it")
    assert "becomes a report" in model.calls("think")[0].text


def test_a_model_that_sees_is_shown_the_pages_and_corrects_them(make, model):
    model.on("pages", "The title says nothing.")
    with Chatbot(model_images="on") as bot:
        run = make(in_turn("# Text\n\nIt went well.", "# Sales\n\nIt went well."), using=bot)
    (review,) = model.calls("pages")
    assert [round(page.height / page.width, 1) for page in review.pictures] == [1.4]
    assert all(words in model.calls("think")[1].text for words in ("You wrote:\n# Text", "The title says nothing"))
    assert (lines_of("r.html")[0], "says nothing" in run.answer) == ("Sales", False)


@pytest.mark.parametrize("verdict", ["OK", error(400)])
def test_pages_that_are_fine_or_cannot_be_reviewed_are_written_once(make, model, verdict):
    model.on("pages", verdict)
    with Chatbot(model_images="on") as bot:
        run = make("# Sales\n\nIt went well.", using=bot)
    assert (run.status, len(model.calls("think"))) == ("succeeded", 1)


def test_a_table_that_cannot_be_placed_goes_back_and_then_to_the_answer_alone(make, model):
    run = make('# Sales\n\nUp 44%.\n\nTable: Costs\n{{table("a", "by_region", ["cost", "Cost"])}}')
    assert "no column 'cost', only 'region', 'amount', 'share'" in model.calls("think")[1].text
    assert "was left out" in run.answer and "44% is in no result" in run.answer
    assert lines_of("r.html")[2:4] == ["Up 44%.", "Table 1. Amount and share by region"]


def test_code_writes_its_words_and_numbers_in_the_report_s_language(make):
    run = make('{{language("de", "Tabelle", "Abbildung", "Quellen", "Annahmen")}}\n# Umsatz\n\nText.\n\n' + PLACED)
    lines = lines_of("r.html")
    assert (lines[1], lines[3].partition(".")[0], lines[5]) == (dated(run, "de"), "Tabelle 1", "North | 15.001 | 79%")
    assert {"Quellen", "Annahmen"} < set(lines)


def test_documents_are_cited_by_number_and_only_those_are_sources(bot, model):
    files = [saved("old.txt", "An earlier memo."), saved("lease.txt", "The rent is 900 a month.")]
    model.on("think", '# Memo\n\nThe rent is 900 [lease.txt] {{"The rent is 900 a month."}}.')
    bot.run({"tasks": [task("t", "think", "Write a memo"), task("w", "write_file", "r.html", ["t"])]}, files)
    assert lines_of("r.html")[2:] == ["The rent is 900 [1].", "Sources", "1. lease.txt"]


def test_results_with_no_text_get_a_finding_and_captions_from_code(run_tasks):
    run_tasks(script("a", CHART), task("w", "write_file", "r.html", ["a"]), files=[saved("june.csv", JUNE)])
    lines = lines_of("r.html")
    assert (lines[0], lines[2:4]) == (
        "Amount and share by region",
        ["In Table 1, amount is highest for North (15,000.50) and lowest for South (4,000.00).", "• Total: 19,000.50"],
    )
    assert "Figure 1. Amounts" in lines


def test_the_user_is_told_which_font_a_chart_and_a_pdf_lack(run_tasks):
    code = f"import pandas as pd\nresult = pd.Series({{'{RARE_LETTER}': 1, 'b': 2}})\nresult.plot.bar()"
    run = run_tasks(script("a", code), task("w", "write_file", "r.pdf", ["a"]))
    for done, place in zip(run.tasks, ["a chart", "r.pdf"], strict=True):
        assert f"{RARE_LETTER}, so {place} shows boxes" in done.notes[0] and "fonts-noto-cjk" in done.notes[0]
    assert "font" not in text_of_pdf("r.pdf")


def test_only_a_model_s_text_loses_its_marks_in_a_text_file(run_tasks, model):
    model.on("think", "**Bold** words")
    writes = [task(f"w{need}", "write_file", f"{need}.txt", [need]) for need in "at"]
    run_tasks(script("a", "result = '**kwargs**'"), task("t", "think", "Write", ["a"]), *writes)
    assert (Path("a.txt").read_text(), Path("t.txt").read_text()) == ("**kwargs**", "Bold words")
    assert "becomes a report" not in model.calls("think")[0].text
