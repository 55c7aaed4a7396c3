"""What only a cluster has: nodes that die, a status, and jobs."""

import importlib.metadata
import socket
import sys
from contextlib import closing
from pathlib import Path
from unittest import mock

import psutil
import pytest

from chatbot import Chatbot, UsageError, events
from chatbot.api.chatbot import connect
from chatbot.common.cancellation import Cancellation
from chatbot.runtime.ray import status
from chatbot.runtime.ray.connection import ClusterConnection
from tests.runtime.ray.conftest import HEAD, WORKER
from tests.support.model_server import fenced, plan, script, task
from tests.support.networks import RayNode
from tests.support.people import Person
from tests.support.processes import PATIENCE, ask, ask_json, find, given, have_ended, start, wait_until

pytestmark = pytest.mark.xdist_group("ray")
JOB = """
import ray
ray.init()
print("started")
print(sum(ray.get([ray.remote(lambda line: int(line)).remote(line) for line in open("numbers.txt")])))
"""


def connected(bot):
    """With more patience than users get: the tests load the machine, and a head's servers come up after it does."""
    with mock.patch.object(status, "_PATIENCE", PATIENCE):
        return wait_until(lambda: (found := bot.cluster()).connected and found)


def test_a_script_is_told_why_it_cannot_fetch(on_ray, run_code):
    (failure,) = run_code("fetch('https://site.invalid/')", retries=2).error_history
    assert failure.kind == "permanent" and "without --runner ray" in failure.message


def test_a_job_of_many_files_outlives_the_death_of_a_node(on_ray, hosts, tmp_path_factory):
    Path("data").mkdir()
    for n in range(10, 40):
        Path(f"data/{n}.txt").write_text(str(n))
    # On the worker, the files from the middle on never end. So it has done some, and has one in hand.
    code = """
import os, time
n, on_worker = int(open(item).read()), "worker" in os.uname().nodename
if on_worker and item >= "30":
    open("stuck", "w").close()
    time.sleep(300)
time.sleep(0 if on_worker or item >= "30" else 0.3)  # So that the worker gets its share.
[n, on_worker]
"""
    total = script("b", "[sum(column) for column in zip(*inputs['a'])]", ["a"])
    Path("plan.json").write_text(plan(task("a", code=code, for_each="files"), total))
    hidden = [tmp_path_factory.getbasetemp(), on_ray.folder / "cache"]
    hidden[1].mkdir(exist_ok=True)
    with closing(RayNode(hosts[1], WORKER, f"--address={HEAD}:6379", "--num-cpus=1", hidden=hidden)) as worker:
        worker.ready()
        process = start("run", "plan.json", "-f", "data")
        wait_until(lambda: process.poll() is not None or find(worker.folder / "cache/ray", "stuck"))
        worker.kill()
        complaints = process.communicate(timeout=600)[1]
    run = ask_json("show")
    assert run["status"] == "succeeded", complaints
    assert run["tasks"][1]["result"][0] == sum(range(10, 40)) and run["tasks"][1]["result"][1] > 0


def test_status(on_ray, bot):
    found = connected(bot)
    assert found.version == importlib.metadata.version("ray") and found.resources["CPU"] >= 1
    assert {node.address: node.resources["CPU"] for node in found.nodes if node.alive}[HEAD] == 1
    assert found.dashboard_url == "http://127.0.0.1:8265"


