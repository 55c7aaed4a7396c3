"""Talk that needs no task, and the instructions of a conversation."""

import json
import threading
from pathlib import Path

import pytest

from chatbot import Chatbot, UsageError
from chatbot.events import AnswerDraft
from tests.support.model_server import delta, fenced, plan, script, stream, task
from tests.support.processes import PATIENCE

REPLY = 'A "hash" table:\n\n```json\n[{"tasks": "é 😀"}]\n```'


def answering(text, *tasks):
    return json.dumps({"tasks": tasks, "continue": False, "answer": text})


def test_talk_costs_one_call_and_is_shown_before_that_ends(model):
    drafts, shown = [], threading.Event()

    def pieces():
        whole = answering(REPLY)
        yield whole[:50]
        assert shown.wait(PATIENCE)
        yield from whole[50:]

    def note(event):
        if isinstance(event, AnswerDraft):
            drafts.append(event.text)
            shown.set()

    model.on("plan", lambda asked: pieces())
    run = Chatbot(on_event=note).ask("What is a hash table?")
    assert (run.answer, run.status, run.usage.calls) == (REPLY, "succeeded", 1)
    assert drafts[0] != REPLY and all(map(REPLY.startswith, drafts))


@pytest.mark.parametrize("reply", ['{"answer": "Hello"}', '```json\n{"answer": "Hello", "tasks": []}\n```'])
def test_the_answer_is_found_where_no_schema_holds_the_plan(bot, model, reply):
    model.on("plan", reply)
    assert (bot.ask("Hi").answer, len(model.asked)) == ("Hello", 1)


@pytest.mark.parametrize(
    "reply",
    [
        plan(),
        answering(" "),
        '{"tasks": [], "answer": "It is "half" of it"}',
        lambda asked: stream(delta('{"tasks": [], "answer": "Once upon', "length")),
    ],
    ids=["absent", "blank", "broken", "cut"],
)
def test_without_a_whole_answer_the_model_is_asked_for_one(bot, model, reply):
    model.on("plan", reply)
    model.on("answer", "The whole")
    assert (bot.ask("Hi").answer, len(model.asked)) == ("The whole", 2)


def test_an_answer_beside_tasks_is_never_shown(bot, model):
    model.on("plan", json.dumps({"answer": "It is 41.", "tasks": [script("a", "6 * 7")]}))
    model.on("answer", "It is 42.")
    events = list(bot.stream("6 times 7?"))
    assert events[-1].run.answer == "It is 42."
    assert not [event for event in events if isinstance(event, AnswerDraft) and "41" in event.text]


def test_it_is_judged_as_any_answer_without_tasks(bot, model):
    model.on("plan", answering("MISSING: a way to send mail"))
    assert bot.ask("Mail it").answered == "no"
    model.on("plan", answering("It is 8,849 m high."))
    assert "the model's own" in bot.ask("How high?").verdict


def test_a_planner_that_is_not_to_answer_is_not_asked_to(model):
    model.on("plan", plan())
    model.on("structured", '{"n": 1}')
    Chatbot(model_size="small").ask("Hi")
    Chatbot(cheap_model="little", cheap_roles="plan").ask("Hi")
    Chatbot().ask("Hi", schema={"type": "object"})
    assert len(model.calls("plan")) == 3
    assert not [asked for asked in model.calls("plan") if '"answer"' in str(asked.body["messages"])]


def test_instructions_reach_every_call_on_resume_and_in_follow_ups_until_they_are_replaced(model):
    def have(text):
        found = [text in asked.text for asked in model.asked]
        model.asked.clear()
        return found

    model.on("plan", plan(task("a", text="Multiply")))
    model.on("code", fenced("result = 6 * 7"))
    model.on("answer", "Voici 42.")
    stopped = Chatbot(system="Reply in {French}.", max_calls=1).ask("6 times 7?")
    run = Chatbot(max_calls=9).resume(stopped.run_id)
    assert (run.status, run.instructions, have("in {French}")) == ("succeeded", "Reply in {French}.", [True] * 3)

    model.on("plan", answering("Salut"))
    for system, expected in ((None, "French"), ("Reply in Welsh.", "Welsh"), (None, "Welsh"), ("", ""), (None, "")):
        run = Chatbot(system=system).conversation(run.run_id).ask("Hi")
        assert [one for one in ("French", "Welsh") if one in model.asked[-1].text] == [expected] * bool(expected)


def test_instructions_are_in_no_other_conversation_nor_in_a_small_models_fixed_prompts(model):
    model.on("plan", plan())
    Path("ASK.md").write_text("- A year starts in April.")
    Chatbot(system="Be curt.", model_size="small").ask("Hi")
    assert all("Be curt." in asked.text and "April" in asked.text for asked in model.asked)
    assert not [asked for asked in model.asked if "curt" in str(asked.body["messages"][:-1])]
    assert Chatbot().ask("Hi").instructions == ""
    with pytest.raises(UsageError, match="--system has more than"):
        Chatbot(system="x" * 20_001).ask("Hi")
