"""What each release stored. The fixtures are never edited: a new format gets a folder of its own.

`format-1` is from commit 4e90063, and `format-1-a835b6a` has the fields that were added to it by that release.
`tests/support/make_fixture.py` makes a new one.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from chatbot import Chatbot
from chatbot.checkpoint.formats import read_tasks
from chatbot.checkpoint.sqlite import MIGRATIONS
from chatbot.models.state import FORMAT, RunHead
from chatbot.verify import verdict
from tests.support.model_server import fenced
from tests.support.processes import ROOT

FIXTURES = sorted((ROOT / "tests" / "fixtures").glob("format-*"))


def holds(now, then):
    """Fields may have been added since, and one that held nothing may be gone."""
    if isinstance(then, dict):
        return all(holds(now[name], value) if name in now else value == [] for name, value in then.items())
    if isinstance(then, str):  # An upgrade keeps what a script meant.
        then = then.replace("load('page.html')", "load('page.html', sheet=0)") if now != then else then
    return len(now) == len(then) and all(map(holds, now, then)) if isinstance(then, list) else now == then


@pytest.fixture(params=FIXTURES, ids=lambda folder: folder.name)
def folder(request, home):
    shutil.copytree(request.param / "home", home)
    for name in ("runs", "learning"):
        with closing(sqlite3.connect(home / f"{name}.db")) as db:
            db.executescript((request.param / f"{name}.sql").read_text())
    return request.param


@pytest.fixture(params=["sqlite", "redis"])
def store(request, folder, monkeypatch):
    if request.param == "redis":
        server = request.getfixturevalue("redis_server")
        for line in (folder / "redis.jsonl").read_text().splitlines():
            server.client.execute_command(*json.loads(line))
        monkeypatch.setenv("CHATBOT_STORE", server.url)
    return request.param


def test_each_format_has_a_fixture():
    assert {folder.name.split("-")[1] for folder in FIXTURES} == {str(n + 1) for n in range(len(MIGRATIONS))}
    assert len(MIGRATIONS) == FORMAT


def test_old_runs_open_whole_and_can_be_finished(folder, store, model):
    with Chatbot(max_tasks=9) as bot:
        shown = [bot.show(run.run_id).model_dump(mode="json") for run in bot.history()]
        assert holds(shown, json.loads((folder / f"{store}-runs.json").read_text()))
        assert [(letter.task_id, letter.blocks) for letter in bot.dead_letters()][-1] == ("b", ["c"])
        model.on("code", fenced("result = inputs['a'] + more"), when="It showed:\n20")
        assert [t.result for t in bot.resume().tasks] == [1, 21] and model.calls("plan") == []
        assert bot.conversation(shown[-1]["run_id"]).edit("load('t.csv')['n'].max()").tasks[0].result == 2


def test_old_runs_can_be_rerun(folder, bot):
    """The follow-up takes its first turn with it. Where there is a page, its script still gets that page's table."""
    Path("t.csv").write_text("k;n\na;10,5\nb;2\n")
    Path("page.html").write_text("<html><body><table><tr><th>n<tr><td>40<tr><td>50</table></body></html>")
    runs = {run.title or run.question: run.run_id for run in bot.history()}
    assert bot.rerun(runs["Double it"], ["t.csv"]).tasks[-1].result == 25
    if "Page" in runs:
        assert [bot.rerun(runs[name], ["page.html"]).tasks[0].result for name in ("Page", "Edited: Page")] == [90, 50]
        assert bot.conversation(runs["Edited: Page"]).reset().tasks[0].result == 9


def test_what_format_1_kept_in_fields_that_are_gone_is_still_shown():
    head = RunHead(run_id="r", started_at="2030-01-01T00:00:00Z", origin="file", working_folder="/")
    failure = {"at": "2030-01-01T00:00:00Z", "kind": "repairable", "source": "task", "type": "E", "message": "E"}
    failure |= {"was_refused": True, "suggestions": [{"lesson_id": 1, "advice": "Import it.", "confidence": 1}]}
    old = {"id": "a", "tool": "sql", "position": 0, "status": "succeeded", "result": 8, "error_history": [failure]}
    (task,) = read_tasks(head, [json.dumps(old)])
    assert (task.tool, task.result, task.error_history[0].detail) == ("my_sql", 8, "Worked before: Import it.")


def test_old_lessons_and_corrections_open(folder, home):
    with closing(sqlite3.connect(home / "learning.db")) as db:
        advice = {text for (text,) in db.execute("SELECT advice FROM lessons")}
    with Chatbot() as bot:
        assert {lesson.advice for lesson in bot.lessons()} == advice != set()
        assert {"ZeroDivisionError", "NameError"} <= {event.error_type for event in bot.corrections().events}


def upgraded(*records, attachments=()):
    head = RunHead(run_id="r", started_at="2030-01-01T00:00:00Z", origin="model", working_folder="/")
    head.attachments = list(attachments)
    usual = {"tool": "python", "status": "succeeded", "result_type": "list"}
    return read_tasks(head, [json.dumps(usual | {"position": n} | one) for n, one in enumerate(records)])


@pytest.mark.parametrize(("first", "second"), [(["A", "B"], ["B", "A"]), ({"xx": 1, "yy": 2}, {"xx": 1, "zz": 2})])
def test_a_run_of_format_1_keeps_its_verdict(first, second):
    tasks = upgraded(
        {"id": "a", "result": first, "final_code": "sorted(t)"},
        {"id": "a.check", "checks": "a", "way": "sql", "result": second, "final_code": "sql('ORDER BY n DESC')"},
    )
    assert verdict.overall(tasks)[0] == "disagreed"


def test_a_script_of_format_1_that_works_out_a_page_s_name_still_gets_its_table():
    (task,) = upgraded({"id": "a", "final_code": "[load(f) for f in ('p.HTML', 't.csv')]"}, attachments=["p.HTML"])
    assert eval(task.final_code, {"load": lambda name, sheet: sheet}) == [0, None]
