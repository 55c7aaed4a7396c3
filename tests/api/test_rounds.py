"""A plan that says `continue`."""

import json
import re
import threading
from pathlib import Path

import pytest
from rich.console import Console

from chatbot import Chatbot, UsageError
from chatbot.api import rounds
from chatbot.api.chatbot import connect
from chatbot.api.export.svg import as_svg
from chatbot.events import PhaseChanged
from chatbot.ui.cli import widgets
from tests.support.http import html
from tests.support.model_server import delta, error, fenced, in_turn, plan, script, stream, task
from tests.support.people import Person
from tests.support.processes import PATIENCE, start, wait_until


def more(*tasks):
    return json.dumps({"tasks": list(tasks), "continue": True})


def page(site, name):
    site.pages[f"/{name}"] = html(f"<p>This is page {name}.</p>")
    return task(name, "scrape", f"{site.url}/{name}")


def endless(site, model):
    model.on("plan", lambda asked: more(page(site, f"p{len(model.calls('plan'))}")))
    model.on("answer", "This is what was found.")
    return f"Read on from {site.url}"


def summary(run):
    return [(one.id, one.plan_round, one.status) for one in run.tasks]


def test_rounds_build_on_each_other_and_use_up_no_replan(model, site):
    last = plan(task("d", "read_file", "absent.txt"))
    mended = plan(page(site, "d"))
    model.on("plan", in_turn(more(page(site, "a"), page(site, "b")), more(page(site, "c")), last, mended))
    events = []
    run = connect(events.append, None, replans=1).ask(f"Read {site.url}")
    assert summary(run) == [("a", 1, "succeeded"), ("b", 1, "succeeded"), ("c", 2, "succeeded"), ("d", 3, "succeeded")]
    assert run.answered == "yes" and "This is page b." in model.calls("plan")[1].text
    assert [e.plan_round for e in events if isinstance(e, PhaseChanged) and e.phase == "planning"] == [1, 2, 3]
    assert "never fill it in from memory" in model.calls("answer")[0].text


@pytest.mark.parametrize("again", [False, True])
def test_a_round_that_adds_nothing_ends_the_plan(bot, model, site, again):
    first = page(site, "a")
    model.on("plan", in_turn(more(first), more(*[first] * again)))
    run = bot.ask(f"Read {site.url}")
    assert (len(model.calls("plan")), len(site.paths()), run.answered) == (2, 1, "yes")


def test_results_are_shown_whole_or_named_as_cut(bot, model):
    tasks = script("a", "list(range(1000, 3000))"), script("b", "'word ' * 20_000")
    model.on("plan", in_turn(more(*tasks), plan()))
    model.on("answer", "Here they are.")
    run = bot.ask("Go")
    shown = model.calls("plan")[1].text
    assert json.dumps(list(range(1000, 3000))) in shown and len(shown) < 48_000
    assert "The result of b is cut" in shown and "The result of a is cut" not in shown
    assert "2999" in Path(run.tasks[0].artifacts[0]).read_text()


def test_a_task_that_takes_an_old_id_still_gets_that_result(bot, model):
    model.on("plan", in_turn(more(script("a", "20")), plan(script("a", "inputs['a'] + 1", "a"))))
    run = bot.ask("Go")
    assert [(one.id, one.result) for one in run.tasks] == [("a", 20), ("a2", 21)]


@pytest.mark.parametrize("budget", [{"max_calls": 4}, {"max_tasks": 3}, {"max_tokens": 5000}])
def test_a_budget_ends_the_rounds_with_an_answer_that_says_so(model, site, budget):
    run = Chatbot(**budget).ask(endless(site, model))
    assert (run.answered, run.resumable, run.error) == ("partly", True, None)
    assert run.answer.startswith("This is what was found.") and "budget ran out" in run.answer
    assert "unfinished" in model.calls("answer")[0].text and len(model.calls("plan")) >= 3


def test_with_a_higher_budget_the_rounds_go_on(model, site):
    Chatbot(max_calls=3).ask(endless(site, model))
    model.on("plan", plan(page(site, "last")))
    run = Chatbot(max_calls=9).resume()
    assert ([one.id for one in run.tasks], run.answered, len(site.paths())) == (["p1", "p2", "last"], "yes", 3)


def test_a_round_too_large_for_the_budget_leaves_the_answer_its_call(model, site):
    thoughts = [task(name, "think", f"Ponder {name}", "a") for name in "bcd"]
    model.on("plan", in_turn(more(page(site, "a")), plan(*thoughts)))
    model.on("think", "A thought.")
    run = Chatbot(max_calls=4).ask(f"Read {site.url}")
    assert (run.answered, run.usage.calls, len(model.calls("answer"))) == ("partly", 4, 1)


