"""What must be the same on threads and on Ray."""

import hashlib
import random
import signal
import threading
from pathlib import Path

import pytest

from tests.support.model_server import fenced, plan, script, task
from tests.support.processes import PATIENCE, ask_json, find, given, have_ended, start, wait_until

pytestmark = [pytest.mark.usefixtures("runner"), pytest.mark.xdist_group("ray")]
HALVES = "import fractions\nfractions.Fraction(1, int(open(item).read()))"


def test_values_files_output_healing_and_items(run_tasks, model):
    """They share a run, since connecting to a cluster takes longer than they do."""
    Path("big.bin").write_bytes(data := random.Random(1).randbytes(40_000_000))
    for n in range(5):
        Path(f"{n}.txt").write_text(str(n))
    model.on("code", fenced("result = 6 // 2"), when="6 // 0")
    model.on("code", fenced(HALVES), when="Fraction")
    maker = "import os, shutil\nos.mkdir('sub')\nshutil.copy('big.bin', 'sub/copy.bin')\nprint('hé')\n{1, (2, 3)}"
    user = "import hashlib\n[(2, 3) in inputs['maker'], hashlib.sha256(open('sub/copy.bin', 'rb').read()).hexdigest()]"
    run = run_tasks(
        script("maker", maker),
        script("user", user, ["maker"]),
        script("install", "import toolz\ntoolz.NAME"),
        script("rule", "math.floor(2.5)"),
        script("repair", "result = 6 // 0"),
        task("items", code=HALVES, for_each="*.txt"),
        script("total", "str(sum(filter(None, inputs['items'])))", ["items"]),
        files=["big.bin", "*.txt"],
        retries=1,
    )
    maker, user, install, rule, repair, items, total = run.tasks
    assert (maker.stdout, user.result) == ("hé\n", [True, hashlib.sha256(data).hexdigest()])
    assert Path(maker.artifacts[0]).read_bytes() == data
    assert (install.result, install.installed, rule.result, repair.result) == ("from the index", ["toolz"], 2, 3)
    assert sum("Fraction" not in asked.text for asked in model.asked) == 1
    assert (run.status, items.items.missing, total.result) == ("partial", 1, "25/12")


def test_the_sandbox_its_limits_and_no_keys(run_tasks, model):
    port = model.url.rpartition(":")[2]
    run = run_tasks(
        script("env", "import os\n[name for name in os.environ if 'KEY' in name or 'RAY' in name]"),
        script("disk", f"open({__file__!r})"),
        script("net", f"import socket\nsocket.create_connection(('127.0.0.1', {port}), 2)"),
        script("slow", "while True: pass"),
        timeout=3,
    )
    assert run.tasks[0].result == []
    disk, *others = [t.error_history[0].type for t in run.tasks[1:]]
    assert disk in ("FileNotFoundError", "PermissionError") and others == ["NetworkClosed", "Timeout"]


def test_cells_share_a_process_and_are_replayed_after_a_kill(model):
    looks = ["import time\nbegan = time.time()\nopen('n', 'w').write('20')\nprint(began)", "print(began)"]
    replies = [*looks, "n = int(open('n').read()) + 1\nprint(n)", "result = n * 2"]
    may_go_on = threading.Event()

    def reply(asked):
        if (step := asked.text.count("You ran:")) == 2:
            may_go_on.wait(PATIENCE)
        return fenced(replies[step])

    model.on("code", reply)
    Path("plan.json").write_text(plan(task("a", text="Find it")))
    process = start("run", "plan.json")
    wait_until(lambda: len(model.asked) == 3)
    process.kill()
    process.communicate()
    may_go_on.set()
    (done,) = ask_json("resume")["tasks"]
    first, second, *later = (step["output"] for step in done["steps"])
    assert (first, later, done["final_code"], len(model.asked)) == (second, ["21", "42"], "\n".join(replies), 5)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_stopping_the_driver_ends_its_scripts_and_it_resumes(runner, how):
    waiting = "import os, time\nopen('began', 'w')\nwhile not os.path.exists('go'): time.sleep(0.05)\ninputs['a']"
    Path("plan.json").write_text(plan(script("a", "import random\nrandom.random()"), script("b", waiting, ["a"])))
    process = start("run", "plan.json")
    began = wait_until(lambda: find(runner, "began"))
    first = ask_json("show")["tasks"][0]["result"]
    scripts = given(str(began.parents[1] / "scratch"))
    process.send_signal(how)
    process.communicate()
    assert scripts and wait_until(lambda: have_ended(scripts))
    began.unlink(missing_ok=True)

    process = start("resume")
    wait_until(lambda: find(runner, "began")).with_name("go").touch()
    process.communicate()
    assert [t["result"] for t in ask_json("show")["tasks"]] == [first, first]
