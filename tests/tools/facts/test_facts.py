"""A small model finds one fact at a time, on the web or in documents, and code writes the answer."""

import json
import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from chatbot import Chatbot
from chatbot.tools.facts.named_cells import fitted, laid_out
from chatbot.tools.facts.pointing import Pointing
from tests.support.http import Response, html
from tests.support.model_server import fenced, in_turn, plan, task

PAGES = {
    "Salt Roads": ("Salt Roads is a long poem about the coast. It was written by Ivo Tarn.", None),
    "Ivo Tarn": ("Ivo Tarn (born 3 May 1918) was a poet. He lived all his life in Wales.", None),
    "Orla Venn": ("Orla Venn (born 9 June 1921) was a painter of harbours and of boats.", None),
    "Fares, old": ("The ferry runs daily. At first, a ferry ticket costs £6.40 for an adult.", "2019-01-05"),
    "Fares, new": ("The ferry runs daily. A ferry ticket now costs £7.85 for an adult.", "2021-03-01"),
}
REPORT = """The library is run by the town council. A room costs $40 an hour. Fines rose by 4%.
|  | Year ended 31 May |  |
|  | 2032 | 2031 |
|  | (in thousands) |  |
| North |  |  |
| Fees | $410 | $380 |
| Fines | (5) | 20 |
| South |  |  |
| Fees | 90 | — |
"""


@pytest.fixture
def research(site, model):
    def search(request):
        query = parse_qs(urlsplit(request.path).query)["q"][0]
        titles = [title for title in PAGES if title in query or ("ferry" in query and "Fares" in title)]
        hits = [{"title": one, "url": f"{site.url}/{list(PAGES).index(one)}", "content": "…"} for one in titles]
        return Response(200, json.dumps({"results": hits}))

    site.pages["/search"] = search
    for number, (title, (text, date)) in enumerate(PAGES.items()):
        meta = f'<meta property="article:published_time" content="{date}">' if date else ""
        site.pages[f"/{number}"] = html(
            f"<html><head><title>{title}</title>{meta}</head><body><p>{text}</p></body></html>"
        )

    def research(question, steps, found):
        model.on("plan", plan(task("a", "search", "this"), task("b", "search", "that")))
        model.on("facts", steps)
        model.on("look_up", "not stated")
        for asked, words in found.items():
            model.on("look_up", words, when=asked)
        with Chatbot(model="tiny-1b", searxng_url=site.url) as bot:
            return bot.ask(question)

    return research


TWO_HOPS = "1. Who wrote Salt Roads?\n2. When was #1 born?"


def test_each_fact_is_a_task_and_the_answer_quotes_each_page(research, model, site):
    found = {"Who wrote": "Ivo Tarn", "When was Ivo Tarn born?": "3 May 1918"}
    run = research("When was the author of Salt Roads born?", TWO_HOPS, found)
    assert [(task.tool, task.needs) for task in run.tasks] == [("fact.web", []), ("fact.web", ["a"])]
    assert run.answer.startswith("When was the author of Salt Roads born? **3 May 1918**")
    assert [(claim.source, claim.basis) for claim in run.claims] == [
        (f"{site.url}/0", "It was written by Ivo Tarn."),
        (f"{site.url}/1", "Ivo Tarn (born 3 May 1918) was a poet."),
    ]
    assert (run.answered, len(run.sources), model.calls("answer")) == ("yes", 2, [])


@pytest.mark.parametrize("second", ["not stated", "1 January 1900"])
def test_a_hop_that_no_page_bears_out_is_never_filled_in(research, second):
    run = research("When was the author of Salt Roads born?", TWO_HOPS, {"Who wrote": "Ivo Tarn", "When was": second})
    assert run.answered == "no" and run.answer.startswith("There is no answer") and "1900" not in run.answer
    assert "found no answer to “When was Ivo Tarn born?”" in run.answer


