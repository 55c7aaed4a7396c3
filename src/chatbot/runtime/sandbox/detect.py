"""Finds a sandbox that works, by really running each: Docker and some distributions block what is installed."""

import functools
import subprocess
import sys

from chatbot.common import temporary
from chatbot.common.text import one_line
from chatbot.runtime.sandbox.backends import Bubblewrap, Landlock, Seatbelt
from chatbot.runtime.sandbox.base import BASE_PYTHON, Access, Sandbox, base_folders

_SANDBOXES: dict[str, Sandbox] = {sandbox.name: sandbox for sandbox in (Bubblewrap(), Landlock(), Seatbelt())}
_PROBE = """
import sys
open("inside", "w").close()
try:
    open(sys.argv[1])
except OSError:
    print("confined")
"""


class NoWorkingSandbox(Exception):
    """The message says what stopped each one."""


def find_sandbox(wanted: str) -> Sandbox:
    """The first sandbox that works. `wanted` is a sandbox's name, or "auto"."""
    usual = ["sandbox-exec"] if sys.platform == "darwin" else ["bubblewrap", "landlock"]
    problems = []
    for name in usual if wanted == "auto" else [wanted]:
        problem = _probe(name)
        if problem is None:
            return _SANDBOXES[name]
        problems.append(f"{name}: {problem}")
    raise NoWorkingSandbox("; ".join(problems))


@functools.cache
def _probe(name: str) -> str | None:
    with temporary.folder() as folder:
        access = Access(BASE_PYTHON, base_folders(), folder / "work", folder / "scratch")
        access.work.mkdir()
        (access.scratch / "tmp").mkdir(parents=True)
        (folder / "outside").touch()
        command = [str(access.python), "-I", "-S", "-c", _PROBE, str(folder / "outside")]
        try:
            done = subprocess.run(
                _SANDBOXES[name].wrap(command, access),
                cwd=access.work,
                env={},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=30,
            )
        except FileNotFoundError:
            return "not installed"
        except (OSError, subprocess.TimeoutExpired) as error:
            return one_line(str(error))
    if done.stdout.strip() == "confined":
        return None
    return one_line(done.stderr.strip().rpartition("\n")[2]) or "it does not confine"
