"""A script that runs is run as written, and its result is reported as computed."""

from pathlib import Path

import pytest

from chatbot import Chatbot
from chatbot.llm.client import OpenAIClient
from tests.support.model_server import fenced, in_turn, plan, task

pytestmark = pytest.mark.parametrize("name", ["large-70b", "tiny-1b"])


@pytest.fixture
def ask(model, name):
    Path("t.csv").write_text("name,age,score,email\nA,20,10,a@x\nB,30,20,\nC,40,30,c@x\nD,50,100,\n")
    Path("q.csv").write_text("qty\n1000\n1\n2\n")

    def ask(question, files, *codes, schema=None):
        model.on("plan", plan(task("a", text=question)))
        model.on("code", in_turn(*map(fenced, codes)))
        with Chatbot(model=name) as bot:
            return bot.ask(question, files, schema=schema)

    return ask


@pytest.mark.parametrize(
    ("question", "files", "code", "right"),
    [
        (
            "What is the mean score of the people we can contact?",
            ["t.csv"],
            "df = load('t.csv')\ndf = df.dropna(subset=['email', 'score'])\nresult = df['score'].mean()",
            20,
        ),
        (
            "The standard deviation of 2,4,4,4,5,5,7,9, dividing by N. Do not use the sample standard deviation.",
            [],
            "import numpy as np\nresult = np.std([2, 4, 4, 4, 5, 5, 7, 9])",
            2,
        ),
        (
            "Sum qty, leaving out the first data row",
            ["q.csv"],
            "import pandas as pd\nresult = pd.read_csv('q.csv', skiprows=[1])['qty'].sum()",
            3,
        ),
    ],
)
def test_a_correct_script_is_not_changed(ask, question, files, code, right):
    (done,) = ask(question, files, code).tasks
    assert (done.result, done.final_code, done.error_history, done.doubts) == (right, code, [], [])


def test_a_result_is_not_respelled(ask):
    schema = {"type": "object", "properties": {"out": {"type": "string"}}}
    assert ask("Put 'paris' in capitals", [], "result = {'out': 'PARIS'}", schema=schema).answer == {"out": "PARIS"}


def test_a_repair_may_skip_what_the_question_says_to_skip(ask):
    entries = "entries = ['1', '2', 'n/a', '4']\n"
    skipping = """result = 0
for one in entries:
    try:
        result += int(one)
    except ValueError:
        continue"""
    run = ask("Sum the numbers, skipping the rest", [], entries + "result = sum(map(int, entries))", entries + skipping)
    assert (run.status, run.tasks[0].result) == ("succeeded", 7)


def test_null_is_an_answer_where_the_schema_allows_it(ask, model):
    schema = {"type": "object", "properties": {"email": {"type": ["string", "null"]}}}
    code = "df = load('t.csv')\nresult = {'email': df.loc[df['name'] == 'D', 'email'].iloc[0]}"
    run = ask("What is D's email, if any?", ["t.csv"], code, schema=schema)
    assert (run.answer, len(model.calls("code")), model.calls("structured")) == ({"email": None}, 1, [])


def test_only_a_small_models_bare_script_is_begun_with_its_goal(model, monkeypatch, name):
    openings, complete = [], OpenAIClient.complete

    def spy(client, request, on_text=None):
        openings.append(request.opening)
        return complete(client, request, on_text)

    monkeypatch.setattr(OpenAIClient, "complete", spy)
    heading = "# Double 4 and round it\n" * (name == "tiny-1b")
    model.on("code", fenced(f"{heading}result = 8"))
    (done,) = Chatbot(model=name).run({"tasks": [task("a", text="Double 4\nand round it")]}).tasks
    assert (openings, done.final_code) == ([heading and f"```python\n{heading}"], "result = 8")