def test_words_of_the_wrong_kind_lead_to_one_more_page(research, model):
    model.on("fits", "country; person; does not fit", when="Answer: Ivo Tarn")
    question = "Which country is Salt Roads from?"
    run = research(question, f"1. {question}", {"Salt Roads": "Ivo Tarn", "all his life": "Wales"})
    assert run.tasks[0].result == "Wales"


def test_of_two_pages_that_differ_the_newer_wins_and_the_answer_says_so(research):
    question = "What does a ferry ticket cost?"
    run = research(question, f"1. {question}", {"£7.85": "£7.85", "£6.40": "£6.40"})
    assert run.tasks[0].result == "£7.85"
    assert re.search(r"Sources differ: .*\(2019-01-05\) says £6.40.*newer one \(2021-03-01\)", run.answer)


def test_code_puts_dates_in_order_for_a_comparison_and_the_verdict_says_whose_it_is(research, model):
    model.on("compare", "Tarn was born first.\nAnswer: Ivo Tarn")
    steps = "1. When was Orla Venn born?\n2. When was Ivo Tarn born?\nThen compare."
    run = research(
        "Who is older, Orla Venn or Ivo Tarn?", steps, {"Venn born": "9 June 1921", "Tarn born": "3 May 1918"}
    )
    assert "earliest: 3 May 1918, 9 June 1921" in model.calls("compare")[0].text
    assert "**Ivo Tarn**" in run.answer and "the comparison is the model's own" in run.verdict


def test_questions_that_lead_nowhere_give_way_to_the_users_own(research):
    question = "Which poet wrote Salt Roads and lived in Wales?"
    run = research(question, "1. Who is a poet?\n2. Who lived in Wales?", {"Salt Roads": "Ivo Tarn"})
    assert [(task.input, task.result) for task in run.tasks] == [(question, "Ivo Tarn")]


def test_a_cell_is_named_by_its_row_its_section_and_its_column():
    cells = [(one.row, one.column, one.text, one.scale_note) for one in laid_out(REPORT).cells]
    assert cells[0] == ("Fees (North)", "2032", "$410", "in thousands")
    assert [cell[:3] for cell in cells[-2:]] == [("Fees (South)", "2032", "90"), ("Fees (South)", "2031", "—")]


def test_a_table_stays_whole_in_a_text_that_is_cut():
    text = fitted("Nothing of note happened. " * 300 + REPORT, "What were the fees?", 900)
    assert len(text) < 1000 and len(laid_out(text).cells) == 6


NEW, OLD = "\nTable: Fees (North) | 2032 = $410", "\nTable: Fees (North) | 2031 = $380"
FINES = "\nTable: Fines | 2031 = 20\nTable: Fines | 2032 = (5)"


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (f"figure{OLD}", "$380"),
        (f"change{OLD}{NEW}", "$30"),
        (f"change{NEW}{OLD}", "$30"),
        (f"change{FINES}", "-25"),
        (f"percent change{FINES}", "-125%"),
        (f"average{NEW}{OLD}{NEW}", "$395"),
        (f"total{OLD}\nTable: Fees (South) | 2031 = —", "$380"),
        (f"lowest{NEW}{OLD}", "2031"),
        (f"percent of\nTable: Fines | 2031 = 20{OLD}", "5.2632%"),
        ("formula\nText: room = $40\n= 40 * 3", "120"),
        ("words\nthe town council", "the town council"),
        ("words\nthe county council", None),
        ("figure\nTable: Fees (North) | 2031 = $999", None),
        ("formula\nText: room = $40\n= 40 * 17", None),
        (f"change{OLD}\nTable: Fees (North) | 2032 = $999", None),
        ("ratio\nTable: Fines | 2031 = 20\nTable: Fees (South) | 2031 = —", None),
        (f"percent change{OLD}{OLD}", None),
        ("total\nText: room = $40\nText: room = $40", "$80"),
        ("", None),
    ],
)
def test_the_model_points_and_code_calculates(reply, answer):
    finding = Pointing(laid_out(REPORT), "And for 3 hours?").finding(reply)
    assert (finding and finding.answer) == answer


