"""A small model's answers, where they are better written by rule."""

from pathlib import Path

import pytest

from chatbot import Chatbot
from tests.support.model_server import fenced

SCHEMA = {"type": "object", "properties": {"mean": {"type": "number"}}, "required": ["mean"]}


@pytest.fixture
def ask(model):
    def ask(code, question="What is it?", **options):
        Path("t.csv").write_text("n,other\n1,x\n2,y\n2,z\n")
        model.on("code", fenced(code))
        with Chatbot(model="tiny-1b") as bot:
            return bot.ask(question, ["t.csv"], **options)

    return ask


def test_a_table_is_never_copied_by_the_model_and_its_text_stays_text(ask):
    run = ask("result = [{'a|b': f'<i>{n}', 'sum': 0.1 + 0.2} for n in range(5)]")
    assert run.answer.splitlines()[:3] == [r"| a\|b | sum |", "| --- | --- |", r"| \<i\>0 | 0.3 |"]
    assert run.usage.calls == 1


def test_an_answer_with_a_figure_of_its_own_gives_way_to_the_result(ask, model):
    model.on("answer", "It is 41.5.")
    assert ask("result = 17.25").answer == "Result: **17.25**"
    model.on("answer", "It is 17.25.")
    assert ask("result = 17.25").answer == "It is 17.25."


@pytest.mark.parametrize(
    ("code", "question", "mean"),
    [
        ("result = {'mean': 5 / 3}", "The mean, to two decimal places?", 1.67),
        ("result = 5 / 3", "The mean, to 1 decimal?", 1.7),
        ("result = {'mean': round(5 / 3, 3)}", "The mean, to two decimal places?", 1.67),
        ("result = {'mean': 5 / 3}", "The mean to two decimals, or to four decimals?", 5 / 3),
    ],
)
def test_the_script_fills_in_the_schema_in_the_one_call(ask, model, code, question, mean):
    run = ask(code, question, schema=SCHEMA)
    assert (run.answer, run.usage.calls) == ({"mean": mean}, 1) and "{'mean': ...}" in model.asked[0].text
