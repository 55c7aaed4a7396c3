"""The real llama.cpp server, with SmolLM2-135M-Instruct from the hub."""

import json
import os
import signal
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pytest

from chatbot import Chatbot
from chatbot.api import setup
from chatbot.llm import prompts
from chatbot.llm.local.library import Library
from chatbot.llm.local.prefixes import usual_prefixes
from chatbot.llm.local.process import ServerProcess
from tests.support import llama_server
from tests.support.model_server import script
from tests.support.processes import SHARED_CACHE, ask, ask_json, given, have_ended, wait_until

QUESTION = {"question": "What is the capital of France?", "tasks": []}


@contextmanager
def one_core():
    """The server then has one thread. Two would spin, waiting for each other, while other tests hold a core."""
    if not hasattr(os, "sched_getaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


@pytest.fixture
def server(tmp_path, monkeypatch, no_model_set):
    path = Library(SHARED_CACHE, print, None).fetch("SmolLM2-135M-Instruct", lambda path: True)
    monkeypatch.setenv("CHATBOT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("CHATBOT_MODEL", f"local:{path}")
    process = ServerProcess.of(tmp_path / "cache", path)
    with one_core():
        yield process
    process.stop()


def test_a_whole_life_on_the_real_server(server, tmp_path):
    Path("plan.json").write_text(json.dumps(QUESTION | {"tasks": [script("a", "'Paris'")]}))
    first = ask("run", "plan.json", "--json")
    run = json.loads(first.stdout)
    assert (run["status"], run["model"]) == ("succeeded", "local:SmolLM2-135M-Instruct")
    assert "Paris" in run["answer"] and run["usage"]["input_tokens"] > 20 and "Starting" in first.stderr

    address = server.address()
    assert address.url.startswith("http://127.0.0.1:")
    assert httpx2.post(f"{address.url}/chat/completions", json={}, trust_env=False).status_code == 401
    assert address.key not in Path("chatbot.log").read_text()

    assert "Paris" in Chatbot().run(QUESTION).answer
    assert server.address() == address, "it stays warm"

    os.kill(int(next(tmp_path.glob("cache/local/*/alive")).read_text()), signal.SIGKILL)
    assert "Paris" in Chatbot().run(QUESTION).answer
    assert server.address() not in (None, address), "it is restarted"

    assert "Stopped" in ask("stop").stdout and server.address() is None
    assert "not running" in ask("stop").stdout


def test_the_server_holds_even_a_tiny_model_to_the_plans_schema(server):
    plan = Chatbot().plan("Find the sum of the cubes of 1 to 9")
    assert plan.tasks and {task.tool for task in plan.tasks} <= {"python", "search", "think"}


def test_an_idle_server_leaves_but_not_in_the_middle_of_a_call(server):
    run = Chatbot(local_idle_minutes=0.001, retries=0).run(QUESTION)
    assert "Paris" in run.answer
    wait_until(lambda: server.address() is None)


def test_a_model_that_cannot_be_loaded_is_explained(server):
    Path("broken.gguf").write_bytes(b"GGUF and nothing else")
    run = Chatbot(model="local:broken.gguf").run(QUESTION)
    assert run.status == "failed" and "did not start" in run.error


def test_a_query_is_held_to_its_grammar_and_the_instructions_outlast_a_restart(server):
    Path("t.csv").write_text('city,"unit price"\nRome,2\nOslo,3\n')
    notices = []
    bot = Chatbot(retries=0, replans=0, on_event=lambda event: notices.append(getattr(event, "text", "")))
    assert bot.ask("What is the total price?", ["t.csv"]).tasks[0].final_code
    server.stop()
    bot.run(QUESTION)
    address = server.address()
    asked = {"messages": prompts.load("tables").messages("Question: anything"), "max_tokens": 1}
    headers = {"Authorization": f"Bearer {address.key}"}
    reply = httpx2.post(f"{address.url}/chat/completions", json=asked, headers=headers, timeout=120, trust_env=False)
    assert reply.json()["timings"]["prompt_n"] < 30 and sum("reading its instructions" in one for one in notices) == 1


def test_instructions_are_read_while_no_one_is_asking_and_a_question_comes_between(server, tmp_path):
    setup.get_model_ready({})
    wait_until(lambda: len(list(tmp_path.glob("cache/local/*/prefixes/*-*"))) >= 2)
    assert "Paris" in Chatbot().run(QUESTION).answer
    asked = {"messages": [*usual_prefixes()[0], {"role": "user", "content": "Anything"}], "max_tokens": 1}
    assert server.address().post("/v1/chat/completions", asked)["timings"]["prompt_n"] < 30


@pytest.fixture
def on_path(server, tmp_path, monkeypatch):
    """Where to put a `llama-server` that is then on the PATH."""
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("CHATBOT_LOCAL_BUILD", "auto")
    monkeypatch.setenv("CHATBOT_INSTALL", "off")  # So nothing is compiled.
    return tmp_path / "bin" / "llama-server"


def test_a_faster_build_on_the_path_is_used_and_the_doctor_names_it(server, on_path, monkeypatch):
    llama_server.install(on_path, 1e6)
    monkeypatch.setenv("LLAMA_ARG_TOOLS", "all")
    assert "The stand-in has tools: False" in Chatbot().run(QUESTION).answer
    speed = ask_json("doctor")["model"]["trials"]["speed"]["detail"]
    assert speed.startswith(f"{on_path} reads 1000000 tokens a second") and "not in use: xllamacpp" in speed

    programs = [one for one in given(llama_server.__file__) if str(on_path.parents[1]) in one.cmdline()[-1]]
    assert programs and server.stop()
    wait_until(lambda: have_ended(programs))
    assert "Paris" in Chatbot(local_build="wheel").run(QUESTION).answer


@pytest.mark.parametrize("fault", ["slow", "open to all", "crashes later"])
def test_a_worse_build_is_passed_over_for_the_wheel(server, on_path, fault):
    llama_server.install(on_path, 0.1 if fault == "slow" else 1e6, checks_key=fault != "open to all")
    if fault == "crashes later":
        on_path.write_text(on_path.read_text().replace("exec", 'mkdir "$0.ran" && exec'))
    assert "Paris" in Chatbot().run(QUESTION).answer and server.address().build.startswith("xllamacpp")
