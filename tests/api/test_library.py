import asyncio
import json
import subprocess
import sys
import threading
from datetime import date
from pathlib import Path
from typing import Annotated

import pytest
from pydantic import BeforeValidator

from chatbot import Chatbot, UsageError, events
from tests.support.http import unused_port
from tests.support.model_server import in_turn, plan, script, task
from tests.support.processes import ask_json, wait_until, working_in

SLEEPS = plan(script("a", "import time\ntime.sleep(600)"))
MCP_SERVER = Path(__file__).parents[1] / "support" / "mcp_server.py"


def test_a_run_is_a_stream_of_typed_events(bot, model):
    model.on("plan", plan(script("a", "6 * 7")))
    seen = list(bot.stream("Multiply"))
    assert isinstance(seen[0], events.RunStarted) and "42" in seen[-1].run.answer
    assert [e.task.status for e in seen if isinstance(e, events.TaskChanged)] == ["running", "succeeded"]
    with pytest.raises(UsageError):
        list(bot.stream(" "))


def test_leaving_the_stream_stops_the_run_for_later(bot, model, home):
    model.on("plan", SLEEPS)
    for event in bot.stream("Sleep"):
        if isinstance(event, events.TaskActivity):
            break
    wait_until(lambda: bot.show().status == "interrupted" and not working_in(home))
    assert bot.show().resumable


def test_runs_can_be_awaited_side_by_side_and_cancelled(bot, model, home):
    both = threading.Barrier(2)
    model.on("plan", lambda asked: (both.wait(60), plan(script("a", asked.text.splitlines()[-1])))[1])
    model.on("plan", SLEEPS, when="Sleep")

    async def main():
        runs = await asyncio.gather(bot.ask_async("1"), bot.ask_async("2"))
        sleeping = asyncio.create_task(bot.ask_async("Sleep"))
        await asyncio.to_thread(
            wait_until, lambda: any(t.input == "" and "sleep" in t.final_code for t in bot.show().tasks)
        )
        sleeping.cancel()
        await asyncio.gather(sleeping, return_exceptions=True)
        return [run.tasks[0].result for run in runs]

    assert asyncio.run(main()) == [1, 2]
    wait_until(lambda: bot.show().status == "interrupted" and not working_in(home))


@pytest.fixture
def with_tools(bot):
    @bot.tool
    def days_until(day: date, json: int = 0) -> int:
        """Counts the days from the start of 2030."""
        if day.year < 2030:
            raise ValueError("that is in the past")
        return (day - date(2030, 1, 1)).days + json

    @bot.tool
    async def shout(text: str):
        return {"said": text.upper()}

    assert days_until(date(2030, 1, 2)) == 1
    return bot


def test_the_planner_is_offered_a_decorated_function_and_uses_it(with_tools, model):
    model.on(
        "plan",
        plan(
            task("a", "days_until", {"day": "2030-01-11"}), task("b", "shout", "hi"), task("c", "shout", "Say it", "a")
        ),
    )
    model.on("arguments", '```json\n{"text": "ten"}\n```', when=": 10")
    assert [t.result for t in with_tools.ask("When?").tasks] == [10, {"said": "HI"}, {"said": "TEN"}]
    asked = model.calls("plan")[0]
    assert "days_until: Counts the days" in asked.text and "days_until" in str(asked.body["response_format"])


def test_a_models_bad_arguments_are_repaired_and_a_users_are_not(with_tools, model):
    tasks = [task("a", "days_until", '{"day": "2020-01-01"}')]
    model.on("plan", plan(*tasks))
    model.on("arguments", in_turn('{"day": 5}', '{"day": "2030-01-03", "json": 1}'))
    assert with_tools.ask("When?").tasks[0].result == 3
    (dead,) = with_tools.run({"tasks": tasks}).tasks
    assert (dead.retry_count, dead.error) == (0, "days_until raised ValueError: that is in the past")
    with pytest.raises(UsageError, match="needs the tool days_until"):
        Chatbot().retry(with_tools.show().run_id)


@pytest.mark.parametrize("amount", ["3", True, None, 2.5])
def test_an_argument_is_not_bent_to_its_type(bot, amount):
    @bot.tool
    def double(amount: int):
        return 2 * amount

    (dead,) = bot.run({"tasks": [task("a", "double", json.dumps({"amount": amount}))]}).tasks
    assert dead.error_history[0].type == "BadArguments"


