"""What the model is shown."""

import json
from pathlib import Path

import pytest

from chatbot import Chatbot
from tests.support.http import Response
from tests.support.model_server import fenced, in_turn, plan, script, task


def test_the_preview_has_the_profile(bot):
    Path("t.csv").write_text("Sales\n\nday;city;n\n01.02.2030;Rome;1,5\n15.03.2030;rome;\n01.02.2030;Rome;1,5\n")
    shown = json.loads(bot.preview("t.csv").model_dump_json())
    assert (shown["duplicate_rows"], shown["tables"]) == (1, ["t"])
    facts = [[one[name] for name in ("type", "missing", "distinct", "min", "max")] for one in shown["profile"].values()]
    assert facts == [
        ["date", 0, 2, "2030-02-01", "2030-03-15"],
        ["text", 0, 2, "Rome", "rome"],
        ["number", 1, 1, 1.5, 1.5],
    ]
    assert shown["profile"]["city"]["top"] == [["Rome", 2], ["rome", 1]]
    assert shown["profile"]["city"]["spellings"] == [["Rome", "rome"]]


def test_a_profile_counts_every_row_of_a_table_that_is_too_large_to_keep(bot):
    rows = [",".join([str(n % 30_000), *"abcdefghijklmn"]) for n in range(30_007)]
    Path("t.csv").write_text("\n".join([",".join(f"c{n}" for n in range(15)), *rows]))
    shown = bot.preview("t.csv")
    assert (shown.duplicate_rows, shown.profile["c0"].distinct, shown.profile["c0"].max) == (7, 30_000, 29_999)


@pytest.mark.parametrize(
    ("name", "content", "fact"),
    [
        ("t.csv", "Budget in thousands\n\ndept,n\nIT,1\nHR,2\n", "Budget in thousands"),
        ("t.json", json.dumps({"unit": "cents", "rows": [{"n": 1}, {"n": 2}]}), '"unit": "cents"'),
        (
            "t.csv",
            "\n".join(",".join(f"{mark}{n}" for n in range(300)) for mark in ("q", 1, 9, 1, 2, 3)),
            "1299 to 9299",
        ),
        ("t.txt", f"{'Some words. ' * 400}The middle. {'More words. ' * 700}", "The middle"),
        ("t.csv", "n\n1\n", "Today is "),
    ],
    ids=["a title", "keys beside a table", "ranges in a wide table", "a document that fits", "the date"],
)
def test_a_large_model_is_shown_what_could_change_its_result(bot, model, name, content, fact):
    Path(name).write_text(content)
    model.on("plan", plan(task("a", text="Work it out")))
    model.on("code", fenced(f"result = len(open({name!r}).read())"))
    bot.ask("Well?", [name])
    assert fact in model.calls("code")[0].text


def test_dirty_keys_repeats_and_matching_cells_reach_the_model_and_the_answer(bot, model):
    orders = [f"{n},{'c' if n % 4 else 'C'}{n % 20},2030-{n % 6 + 1:02}-01,{n}" for n in range(200)]
    Path("orders.csv").write_text("\n".join(["id,firm,day,revenue", *orders, *orders[:80]]))
    Path("firms.csv").write_text("\n".join(["key,name", "C0,ACME Ltd.", *(f"C{n},Firm {n}" for n in range(1, 20))]))
    model.on("plan", plan(task("a", text="Why did acme's revenue drop in March?")))
    model.on("code", fenced("result = len(load('orders.csv')) + len(load('firms.csv'))"))
    answer = bot.ask("Why?", ["orders.csv", "firms.csv"]).answer
    facts = ["80 of them exact repeats", "2030-01-01 to 2030-06-01", "or 280 if case and spaces are ignored"]
    assert all(fact in asked.text for fact in facts for asked in model.asked[:2])
    assert "['name'] has 'ACME Ltd.'" in model.calls("code")[0].text
    assert "80 of its 280 rows are exact repeats" in answer and "only if case and spaces are ignored" in answer


def test_a_large_result_arrives_whole_in_the_next_task_and_in_a_replan(bot, model):
    schemas = "{f'table{t}': [f'column_{t}_{c}' for c in range(30)] for t in range(6)}"
    model.on("plan", in_turn(plan(script("a", schemas)), plan(task("b", text="Use them", needs="a"))))
    model.on("answer", in_turn("MISSING: more", "Done."))
    model.on("code", fenced("result = 1"))
    bot.ask("What is there?")
    assert all("column_5_29" in asked.text for asked in (model.calls("plan")[1], *model.calls("code")))


