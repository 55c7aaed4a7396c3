"""Stays outside the sandbox, and ends a script's every process when it exits or when standard input closes.

Usage: supervise.py MEMORY_BYTES FILE_BYTES COMMAND...
"""

import _thread
import ctypes
import os
import resource
import signal
import sys
from contextlib import suppress

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def main(memory_bytes: int, file_bytes: int, command: list[str]) -> int:
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)  # Orphans become our children, so they are counted and ended.
    child = os.fork()
    if child == 0:
        _become(command, memory_bytes, file_bytes)
    with suppress(OSError):
        os.setpgid(child, child)  # The child does it too; whichever comes first.
    _thread.start_new_thread(_kill_when_input_closes, (child,))
    while (ended := os.wait())[0] != child:
        pass
    _kill_group(child)
    _kill_orphans()
    status = os.waitstatus_to_exitcode(ended[1])
    return status if status >= 0 else 128 - status


def _become(command: list[str], memory_bytes: int, file_bytes: int) -> None:
    os.setpgid(0, 0)
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    limits = {resource.RLIMIT_DATA: memory_bytes, resource.RLIMIT_FSIZE: file_bytes, resource.RLIMIT_CORE: 0}
    for limit, value in limits.items():
        with suppress(ValueError, OSError):  # It is already lower, or this is macOS.
            resource.setrlimit(limit, (value, value))
    os.execvp(command[0], command)


def _kill_when_input_closes(child: int) -> None:
    os.read(0, 1)
    _kill_group(child)


def _kill_group(leader: int) -> None:
    with suppress(OSError):
        os.killpg(leader, signal.SIGKILL)


def _kill_orphans() -> None:
    """Kills processes that left the group. The children of each are reparented to us in turn."""
    with suppress(OSError):  # Ends when no child is left, or where there is no /proc.
        while True:
            with open(f"/proc/self/task/{os.getpid()}/children") as listing:  # noqa: PTH123 - pathlib loads slowly
                for pid in listing.read().split():
                    os.kill(int(pid), signal.SIGKILL)
            os.wait()


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


if __name__ == "__main__":
    os._exit(main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]))
