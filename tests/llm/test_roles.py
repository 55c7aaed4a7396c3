"""A main model and a cheap one."""

from pathlib import Path

import pytest

from chatbot import Chatbot, UsageError
from tests.support.model_server import fenced, plan, script, task


def by_model(**replies):
    return lambda asked: replies[asked.body["model"]]


def who_did(model):
    return [(asked.kind, asked.body["model"]) for asked in model.asked]


def test_the_cheap_model_does_items_and_summaries_under_the_same_budget(model):
    tasks = [task("a", text="List"), task("b", "think", "Judge", for_each="a"), task("c", "think", "Sum up", "b")]
    model.on("plan", plan(*tasks))
    model.on("code", fenced("result = ['x', 'y']"))
    model.on("think", "Fine")
    stopped = Chatbot(cheap_model="cheap", max_calls=4).ask("Well?")
    assert (stopped.usage.calls, stopped.resumable) == (4, True)
    assert Chatbot(max_calls=6).resume().model == "scripted and cheap"
    main, cheap = "scripted", ("think", "cheap")
    assert who_did(model) == [("plan", main), ("code", main), cheap, cheap, cheap, ("answer", main)]


def test_the_main_model_takes_over_after_a_failed_repair(model):
    model.on("code", by_model(cheap=fenced("result = 1 / 0"), scripted=fenced("result = 2")))
    heard = []
    run = Chatbot(cheap_model="cheap", cheap_roles="code", on_event=heard.append).run({"tasks": [task("a", text="Go")]})
    assert run.tasks[0].result == 2 and [name for _, name in who_did(model)] == ["cheap", "cheap", "scripted"]
    assert sum("takes it over" in getattr(event, "text", "") for event in heard) == 1


def test_the_main_model_takes_over_a_disputed_task_and_what_was_made_from_it_is_made_again(model):
    model.on("code", by_model(cheap=fenced("result = 2 + 3"), scripted=fenced("result = 2 * 3")))
    model.on("code", fenced("result = sum([2, 2, 2])"), when="independent check")
    tasks = [task("a", text="Multiply"), script("b", "inputs['a'] * 10", "a"), task("c", "write_file", "n.txt", "b")]
    run = Chatbot(cheap_model="cheap", cheap_roles="code", effort="normal").run({"tasks": tasks})
    assert [one.result for one in run.tasks[:2]] == [6, 60] and Path("n.txt").read_text() == "60"
    assert [name for _, name in who_did(model)] == ["cheap", "scripted", "scripted"]
    assert run.tasks[0].error_history[0].message.endswith("the cheap model's result, 5.") and run.status == "succeeded"


def test_an_unknown_role_is_refused():
    with pytest.raises(UsageError, match="cheap-roles"):
        Chatbot(cheap_roles="items,everything")


def test_each_request_says_what_it_is_for(model):
    model.on("plan", plan(task("a", text="Count"), task("b", "think", "Comment", ["a"])))
    model.on("code", fenced("result = 7")), model.on("think", "Seven.")
    model.on("code", fenced("result = 3 + 4"), when="independent check")
    with Chatbot(effort="normal") as bot:
        assert bot.ask("How many?").status == "succeeded"
    roles = [{name.lower(): value for name, value in asked.headers.items()}["x-ask-role"] for asked in model.asked]
    assert roles == ["plan", "code", "think", "check", "answer"]
