"""Runs each item of a `for_each` task in a fork of one interpreter, which itself never runs a script.

A fork takes a few milliseconds, where a new sandbox with pandas takes hundreds. If an item leaves anything behind that
the next could notice, the interpreter ends, and the host starts another.
"""

import atexit
import ctypes
import gc
import io
import os
import resource
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from . import confine

_PR_SET_DUMPABLE, _PR_SET_CHILD_SUBREAPER = 4, 36
_LIMITS = [getattr(resource, name) for name in dir(resource) if name.startswith("RLIMIT_")]


def serve_forks(gate: int, run_job: Callable[[], None]) -> NoReturn:
    """Forks for each byte on `gate`, and sends one back when that fork has ended and left nothing behind."""
    prctl = ctypes.CDLL(None).prctl
    prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # So that an item's orphans show.
    prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)  # No item can then trace this process, or write to its memory.
    confine.refuse_lasting_objects()
    clean = _shared_state()
    while os.read(gate, 1):
        child = os.fork()
        if child == 0:
            os.close(gate)
            prctl(_PR_SET_DUMPABLE, 1, 0, 0, 0)
            if "numpy.random" in sys.modules:  # Or every item would draw the same numbers.
                sys.modules["numpy.random"].seed()
            run_job()
            _exit_quickly()
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status or _has_children() or _shared_state() != clean:
            os._exit(status if status >= 0 else 128 - status)
        os.write(gate, b"!")
    os._exit(0)


def _has_children() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


def _shared_state() -> list[object]:
    """What an item could change for the next, beyond its folders, which the host empties."""
    state: list[object] = [*map(resource.getrlimit, _LIMITS), os.sched_getaffinity(0), os.nice(0)]
    state += map(os.get_blocking, (0, 1, 2))
    for folder in ("/dev", "/dev/shm"):
        with suppress(OSError):
            state += [sorted(os.listdir(folder)), os.stat(folder).st_mode]  # noqa: PTH116, PTH208
    return state


def _exit_quickly() -> NoReturn:
    """Does what a script can notice of an interpreter's end, and skips the slow freeing of modules."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    vars(sys.modules["__main__"]).clear()
    gc.collect()
    for stream in [*(one for one in gc.get_objects() if isinstance(one, io.IOBase)), sys.stdout, sys.stderr]:
        with suppress(Exception):
            stream.flush()
    os._exit(0)
