"""A small model's charts and files: a checked table, which code draws or saves."""

from pathlib import Path

import pandas as pd
import pytest

from chatbot import Chatbot
from tests.support.model_server import decided, fenced, in_turn, plan, task
from tests.support.reports import lines_of

SALES = "region,year,amount\nNorth,2030,10\nSouth,2030,4\nNorth,2031,7\nSouth,2031,1\n"
BY_REGION = "```sql\nSELECT region, SUM(amount) FROM sales GROUP BY region\n```"


@pytest.fixture
def chat(model):
    Path("sales.csv").write_text(SALES)
    model.on("code", BY_REGION)
    model.on("code", fenced("result = sales.groupby('region')['amount'].sum()"), when="Use Python")
    model.on("follow_up", decided("follow-up"))
    with Chatbot(model="tiny-1b", effort="normal") as bot:
        conversation = bot.conversation()
        conversation.attach(["sales.csv"])
        yield conversation


def test_a_chart_is_drawn_from_a_checked_table_and_can_be_redrawn_and_saved(chat, model):
    model.on("delivery", "bar chart\nOf: amount by region")
    run = chat.ask("Plot amount by region")
    assert [(task.id, task.input) for task in run.tasks[:2]] == [
        ("table", "Amount by region"),
        ("chart", "Amount by region"),
    ]
    assert run.checked == "agreed" and run.answer.startswith("Saved `figure-1.png`.") and "| North | 17 |" in run.answer

    asked = len(model.calls("code"))
    model.on("delivery", "pie chart\nOf: the last result")
    assert chat.ask("As a pie").tasks[-1].artifacts[0].endswith(".png")
    model.on("delivery", "file\nOf: the last result")
    assert chat.ask("Save that as out.csv").answer == "Saved `out.csv` (2 rows)."
    assert pd.read_csv("out.csv").to_dict("list") == {"region": ["North", "South"], "total_amount": [17, 5]}
    assert (len(model.calls("code")), model.calls("answer"), model.calls("plan")) == (asked, [], [])


def test_a_file_is_made_again_if_the_checks_outvote_its_table(model):
    Path("sales.csv").write_text(SALES)
    model.on("plan", plan(task("a", text="Amount by region"), task("b", "write_file", "out.csv", "a")))
    ways = (
        "load('sales.csv').groupby('region', as_index=False)['amount'].max()",
        "sql('SELECT region, SUM(amount) AS amount FROM sales GROUP BY region')",
        "load('sales.csv').groupby('region', as_index=False)['amount'].sum()",
    )
    model.on("code", in_turn(*(fenced(f"result = {one}") for one in ways)))
    model.on("answer", "It is saved.")
    run = Chatbot(effort="normal").ask("Save amount by region in out.csv", ["sales.csv"])
    assert run.checked == "agreed" and list(pd.read_csv("out.csv")["amount"]) == [17, 5]


@pytest.mark.parametrize("question", ["And for South?", "And in 2031?", "Only the top two"])
def test_a_follow_up_with_a_new_condition_is_never_just_the_last_result(chat, model, question):
    chat.ask("Amount by region?")
    model.on("delivery", "bar chart\nOf: the last result")
    assert [task.input for task in chat.ask(question).tasks if task.id == "a"] == [question]


@pytest.mark.parametrize("condition", ["for 2031", "excluding South", "for March", "where not paid", "top two"])
def test_a_subject_that_has_lost_a_condition_is_not_used(model, condition):
    Path("sales.csv").write_text(SALES)
    model.on("delivery", "file\nOf: amount by region")
    model.on("plan", plan(task("a", text="All that was asked"), task("b", "write_file", "out.csv", "a")))
    assert (
        Chatbot(model="tiny-1b", effort="normal")
        .plan(f"Save amount by region {condition} in out.csv", ["sales.csv"])
        .tasks[0]
        .input
        == "All that was asked"
    )


def test_no_chart_is_drawn_for_a_request_that_has_no_word_for_one(chat, model):
    model.on("delivery", "bar chart\nOf: Amount by region")
    assert [task.id for task in chat.ask("Amount by region?").tasks] == ["a", "a.check"]


def test_a_single_value_is_sent_back_for_a_table_before_it_is_drawn(chat, model):
    model.on("delivery", "bar chart\nOf: amount by region")
    model.on("code", in_turn(fenced("result = sales['amount'].sum()"), BY_REGION), when="Question: Amount by region")
    model.on("code", fenced("result = sales.groupby('region')['amount'].sum()"), when="Use Python")
    run = chat.ask("Plot amount by region")
    assert run.tasks[0].retry_count == 1 and "| North | 17 |" in run.answer and run.tasks[1].artifacts


def test_no_model_repairs_a_chart_that_has_nothing_to_draw(chat, model):
    model.on("delivery", "bar chart\nOf: amount by region")
    model.on("code", fenced("result = sales['amount'].sum()"), when="Question: Amount by region")
    model.on("plan", plan())
    run = chat.ask("Plot amount by region")
    assert (run.tasks[1].status, run.tasks[1].retry_count) == ("dead", 0) and run.answered != "yes"


@pytest.mark.parametrize("subject", ["amount by region", "amount by region to r.html"])
def test_a_report_is_worded_by_code_from_a_checked_table(chat, model, subject):
    model.on("delivery", f"file\nOf: {subject}")
    run = chat.ask("Write a report on amount by region to r.html")
    lines = lines_of("r.html")
    assert (run.checked, lines[0], model.calls("think"), model.calls("plan")) == ("agreed", "Amount by region", [], [])
    assert lines[2:] == [
        "In Table 1, total amount is highest for North (17) and lowest for South (5).",
        *("Table 1. Amount by region", "Region | Total amount", "North | 17", "South | 5"),
        *("Figure 1. Amount by region", "(chart)", "Sources", "• sales.csv"),
    ]
    model.on("delivery", "file\nOf: the last result")
    chat.ask("Save that as again.html")
    assert lines_of("again.html")[4:] == lines[4:]


def test_a_report_of_one_value_has_no_chart(chat, model):
    model.on("delivery", "file\nOf: the total amount")
    model.on("code", "```sql\nSELECT SUM(amount) FROM sales\n```")
    model.on("code", fenced("result = sales['amount'].sum()"), when="Use Python")
    chat.ask("Put the total amount in r.html")
    assert lines_of("r.html")[2:] == ["• The total amount: 22", "Sources", "• sales.csv"]
