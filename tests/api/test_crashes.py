"""Real processes, real signals, and a disk that really fills."""

import json
import os
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from benchmarks.chaos.faults import fail_at_random
from benchmarks.chaos.kills import kill_at_random
from chatbot import Chatbot
from tests.support.http import html
from tests.support.model_server import fenced, in_turn, plan, script, task
from tests.support.processes import ASK, PATIENCE, ask, ask_json, start, wait_until, working_in

STUBBORN = """
import os, subprocess, time
subprocess.Popen(["sleep", "600"], start_new_session=True)
open("started", "w").close()
time.sleep(600)
"""


def write_plan(*tasks, **fields):
    Path("plan.json").write_text(json.dumps({"tasks": list(tasks), **fields}))
    return "plan.json"


def start_stubborn(home, *options):
    process = start("run", write_plan(script("a", "1"), script("b", STUBBORN, needs="a")), *options)
    wait_until(lambda: list(home.glob("runs/*/tasks/running-*/work/started")))
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_all_task_processes_and_prints_the_resume_command(home, number, bot):
    process = start_stubborn(home, "--json", "--allow-network")
    process.send_signal(number)
    printed, complaints = process.communicate(timeout=PATIENCE)
    run = json.loads(printed)
    assert (process.returncode, run["status"]) == (130, "interrupted")
    assert f"ask resume {run['run_id']} --allow-network" in complaints and "Traceback" not in complaints
    assert [t.status for t in bot.show().tasks] == ["succeeded", "pending"]
    wait_until(lambda: not working_in(home))


def check_nothing_outlives_sigkill(home, *options):
    process = start_stubborn(home, *options)
    assert working_in(home)
    process.kill()
    process.communicate()
    assert Chatbot().history()[0].status == "interrupted"
    wait_until(lambda: not working_in(home))


def test_after_sigkill_no_sandboxed_process_lives_on(home, each_sandbox):
    check_nothing_outlives_sigkill(home)


def test_after_sigkill_no_unsandboxed_process_lives_on(home):
    check_nothing_outlives_sigkill(home, "--no-sandbox")


def test_two_processes_cannot_run_the_same_run(home, bot):
    process = start_stubborn(home)
    second = ask("resume", bot.show().run_id)
    assert bot.show().status == "running" and bot.prune(0, unfinished=True) == []
    process.kill()
    process.communicate()
    assert second.returncode == 2 and "another process" in second.stderr


@pytest.mark.parametrize("stage", ["plan", "repair", "answer"])
@pytest.mark.parametrize("store", ["sqlite", "redis"])
def test_sigkill_in_the_middle_of_a_reply_loses_only_that_reply(model, bot, stage, store, request, monkeypatch):
    if store == "redis":
        monkeypatch.setenv("CHATBOT_STORE", request.getfixturevalue("redis_server").url)
    reached = threading.Event()
    first = script("a", "import random; random.random()")
    whole = {
        "plan": plan(first, task("b", text="Add", needs="a")),
        "repair": fenced("result = 42"),
        "answer": "It is 42.",
    }

    def half():
        yield plan(first)[:-2] if stage == "plan" else "It "
        reached.set()
        threading.Event().wait(PATIENCE)

    replies = whole | {stage: in_turn(half(), whole[stage])}
    model.on("plan", replies["plan"])
    model.on("code", fenced("result = 1 / 0"))
    model.on("code", replies["repair"], when="ZeroDivisionError")
    model.on("answer", replies["answer"])
    process = start("What is it?")
    assert reached.wait(PATIENCE)
    (finished, *_) = wait_until(lambda: [t for t in Chatbot().show().tasks if t.status == "succeeded"])
    process.kill()
    process.communicate()

    run = Chatbot().resume()

    assert (run.status, run.answer, run.tasks[0], run.tasks[1].result) == ("succeeded", "It is 42.", finished, 42)
    assert len(model.asked) == 5


