"""What the step loop does for every tool, tested once with a tool of the tests' own."""

import pytest

from chatbot import Chatbot
from chatbot.api.chatbot import connect
from chatbot.models import tools
from tests.support.files import saved
from tests.support.ledger_tool import SPEC
from tests.support.model_server import error, in_turn, script, task
from tests.support.people import Person

PLAN = {"tasks": [task("a", "ledger", "The balance")]}


@pytest.fixture(autouse=True)
def ledger(monkeypatch):
    monkeypatch.setitem(tools.TOOLS, SPEC.name, SPEC)
    tools.spec_of.cache_clear()
    yield
    tools.spec_of.cache_clear()


@pytest.fixture
def run_steps(model):
    def run(*replies, user=None, **settings):
        model.on(None, in_turn(*replies))
        with connect(lambda event: None, user, **settings) as bot:
            return bot.run(PLAN).tasks[0]

    return run


def test_an_easy_task_takes_one_step_and_gets_its_shape(run_steps, model):
    done = run_steps("cash")
    assert ([(step.code, step.output) for step in done.steps], done.shape) == ([("cash", "120")], "value")
    assert [asked.headers["x-ask-role"] for asked in model.asked] == ["code"]


def test_the_model_sees_each_look_and_one_that_fails_uses_no_retry(run_steps, model):
    done = run_steps("LIST x", "LIST b", "bank")
    assert [step.output for step in done.steps] == ["No account begins so.", "bank", "900"]
    assert (done.result, done.retry_count, done.error_history) == (900, 0, [])
    assert "No account begins so." in model.asked[2].text and "It showed:\nbank" in model.asked[2].text


@pytest.mark.parametrize("budget", [{"max_steps": 3}, {"max_calls": 3}])
def test_looks_end_in_time_for_an_answer(run_steps, model, budget):
    done = run_steps("LIST c", "LIST b", "cash", **budget)
    assert done.result == 120 and [asked.text.endswith("Answer.") for asked in model.asked] == [False, False, True]


def test_a_small_model_is_not_offered_looks(run_steps, model):
    assert run_steps("cash", model_size="small").result == 120
    assert model.asked[0].text == "The balance\nAnswer."


def test_a_failure_is_shown_to_the_model_until_the_retries_are_used(run_steps, model):
    done = run_steps("purse", "cash")
    assert (done.result, done.was_fixed_by_llm, done.error_history[0].strategy) == (120, True, "model")
    assert "Your last reply failed: There is no account purse." in model.asked[1].text
    assert [run_steps("purse", retries=2).status, len(model.asked)] == ["dead", 2 + 3]


@pytest.mark.parametrize(("second", "doubts"), [("cash", []), ("loan", ["the balance is negative"])])
def test_a_doubt_goes_to_the_model_once_and_then_to_the_user(run_steps, model, second, doubts):
    done = run_steps("loan", second)
    assert (done.status, done.doubts, len(model.asked)) == ("succeeded", doubts, 2)
    assert "Negative: the balance is negative." in model.asked[1].text


@pytest.mark.parametrize("budget", [{"retries": 0}, {"max_calls": 2}])
def test_with_no_room_for_a_repair_a_doubt_goes_straight_to_the_user(run_steps, model, budget):
    assert (run_steps("loan", **budget).doubts, len(model.asked)) == (["the balance is negative"], 1)


@pytest.mark.parametrize(("lines", "notes"), [(["cash"], ["Assumed: Which one? cash"]), ([None], [])])
def test_the_user_is_asked_once_and_the_reply_is_stated(run_steps, model, lines, notes):
    done = run_steps("ASK: Which one?", "cash", user=Person(lines=lines))
    assert (done.result, done.notes, ["ASK:" in asked.text for asked in model.asked]) == (120, notes, [True, False])


def test_with_nobody_to_ask_the_model_states_its_reading(run_steps, model):
    assert run_steps("# Assumed: in hand\ncash").notes == ["Assumed: in hand"] and "ASK:" not in model.asked[0].text


def test_each_step_needs_approval_and_a_refused_one_is_not_written_again(model):
    offered = []

    class Careful(Person):
        def approve_script(self, task_id, code):
            offered.append(code)
            return len(offered) != 2

    model.on(None, in_turn("LIST c", "cash"))
    with connect(lambda event: None, Careful(), approve=True) as bot:
        assert "not approved" in bot.run(PLAN).error
        assert (bot.resume().tasks[0].result, offered, len(model.asked)) == (120, ["LIST c", "cash", "cash"], 2)


def test_a_resumed_task_goes_on_from_its_last_step(model):
    model.on(None, in_turn("LIST b", error(402), "bank"))
    with Chatbot() as bot:
        assert bot.run(PLAN).resumable
        done = bot.resume().tasks[0]
    assert ([step.code for step in done.steps], len(model.asked)) == (["LIST b", "bank"], 3)
    assert model.asked[1].text == model.asked[2].text


def test_each_item_takes_its_own_steps(model, run_tasks):
    model.on(None, lambda asked: f"LIST {asked.text.partition('with ')[2][0]}")
    model.on(None, lambda asked: asked.text.partition("It showed:\n")[2].split()[0], when="It showed")
    each = task("b", "ledger", "The account with {item}", ["a"], for_each="a")
    assert run_tasks(script("a", "['c', 'b']"), each).tasks[1].result == [120, 900]


def test_a_new_tool_leaves_a_small_model_s_way_with_tables_as_it_is(model):
    planned = Chatbot(model_size="small").plan("What is the total?", [saved("t.csv", "n\n1\n")])
    assert ([one.tool for one in planned.tasks], model.asked) == (["python"], [])
