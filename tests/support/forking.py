"""Starts `ask` as a fork of an interpreter that has already imported it, which saves each test a second or two.

The fork is a real process and the test's own child, so signals, pipes and exit statuses are as they would be.
Run as a program, this file is that interpreter.
"""

import ctypes
import gc
import importlib
import inspect
import json
import os
import pkgutil
import runpy
import socket
import subprocess
import sys
import threading
import traceback
from pathlib import Path

_LAUNCH = str(Path(__file__).with_name("launch.py"))
_AHEAD = (
    "chatbot.llm.client",
    "openai.resources.chat",
    "networkx",
    "fastapi",
    "uvicorn",
    "rich.markdown",
    "rich.syntax",
)
_PACKAGES_AHEAD = ("chatbot.tools", "chatbot.api", "chatbot.ui")
_PR_SET_CHILD_SUBREAPER = 36


def _surroundings():
    """What a process inherits from the thread that starts it, and a fork of another process would not."""
    return Path("/proc/thread-self/ns/net").readlink(), os.sched_getaffinity(0)


class Forker:
    def __init__(self):
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._process = subprocess.Popen([sys.executable, __file__], stdin=theirs)
        self._surroundings = _surroundings()
        self._turn = threading.Lock()

    def start(self, command, **options):
        """As `subprocess.Popen`, for a command that runs launch.py."""
        if _surroundings() != self._surroundings:
            return subprocess.Popen(command, **options)
        return _Fork(self, command, **options)

    def fork(self, request, streams):
        prctl = ctypes.CDLL(None).prctl
        with self._turn:
            prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # The fork is made an orphan, and so becomes our child.
            try:
                socket.send_fds(self._channel, [json.dumps(request).encode()], streams)
                pid = int(self._channel.recv(32))
                self._channel.recv(32)  # Its first parent has ended.
            finally:
                prctl(_PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
        return pid

    def close(self):
        self._channel.close()
        self._process.wait()


class _Fork(subprocess.Popen):
    def __init__(self, forker, command, **options):
        self._forker = forker
        super().__init__(command, **options)

    def _execute_child(self, *arguments):
        given = inspect.signature(super()._execute_child).bind(*arguments).arguments
        ends = [given[name] for name in ("p2cread", "p2cwrite", "c2pread", "c2pwrite", "errread", "errwrite")]
        request = {
            "arguments": given["args"][2:],
            "folder": str(Path(given["cwd"] or ".").resolve()),
            "env": dict(given["env"] or os.environ),
            "has_own_session": given["start_new_session"],
        }
        self.pid = self._forker.fork(request, [ends[0], ends[3], ends[5]])
        self._child_created = True
        self._close_pipe_fds(*ends)


def _serve():
    sys.path[0] = str(Path(__file__).parents[2] / "src")
    for name in _AHEAD:
        importlib.import_module(name)
    for package in map(importlib.import_module, _PACKAGES_AHEAD):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if "mcp_client" not in module.name:  # Its library is slow to import, and few tests need it.
                importlib.import_module(module.name)
    sys.path.append(str(Path(__file__).parents[2]))
    importlib.import_module("tests.support.warm_scripts").install(Path(__file__).parents[2] / ".cache" / "tests")
    gc.freeze()
    channel = socket.socket(fileno=os.dup(0))
    while (received := socket.recv_fds(channel, 2**17, 3))[0]:
        if (parent := os.fork()) == 0:
            if (pid := os.fork()) == 0:
                channel.close()
                _become_ask(json.loads(received[0]), received[1])
            channel.send(str(pid).encode())
            os._exit(0)
        os.waitpid(parent, 0)
        for stream in received[1]:
            os.close(stream)
        channel.send(b"ended")


def _become_ask(request, streams):
    try:
        if request["has_own_session"]:
            os.setsid()
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
            os.close(stream)
        os.chdir(request["folder"])
        os.environ.clear()
        os.environ.update(request["env"])
        as_at_start = {"closefd": False, "encoding": os.environ.get("PYTHONIOENCODING")}
        sys.stdin = sys.__stdin__ = os.fdopen(0, **as_at_start)
        sys.stdout = sys.__stdout__ = os.fdopen(1, "w", **as_at_start)
        sys.stderr = sys.__stderr__ = os.fdopen(2, "w", buffering=1, **as_at_start)
        sys.argv = [_LAUNCH, *request["arguments"]]
        runpy.run_path(_LAUNCH, run_name="__main__")
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


if __name__ == "__main__":
    _serve()
