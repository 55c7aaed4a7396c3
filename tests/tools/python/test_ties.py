"""A small model's question is split into its parts, and each is tied to the tables before anything is calculated."""

from pathlib import Path

import pytest

from chatbot import Chatbot
from tests.support.model_server import decided, error, fenced

VISITS = "id,day,species,fee\n1,2024-03-01,Dog,30\n2,2024-04-01,Cat,20\n3,2024-05-01,Dog,40\n"


@pytest.fixture
def ask(model):
    def ask(question, **replies):
        Path("visits.csv").write_text(VISITS)
        model.on("code", "```sql\nSELECT SUM(fee) FROM visits\n```")
        model.on("code", fenced("result = visits['fee'].sum()"), when="Use Python")
        model.on("follow_up", decided("new question"))
        for kind, reply in replies.items():
            model.on(kind, reply)
        with Chatbot(model="tiny-1b", effort="normal") as bot:
            return bot.ask(question, ["visits.csv"])

    return ask


@pytest.mark.parametrize(
    ("question", "replies", "said"),
    [
        (
            "The mean age?",
            {"ties": "age: MISSING", "sketch": "SELECT AVG(fee)"},
            "nothing on “age”. Its columns are id, day, species, fee.",
        ),
        ("The mean age?", {"ties": "age: fee", "sketch": "SELECT AVG(fee)", "holds": "no"}, "nothing on “age”"),
        ("How old are they?", {"sketch": "SELECT AVG(missing_age)"}, "nothing on “age”"),
        ("Fees for ferrets?", {"sketch": "SELECT fee WHERE species = 'Ferret'"}, "Its column species has Dog, Cat."),
        ("Fees in 2021?", {"sketch": "SELECT fee WHERE YEAR(day) = 2021"}, "run from 2024-03-01 to 2024-05-01."),
    ],
)
def test_nothing_is_calculated_in_place_of_what_the_data_lacks(ask, model, question, replies, said):
    run = ask(question, stand_in="MISSING", **replies)
    assert (run.answered, said in run.answer, model.calls("code"), model.calls("plan")) == ("no", True, [], [])


@pytest.mark.parametrize(
    ("question", "replies"),
    [
        (
            "The total fee for dogs?",
            {"ties": "total fee: MISSING\ndogs: MISSING", "sketch": "SELECT missing_fee", "stand_in": "MISSING"},
        ),
        ("Fees since 2021?", {"sketch": "SELECT fee WHERE YEAR(day) >= 2021"}),
        ("What did we charge?", {"ties": "charge: MISSING", "sketch": "SELECT fee", "stand_in": "no data"}),
        ("What did we charge?", {"ties": "charge: fee", "sketch": "SELECT fee", "holds": "yes"}),
        ("The trend of fees?", {"ties": "trend: MISSING", "sketch": "SELECT fee", "stand_in": "MISSING"}),
        ("The total fee?", {"ties": error(400), "sketch": error(400), "parts": error(400)}),
    ],
)
def test_a_false_alarm_costs_no_answer(ask, question, replies):
    run = ask(question, **replies)
    assert (run.answered, run.checked, run.answer.startswith(f"{question} **90**")) == ("yes", "agreed", True)


@pytest.mark.parametrize(
    "replies",
    [
        {"ties": "profit: MISSING", "sketch": "SELECT SUM(fee)", "stand_in": "fee"},
        {"ties": "profit: MISSING", "sketch": "SELECT SUM(fee * 2) AS profit", "stand_in": "MISSING"},
        {"ties": "profit: fee", "sketch": "SELECT SUM(fee)", "holds": "no"},
    ],
)
def test_a_stand_in_is_stated_first_and_is_not_agreed(ask, replies):
    run = ask("The profit?", **replies)
    said = "**Assumed:** It is not certain which columns hold “profit”. This uses fee."
    assert (run.answer.startswith(said), run.checked) == (True, "unchecked")


def test_each_part_is_a_task_with_its_own_check_and_a_missing_part_is_said(ask, model):
    model.on("sketch", "SELECT AVG(missing_age)", when="mean age")
    run = ask(
        "The total fee and the mean age?", parts="Asked: fee; age\nthe total fee\nthe mean age", stand_in="MISSING"
    )
    assert [(task.id, task.status) for task in run.tasks] == [
        ("a", "succeeded"),
        ("b", "dead"),
        ("a.check", "succeeded"),
    ]
    assert (run.answered, run.status, run.checked) == ("partly", "partial", "unchecked")
    assert run.answer.startswith("The total fee: **90**") and "nothing on “age”" in run.answer


@pytest.mark.parametrize(
    "replies",
    [
        {"parts": "Asked: total; mean\nthe total fee\nthe mean fee"},
        {"parts": "Asked: total; mean\nthe total fee in 2024\nthe mean", "follow_up": decided("follow-up")},
    ],
    ids=["a condition is lost", "one refers to the other"],
)
def test_parts_that_cannot_stand_alone_stay_one_task_which_needs_a_value_for_each(ask, replies):
    run = ask("The total and the mean fee in 2024?", **replies)
    assert [task.input for task in run.tasks if not task.checks] == [run.question]
    assert (run.answered, run.checked, "2 things are asked for" in run.answer) == ("partly", "unchecked", True)


@pytest.mark.parametrize("parts", ["the total fee\nnot counting cats", "the total fee\nthe fee total"])
def test_a_condition_or_a_repeat_is_no_part(ask, parts):
    run = ask("The total fee, not counting cats?", parts=f"Asked: a; b\n{parts}")
    assert (run.answered, len(run.tasks)) == ("yes", 2)


def test_a_check_that_has_every_part_takes_the_place_of_a_result_that_lacks_one(ask, model):
    def both(asked):
        is_script = "Use Python" in asked.text
        return fenced("result = [visits['fee'].sum(), visits['fee'].mean()]") if is_script else None

    run = ask("The total and the mean fee in 2024?", parts="Asked: a; b\nthe total fee\nthe mean fee", code=both)
    assert (run.answered, "**90, 30**" in run.answer, "Doubt" in run.answer) == ("yes", True, False)
    assert run.verdict.endswith("only one calculation gave a whole result.")


@pytest.mark.parametrize("second", ["how many", "how many visits", "how high is that fee"])
def test_a_part_that_leans_on_the_first_is_not_split_off_whatever_the_model_says(ask, second):
    run = ask(
        f"Which species has most visits, and {second}?", parts=f"Asked: a; b\nwhich species has most visits\n{second}"
    )
    assert [task.input for task in run.tasks if not task.checks] == [run.question]