def test_a_task_that_follows_a_link_sees_the_links(run_tasks, model, site):
    page = "<html><body><p>Welcome to the shop.</p><a href='/x7'>Price list</a></body></html>"
    site.pages = {path: Response(body=page, content_type="text/html") for path in ("/", "/x7")}
    model.on("resolve_input", lambda asked: asked.text.partition("Price list: ")[2].split()[0])
    run = run_tasks(task("a", "scrape", f"{site.url}/"), task("b", "scrape", "the price list", "a"))
    assert run.tasks[1].result["url"] == f"{site.url}/x7"


@pytest.mark.parametrize("context_tokens", [8000, 128_000])
def test_both_versions_of_a_clause_meet_in_one_prompt(run_tasks, model, context_tokens):
    clauses = [f"Clause {n}. The parties agree on the usual terms, as they always have." for n in range(520)]
    for name, days in (("old.txt", 30), ("new.txt", 90)):
        Path(name).write_text("\n".join([*clauses[:300], f"Notice is {days} days.", *clauses[300 : 490 + days // 3]]))
    model.on("think", "Seen")
    reads = task("a", "read_file", "old.txt"), task("b", "read_file", "new.txt")
    run_tasks(*reads, task("c", "think", "What changed?", "ab"), files=["*.txt"], context_tokens=context_tokens)
    wanted = ("old.txt", "new.txt", "Notice is 30", "Notice is 90")
    assert any(all(words in asked.text for words in wanted) for asked in model.asked)


@pytest.mark.parametrize(
    "tasks", [[task("a", "read_file", "lease.txt")], [task("a", "think", "The rent rise every year")]]
)
def test_a_clause_is_found_in_a_long_document_whatever_the_questions_words(model, tasks):
    filler = [f"Paragraph {n} speaks of the garden, and of nothing else at all." for n in range(5000)]
    Path("lease.txt").write_text("\n".join([*filler[:3217], "The rent shall rise by 3.5% a year.", *filler[3217:]]))
    model.on(None, "Seen")
    Chatbot().run({"question": "How much does the rent rise every year?", "tasks": tasks}, ["lease.txt"])
    assert ["3.5%" in asked.text for asked in model.asked] == [True]


def test_a_small_model_reads_the_reviews_and_its_own_numbers_are_unverified(model):
    reviews = [f"{n % 5 + 1},The lid broke after only {n + 10} days of use" for n in range(20)]
    Path("reviews.csv").write_text("\n".join(["stars,review", *reviews]))
    model.on("plan", plan(task("a", "think", "Summarise")))
    model.on("think", "Lids break, within 29 days, for 83% of them.")
    run = Chatbot(model="tiny-1b").ask("Summarise what customers complain about", ["reviews.csv"])
    assert all(review in model.calls("think")[0].text for review in reviews)
    assert run.answer.startswith("Lids break, within 29 days, for 83% (unverified)")


def test_a_number_that_a_think_task_made_up_verifies_nothing(bot, model):
    model.on("think", "About 77 in all.")
    model.on("answer", "It is 77, from 5.")
    run = bot.run({"question": "How many?", "tasks": [script("a", "5"), task("b", "think", "Guess", "a")]})
    assert run.answer.startswith("It is 77 (unverified), from 5.")


def test_a_large_model_knows_the_date_in_every_role_and_may_state_it(bot, model):
    model.on("plan", plan(task("a", "think", "What is due?"), script("b", "result = 417")))
    model.on("think", "The rent.")
    model.on("answer", lambda asked: f"On {asked.text.split('Today is ')[1].split()[1][:10]} you owe 417.")
    run = bot.ask("What do I owe now?")
    today = f"{run.started_at.astimezone():%Y-%m-%d}"
    assert all(today in model.calls(role)[0].text for role in ("plan", "think", "answer"))
    assert run.answer == f"On {today} you owe 417."


def test_a_table_within_an_earlier_result_is_said_to_be_one(bot, model):
    first = script("a", "import pandas as pd\nresult = {'n': 1, 'rows': pd.DataFrame({'x': [4, 5]})}")
    model.on("code", fenced("result = inputs['a']['rows']['x'].sum()"))
    run = bot.run({"tasks": [first, task("b", text="Add them up", needs="a")]})
    assert "inputs['a']['rows'] is a DataFrame" in model.calls("code")[0].text and run.tasks[1].result == 9
