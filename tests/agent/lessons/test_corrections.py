import re

from chatbot import Chatbot
from tests.support.http import Response, html
from tests.support.index import publish
from tests.support.model_server import fenced, in_turn, plan, script, task
from tests.support.processes import ask, ask_json


def test_each_correction_is_logged_with_how_it_went(index, run_code, run_tasks, model):
    publish(index, "toolz", {"toolz.py": ""})
    model.on("code", in_turn(fenced("[][0]"), fenced("result = 5"), fenced("2 / 0")))
    run_tasks(task("a", text="Find five", code="1 / 0"), retries=2)
    run_code("2 / 0", retries=1)
    run_code("import toolz")

    report = ask_json("corrections")

    assert [(e["error_type"], e["strategy"], e["status"]) for e in reversed(report["events"])] == [
        ("ZeroDivisionError", "model", "partial"),
        ("IndexError", "model", "success"),
        ("ZeroDivisionError", "model", "failed"),
        ("ZeroDivisionError", None, "failed"),
        ("ModuleNotFoundError", "install", "success"),
    ]
    first = report["events"][-1]
    assert (first["source"], first["task_id"], first["intent"], first["outcome"]) == (
        "python",
        "a",
        "Find five",
        "succeeded: 5",
    )
    counts = {"total": 5, "success": 2, "partial": 1, "failed": 2, "model_repairs": 3, "executions": 6}
    rates = {"success_rate": 0.4, "average_retries": 1.5, "model_fix_rate": 0.333}
    days = report["stats"].pop("by_day")
    assert [sum(day[name] for day in days) for name in ("total", "success")] == [5, 2]
    assert report["stats"] == counts | rates | {"packages_installed": ["toolz"]}
    assert (report["patterns"][0]["error_type"], report["patterns"][0]["count"]) == ("ZeroDivisionError", 3)
    assert re.search(r"Success rate +40%.*Recurring errors.*Find five", ask("corrections").stdout, re.DOTALL)


def test_other_tools_the_planner_and_a_later_retry_are_logged_once_each(site, model):
    site.pages["/"] = in_turn(Response(503), html("<p>Up</p>"))
    model.on("plan", in_turn("no plan", plan(task("a", "scrape", site.url))))
    bot = Chatbot(retries=0, replans=0)
    bot.retry(bot.ask(f"Read {site.url}").run_id)
    assert {(e.source, e.strategy, e.status) for e in bot.corrections().events} == {
        ("planner", "model", "success"),
        ("scrape", "retry", "success"),
    }
    assert bot.corrections().stats.total == 2


def test_a_log_that_cannot_be_written_fails_no_run_and_is_not_overwritten(home, run_code):
    home.mkdir()
    (home / "learning.db").write_bytes(b"not a database" * 100)
    assert run_code("math.floor(1.5)", retries=1).result == 1
    assert (home / "learning.db").read_bytes() == b"not a database" * 100
    assert "is damaged" in ask("corrections").stderr


def test_pruning_a_run_takes_its_corrections_and_leaves_the_lessons(bot, model):
    model.on("code", "```python\nresult = 1\n```")
    bot.run({"tasks": [script("a", "1 / 0")]})
    bot.prune(0)
    assert (bot.corrections().events, bot.corrections().stats.executions, len(bot.lessons())) == ([], 0, 1)