@pytest.mark.parametrize(
    ("amounts", "total"),
    [
        (["2000", "450"], "2450"),
        (["20 m", "30 m"], "50 m"),
        (["1.200 €", "85,50 €"], "€1,285.50"),
        (["$100", "€200"], None),
        (["500 g", "2 kg"], None),
    ],
)
def test_a_tables_amounts_are_read_together_and_units_are_never_mixed(amounts, total):
    rows = list(zip("AB", amounts, strict=True))
    layout = laid_out("| Item | Cost |\n" + "".join(f"| {row} | {cell} |\n" for row, cell in rows))
    finding = Pointing(layout, "").finding("total" + "".join(f"\nTable: {row} | Cost = {cell}" for row, cell in rows))
    assert (finding and finding.answer) == total


@pytest.fixture
def ask(model):
    def ask(question, files, **replies):
        Path("report.md").write_text(REPORT)
        Path("rooms.csv").write_text("room,hours\nA,2\nB,3\n")
        for kind, reply in replies.items():
            model.on(kind, reply)
        with Chatbot(model="tiny-1b", effort="normal") as bot:
            return bot.ask(question, files)

    return ask


def test_a_calculation_on_a_document_shows_its_cells_and_their_scale(ask):
    run = ask("How did fees change?", ["report.md"], sources="fact", extract=f"change{OLD}{NEW}")
    assert run.answer.replace("\\", "").startswith("How did fees change? **$30**")
    assert "(in thousands)" in run.answer and "410 - 380" in run.answer and "report.md" in run.answer
    assert [claim.support for claim in run.claims] == ["quoted", "quoted", "computed"]


def test_what_a_document_does_not_say_is_declined(ask):
    run = ask("Who is the mayor?", ["report.md"], sources="fact", extract="not stated")
    assert run.answered == "no" and "found nothing on this in report.md" in run.answer


def test_each_part_of_a_question_gets_its_own_finding(ask):
    replies = {"sources": "fact", "parts": "Asked: who; cost\nwho runs it\nwhat does a room cost"}
    found = in_turn("words\nthe town council", "figure\nText: room = $40")
    run = ask("Who runs it, and what does a room cost?", ["report.md"], extract=found, **replies)
    assert [task.result for task in run.tasks] == ["the town council", "$40"]
    assert "**the town council**" in run.answer and "40**" in run.answer


def test_a_rate_from_a_document_is_an_input_to_the_query_and_to_its_check(ask, model):
    model.on("code", "```sql\nSELECT SUM(hours) * 40 FROM rooms\n```")
    model.on("code", fenced("result = rooms['hours'].sum() * 40"), when="Use Python")
    replies = {"sources": "both\nWhat does a room cost?", "extract": "figure\nText: room = $40"}
    run = ask("What do the rooms come to?", ["report.md", "rooms.csv"], **replies)
    assert [(task.tool, task.result) for task in run.tasks] == [("fact.files", "$40"), ("python", 200), ("python", 200)]
    assert all("A room costs $40 an hour." in asked.text for asked in model.calls("code"))
    assert "A room costs" in run.answer and "a second calculation agreed, but" in run.verdict


def test_a_rerun_keeps_a_fact_while_its_document_is_the_same_and_says_so_once_it_is_not(ask, model):
    model.on("code", "```sql\nSELECT SUM(hours) * 40 FROM rooms\n```")
    replies = {"sources": "both\nWhat does a room cost?", "extract": "figure\nText: room = $40"}
    run = ask("What do the rooms come to?", ["report.md", "rooms.csv"], **replies)
    Path("rooms.csv").write_text("room,hours\nA,7\nB,3\n")
    with Chatbot(model="tiny-1b") as bot:
        again = bot.rerun(run.run_id)
        assert (again.answered, again.tasks[1].result) == ("yes", 400)
        Path("report.md").write_text(REPORT.replace("$40", "$55"))
        model.on("extract", "figure\nText: room = $55")
        again = bot.rerun(run.run_id, with_model=True)
    assert again.answered == "partly" and "which has since changed" in again.answer


