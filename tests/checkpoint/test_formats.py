"""What each release stored. The fixtures are never edited: a new format gets a folder of its own."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from chatbot import Chatbot
from chatbot.checkpoint.sqlite import MIGRATIONS
from tests.support.processes import ROOT

FIXTURES = sorted((ROOT / "tests" / "fixtures").glob("format-*"))


def holds(now, then):
    """Fields may have been added since."""
    if isinstance(then, dict):
        return all(name in now and holds(now[name], value) for name, value in then.items())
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
    assert len(FIXTURES) == len(MIGRATIONS)


def test_old_runs_open_whole_and_can_be_finished(folder, store, model):
    with Chatbot(max_tasks=9) as bot:
        shown = [bot.show(run.run_id).model_dump(mode="json") for run in bot.history()]
        assert holds(shown, json.loads((folder / f"{store}-runs.json").read_text()))
        assert [(letter.task_id, letter.blocks) for letter in bot.dead_letters()] == [("b", ["c"])]
        assert [t.result for t in bot.resume().tasks] == [1, 21] and model.calls("plan") == []
        assert bot.conversation(shown[-1]["run_id"]).edit("load('t.csv')['n'].max()").tasks[0].result == 2


def test_old_lessons_and_corrections_open(folder, bot):
    assert [lesson.advice for lesson in bot.lessons()] == ["Add code like `import math`."]
    assert [event.error_type for event in bot.corrections().events] == ["ZeroDivisionError", "NameError"]
