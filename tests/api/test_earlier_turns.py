"""Whatever an earlier turn gave is within reach, whole."""

from pathlib import Path

import pytest

from chatbot import Chatbot
from chatbot.checkpoint.sqlite import SqliteStore
from tests.support.model_server import decided, fenced, plan, script, task

LETTER = "Dear Ada,\n\n" + "Thank you for the plums. " * 120 + "\n\n**Note:** bring a jar.\n\nYours, Bo"


def talk(chat, model, turns):
    """Adds turns of plain talk, as copies of one, which is quicker than asking each."""
    model.on("plan", plan())
    model.on("answer", "Indeed.")
    chat.ask("A remark")
    store = SqliteStore(chat._settings.home)
    head = store.load(chat.run_id)[0]
    for _ in range(turns - 1):
        head = head.model_copy(
            update={"run_id": f"t{head.turn}-{turns}", "follows": head.run_id, "turn": head.turn + 1}
        )
        store.save(head, [])
    store.close()
    chat._run_id = head.run_id


def with_letter(bot, model, letter=LETTER):
    model.on("plan", plan())
    model.on("answer", letter, when="Write to Ada")
    chat = bot.conversation()
    chat.ask("Write to Ada")
    model.on("answer", "It is done.")
    return chat


def test_the_last_answer_is_shown_whole_to_the_planner_and_in_chat(bot, model):
    with_letter(bot, model).ask("Make its last paragraph warmer")
    assert LETTER in model.calls("plan")[-1].text
    assert model.calls("answer")[-1].body["messages"][2]["content"] == LETTER


def test_an_answer_too_long_to_show_is_named_as_cut_and_a_task_gets_it(bot, model):
    long = "\n\n".join(f"Paragraph {'x' * (n % 50)} goes on and on." for n in range(500))
    chat = with_letter(bot, model, long)
    model.on("plan", plan(task("a", "think", "Make it warmer", ["turn1_answer"])))
    model.on("think", "A warmer one.")
    chat.ask("Warmer")
    assert "characters left out" in model.calls("plan")[-1].text and long in model.calls("think")[0].text


@pytest.mark.parametrize("name", ["scripted", "tiny-1b"])
def test_an_answer_is_saved_whole_and_can_be_saved_again(model, name):
    chat = with_letter(Chatbot(model=name), model)
    model.on("follow_up", decided("follow-up"))
    for path in ("letter.txt", "copy.txt"):
        model.on("plan", plan(task("a", "write_file", path, ["turn1_answer"] if name == "scripted" else [])))
        assert chat.ask(f"Save that as {path}").status == "succeeded"
        assert Path(path).read_text() == LETTER.replace("**", "")


def test_a_saved_answer_has_no_marks_or_notes_and_its_run_can_be_exported_and_rerun(bot, model):
    model.on("plan", plan(script("a", "12")))
    model.on("answer", "There are 12 jars and 977 lids.")
    chat = bot.conversation()
    assert "unverified" in chat.ask("Count").answer
    model.on("plan", plan(task("a", "write_file", "count.txt", ["turn1_answer"])))
    chat.ask("Save that")
    assert Path("count.txt").read_text() == "There are 12 jars and 977 lids."
    assert "12" in bot.notebook() and bot.rerun().tasks[0].result == 12


def test_what_a_small_model_makes_of_an_earlier_answer_is_its_answer(model):
    chat = with_letter(Chatbot(model="tiny-1b"), model)
    model.on("follow_up", decided("follow-up"))
    model.on("plan", plan(task("a", "think", "Make it warmer")))
    model.on("think", "A warmer one.")
    assert chat.ask("Warmer").answer == "A warmer one." and LETTER in model.calls("think")[0].text


def test_talk_does_not_part_a_small_models_follow_up_from_the_results_before_it(model):
    chat = Chatbot(model="tiny-1b").conversation()
    model.on("follow_up", decided("follow-up"))
    model.on("code", fenced("result = 21"))
    for question, tasks in (
        ("Add 20 and 1", [task("a", text="Add")]),
        ("Thanks", []),
        ("Double it", [task("a", text="x")]),
    ):
        model.on("plan", plan(*tasks))
        run = chat.ask(question)
    assert run.tasks[-1].needs == ["turn1_a"]


def test_after_500_turns_the_first_ones_results_and_files_are_in_reach_and_few_turns_are_read(bot, model, monkeypatch):
    first = script("answer", "open('jam.txt', 'w').write('plum')\nresult = 7")
    model.on("plan", plan(first, *(task(name, "write_file", f"{name}.txt", ["answer"]) for name in "bcdef")))
    chat = bot.conversation()
    chat.ask("Count the jam jars")
    talk(chat, model, 500)
    loaded, load = set(), SqliteStore.load
    monkeypatch.setattr(SqliteStore, "load", lambda store, run_id: loaded.add(run_id) or load(store, run_id))
    model.on("plan", plan(script("a", "[inputs['turn1_answer.task'], open('jam.txt').read()]")))
    assert chat.ask("What about the jam?").tasks[-1].result == [7, "plum"]
    shown = model.calls("plan")[-1].text
    assert "Count the jam jars" in shown and "turn1_answer.task" in shown and "495 older turns" in shown
    assert len(shown) < 6000 and len(loaded) < 25
    assert bot.rerun().tasks[-1].result == [7, "plum"]


def test_a_turn_that_is_not_listed_is_found_in_the_transcript(bot, model):
    chat = bot.conversation()
    talk(chat, model, 2)
    model.on("answer", LETTER)
    chat.ask("Write to Ada")
    talk(chat, model, 30)
    model.on("plan", plan(task("a", "think", "Find the letter", ["turn33_transcript"])))
    model.on("think", "It is turn3_answer.")
    chat.ask("Où est la lettre?")
    assert "turn33_transcript" in model.calls("plan")[-1].text and "plums" not in model.calls("plan")[-1].text
    assert LETTER in model.calls("think")[0].text and "turn3_answer" in model.calls("think")[0].text
