import asyncio
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from chatbot import Chatbot, UsageError
from chatbot.api.chatbot import connect
from chatbot.events import AnswerDraft, TaskChanged
from tests.support.model_server import fenced, plan, script, task
from tests.support.processes import PATIENCE, ROOT


def test_a_question_is_planned_run_and_answered(bot, model):
    model.on("plan", plan(task("a", text="six"), task("b", text="seven"), task("c", text="product", needs="ab")))
    model.on("code", fenced("result = 6"), when="six")
    model.on("code", fenced("result = 7"), when="seven")
    model.on("code", fenced("result = inputs['a'] * inputs['b']"), when="product")

    run = bot.ask("What is it?")

    assert (run.status, run.model, [t.result for t in run.tasks]) == ("succeeded", "scripted", [6, 7, 42])
    assert "Result of c (product): 42" in run.answer
    assert (run.usage.calls, run.usage.input_tokens, run.usage.output_tokens) == (5, 500, 50)
    assert "inputs['a'] is the int 6" in model.calls("code")[-1].text
    assert bot.show() == run


def test_a_task_finishes_before_its_plan_has_finished_streaming(model):
    first_done = threading.Event()
    was_done_in_time = []

    def slow_plan():
        yield '{"tasks": [{"id": "a", "tool": "python", "code": "1"}'
        was_done_in_time.append(first_done.wait(PATIENCE))
        yield ', {"id": "b", "tool": "python", "code": "inputs[\'a\'] + 1", "needs": ["a"]}]}'

    def listen(event):
        if isinstance(event, TaskChanged) and event.task.status == "succeeded":
            first_done.set()

    model.on("plan", lambda asked: slow_plan())
    run = connect(listen, None).ask("Count")

    assert was_done_in_time == [True]
    assert [t.result for t in run.tasks] == [1, 2]


def test_independent_tasks_run_at_once(bot, model):
    all_here = threading.Barrier(4, timeout=PATIENCE)
    model.on("think", lambda asked: str(all_here.wait()))
    run = bot.run({"tasks": [task(i, "think", f"part {i}") for i in range(4)]})
    assert sorted(t.result for t in run.tasks) == ["0", "1", "2", "3"]


@pytest.mark.parametrize("tasks", [[], [task("a", "think", "Greet")]])
def test_a_question_that_needs_no_tool_costs_two_calls(bot, model, tasks):
    model.on(None, "Hello!")
    model.on("plan", plan(*tasks))
    run = bot.ask("Hi")
    assert (run.status, run.answer, len(model.asked)) == ("succeeded", "Hello!", 2)


def test_a_plan_without_a_question_needs_no_model(bot, model):
    run = bot.run({"tasks": [script("b", "inputs[1] * 2", needs=[1]), script(1, "21")]})
    assert ({t.id: t.result for t in run.tasks}, run.answer, model.asked) == ({"1": 21, "b": 42}, None, [])


def test_a_plan_can_be_read_and_then_run(bot, model):
    model.on("plan", plan(script("a", "6 * 7")))
    planned = bot.plan("What is it?")
    assert bot.history() == []
    assert "42" in bot.run(planned).answer


def test_the_answer_streams(model):
    events = []
    drafted = threading.Event()

    def pieces():
        yield "One "
        drafted.wait(PATIENCE)
        yield "two"

    def listen(event):
        if isinstance(event, AnswerDraft):
            events.append(event.text)
            drafted.set()

    model.on("plan", plan())
    model.on("answer", lambda asked: pieces())
    assert connect(listen, None).ask("Count").answer == "One two"
    assert events[0] == "One "


def test_the_answer_says_what_is_missing_whatever_the_model_writes(model):
    model.on("answer", "All is well.")
    tasks = [script("a", "1"), script("b", "1 / 0"), script("c", "2", needs="b")]
    run = Chatbot(retries=0).run({"question": "Well?", "tasks": tasks})
    assert run.status == "partial"
    assert "Task b" in run.answer and "ZeroDivisionError" in run.answer and "It needs task b" in run.answer


def test_no_answer_is_made_up_when_no_task_succeeded(model):
    run = Chatbot(retries=0).run({"question": "Well?", "tasks": [task("a", "search", "anything")]})
    assert (run.status, model.asked) == ("failed", [])
    assert "Could not search" in run.answer


def test_a_faulty_listener_does_not_fail_the_run():
    assert connect(lambda event: 1 / 0, None).run({"tasks": [script("a", "1")]}).status == "succeeded"


def test_it_works_inside_a_running_event_loop(bot):
    async def main():
        return bot.run({"tasks": [script("a", "1 + 1")]})

    assert asyncio.run(main()).tasks[0].result == 2


@pytest.mark.parametrize(("question", "cause"), [(" \n", "empty"), ("x" * 50_001, "50,000 characters")], ids=[0, 1])
def test_a_bad_question_is_refused_before_any_call(bot, model, question, cause):
    with pytest.raises(UsageError, match=cause):
        bot.ask(question)
    assert (model.asked, bot.history()) == ([], [])


def test_runs_are_found_by_the_start_of_their_id_and_listed_newest_first(bot):
    first, second = (bot.run({"tasks": [script("a", str(n))]}) for n in (1, 2))
    assert [run.run_id for run in bot.history()] == [second.run_id, first.run_id]
    assert bot.show(first.run_id[:7]) == first
    with pytest.raises(UsageError, match="no run 'zz'"):
        bot.show("zz")


def test_pruning_deletes_old_runs_and_their_files_but_no_output_and_no_open_work(home):
    bot = Chatbot(retries=0)
    done = bot.run({"tasks": [script("a", "open('kept.txt', 'w').write('x')")]})
    dead = bot.run({"tasks": [script("a", "1 / 0")]})

    assert bot.prune(days=1) == []
    assert [run.run_id for run in bot.prune(days=0)] == [done.run_id]
    assert not (home / "runs" / done.run_id).exists()
    assert Path(done.tasks[0].artifacts[0]).read_text() == "x"
    assert [run.run_id for run in bot.prune(days=0, unfinished=True)] == [dead.run_id]
    assert bot.history() == []


def test_importing_has_no_side_effects_and_loads_nothing_heavy(home):
    code = (
        "import sys; from chatbot import Chatbot; Chatbot(); print({'openai', 'networkx', 'rich'} & set(sys.modules))"
    )
    env = {"PYTHONPATH": str(ROOT / "src"), "CHATBOT_HOME": str(home)}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=env)
    assert (done.stdout, done.stderr) == ("set()\n", "")
    assert not home.exists() and not list(Path.cwd().iterdir())


def test_a_refused_start_leaves_no_lock(home):
    with pytest.raises(UsageError, match="max-cost"):
        Chatbot(model="unlisted", max_cost=1).ask("Anything?")
    assert list(home.glob("locks/[!.]*")) == []
