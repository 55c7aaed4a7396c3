"""Runs `ask` as a real process, and waits for things to happen."""

import fcntl
import json
import os
import pty
import re
import select
import struct
import subprocess
import sys
import termios
import time
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
SHARED_CACHE = ROOT / ".cache" / "tests"
ASK = [sys.executable, str(Path(__file__).with_name("launch.py"))]
PATIENCE = 120
STARTED = []
"""Killed after each test, so that one which fails leaves nothing in the way of the next."""
popen = subprocess.Popen
"""What starts `ask`. Tests put `Forker.start` here; benchmarks start it as users do."""


def ask(*arguments, input=None, **options):
    process = start(*arguments, **({} if input is None else {"stdin": subprocess.PIPE}) | options)
    printed, complaints = process.communicate(input, timeout=600)
    return subprocess.CompletedProcess(process.args, process.returncode, printed, complaints)


def ask_json(*arguments, **options):
    done = ask("--json", *arguments, **options)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def start(*arguments, **options):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    STARTED.append(popen([*ASK, *map(str, arguments)], text=True, **pipes | options))
    return STARTED[-1]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def find(folder, name):
    """A file of this name, or None. Unlike rglob, it survives folders that vanish."""
    return next((Path(parent, name) for parent, _, names in os.walk(folder) if name in names), None)


def working_in(folder):
    """The live processes whose working folder is under this one."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cwd().startswith(str(folder)) and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def given(argument):
    """The processes that have this argument."""
    return [process for process in psutil.process_iter(["cmdline"]) if argument in (process.info["cmdline"] or ())]


def have_ended(processes):
    def is_alive(process):
        with suppress(psutil.Error):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return not any(map(is_alive, processes))


class Terminal:
    """`ask` on a pseudo-terminal."""

    def __init__(self, *arguments, columns=100, **env):
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", 40, columns, 0, 0))
        outer = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("TMUX", "KITTY", "TERM", "LC_TERM"))
        }
        env = outer | {"TERM": "xterm-256color", "PROMPT_TOOLKIT_NO_CPR": "1"} | env
        self.process = start(*arguments, stdin=slave, stdout=slave, stderr=slave, env=env, start_new_session=True)
        os.close(slave)
        self.raw = b""
        self._seen = 0

    @property
    def text(self):
        return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", self.raw.decode(errors="replace"))

    def expect(self, words):
        while (place := self.text.find(words, self._seen)) < 0:
            assert self._read(), f"{words!r} is not in:\n{self.text}"
        self._seen = place + len(words)

    def reply(self, prompt, line):
        self.expect(prompt)
        self.type(f"{line}\n")

    def type(self, keys):
        os.write(self._master, keys.encode())

    def finish(self):
        while self._read():
            pass
        os.close(self._master)
        return self.process.wait(PATIENCE)

    def _read(self):
        assert select.select([self._master], [], [], PATIENCE)[0], f"it hangs after:\n{self.text}"
        with suppress(OSError):
            self.raw += (chunk := os.read(self._master, 2**16))
            return bool(chunk)
        return False