def test_a_newer_page_that_lacks_a_word_of_the_question_does_not_win(research):
    question = "What did a ferry ticket cost at first?"
    run = research(question, f"1. {question}", {"£7.85": "£7.85", "£6.40": "£6.40"})
    assert run.tasks[0].result == "£6.40" and "says £7.85" in run.answer


def test_a_query_is_shown_the_documents_rule_even_if_it_was_not_looked_up(ask, model):
    model.on("code", "```sql\nSELECT SUM(hours) * 40 FROM rooms\n```")
    Path("terms.md").write_text("A room costs $40 an hour.")
    ask("What do the rooms cost?", ["terms.md", "rooms.csv"], sources="table")
    assert "A room costs $40 an hour." in model.calls("code")[0].text


def test_a_name_that_the_document_has_whole_is_not_split_into_parts(ask):
    Path("costs.md").write_text("Heat and light cost $12.")
    replies = {"sources": "fact", "parts": "Asked: heat; light\ncost of heat\ncost of light"}
    run = ask("What is the cost of heat and light?", ["costs.md"], extract="figure\nText: both = $12", **replies)
    assert [task.input for task in run.tasks] == ["What is the cost of heat and light?"]


def test_a_short_table_with_long_labels_is_read_as_a_part_of_its_document(ask):
    label = "Assets that are held under deferred arrangements for the staff of branch {} (see the notes)"
    rows = "".join(f"<tr><td>{label.format(name)}</td><td>1{ord(name)}</td></tr>" for name in "ABCD")
    text = "The assets are listed below, and each is carried at what it cost. " * 8
    Path("assets.html").write_text(f"<p>{text}</p><table><tr><td></td><td>2031</td></tr>{rows}</table>")
    found = f"figure\nTable: {label.format('A')} | 2031 = 165"
    run = ask("What are the assets of A?", ["assets.html"], sources="fact", extract=found)
    assert [(task.tool, task.result) for task in run.tasks] == [("fact.files", "165")]


def test_writing_about_a_document_needs_no_plan_and_so_no_search(ask, model):
    model.on("think", "It is about a library.")
    run = ask("Summarise it", ["report.md"], sources="text")
    assert [(task.tool, task.input) for task in run.tasks] == [("think", "Summarise it")]
    assert not model.calls("plan")


def test_one_mistyped_cell_does_not_change_how_the_others_are_read():
    layout = laid_out("| Item | Cost |\n| A | $1,200 |\n| B | $2,300 |\n| C | $11,54 |\n| D | $0.35 |\n")
    finding = Pointing(layout, "").finding("total\nTable: A | Cost = $1,200\nTable: B | Cost = $2,300")
    assert finding.answer.replace(",", "") == "$3500"


def test_a_total_is_the_whole_of_a_share_in_either_order():
    layout = laid_out("| Item | Cost |\n| Rent | 30 |\n| Total costs | 120 |\n")
    finding = Pointing(layout, "").finding("percent of\nTable: Total costs | Cost = 120\nTable: Rent | Cost = 30")
    assert finding.answer == "25%"


def test_a_row_that_the_question_names_and_the_calculation_lacks_is_a_doubt(ask):
    replies = {"sources": "fact", "extract": f"difference{NEW}{OLD}"}
    assert "names Fines, and no figure" in ask("How far apart are fees and fines?", ["report.md"], **replies).answer
    assert "Doubt" not in ask("How far apart are the fees?", ["report.md"], **replies).answer


def test_words_of_the_kind_that_was_asked_for_stand_whatever_the_model_concludes(research, model):
    model.on("fits", "person; person; does not fit")
    run = research("Who wrote Salt Roads?", "1. Who wrote Salt Roads?", {"Who wrote": "Ivo Tarn"})
    assert run.tasks[0].result == "Ivo Tarn"


def test_a_page_that_lacks_the_questions_names_is_not_shown(research, model):
    question = "Which ferry is in Salt Roads?"
    research(question, f"1. {question}", {})
    shown = "".join(call.text for call in model.calls("look_up"))
    assert "long poem" in shown and "ferry ticket" not in shown
