import subprocess
import sys
import time
from pathlib import Path

import pytest

from chatbot import Chatbot, UsageError
from chatbot.api.chatbot import connect
from tests.support.model_server import decided, fenced, plan, script, task
from tests.support.people import Person
from tests.support.processes import ask, ask_json

TABLE = "import pandas as pd\nopen('made.txt', 'w').write('kept')\nresult = pd.DataFrame({'n': [1, 2]})"


def results(run):
    return {t.id: t.result for t in run.tasks}


@pytest.mark.parametrize("need", ["turn1_a", "a"])
def test_a_follow_up_uses_earlier_results_and_files_without_running_them_again(bot, model, need):
    model.on("plan", plan(script("a", TABLE)))
    model.on(
        "plan", plan(script("b", "[int(inputs['turn1_a']['n'].sum()), open('made.txt').read()]", [need])), when="Add"
    )
    chat = bot.conversation()
    first, second = chat.ask("Make a table"), chat.ask("Add it up")
    reused, added = second.tasks
    assert (added.result, reused.reused_from, reused.started_at, second.follows) == (
        [3, "kept"],
        first.run_id,
        None,
        first.run_id,
    )
    assert "User: Make a table" in model.calls("plan")[1].text and "Result turn1_a" in model.calls("plan")[1].text


def test_a_small_model_decides_whether_a_question_follows_up_in_any_language(model):
    model.on("plan", plan(task("a", text="Whatever")))
    model.on("code", fenced("result = 21"))
    model.on("follow_up", decided("follow-up"), when="First: Add 20 and 1\nSecond: Verdopple das")
    model.on("follow_up", decided("new question"), when="And count")
    chat = Chatbot(model="tiny-1b").conversation()
    chat.ask("Add 20 and 1")
    assert chat.ask("Verdopple das").tasks[-1].needs == ["turn1_a"] and "is the int 21" in model.calls("code")[-1].text
    assert [t.needs for t in chat.ask("And count the primes that are below 50").tasks] == [[]]
    assert len(model.calls("follow_up")) == 2


def test_chat_sees_the_turns_before_it_and_tokens_level_off(bot, model):
    model.on("plan", plan())
    model.on("answer", "A long reply. " * 50)
    chat, sizes = bot.conversation(), []
    for turn in range(10, 34):
        chat.ask(f"Remark {turn}")
        sizes.append(sum(len(str(asked.body["messages"])) for asked in model.asked[-2:]))
    assert sizes[0] < sizes[3] and max(sizes[18:]) < sizes[18] + 50
    assert "Remark 32" in str(model.asked[-1].body) and len(chat.history()) == 24


def test_files_stay_attached_and_follow_their_originals(bot, model):
    model.on("plan", plan(script("a", "import glob\n[open(name).read() for name in glob.glob('*.txt')]")))
    Path("n.txt").write_text("one")
    chat = bot.conversation()
    seen = [chat.ask("Read n.txt").tasks[0].result]
    Path("n.txt").write_text("two!")
    seen.append(chat.ask("Read").tasks[0].result)
    Path("n.txt").unlink()
    seen.append(chat.ask("Read").tasks[0].result)
    chat.detach("n.txt")
    assert [*seen, chat.ask("Read").tasks[0].result] == [["one"], ["two!"], ["two!"], []]


def test_an_attached_file_is_not_swapped_for_its_namesake(bot, model, tmp_path):
    model.on("plan", plan(script("a", "open('n.txt').read()")))
    Path("n.txt").write_text("here")
    (tmp_path / "n.txt").write_text("attached")
    chat = bot.conversation()
    chat.attach(tmp_path / "n.txt")
    assert chat.ask("What is in n.txt?").tasks[0].result == "attached"


@pytest.mark.slow
def test_the_shell_continues_the_last_conversation(model):
    model.on("plan", plan(script("a", "load('t.csv')['n'].sum()")))
    Path("t.csv").write_text("n\n1\n2\n")
    first = ask_json("First", "-f", "t.csv")
    second = ask_json("-c", "Second")
    assert (second["follows"], second["tasks"][0]["result"]) == (first["run_id"], 3)
    assert ask_json("Third")["follows"] is None and "First" not in model.calls("plan")[-1].text


