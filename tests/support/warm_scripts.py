"""Runs scripts in forks of an interpreter that has already imported pandas, which saves most of a second for each.

Such a script has ask's own supervisor, Landlock rules, limits and runtime; only the start of three interpreters is left
out. Tests of how processes start and end ask for `cold_scripts`, and get them as users do.

Run as a program, by the Python of the tasks' packages, this file is that interpreter.
"""

import atexit
import gc
import importlib
import json
import os
import select
import signal
import socket
import subprocess
import sys
import threading
import types
from contextlib import suppress
from pathlib import Path

VARIABLE = "ASK_TESTS_WARM_SCRIPTS"
"""While it is set, it names the folder of the interpreters' sockets."""
_AHEAD = ("pandas", "duckdb", "pyarrow.parquet", "matplotlib.pyplot")
_starting = threading.Lock()


def install(shared_cache):
    """Takes over the start of scripts in this process, for those that use the tests' shared packages."""
    from chatbot.runtime.sandbox import process

    def start(command, **options):
        is_usual = command[0].startswith(str(shared_cache)) and any(part.endswith("confine.py") for part in command)
        if is_usual and VARIABLE in os.environ:
            return _WarmProcess(command, **options)
        return subprocess.Popen(command, **options)

    process.subprocess = types.SimpleNamespace(**vars(subprocess) | {"Popen": start})


def _connect(python, env):
    """Connects to the interpreter for these packages, and starts it if there is none."""
    address = f"{os.environ[VARIABLE]}/{Path(python).parents[1].name}"
    with _starting:
        if not Path(address).exists():
            with socket.socket(socket.AF_UNIX) as listener:
                listener.bind(address)
                listener.listen(64)
                command = [python, "-s", "-P", "-B", "-u", "-X", "utf8", __file__, str(listener.fileno()), address]
                own = dict.fromkeys(("HOME", "TMPDIR"), os.environ[VARIABLE])
                # Its forks keep its stream objects, so those must be of the kinds that a script's are.
                streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
                subprocess.Popen(
                    command, env=env | own, cwd="/", pass_fds=[listener.fileno()], start_new_session=True, **streams
                )
    channel = socket.socket(socket.AF_UNIX)
    channel.connect(address)
    return channel


class _WarmProcess:
    """As much of `subprocess.Popen` as the sandbox uses. The process is not our child, so it sends us its status."""

    def __init__(self, command, cwd, env, pass_fds, **streams):
        (its_in, our_in), (our_out, its_out), (our_err, its_err) = os.pipe(), os.pipe(), os.pipe()
        self.stdin, self.stdout, self.stderr = (
            os.fdopen(our_in, "wb"),
            os.fdopen(our_out, "rb"),
            os.fdopen(our_err, "rb"),
        )
        self.returncode = None
        self._channel = _connect(command[0], dict(env))
        request = {"command": command, "folder": str(cwd), "env": dict(env), "numbers": [0, 1, 2, *pass_fds]}
        socket.send_fds(self._channel, [b"!"], [its_in, its_out, its_err, *pass_fds])
        self._channel.sendall(json.dumps(request).encode() + b"\n")
        for end in (its_in, its_out, its_err):
            os.close(end)
        self.pid = int.from_bytes(self._channel.recv(4))

    def poll(self, seconds=0):
        if self.returncode is None and select.select([self._channel], [], [], seconds)[0]:
            status = self._channel.recv(1)
            self.returncode = status[0] if status else -signal.SIGKILL
        return self.returncode

    def wait(self, timeout=None):
        if self.poll(timeout) is None:
            raise subprocess.TimeoutExpired("script", timeout)
        return self.returncode

    def kill(self):
        with suppress(ProcessLookupError):
            os.kill(self.pid, signal.SIGKILL)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for stream in (self.stdin, self.stdout, self.stderr):
            stream.close()
        self.wait()
        self._channel.close()


class _Exec(BaseException):
    """Raised where the supervisor would replace its fork with the confined command."""


def _serve(listener, address):
    """Returns only in a fork, with that fork's connection. It ends once the tests have deleted its socket."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener.settimeout(2)
    while Path(address).exists():
        with suppress(TimeoutError):
            channel = listener.accept()[0]
            if os.fork() == 0:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                listener.close()
                return channel
            channel.close()
    os._exit(0)


def _take_over(channel):
    """Gives this fork the descriptors, folder and variables that were asked for. Returns its command and channel."""
    import fcntl

    descriptors = socket.recv_fds(channel, 1, 8)[1]
    with channel.makefile("rb") as stream:
        request = json.loads(stream.readline())
    clear = max(request["numbers"]) + 1
    moved = [fcntl.fcntl(one, fcntl.F_DUPFD, clear) for one in [channel.fileno(), *descriptors]]
    channel.close()
    for one in descriptors:
        os.close(one)
    for one, number in zip(moved[1:], request["numbers"], strict=True):
        os.dup2(one, number)
        os.close(one)
    os.setsid()
    os.chdir(request["folder"])
    os.environ.clear()
    os.environ.update(request["env"])
    return request["command"], moved[0]


def _supervise(command, channel):
    """Does what supervise.py does. Returns only in the script's own process, with the command that it was to run."""
    from _ask import supervise

    def refuse(program, arguments):
        raise _Exec(arguments)

    os.write(channel, os.getpid().to_bytes(4))
    real, os.execvp = os.execvp, refuse
    try:
        status = supervise.main(int(command[4]), int(command[5]), command[6:])
    except _Exec as confined:
        os.execvp = real
        os.close(channel)
        return confined.args[0]
    with suppress(OSError):
        os.write(channel, bytes([status]))
    os._exit(status)


def _main():
    gc.disable()
    from _ask import confine, dependence, runtime

    dependence.install()
    dependence.install = lambda: None
    for name in _AHEAD:
        with suppress(ImportError):
            importlib.import_module(name)
    gc.freeze()
    channel = _serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2])
    command = _supervise(*_take_over(channel))
    confine.confine(**json.loads(command[4]))
    if "tempfile" in sys.modules:
        sys.modules["tempfile"].tempdir = None
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    sys.argv = command[command.index("-c") + 1 :]
    runtime.main()
    _exit()


def _exit():
    """Does what a script can see of an interpreter's end. Taking the libraries apart would last longer than most do."""
    threading._shutdown()
    atexit._run_exitfuncs()
    script = vars(sys.modules["__main__"])
    if script is not globals():
        script.clear()  # This closes the files that it left open.
    gc.collect()
    os._exit(0)


if __name__ == "__main__":
    _main()
