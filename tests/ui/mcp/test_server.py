"""`ask mcp`, through the official client."""

import asyncio
import json
import os
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from chatbot import Chatbot, UsageError
from chatbot.ui.mcp.folders import Folders
from chatbot.ui.mcp.server import build
from tests.support.model_server import error, fenced, plan, script, task
from tests.support.processes import ASK, find, have_ended, wait_until, working_in

SECRET = "s3cret"
BY_REGION = "result = load('sales.csv').groupby('region', as_index=False).amount.sum()"


@pytest.fixture(autouse=True)
def files(tmp_path, model):
    Path("sales.csv").write_text("region,amount\nWest,1\nEast,2\nWest,4\n")
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "pay.csv").write_text(f"region,amount\n{SECRET},9\nNorth,8\n")
    Path("link.csv").symlink_to(tmp_path / "other" / "pay.csv")
    Path("linked").symlink_to(tmp_path / "other")
    Path(".hidden.csv").write_text(f"name\n{SECRET}\n")
    model.on("plan", plan(task("a", text="Total by region")))
    model.on("code", fenced(BY_REGION))
    model.on("answer", "West sold most.")


def call(tool, folders=(), **arguments):
    async def once():
        async with Client(build(Folders.named(folders), {"retries": 0, "replans": 0})) as client:
            return await client.call_tool(tool, arguments)

    return asyncio.run(once())


def refusal(tool, **arguments):
    result = call(tool, **arguments)
    assert result.is_error and SECRET not in str(result)
    return result.content[0].text


def test_a_client_asks_follows_progress_and_cancels_over_standard_streams(model, tmp_path, home, bot, cold_scripts):
    server = StdioServerParameters(command=ASK[0], args=[*ASK[1:], "mcp", "work"], env=dict(os.environ), cwd=tmp_path)
    model.on("plan", plan(script("a", "import time\nopen('begun', 'w').close()\ntime.sleep(600)")), when="Wait")
    model.on("code", fenced(f"print('not JSON')\n{BY_REGION}"))
    steps, strays = [], []

    async def note(progress, total, message):
        steps.append((progress, message))

    async def hear(message):
        strays.extend([message] * isinstance(message, Exception))

    async def session():
        async with Client(server, message_handler=hear) as client:
            assert [tool.name for tool in (await client.list_tools()).tools] == ["ask", "rerun", "preview"]
            waiting = asyncio.create_task(client.call_tool("ask", {"question": "Wait"}, progress_callback=note))
            await asyncio.to_thread(wait_until, lambda: find(home, "begun") and len(steps) > 1)
            scripts = working_in(home)
            waiting.cancel()
            await asyncio.to_thread(wait_until, lambda: have_ended(scripts) and bot.show().status == "interrupted")
            return await client.call_tool("ask", {"question": "By region?", "files": ["sales.csv"]})

    answer = asyncio.run(session()).structured_content
    assert (answer["answer"], answer["answered"], answer["checked"]) == ("West sold most.", "yes", "unchecked")
    assert answer["verdict"] == bot.show().verdict != ""
    assert [(table["columns"], table["rows"]) for table in answer["tables"]] == [
        (["region", "amount"], [["East", 2], ["West", 5]])
    ]
    assert [number for number, _ in steps] == list(range(1, len(steps) + 1)) and not strays


def test_a_named_run_is_followed_up_and_rerun_on_a_file_in_a_second_folder(model):
    first = call("ask", question="By region in sales.csv?", name="monthly").structured_content
    model.on("plan", json.dumps({"tasks": [], "answer": "Gladly."}), when="Thanks")
    assert call("ask", question="Thanks", follows=first["run_id"]).structured_content["answer"] == "Gladly."
    assert "West sold most." in model.asked[-1].text
    calls = len(model.asked)
    again = call("rerun", [".", "../other"], run="monthly", files=["../other/pay.csv"]).structured_content
    assert again["tables"][0]["rows"] == [["North", 8], [SECRET, 9]] and len(model.asked) == calls


def test_a_preview():
    preview = call("preview", file="sales.csv").structured_content
    assert (preview["columns"], preview["rows"]) == (["region", "amount"], 3)


@pytest.mark.parametrize(
    "path",
    [
        *("../other/pay.csv", "{tmp}/other/pay.csv", "../other/absent.csv", "link.csv", "linked", "linked/*.csv"),
        *("linked/../other/pay.csv", "../*/../work/l*.csv", "..", "~", ".hidden.csv", "a\0b"),
    ],
)
def test_a_path_that_leads_outside_is_refused(path, model, tmp_path):
    path = path.format(tmp=tmp_path)
    assert "outside the folders" in refusal("preview", file=path)
    assert "outside the folders" in refusal("ask", question="What?", files=[path])
    assert "outside the folders" in refusal("rerun", run="any", files=[f"sales.csv={path}"])
    assert not model.asked


def test_neither_a_question_a_folder_nor_a_task_reaches_outside(model, bot):
    paths = ["../other/pay.csv", "link.csv", "linked/pay.csv", str(Path("link.csv").resolve())]
    reads = [task(f"read{number}", "read_file", path) for number, path in enumerate(paths)]
    model.on("plan", plan(*reads, script("open", f"open({paths[-1]!r}).read()")))
    refusal("ask", question=f"What is in {' and '.join(paths)}?", files=[".", "**/*.csv"])
    assert {one.status for one in bot.show().tasks} == {"dead"} and SECRET not in str(model.asked)


def test_a_stored_run_is_used_only_if_all_that_it_read_is_inside(model, monkeypatch):
    model.on("plan", plan())
    Chatbot(name="outside").ask("Hi", ["../other/pay.csv"])
    later = Chatbot(name="later").conversation("outside")
    later.detach("pay.csv")
    later.ask("Hi")
    Chatbot(name="relinked").ask("Hi", ["sales.csv"])
    Path("sales.csv").unlink()
    Path("sales.csv").symlink_to("../other/pay.csv")
    with monkeypatch.context() as patch:
        patch.chdir("../other")
        Chatbot(name="elsewhere").ask("Hi")
    for name in ("outside", "later", "relinked", "elsewhere"):
        assert "outside this server's folders" in refusal("rerun", run=name)
        assert "outside this server's folders" in refusal("ask", question="Say it again", follows=name)


def test_the_users_other_servers_are_not_started(model, tmp_path):
    settings = tmp_path / "config" / "ask" / "mcp.json"
    settings.parent.mkdir(parents=True)
    settings.write_text(json.dumps({"mcpServers": {"files": {"command": "touch", "args": ["started"]}}}))
    model.on("plan", plan())
    assert not call("ask", question="Hi").is_error and not Path("started").exists()


def test_failures_name_their_cause(model):
    assert "The question is empty" in refusal("ask", question=" ")
    assert "absent.csv" in refusal("preview", file="absent.csv")
    assert "There is no run 'weekly'" in refusal("rerun", run="weekly")
    model.on(None, error(401))
    assert "OPENAI_API_KEY" in refusal("ask", question="Hi")


def test_the_home_folder_is_served_only_if_it_is_named(monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    with pytest.raises(UsageError, match="Name the folders"):
        Folders.named([])
    with pytest.raises(UsageError, match="is not a folder"):
        Folders.named(["sales.csv"])
    assert Folders.named(["~"]).first == Path.cwd()
