"""A small model's answers, where they are better written by rule."""

from pathlib import Path

import pytest

from chatbot import Chatbot
from tests.support.model_server import fenced, plan, task

SCHEMA = {"type": "object", "properties": {"mean": {"type": "number"}}, "required": ["mean"]}


@pytest.fixture
def ask(model):
    def ask(code, question="What is it?", **options):
        Path("t.csv").write_text("n,other\n1,x\n2,y\n2,z\n")
        model.on("code", fenced(code))
        with Chatbot(model="tiny-1b", retries=0) as bot:
            return bot.ask(question, ["t.csv"], **options)

    return ask


def test_a_table_is_never_copied_by_the_model_and_its_text_stays_text(ask):
    run = ask("result = [{'a|b': f'<i>{n}', 'sum': 0.1 + 0.2} for n in range(len(t) + 2)]")
    assert run.answer.splitlines()[2:5] == [r"| a\|b | sum |", "| --- | --: |", r"| \<i\>0 | 0.30 |"]
    assert run.usage.calls == 1


def test_a_value_from_a_table_follows_the_question_and_shows_its_method(ask):
    run = ask("result = t['n'].sum()", "Wie hoch ist die Summe?")
    assert run.answer == "Wie hoch ist die Summe? **5**\n\n**Worked out as:** `result = t['n'].sum()`"


@pytest.mark.parametrize(
    ("said", "stands"), [("It is 41.5.", False), ("It is 17.25, in New York City.", False), ("It is 17.25.", True)]
)
def test_an_answer_with_a_figure_or_a_name_of_its_own_gives_way_to_the_result(model, said, stands):
    model.on("plan", plan(task("a", text="It")))
    model.on("code", fenced("result = 17.25"))
    model.on("answer", said)
    assert Chatbot(model="tiny-1b").ask("What is it?").answer.startswith(said if stands else "What is it? **17.25**")


@pytest.mark.parametrize("code", ["result = {'mean': t['n'].mean()}", "result = t['n'].mean()"])
def test_the_script_fills_in_the_schema_in_the_one_call(ask, model, code):
    run = ask(code, "The mean, to two decimal places?", schema=SCHEMA)
    assert (run.answer, run.usage.calls) == ({"mean": 5 / 3}, 1) and "{'mean': ...}" in model.asked[0].text