def test_an_edit_reruns_only_what_depends_on_it_and_can_be_reset(bot, model):
    tasks = script("a", "1"), script("b", "import time\n{time.time_ns()}"), task("c", text="Add", needs="ab")
    model.on("plan", plan(*tasks))
    model.on("code", fenced("result = inputs['a'] + 10 * len(inputs['b'] | set())"))
    chat = bot.conversation()
    first, edited = chat.ask("Add up"), chat.edit("5", "a")
    assert results(edited) == results(first) | {"a": 5, "c": 15} and "15" in edited.answer
    assert [t.reused_from for t in edited.tasks] == [None, first.run_id, None] and len(model.calls("code")) == 1
    chat.edit("6", "a")
    assert results(chat.reset()) == results(first) == results(bot.show(first.run_id)) and len(chat.history()) == 1
    with pytest.raises(UsageError, match="has not been edited"):
        chat.reset("a")


def test_a_saved_script_runs_by_itself_beside_its_files(bot):
    Path("t.csv").write_bytes("Title\nk;n\né;1,5\nb;2\nc;3\n".encode("cp1252"))
    Path("n.txt").write_text("10")
    Path("r.json").write_text('{"rows": [{"n": 100}]}')
    tasks = [
        script("a", "load('t.csv')"),
        script("b", "print(open('n.txt').read())"),
        script(
            "c", "inputs['a']['n'].sum() + int(inputs['b']) + int(open('n.txt').read()) + load('r.json')['n'][0]", "ab"
        ),
    ]
    run = bot.run({"question": "Sum\nimport nothing", "tasks": tasks}, ["t.csv", "n.txt", "r.json"])
    code = bot.script(run.run_id)
    assert subprocess.check_output([sys.executable, "-I", "-c", code], text=True) == "126.5\n"
    assert "chatbot" not in code and "dependencies = ['pandas']" in code


def test_the_steps_of_a_saved_script_do_not_disturb_each_other(bot):
    b = "def f():\n    result = inputs['a'].pop()\n    return result\nsum = 0\nf()"
    bot.run(
        {
            "tasks": [
                script("a", "result = [1, 2]"),
                script("b", b, "a"),
                script("c", "sum(inputs['a']) + inputs['b']", "ab"),
            ]
        }
    )
    assert subprocess.check_output([sys.executable, "-c", bot.script()], text=True) == "5\n"


def test_nothing_runs_unapproved_and_the_script_is_kept(model, site):
    model.on("plan", plan(task("a", text="Count")))
    model.on("code", fenced("result = 7"))
    stopped = connect(print, Person(False), approve=True).ask("Count")
    assert ([t.status for t in stopped.tasks], model.calls("code"), stopped.resumable) == (["pending"], [], True)
    stopped = connect(print, Person(lambda about: about != "result = 7")).resume()
    assert (stopped.tasks[0].final_code, stopped.tasks[0].result) == (
        "result = 7",
        None,
    ) and "not approved" in stopped.error
    assert connect(print, Person()).resume().tasks[0].result == 7 and len(model.calls("code")) == 1
    assert "needs a terminal" in ask("--approve", "Count").stderr


@pytest.mark.slow
def test_input_asks_the_user_in_time_that_is_not_the_scripts(each_sandbox):
    class Slow(Person):
        def reply(self, printed, prompt):
            time.sleep(2)
            return super().reply(printed, prompt)

    person = Slow(lines=["4", "é"])
    code = "print('Pick one')\n[int(input('n? ')), input()]"
    (done,) = connect(print, person, timeout=3.5).run({"tasks": [script("a", code)]}).tasks
    assert (done.result, person.asked) == ([4, "é"], ["Pick one\nn? ", ""])


def test_a_follow_up_is_told_what_the_answer_before_it_assumed(bot, model):
    model.on("plan", plan(task("a", text="Add up")))
    model.on("code", fenced("# Assumed: repeats count once\nresult = 1"))
    chat = bot.conversation()
    chat.ask("What is the total?")
    chat.ask("And by region?")
    assert ["assumed: repeats count once" in asked.text for asked in model.calls("code")] == [False, True]
