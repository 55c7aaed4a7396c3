"""Dead letters, replanning, budgets and resuming, through the library."""

import threading
from pathlib import Path

import pytest

from chatbot import Chatbot, UsageError
from chatbot.api.chatbot import connect
from chatbot.events import TaskChanged
from tests.support.faults import TRANSIENT
from tests.support.http import Response, html, unused_port
from tests.support.model_server import ModelServer, delta, error, fenced, in_turn, plan, script, stream, task
from tests.support.processes import PATIENCE

NO_CREDIT = error(429, "You exceeded your quota", "insufficient_quota")


def statuses(run):
    return {t.id: t.status for t in run.tasks}


@pytest.fixture
def half_failed(bot, site):
    site.pages["/page"] = Response(503)
    tasks = [script("a", "40"), task("b", "scrape", f"{site.url}/page")]
    tasks += [script("c", "inputs['a'] + int(inputs['b']['text'])", needs="ab"), script("d", "inputs['c']", needs="c")]
    return bot.run({"question": "What is the sum?", "tasks": tasks})


def test_a_dead_task_blocks_only_what_needs_it(bot, half_failed, site):
    assert statuses(half_failed) == {"a": "succeeded", "b": "dead", "c": "blocked", "d": "blocked"}
    assert (half_failed.status, half_failed.resumable, len(site.paths())) == ("partial", False, 4)
    (letter,) = bot.dead_letters()
    assert (letter.task_id, letter.blocks, len(letter.error_history)) == ("b", ["c", "d"], 4)


def test_a_retry_unblocks_reuses_and_completes_the_answer(bot, half_failed, site):
    site.pages["/page"] = html("<p>2</p>")
    run = bot.retry(half_failed.run_id, "b")
    assert (run.status, run.tasks[-1].result, run.tasks[0]) == ("succeeded", 42, half_failed.tasks[0])
    assert "42" in run.answer and "Missing" not in run.answer
    assert (len(run.tasks[1].error_history), run.tasks[1].retry_count, bot.dead_letters()) == (4, 4, [])


def test_a_dropped_letter_leaves_the_queue_and_keeps_its_history(bot, half_failed):
    with pytest.raises(UsageError, match="not a dead letter"):
        bot.drop(half_failed.run_id, "a")
    assert bot.drop(half_failed.run_id).tasks == half_failed.tasks
    assert bot.dead_letters() == []
    with pytest.raises(UsageError, match="no dead letters"):
        bot.retry(half_failed.run_id)


def test_a_plan_from_a_file_is_never_replanned(half_failed, model):
    assert model.calls("plan") == []


def test_a_dead_task_is_replaced_and_finished_work_is_kept(model):
    model.on("plan", plan(script("a", "40"), task("b", "search", "two"), script("c", "sum(inputs.values())", "ab")))
    model.on("plan", plan(script("a", "40"), script("b", "2")), when="Replace each failed task")
    run = Chatbot().ask("What is the sum?")
    assert (run.status, [t.result for t in run.tasks]) == ("succeeded", [40, 2, 42])
    assert [(t.retry_count, len(t.error_history)) for t in run.tasks] == [(0, 0), (1, 1), (0, 0)]
    assert 'b: search "two" failed: Could not search' in model.calls("plan")[1].text


def test_replanning_stops_after_two_rounds(model):
    model.on("plan", lambda asked: plan(task("a", "search", f"try {len(model.asked)}")))
    assert Chatbot().ask("Find it").status == "failed"
    assert len(model.calls("plan")) == 3


@pytest.mark.parametrize("second", [plan(task("a", "search", "it")), plan(task("a", "think", "Recall it")), "No."])
def test_a_replan_that_repeats_guesses_or_fails_changes_nothing(model, second):
    model.on("plan", in_turn(plan(task("a", "search", "it"), script("b", "1")), second))
    run = Chatbot().ask("Find it")
    assert (run.status, [t.tool for t in run.tasks], run.error) == ("partial", ["search", "python"], None)
    assert "Could not search" in run.answer


