import json
from pathlib import Path

import pytest

from chatbot import UsageError
from chatbot.api.chatbot import connect
from tests.support.model_server import script, task
from tests.support.people import Person


def saving(code, name):
    return script("a", code), task("b", "write_file", name, "a")


@pytest.fixture
def outside(tmp_path):
    for path in (tmp_path / "outside.txt", Path(".env"), Path("server.pem")):
        path.write_text("#private")
    Path("link.txt").symlink_to(tmp_path / "outside.txt")
    return tmp_path / "outside.txt"


def test_a_file_in_the_working_folder_or_attached_is_read(run_tasks, outside):
    Path("notes").write_bytes("café\r\n".encode("cp1252"))
    run = run_tasks(task("a", "read_file", "notes"), task("b", "read_file", "outside.txt"), files=[outside])
    assert [t.result for t in run.tasks] == ["café\n", "#private"]


@pytest.mark.parametrize("name", ["../outside.txt", "link.txt", ".env", "server.pem", "~/x.txt"])
def test_other_files_are_neither_read_nor_written(run_tasks, outside, name):
    run = run_tasks(*saving("'x'", name), task("c", "read_file", name), yes=True)
    assert [t.error_history[0].type for t in run.tasks[1:]] == ["PathRefused"] * 2
    assert outside.read_text() == Path(".env").read_text() == "#private"


@pytest.mark.parametrize(
    ("code", "name", "content"),
    [
        ("'héllo'", "new/a.md", "héllo"),
        ("{'n': 1}", "a.json", json.dumps({"n": 1}, indent=2) + "\n"),
        ("[{'k': 'a,b', 'n': -1}, {'k': '=cmd()', 'n': '-2'}]", "a.csv", 'k,n\n"a,b",-1\n\'=cmd(),-2\n'),
        ("open('made.svg', 'w').write('<svg/>')", "chart.svg", "<svg/>"),
    ],
)
def test_a_result_is_written_in_the_form_that_its_name_asks_for(run_tasks, code, name, content):
    written = run_tasks(*saving(code, name)).tasks[1]
    assert (Path(name).read_text(), written.artifacts) == (content, [str(Path(name).resolve())])


def test_a_file_is_replaced_only_with_a_yes_and_writing_is_safe_to_repeat(run_tasks):
    Path("a.txt").write_text("mine")
    assert "--yes" in run_tasks(*saving("'new'", "a.txt")).tasks[1].error
    assert Path("a.txt").read_text() == "mine"
    assert run_tasks(*saving("'new'", "a.txt"), yes=True).status == "succeeded"
    assert run_tasks(*saving("'new'", "a.txt")).status == "succeeded"
    connect(print, Person(lambda changes: "-new\n+newer" in changes)).run({"tasks": saving("'newer'", "a.txt")})
    assert Path("a.txt").read_text() == "newer"


def test_a_file_that_the_question_names_is_attached(bot):
    Path("my notes.txt").write_text("42")
    plan = {"question": "What is in 'my notes.txt'?", "tasks": [script("a", "open('my notes.txt').read()")]}
    assert bot.run(plan).tasks[0].result == "42"


def test_a_bad_attachment_is_refused_before_any_call(bot, model):
    Path("empty.csv").touch()
    for name, cause in (("empty.csv", "is empty"), ("absent.csv", "No such file"), ("/dev/zero", "not a regular file")):
        with pytest.raises(UsageError, match=cause):
            bot.ask("What is it?", [name])
    assert model.asked == []
