"""A result is worked out again in another way, and the user is told whether the two agree."""

import pytest

from chatbot import Chatbot
from tests.support.model_server import error, fenced, in_turn, plan, script, task
from tests.support.processes import ask

COUNT = {"type": "object", "properties": {"n": {"type": "integer"}}}


@pytest.fixture
def asked(model):
    """The first script is the plan's own, and the others are its checks in turn."""

    def run(first, *checks, more=(), schema=None, **settings):
        model.on("plan", plan(task("a", text="Count them"), *more))
        model.on("code", fenced(first))
        checks = checks or [f"{first}\n{again}" for again in ("result = [result][0]", "result = (result,)[-1]")]
        for way, code in zip(["most obvious", "plain loops", "each condition"], checks, strict=False):
            model.on("code", fenced(code) if isinstance(code, str) else code, when=way)
        return Chatbot(**{"effort": "normal"} | settings).ask("How many?", schema=schema)

    return run


def test_agreement(asked, model):
    run = asked("# Assumed: all of them\nresult = 417", "result = 400 + 17")
    assert (run.checked, [(t.id, t.checks) for t in run.tasks]) == ("agreed", [("a", None), ("a.check", "a")])
    assert "417" not in model.calls("code")[1].text and "all of them" in model.calls("code")[1].text
    assert "a.check" not in model.calls("answer")[0].text and "checked: agreed" in ask("show").stdout


def test_a_third_settles_it_for_the_answer_the_export_and_the_next_turn(asked, model, bot):
    run = asked("result = 10", "result = 20", "result = 2 * 10", schema=COUNT | {"type": "integer"})
    assert (run.checked, run.answer, run.tasks[0].result, run.tasks[0].is_outvoted) == ("agreed", 20, 10, True)
    assert run.notes == ["One calculation gave 10, and was outvoted by others that agree."]
    assert "result = 20" in bot.script()
    model.on("plan", plan(script("b", "inputs['turn1_a'] + 1", ["turn1_a"])))
    assert bot.conversation(run.run_id).ask("And one more?").tasks[-1].result == 21


def test_otherwise_the_user_gets_each_value_and_its_method(asked):
    run = asked("result = 5 * 2", "result = 20", "result = 30")
    assert (run.status, run.checked) == ("succeeded", "disagreed")
    assert "|  | 10 | 20 | 30 |" in run.answer and "- This answer: `result = 5 * 2`" in run.answer


@pytest.mark.parametrize(
    "scripts",
    [
        ["result = 10", "result = 20", "result = 10"],
        ["result = {chr(65): 5}", "result = {chr(66): 5}", "result = {chr(67): 5}"],
        ["result = sorted('xyz')", "result = sorted('xyz', reverse=True)", "result = 0"],
    ],
    ids=["the same script twice", "other names for one value", "a reversed ranking"],
)
def test_what_is_no_agreement(asked, scripts):
    assert asked(*scripts).checked == "disagreed"


def test_a_check_is_shown_labels_but_no_names_from_the_data(asked, model):
    asked("result = {'top': {chr(n) * 3: n for n in (81, 90)}, 'rows': 2}")
    assert "{'rows': number, 'top': {key: number, ...}}" in model.calls("code")[1].text


def test_a_check_is_shown_the_groups_that_the_script_chose(asked, model):
    asked("result = [{'band': band, 'n': 41 + len(band)} for band in ('under 5', '5 or more')]")
    assert "[{'band': one of '5 or more', 'under 5', 'n': number}, ...]" in model.calls("code")[1].text


def test_a_check_whose_fields_cannot_be_told_apart_is_asked_for_the_same_names(asked, model):
    swapped = in_turn(fenced("result = {'y': 2 + 2, 'x': 1 + 2}"), fenced("result = {'slope': 2 + 2, 'base': 1 + 2}"))
    run = asked("result = {'slope': 3, 'base': 4}", swapped, "result = 1 / 0")
    assert (run.checked, run.tasks[1].error_history[0].type) == ("disagreed", "OtherForm")


def test_a_result_that_later_work_has_used_is_not_replaced(asked):
    run = asked("result = 10", "result = 20", "result = 2 * 10", more=[script("b", "inputs['a'] + 1", "a")])
    assert (run.checked, [t.id for t in run.tasks][:2], run.tasks[0].is_outvoted) == ("disagreed", ["a", "b"], False)


@pytest.mark.parametrize("failing", ["result = 1 / 0", error(400)])
def test_a_check_that_fails_costs_the_run_nothing(asked, bot, failing):
    run = asked("result = 10", failing, failing)
    assert (run.status, run.checked, run.resumable, bot.dead_letters()) == ("succeeded", "unchecked", False, [])
    assert "Missing" not in run.answer and run.tasks[1].retry_count <= 1
    assert ("its result is unconfirmed" in run.answer) == isinstance(failing, str)


@pytest.mark.parametrize(
    ("settings", "checks"),
    [
        ({"effort": "quick"}, 0),
        ({"effort": "thorough"}, 2),
        ({"max_calls": 3}, 0),
        ({"max_calls": 4}, 1),
        ({"max_tasks": 1}, 0),
    ],
)
def test_effort_and_budgets_decide_how_many_checks_there_are(asked, settings, checks):
    run = asked("result = 10", **settings)
    assert (run.status, len(run.tasks) - 1, run.checked) == ("succeeded", checks, "agreed" if checks else "unchecked")


def test_the_users_own_code_and_chance_are_not_checked(asked, monkeypatch):
    assert len(asked("import random\nresult = random.random()").tasks) == 1
    assert len(Chatbot(effort="thorough").run({"question": "?", "tasks": [script("a", "1")]}).tasks) == 1
    monkeypatch.delenv("CHATBOT_EFFORT")
    run = asked("result = 10", effort=None)
    assert run.checked == "agreed"
    edited = Chatbot().conversation(run.run_id).edit("result = 11")
    assert (edited.checked, [t.result for t in edited.tasks]) == ("unchecked", [11])


def test_an_answer_with_a_figure_of_its_own_is_not_called_agreed(asked, model):
    model.on("answer", "There are 99.")
    assert asked("result = 10").checked == "unchecked"