@pytest.mark.parametrize("code", ["open('big', 'wb').write(bytes(3_000_000))", "'x' * 150_000"], ids=["file", "store"])
def test_a_full_disk_stops_the_run_cleanly_and_it_resumes_once_there_is_room(home, code):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("a small disk cannot be mounted here")
    home.mkdir()
    write_plan(script("a", "import random; random.random()"), *(script(n, code, needs="a") for n in range(8)))
    steps = """mount -t tmpfs -o size=51200k tmpfs "$CHATBOT_HOME"
        fallocate -l 50000k "$CHATBOT_HOME/filler"
        "$@" run plan.json --workers 1 --json > first.json 2> first.txt
        rm "$CHATBOT_HOME/filler"
        "$@" resume --json > second.json"""
    subprocess.run(["unshare", "-rm", "sh", "-c", steps, "sh", *ASK], stdin=subprocess.DEVNULL, capture_output=True)
    first, second = (json.loads(Path(name).read_text()) for name in ("first.json", "second.json"))
    assert "full" in first["error"] and "ask resume" in Path("first.txt").read_text()
    assert (second["status"], second["tasks"][0]) == ("succeeded", first["tasks"][0])
    assert not any(task["error_history"] for task in second["tasks"])


def test_eight_processes_share_one_new_home_without_a_lock_error(model, bot):
    model.on("think", "fine")
    write_plan(*(task(n, "think", "Go", needs=[n - 5] if n >= 5 else []) for n in range(30)))
    processes = [start("run", "plan.json") for _ in range(8)]
    complaints = [process.communicate(timeout=5 * PATIENCE)[1] for process in processes]
    assert [process.returncode for process in processes] == [0] * 8, complaints
    assert [(run.status, run.usage.calls) for run in bot.history()] == [("succeeded", 30)] * 8


def test_with_redis_another_machine_resumes_the_run_files_and_all(redis_server, tmp_path, home, monkeypatch):
    monkeypatch.setenv("CHATBOT_STORE", redis_server.url)
    Path("given.txt").write_text("attached")
    make = "open('made.txt', 'w').write('made'); result = {1, 2}"
    use = "[open('given.txt').read(), open('made.txt').read(), inputs['a'] == {1, 2}]"
    assert (
        ask("run", write_plan(script("a", make), script("b", use, "a")), "-f", "given.txt", "--max-tasks", 1).returncode
        == 3
    )
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    for folder in (home, tmp_path / "work"):
        shutil.rmtree(folder)

    run = ask_json("resume", "--max-tasks", 2, env=os.environ | {"CHATBOT_HOME": str(tmp_path / "other")})

    assert run["tasks"][1]["result"] == ["attached", "made", True]
    assert run["tasks"][0]["artifacts"] == [str(Path.cwd() / "outputs" / run["run_id"] / "made.txt")]


def test_a_redis_restart_in_mid_run_loses_nothing(redis_server, site):
    def restart(request):
        redis_server.kill()
        threading.Timer(0.5, redis_server.start).start()
        return html("2")

    site.pages["/"] = restart
    tasks = [script("a", "40"), task("b", "scrape", site.url, "a"), script("c", "inputs['a'] + 2", needs="ab")]
    run = Chatbot(store=redis_server.url).run({"tasks": tasks})
    assert (run.status, run.tasks[2].result, site.paths()) == ("succeeded", 42, ["/"])
    assert Chatbot(store=redis_server.url).show() == run


@pytest.mark.parametrize(("job", "kills"), [("graph", 4), ("cells", 2), ("items", 2), ("batches", 2), ("rerun", 2)])
def test_a_few_kills_at_random(tmp_path, job, kills):
    tally = kill_at_random(tmp_path / "kills", kills, seed=1, job=job)
    assert (tally.kills, tally.lost, tally.repeated, tally.wrong, tally.survivors) == (kills, 0, 0, 0, 0)


def test_a_few_runs_with_random_faults(tmp_path):
    faults = fail_at_random(tmp_path / "faults", runs=8, seed=1)
    assert (faults.completed, faults.wrong) == (8, 0) and faults.failed_calls > 5