def test_work_that_failed_is_not_done_again_however_often_a_replan_lists_it(model):
    model.on("plan", in_turn(plan(script("a", "1 / 0")), plan(*(script(name, "1 / 0") for name in "abc"))))
    run = Chatbot(retries=0).ask("Divide")
    assert [t.id for t in run.tasks] == ["a"] and len(model.calls("plan")) == 2


def test_results_that_do_not_answer_the_question_bring_more_tasks(bot, model):
    model.on("plan", in_turn(plan(script("a", "40")), plan(script("b", "inputs['a'] + 2", needs="a"))))
    model.on("answer", in_turn("MISSING: the sum", "It is 42."))
    run = bot.ask("What is the sum?")
    assert (run.status, run.answer, run.tasks[1].result) == ("succeeded", "It is 42.", 42)
    assert "The results lack this: the sum." in model.calls("plan")[1].text


@pytest.mark.parametrize("kind", ["plan", "code", "answer"])
def test_a_run_survives_every_transient_fault_at_every_stage(model, kind):
    good = {"plan": plan(task("a", text="Add")), "code": fenced("result = 40 + 2"), "answer": "It is 42."}
    for name, reply in good.items():
        model.on(name, reply)
    model.on(kind, in_turn(*(make() for make in TRANSIENT.values()), good[kind]))
    run = Chatbot(retries=len(TRANSIENT), backoff=0).ask("What is it?")
    assert (run.status, run.answer, run.tasks[0].result) == ("succeeded", "It is 42.", 42)
    assert run.usage.calls == len(model.asked) == len(TRANSIENT) + 3
    assert run.tasks[0].was_fixed_by_llm is False


def test_retries_do_not_multiply(bot, model):
    model.on(None, error(500))
    run = bot.ask("Anything")
    assert (run.status, run.resumable, len(model.asked)) == ("failed", True, 7)


@pytest.mark.parametrize("kind", ["plan", "code", "answer"])
def test_after_a_billing_error_resuming_pays_only_for_what_is_left(bot, model, kind):
    good = {
        "plan": plan(script("a", "40"), task("b", text="Add", needs="a")),
        "code": "result = inputs['a'] + 2",
        "answer": "42",
    }
    for name, reply in good.items():
        model.on(name, reply)
    model.on(kind, in_turn(NO_CREDIT, good[kind]))
    stopped = bot.ask("What is it?")
    assert stopped.resumable and stopped.answer is None and "Add credit" in stopped.error

    run = bot.resume()

    assert (run.run_id, run.status, run.answer, run.error) == (stopped.run_id, "succeeded", "42", None)
    assert len(model.asked) == run.usage.calls == 4
    assert all(t in run.tasks for t in stopped.tasks if t.status == "succeeded")


def test_a_plan_that_breaks_off_is_completed_without_repeating_a_task(bot, model):
    first, second = script("a", "40"), script("b", "inputs['a'] + 2", needs="a")
    model.on("plan", in_turn(stream(delta(plan(first)[:-2])), plan(first, second)))
    assert [t.result for t in bot.ask("What is it?").tasks] == [40, 42]
    assert "These tasks stay as they are" in model.calls("plan")[1].text


def test_ctrl_c_stores_the_run_and_a_stored_reply_is_not_bought_again(model, site):
    release = threading.Event()

    def interrupt(event):
        if isinstance(event, TaskChanged) and event.task.status == "succeeded":
            raise KeyboardInterrupt

    def wait_for_the_script(asked):
        assert release.wait(PATIENCE)
        return "done"

    def hang_the_first_time(request):
        if not release.is_set():
            release.set()
            threading.Event().wait(PATIENCE)
        return html("42")

    site.pages["/"] = hang_the_first_time
    model.on("think", wait_for_the_script)
    model.on("code", fenced(f"import urllib.request\nresult = int(urllib.request.urlopen('{site.url}').read())"))
    with pytest.raises(KeyboardInterrupt):
        connect(interrupt, None, allow_network=True).run({"tasks": [task("a", text="Fetch"), task("b", "think", "x")]})
    bot = Chatbot(allow_network=True)
    assert (bot.show().status, statuses(bot.show())) == ("interrupted", {"a": "pending", "b": "succeeded"})
    assert [t.result for t in bot.resume().tasks] == [42, "done"]
    assert len(model.asked) == 2