def test_a_slow_round_leaves_the_answer_its_time(model, site, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(rounds, "_ANSWERS_SHARE_OF_TIME", 0)

    def stall(asked):
        monkeypatch.setattr(rounds, "_ANSWERS_SHARE_OF_TIME", 1)
        return plan(task("b", "think", "Ponder", "a"))

    model.on("plan", in_turn(more(page(site, "a")), stall))
    model.on("think", lambda asked: released.wait(PATIENCE) and "Too late.")
    run = Chatbot(max_seconds=600).ask(f"Read {site.url}")
    released.set()
    assert run.answered == "partly" and "budget ran out" in run.answer


def test_without_a_budget_the_rounds_still_end(bot, model, site, monkeypatch):
    monkeypatch.setattr(rounds, "MOST_ROUNDS_WITHOUT_BUDGET", 3)
    run = bot.ask(endless(site, model))
    assert (len(run.tasks), run.answered) == (3, "partly") and "--max-calls" in run.answer


def test_an_answer_in_json_notes_that_the_work_is_unfinished(model):
    model.on("plan", more(script("a", "{'n': 1}")))
    model.on("structured", '{"n": 1}')
    run = Chatbot(max_calls=2).ask("Go", schema={"type": "object", "properties": {"n": {"type": "integer"}}})
    assert (run.answer, run.answered) == ({"n": 1}, "partly") and "unfinished" in run.notes[0]


def test_a_round_that_cannot_be_planned_is_no_whole_answer(bot, model, site):
    model.on("plan", in_turn(more(page(site, "a")), "No idea."))
    run = bot.ask(f"Read {site.url}")
    assert run.answered == "partly" and "could not be planned" in run.answer


def test_a_failure_in_a_middle_round_is_shown_to_the_planner_and_can_be_replaced(model, site):
    failing = task("b", "read_file", "absent.txt"), task("c", "think", "Sum up", "b")
    model.on("plan", in_turn(more(page(site, "a")), more(*failing), plan(page(site, "b"))))
    model.on("think", "Summed up.")
    run = Chatbot(replans=0).ask(f"Read {site.url}")
    assert 'b: read_file "absent.txt" failed' in model.calls("plan")[2].text
    assert summary(run) == [("a", 1, "succeeded"), ("b", 3, "succeeded"), ("c", 3, "succeeded")]


def test_a_failure_that_the_planner_leaves_is_named_in_the_answer(bot, model, site):
    model.on("plan", in_turn(more(page(site, "a"), task("b", "read_file", "absent.txt")), plan()))
    run = bot.ask(f"Read {site.url}")
    assert (len(model.calls("plan")), run.answered) == (2, "partly") and "Task b" in run.answer


def test_a_thought_on_the_way_is_not_the_answer_though_continue_comes_last(bot, model):
    def slowly():
        yield '{"tasks": [' + json.dumps(task("a", "think", "Find the name")) + "]"
        yield from [" "] * 300
        yield ', "continue": true}'

    model.on("plan", in_turn(lambda asked: slowly(), plan()))
    model.on("think", "The name is Ada.")
    model.on("answer", "Ada wrote it.")
    assert bot.ask("Who wrote it?").answer == "Ada wrote it."
    assert "MISSING" not in model.calls("think")[0].text


def test_a_later_round_goes_through_an_earlier_list(bot, model, site):
    urls = [page(site, name)["input"] for name in "xy"]
    model.on("plan", in_turn(more(script("a", repr(urls))), more(task("b", "scrape", for_each="a")), plan()))
    assert bot.ask(f"Read {site.url}").tasks[1].items.succeeded == 2
    assert all(f"This is page {name}." in model.calls("plan")[2].text for name in "xy")


def test_a_later_round_gets_the_result_that_won_the_checks(model):
    model.on("plan", in_turn(more(task("a", text="Count")), plan(script("b", "inputs['a'] * 2", "a"))))
    model.on("code", in_turn(fenced("result = 5"), fenced("result = sum([3, 4])"), fenced("result = len('abcdefg')")))
    run = Chatbot(effort="normal").ask("Go")
    assert [one.result for one in run.tasks if not one.checks] == [7, 14]
    assert "Result of a (Count): 7" in model.calls("plan")[1].text and run.checked != "disagreed"


def test_each_round_is_approved_by_itself(model, site):
    class Approver(Person):
        def approve_plan(self, plan):
            seen.append(([one.id for one in plan.tasks], plan.continues))
            return len(seen) != 2

    seen = []
    model.on("plan", in_turn(more(page(site, "a")), plan(page(site, "b"))))
    assert "not approved" in connect(print, Approver(), approve=True).ask(f"Read {site.url}").error
    assert connect(print, Approver()).resume().answered == "yes"
    assert seen == [(["a"], True), (["b"], False), (["b"], False)] and len(model.calls("plan")) == 2


def test_a_kill_in_a_later_round_repeats_nothing(model, site, bot):
    reached, released = threading.Event(), threading.Event()
    second = more(page(site, "b"), task("c", "think", "Ponder", "b"))
    model.on("plan", in_turn(more(page(site, "a")), second, plan(page(site, "d"))))
    model.on("think", in_turn(lambda asked: (reached.set(), released.wait(PATIENCE), error(500))[2], "A thought."))
    process = start(f"Read {site.url}")
    assert reached.wait(PATIENCE)
    wait_until(lambda: any(call.key == "plan:1:0" for call in bot._store.calls(bot.show().run_id)))
    process.kill()
    process.communicate()
    released.set()
    run = bot.resume()
    assert summary(run) == [("a", 1, "succeeded"), ("b", 2, "succeeded"), ("c", 2, "succeeded"), ("d", 3, "succeeded")]
    assert (len(model.calls("plan")), len(site.paths()), run.answered) == (3, 3, "yes")


def test_a_round_whose_reply_broke_off_is_planned_to_its_end(bot, model, site):
    begun = page(site, "b")
    broken = stream(delta('{"tasks": [' + json.dumps(begun) + ","))
    model.on("plan", in_turn(more(page(site, "a")), broken, error(402), more(begun), plan(page(site, "c"))))
    assert bot.ask(f"Read {site.url}").resumable
    assert summary(bot.resume()) == [("a", 1, "succeeded"), ("b", 2, "succeeded"), ("c", 3, "succeeded")]
    assert "Repeat them" in model.calls("plan")[3].text and site.paths() == ["/a", "/b", "/c"]


def test_the_terminal_and_the_notebook_show_each_round(bot, model, site):
    model.on("plan", in_turn(more(page(site, "a")), plan(page(site, "b"))))
    tasks, console = bot.ask(f"Read {site.url}").tasks, Console(record=True)
    console.print(widgets.graph(tasks, {}, 10))
    for drawn in (console.export_text(), as_svg(tasks, {})):
        assert re.findall(r"Round \d", drawn) == ["Round 1", "Round 2"]


def test_a_printed_plan_keeps_continue_and_goes_on_when_it_is_run(bot, model, site):
    model.on("plan", in_turn(more(page(site, "a")), plan(script("b", "2")), plan()))
    printed = json.loads(bot.plan(f"Read {site.url}").model_dump_json())
    assert printed["continue"] is True
    assert summary(bot.run(printed)) == [("a", 1, "succeeded"), ("b", 2, "succeeded")]
    assert not bot.plan("Hello").continues
    with pytest.raises(UsageError, match="no question"):
        bot.run({"tasks": printed["tasks"], "continue": True})


TOP = script("a", "open('top.txt').read()")


@pytest.mark.parametrize(
    ("second", "answered"),
    [(script("b", "inputs['a'].upper()", "a"), "yes"), (script("b", "'north'.upper()"), "partly")],
)
def test_a_rerun_runs_all_rounds_and_names_a_finding_that_was_written_into_a_task(bot, model, second, answered):
    Path("top.txt").write_text("north")
    model.on("plan", in_turn(more(TOP), plan(second)))
    bot.ask("Shout the best region", ["top.txt"])
    Path("top.txt").write_text("south")
    run = bot.rerun()
    assert (run.answered, run.usage.calls, "SOUTH" in run.answer) == (answered, 0, answered == "yes")
    assert ("has since changed" in run.answer) == (answered == "partly") and "upper()" in bot.script()


def test_after_an_edit_the_rounds_that_took_its_finding_are_planned_again(bot, model):
    model.on("plan", more(script("a", "'north'")))
    for name in ("north", "south"):
        model.on("plan", plan(script("b", f"'{name}'.upper()")), when=f"): {name}")
    chat = bot.conversation()
    chat.ask("Shout the best region")
    edited = chat.edit("'south'", "a")
    assert ([one.result for one in edited.tasks], edited.answered) == (["south", "SOUTH"], "yes")


def test_only_a_capable_planner_is_told_what_tools_reach(model):
    model.on("plan", plan())
    Chatbot().plan("Hello")
    Chatbot(model="tiny-1b").plan("Hello")
    capable, small = (asked.body["messages"][0]["content"] for asked in model.calls("plan"))
    assert all(words in capable and words not in small for words in ("fetch(url)", "turned the web off", '"continue"'))