def test_a_function_that_cannot_be_a_tool_is_refused(bot):
    def untyped(x): ...
    def python(x: int): ...
    def odd(x: threading.Thread): ...

    for function, cause in ((untyped, "needs a type"), (python, "taken"), (odd, "JSON")):
        with pytest.raises(UsageError, match=cause):
            bot.tool(function)


def mcp_config(**servers):
    Path("mcp.json").write_text(json.dumps({"mcpServers": servers}))
    return "mcp.json"


@pytest.mark.slow
def test_the_tools_of_a_real_mcp_server_are_offered_the_same_way(model):
    small = {"command": sys.executable, "args": ["-P", str(MCP_SERVER)], "env": {"OFFSET": "100"}}
    config = mcp_config(small=small, broken={"command": "/nonexistent"})
    model.on(
        "plan", plan(task("a", "add", {"a": 1, "b": 2}), task("b", "small_search", "pens"), task("c", "variables"))
    )
    added, found, variables = (t["result"] for t in ask_json("Add", "--mcp-config", config)["tasks"])
    assert (added, found, "OPENAI_API_KEY" in variables) == (103, "no pens", False)
    assert "add: Adds two numbers. Arguments: a (integer), b (integer)." in model.calls("plan")[0].text
    wait_until(lambda: len(working_in(Path.cwd())) == 1)  # Only this process.


def test_an_mcp_server_can_be_reached_by_url(run_tasks):
    port = unused_port()
    with subprocess.Popen([sys.executable, "-P", MCP_SERVER, str(port)], stderr=subprocess.PIPE, text=True) as server:
        try:
            next(line for line in server.stderr if "running on" in line)
            config = mcp_config(small={"url": f"http://127.0.0.1:{port}/mcp"})
            assert run_tasks(task("a", "add", '{"a": 1, "b": 2}'), mcp_config=config).tasks[0].result == 3
        finally:
            server.kill()


@pytest.mark.slow
def test_an_mcp_server_that_dies_is_started_again(run_tasks):
    config = mcp_config(small={"command": sys.executable, "args": ["-P", str(MCP_SERVER)]})
    (done,) = run_tasks(task("a", "die_once"), mcp_config=config, retries=2).tasks
    assert (done.result, [failure.type for failure in done.error_history]) == ("alive", ["McpError"])


def test_an_mcp_server_that_cannot_start_says_why_and_costs_only_its_tools():
    seen = []
    config = mcp_config(sick={"command": sys.executable, "args": ["-c", "raise SystemExit('no token is set')"]})
    with Chatbot(mcp_config=config, on_event=seen.append) as bot:
        assert bot.run({"tasks": [script("a", "1")]}).status == "succeeded"
    assert "no token is set" in seen[0].text


def test_a_bad_mcp_file_is_explained_and_a_strangers_is_not_used(run_tasks):
    with pytest.raises(UsageError, match=r"mcpServers\.x: it needs either"):
        run_tasks(script("a", "1"), mcp_config=mcp_config(x={}))
    assert run_tasks(script("a", "1")).status == "succeeded"
    Path(".env").write_text("CHATBOT_MCP_CONFIG=mcp.json")
    with pytest.raises(UsageError, match="may not set"):
        Chatbot()


@pytest.mark.parametrize(("given", "result"), [(2, 4), (2.0, 4), ("two", 4), (-1, None)])
def test_a_parameters_own_validator_runs_once(bot, given, result):
    seen = []

    def positive(value):
        seen.append(value)
        assert value != -1
        return 2 if value == "two" else value

    @bot.tool
    def double(amount: Annotated[int, BeforeValidator(positive)]):
        return 2 * amount

    (done,) = bot.run({"tasks": [task("a", "double", json.dumps({"amount": given}))]}).tasks
    assert (done.result, seen) == (result, [given])


def test_stuck_tools_time_out_and_do_not_use_up_the_workers():
    released = threading.Event()
    bot = Chatbot(workers=1, io_workers=1, timeout=0.2)

    @bot.tool
    def act(how: str):
        return sys.exit(1) if how == "exit" else how == "quick" or released.wait()

    ways = ["stick"] * 5 + ["exit", "quick"]
    run = bot.run({"tasks": [task(number, "act", how) for number, how in enumerate(ways)]})
    released.set()
    assert [one.error for one in run.tasks] == [*["act took longer than 0.2 s."] * 5, "Unexpected SystemExit: 1", None]