def test_from_outside_through_ray_client_whose_first_server_dies(on_ray, hosts, run_code, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", f"ray://{HEAD}:10001")
    Path("n.txt").write_text("1" * 100_000)
    with hosts[1].entered(), Chatbot() as bot:
        assert "Ray Client" in connected(bot).detail
        mark = on_ray.lose_next_client_server()
        assert run_code("len(open('n.txt').read())", files=["n.txt"]).result == 100_000 and not mark.exists()


def test_a_private_cluster_listens_on_loopback_and_leaves_nothing(run_code, monkeypatch, tmp_path):
    monkeypatch.setenv("CHATBOT_CACHE", str(tmp_path / "cache"))
    Path("a.py").write_text("import os, time\nopen('began', 'w')\nwhile not os.path.exists('go'): time.sleep(0.05)\n42")
    process = start("run", "a.py", "--runner", "ray")
    began = wait_until(lambda: find(tmp_path / "cache/ray", "began"))
    family = psutil.Process(process.pid).children(recursive=True)
    alive = [p for p in family if p.status() != "zombie"]
    listening = {c.laddr.ip for p in alive for c in p.net_connections() if c.status == "LISTEN"}
    assert listening <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert not any("OPENAI_API_KEY" in p.environ() for p in alive)
    began.with_name("go").touch()
    assert process.communicate()[0].startswith("42\n")
    wait_until(lambda: have_ended(family))


def test_what_stands_in_the_way_is_named_and_nothing_runs(on_ray, run_code, monkeypatch, bot):
    def refusal(**settings):
        with pytest.raises(UsageError) as raised:
            run_code("1", **settings)
        return str(raised.value)

    assert "Nothing answers at RAY_ADDRESS" in refusal(ray_address=f"{HEAD}:6378")
    assert "must be HOST:PORT" in refusal(ray_address="http://somewhere")
    with monkeypatch.context() as patch:
        patch.setenv("RAY_AUTH_TOKEN", "wrong")
        assert "token" in refusal()
    with monkeypatch.context() as patch:
        Path("other").mkdir()
        Path("other/sitecustomize.py").write_text("import platform\nplatform.python_version = lambda: '3.99.0'")
        patch.setenv("PYTHONPATH", str(Path("other").resolve()))
        assert "Python 3.99.0. They must match" in refusal()
    monkeypatch.setitem(sys.modules, "ray", None)
    assert "pip install '.[ray]'" in refusal()
    assert bot.history() == []


def test_another_patch_release_of_python_is_allowed_by_ray_s_setting(on_ray, monkeypatch):
    Path("other").mkdir()
    version = "{}.{}.99".format(*sys.version_info)
    Path("other/sitecustomize.py").write_text(f"import platform\nplatform.python_version = lambda: '{version}'")
    monkeypatch.setenv("PYTHONPATH", str(Path("other").resolve()))
    Path("a.py").write_text("6 * 7")
    assert "set RAY_DEFAULT_PYTHON_VERSION_MATCH_LEVEL=minor" in ask("run", "a.py").stderr
    monkeypatch.setenv("RAY_DEFAULT_PYTHON_VERSION_MATCH_LEVEL", "minor")
    assert ask_json("run", "a.py")["tasks"][0]["result"] == 42


def test_the_status_of_a_cluster_that_is_down_or_deaf(monkeypatch):
    assert "private cluster" in ask_json("ray", "status")["detail"]
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        monkeypatch.setenv("RAY_ADDRESS", f"127.0.0.1:{deaf.getsockname()[1]}")
        assert "gave no status" in ask_json("ray")["detail"]
    done = ask("ray", "status")
    assert done.returncode == 1 and "not connected" in done.stdout and "Nothing answers" in done.stdout


def test_a_program_is_written_and_runs_as_a_job_only_after_a_yes(on_ray, model):
    model.on(None, fenced(JOB))
    Path("numbers.txt").write_text("20\n22\n")
    Path("job.py").write_text(ask("ray", "write", "Add up numbers.txt").stdout)
    assert "open('numbers.txt') gives" in model.asked[0].text

    refused = ask("ray", "submit", "job.py", "-f", "numbers.txt")
    assert refused.returncode == 1 and "It did not run" in refused.stderr
    seen, person = [], Person()
    with connect(seen.append, person, yes=True) as bot:
        run = bot.resume()
        assert (run.status, run.tasks[0].result, bot.history()[0].status) == ("succeeded", "42", "succeeded")
    assert person.asked[0].strip() == JOB.strip() and "outside the sandbox" in person.asked[1]
    assert "started" in "".join(event.text for event in seen if isinstance(event, events.TaskOutput))


def test_a_job_that_fails_or_is_interrupted(on_ray):
    Path("job.py").write_text("raise ValueError('no good')")
    (job,) = ask_json("ray", "submit", "job.py", "--no-sandbox")["tasks"]
    assert job["status"] == "dead" and "ValueError: no good" in job["error"]

    Path("job.py").write_text("import time\nprint('waiting')\ntime.sleep(300)")
    process = start("ray", "submit", "job.py", "--no-sandbox")
    assert "waiting\n" in process.stderr
    programs = given("ask_job.py")
    process.terminate()
    process.communicate()
    assert programs and wait_until(lambda: have_ended(programs))


def test_no_planner_is_offered_jobs(model):
    model.on("plan", plan(task("a", "ray_job", "x", code="1")))
    with Chatbot() as bot:
        assert "unknown tool 'ray_job'" in bot.ask("Go").error


def test_the_agent_is_told_not_to_pack_its_folder_under_uv(monkeypatch):
    def start(command, output, env, **options):
        raise InterruptedError(env["RAY_ENABLE_UV_RUN_RUNTIME_ENV"])

    monkeypatch.setenv("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "1")
    monkeypatch.setattr("chatbot.common.system.start_detached", start)
    with pytest.raises(InterruptedError, match=r"^0$"):
        ClusterConnection(None, Cancellation()).ask("connect")


def test_a_job_that_the_dashboard_would_refuse_is_refused_before_any_cluster_is_asked(model):
    Path("job.py").write_text("print(1)")
    with Path("big.bin").open("wb") as file:
        file.truncate(100 * 2**20 - 100)
    (job,) = ask_json("ray", "submit", "job.py", "-f", "big.bin")["tasks"]
    assert "less than 100 MiB. The largest is big.bin." in job["error"]
