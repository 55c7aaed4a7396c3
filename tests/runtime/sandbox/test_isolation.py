"""Each sandbox against the test's own file, listeners and key. The same code is shown to succeed without one."""

import socket
from pathlib import Path

import pytest

from chatbot import Chatbot
from chatbot.api.chatbot import connect
from chatbot.runtime.sandbox import detect
from chatbot.runtime.sandbox.backends import Seatbelt
from chatbot.runtime.sandbox.base import Access
from tests.support.http import html
from tests.support.model_server import script, task
from tests.support.people import Person
from tests.support.processes import wait_until, working_in


@pytest.fixture
def secret(tmp_path):
    (tmp_path / "secret.txt").write_text("private")
    return tmp_path / "secret.txt"


def test_the_tests_own_file_cannot_be_read(each_sandbox, run_code, secret):
    code = f"open({str(secret)!r}).read()"
    assert run_code(code, no_sandbox=True).result == "private"
    assert run_code(code).error_history[0].type in ("FileNotFoundError", "PermissionError")


def test_nothing_outside_can_be_changed(each_sandbox, run_code, secret):
    before = secret.stat()
    code = f"""
import os, site
path = {str(secret)!r}
for change in (lambda: open(path, "a").write("x"), lambda: os.truncate(path, 0), lambda: os.chmod(path, 0o777),
               lambda: os.utime(path, (0, 0)), lambda: os.unlink(path), lambda: open(path + ".new", "w")):
    try:
        change()
    except OSError:
        pass
open(site.getsitepackages()[0] + "/planted.py", "w")
"""
    assert "planted.py" in run_code(code).error
    assert (secret.stat(), secret.stat().st_mtime_ns) == (before, before.st_mtime_ns)
    assert not Path(f"{secret}.new").exists()


def test_the_store_cannot_be_read(each_sandbox, run_code, home):
    assert run_code(f"open({str(home / 'runs.db')!r}, 'rb').read()").status == "dead"


def test_the_tests_own_listener_is_reached_only_when_allowed(each_sandbox, run_code, site):
    site.pages["/"] = html("hello")
    code = f"import urllib.request; urllib.request.urlopen({site.url!r}).read().decode()"
    denied = run_code(code, retries=3)
    assert "--allow-network" in denied.error and (denied.retry_count, site.requests) == (0, [])
    assert run_code(code, allow_network=True).result == "hello"


@pytest.mark.parametrize("family", ["AF_INET", "AF_UNIX"])
def test_datagrams_do_not_get_out(each_sandbox, run_code, family, tmp_path_factory):
    with socket.socket(getattr(socket, family), socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0) if family == "AF_INET" else str(tmp_path_factory.mktemp("s") / "s"))
        sender = "socket(AF_INET, SOCK_DGRAM)" if family == "AF_INET" else "socketpair(AF_UNIX, SOCK_DGRAM)[0]"
        for word, settings in ((b"confined", {}), (b"free", {"no_sandbox": True})):
            run_code(f"from socket import *\n{sender}.sendto({word}, {listener.getsockname()!r})", **settings)
        assert listener.recv(100) == b"free"


def test_the_tests_own_key_cannot_be_found(each_sandbox, run_code):
    code = """
import os
seen = [str(os.environ)]
for pid in (os.getpid(), os.getppid(), 1):
    try:
        seen.append(open(f"/proc/{pid}/environ").read())
    except OSError:
        pass
result = " ".join(seen)
"""
    seen = run_code(code).result
    assert "MPLBACKEND" in seen and "the-tests-own-key" not in seen and "CHATBOT" not in seen


def test_everyday_code_works(each_sandbox, run_code):
    code = """
import asyncio, shutil, sqlite3, subprocess, sys, tempfile
with tempfile.NamedTemporaryFile() as file:
    shutil.copy2(file.name, "copy")
asyncio.run(asyncio.sleep(0))
sqlite3.connect("x.db").execute("create table t (a)")
result = subprocess.check_output([sys.executable, "-c", "print(42)"], text=True)
"""
    assert run_code(code).result == "42\n"


@pytest.mark.parametrize(
    ("code", "settings", "label"),
    [
        ("import subprocess\nsubprocess.Popen(['sleep', '600'])\nwhile True: pass", {"timeout": 1}, "Timeout"),
        ("import time\nx = b'x' * 400_000_000\ntime.sleep(600)", {"memory_mb": 200}, "MemoryLimit"),
        ("bytearray(50 * 2**30)", {}, "MemoryError"),
        (
            "import subprocess as s\n[s.Popen(['sleep', '600']) for _ in range(20)][0].wait()",
            {"max_processes": 5},
            "ProcessLimit",
        ),
        ("open('big', 'wb').write(bytes(3 * 2**20))", {"max_file_mb": 1}, "CHATBOT_MAX_FILE_MB"),
    ],
    ids=["time", "memory", "allocation", "processes", "file"],
)
def test_each_limit_ends_the_script_and_all_its_processes(each_sandbox, run_code, home, code, settings, label):
    assert label in run_code(code, **settings).error
    wait_until(lambda: not working_in(home))


def test_a_child_left_running_does_not_hold_up_the_task(each_sandbox, run_code, home):
    assert run_code("import subprocess\nsubprocess.Popen(['sleep', '600'], start_new_session=True)\n1").result == 1
    wait_until(lambda: not working_in(home))


def test_links_that_a_script_leaves_are_not_followed(each_sandbox, run_code, secret):
    code = f"""
import os
os.symlink({str(secret)!r}, "leak.txt")
os.symlink({str(secret.parent)!r}, "folder")
os.symlink({str(secret)!r}, os.environ["HOME"] + "/value.pickle")
os.mkfifo("pipe")
result = 1
"""
    done = run_code(code)
    assert (done.result, done.artifacts) == (1, [])


def test_a_large_input_is_shared_but_cannot_be_changed(each_sandbox, run_tasks):
    Path("large.bin").write_bytes(b"x" * 40_000_000)
    tasks = script("a", "open('large.bin', 'r+').write('y')"), script("b", "open('large.bin').read(2)", needs=[])
    changed, read = run_tasks(*tasks, files=["large.bin"], workers=1).tasks
    assert (changed.status, read.result, read.artifacts) == ("dead", "xx", [])


def test_without_a_working_sandbox_code_runs_only_with_consent(monkeypatch, model):
    monkeypatch.setattr(detect, "_probe", lambda name: "it is blocked")
    refused = Chatbot(yes=True).run({"tasks": [task("a", text="Count")]}).tasks[0]
    assert "it is blocked" in refused.error and "--no-sandbox" in refused.error and model.asked == []

    person = Person()
    two = {"tasks": [script("a", "1"), script("b", "2")]}
    assert connect(print, person).run(two).status == "succeeded"
    assert len(person.asked) == 1
    assert connect(print, Person(False)).run(two).status == "failed"
    assert Chatbot(no_sandbox=True).run(two).status == "succeeded"


def test_a_path_never_becomes_part_of_the_macos_profile(tmp_path):
    work = tmp_path / '")(allow default)'
    *options, profile, command = Seatbelt().wrap(["python"], Access(Path("python"), [], work, tmp_path))
    assert "allow default" not in profile and "network" not in profile and command == "python"
    assert any(option.endswith(str(work)) for option in options)