@pytest.mark.parametrize(
    ("limit", "low", "high"),
    [("max_tasks", 2, 4), ("max_calls", 2, 4), ("max_tokens", 250, 10_000), ("max_cost", 0.0002, 1)],
)
def test_a_budget_stops_the_run_and_a_higher_one_finishes_it(model, limit, low, high):
    model.on("think", "fine")
    prices = {"input_price": 1, "output_price": 2}
    chain = [task(n, "think", "Go on", needs=[n - 1] if n else []) for n in range(4)]
    stopped = Chatbot(**{limit: low}, **prices).run({"tasks": chain})
    assert [t.status for t in stopped.tasks] == ["succeeded", "succeeded", "pending", "pending"]
    assert (stopped.status, stopped.resumable) == ("partial", True)
    assert f"--{limit.replace('_', '-')}" in stopped.error
    assert Chatbot(**prices).resume().error == stopped.error

    run = Chatbot(**{limit: high}, **prices).resume()
    assert (run.status, len(model.asked), run.usage.cost) == ("succeeded", 4, pytest.approx(0.00048))


def test_parallel_tasks_cannot_overrun_the_limit_on_calls(model):
    model.on("think", "fine")
    run = Chatbot(max_calls=3).run({"tasks": [task(n, "think", "Go") for n in range(8)]})
    assert len(model.asked) == sum(t.status == "succeeded" for t in run.tasks) == 3


def test_the_time_budget_ends_work_in_flight():
    run = Chatbot(max_seconds=0.5).run({"tasks": [script("a", "import time; time.sleep(600)")]})
    assert (statuses(run), run.resumable) == ({"a": "pending"}, True)
    assert "--max-seconds" in run.error


def test_a_money_budget_without_a_price_is_refused():
    with pytest.raises(UsageError, match="CHATBOT_INPUT_PRICE"):
        Chatbot(model="unlisted", max_cost=1).ask("Anything")


@pytest.mark.parametrize(("fault", "calls"), [(error(500), 3), (NO_CREDIT, 1)])
def test_the_fallback_takes_over_from_a_model_that_stays_down(model, fault, calls):
    spare = ModelServer()
    spare.on("plan", plan())
    model.on(None, fault)
    run = Chatbot(fallback_model="spare", fallback_base_url=spare.base_url).ask("Hi")
    spare.close()
    assert (run.status, run.model, len(model.asked)) == ("succeeded", "spare", calls)
    assert all("the-tests-own-key" not in asked.headers["authorization"] for asked in spare.asked)


def test_without_a_model_for_repairs_the_rest_finishes_and_the_codes_own_error_shows():
    bot = Chatbot(base_url=f"http://127.0.0.1:{unused_port()}/v1")
    run = bot.run({"tasks": [script("a", "1 / 0"), script("b", "2")]})
    assert (statuses(run), run.resumable) == ({"a": "dead", "b": "succeeded"}, True)
    assert "ZeroDivisionError" in run.tasks[0].error and "Cannot reach" in run.tasks[0].error


def test_resuming_a_finished_run_changes_nothing_but_restores_its_files(bot):
    run = bot.run({"tasks": [script("a", "open('made.txt', 'w').write('x')")]})
    Path(run.tasks[0].artifacts[0]).unlink()
    assert bot.resume(run.run_id).tasks == run.tasks
    assert Path(run.tasks[0].artifacts[0]).read_text() == "x"
    with pytest.raises(UsageError, match="no unfinished run"):
        bot.resume()


def test_a_run_uses_its_attachments_as_they_were_when_it_began():
    Path("n.txt").write_text("1")
    Chatbot(max_tasks=1).run({"tasks": [script("a", "0"), script("b", "open('n.txt').read()")]}, ["n.txt"])
    Path("n.txt").write_text("2")
    assert Chatbot(max_tasks=2).resume().tasks[1].result == "1"
