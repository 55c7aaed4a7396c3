"""Runs one script, or one cell after another: sets up its folder, confines it, and collects what it made."""

import json
import shutil
import socket
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from chatbot.common import temporary
from chatbot.common.cancellation import Cancellation
from chatbot.common.system import usable_cores
from chatbot.runtime.sandbox.base import CHILD, Access, Sandbox, base_folders
from chatbot.runtime.sandbox.channel import Serve
from chatbot.runtime.sandbox.environment import Generation
from chatbot.runtime.sandbox.folder import WorkingFolder, empty, is_regular, linked_files, marks_of, mount_points
from chatbot.runtime.sandbox.process import AskUser, Exit, LimitedProcess, Limits
from chatbot.runtime.sandbox.report import Crash, Report, read_report

_START = "from _ask.runtime import main; main()"  # See child/startup/sitecustomize.py.
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMEXPR_NUM_THREADS")


@dataclass(frozen=True)
class Input:
    """A need's result as JSON, with the file that holds its exact value, if any. An item's value is at `index` in it.

    With `keys`, the script gets a list of results as a dict, without the missing ones.
    """

    result: Any
    value_file: Path | None = None
    index: int | None = None
    keys: list[Any] | None = None

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"value_file": self.value_file and str(self.value_file)}


@dataclass(frozen=True)
class Script:
    """A script and its inputs. With `lenient`, a value that the code only printed or plotted is taken as its result.

    `loadable` tells `load` how to read each file; see `child/tables.py`. With `cell_line`, the code is a task's cells
    so far, and only the last is new: it starts on that line, and gives no result.
    """

    code: str
    inputs: Mapping[str, Input] = field(default_factory=dict)
    files: Mapping[str, Path] = field(default_factory=dict)
    lenient: bool = False
    loadable: Mapping[str, Any] = field(default_factory=dict)
    item: Input | None = None
    cell_line: int | None = None

    @property
    def loadable_files(self) -> list[str]:
        """The files whose content it may get from the host or the cache, without opening them."""
        return [*self.loadable, *(t["file"] for entry in self.loadable.values() for t in entry.get("tables", ()))]

    @property
    def value_files(self) -> list[Path]:
        """The files that it reads where they are: its needs' exact values, and its cached tables."""
        values = [given.value_file for given in [*self.inputs.values(), self.item] if given and given.value_file]
        return values + [
            Path(t["cached"]) for entry in self.loadable.values() for t in entry.get("tables", ()) if "cached" in t
        ]


@dataclass(frozen=True)
class Execution:
    """A finished script. `report` is None if the process ended without writing one."""

    exit: Exit
    report: Report | None
    files: dict[str, Path] = field(default_factory=dict)
    value_file: Path | None = None
    opened: list[str] = field(default_factory=list)
    """The names of those of its files that it is known to have read."""
    may_have_read: list[str] = field(default_factory=list)
    """The names of those of its files that it is not known to have left alone."""

    @property
    def crash(self) -> Crash | None:
        return self.report.crash if self.report else None

    @property
    def succeeded(self) -> bool:
        return self.exit.exceeded is None and self.report is not None and self.report.crash is None


@dataclass(frozen=True)
class Confinement:
    sandbox: Sandbox
    limits: Limits
    network: bool
    cancel: Cancellation
    reply: AskUser | None = None


class ScriptProcess:
    """A sandboxed interpreter that has a script's files, and imports the modules `ahead` while it waits for code."""

    def __init__(
        self,
        script: Script,
        packages: Generation,
        confinement: Confinement,
        keep_in: Path,
        ahead: Sequence[str] = (),
        *,
        forks: bool = False,
    ) -> None:
        """One that `forks` runs each script in a copy of itself, and so can be given another by `take`."""
        self._forks = forks
        self._access = _readable(script), packages, confinement
        self._given = dict(script.files), set(script.value_files), packages
        self._confinement = confinement
        self._lines_run: list[str] = []
        keep_in.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            folder = stack.enter_context(temporary.folder(keep_in.parent, "running-"))
            self._scratch = scratch = folder / "scratch"
            self._printed = folder / "printed.txt"
            self._folders = [Path(folder, "work"), scratch, scratch / "tmp"]
            for path in self._folders:
                path.mkdir()
            self._work = work = WorkingFolder(self._folders[0], script.files)
            read = [*base_folders(), packages.folder, *self._access[0]]
            access = Access(packages.python, read, work.path, scratch, confinement.network)
            self._folders += mount_points([*access.readable, work.path, scratch], scratch / "tmp") if forks else []
            self._marks = marks_of(self._folders) if forks else []
            self._gate, theirs = (stack.enter_context(end) for end in socket.socketpair())
            command = [str(packages.python), "-s", "-P", "-B", "-u", "-X", "utf8", "-c", _START, str(scratch)]
            wrapped = confinement.sandbox.wrap(
                [*command, str(theirs.fileno()), "fork" if forks else "once", *ahead], access
            )
            limits = confinement.limits
            env = _variables(packages, scratch, limits)
            self._process = LimitedProcess(
                packages.python, wrapped, work.path, env, limits, confinement.reply, theirs.fileno(), self._printed
            )
            stack.callback(self._process.close)
            self.close = stack.pop_all().close

    def serves(self, script: Script, packages: Generation) -> bool:
        """Whether this process can run the script. After running cells, it can run only the next cell."""
        earlier = script.code.split("\n")[: script.cell_line - 1] if script.cell_line else None
        is_next = not self._lines_run or self._lines_run == earlier
        return is_next and self._given == (dict(script.files), set(script.value_files), packages)

    def take(self, script: Script, packages: Generation, confinement: Confinement) -> bool:
        """Empties its folders, and fills them for another script. Returns False if it cannot serve that script."""
        try:
            is_fit = self._access == (_readable(script), packages, confinement) and self._process.is_running
            if not is_fit or marks_of(self._folders) != self._marks:
                return False
            empty(self._folders)
        except OSError:  # The last script took away a folder, or the right to it.
            return False
        self._work, self._lines_run = WorkingFolder(self._folders[0], script.files), []
        return True

    def run(self, script: Script, keep_in: Path, serve: Serve) -> Execution:
        """Runs a script, and moves its files to `keep_in`; or runs a cell, which leaves the process alive."""
        scratch = self._scratch
        for name in ("job.json", "report.json", "stuck.json"):  # An earlier cell may have left links in their place.
            (scratch / name).unlink(missing_ok=True)
        job = _job(script) | {"seconds": self._confinement.limits.seconds, "lines_done": len(self._lines_run)}
        with (scratch / "job.json").open("x") as file:
            file.write(json.dumps(job))
        self._gate.send(b"!")
        pause = self._gate if script.cell_line or self._forks else None
        ended = self._process.wait(self._confinement.cancel, serve, pause)
        report = read_report(scratch / ("stuck.json" if ended.exceeded == "time" else "report.json"))
        self._lines_run = script.code.split("\n")
        execution = Execution(ended, report)
        if report is None or not execution.succeeded or script.cell_line:
            return execution
        were_read = self._work.were_read()
        recorded = {read.file for read in report.reads}
        opened = [name for name in script.files if were_read.get(name) or name in recorded]
        # A file's size or its name may be enough to go by, and the host reads some files for `load`.
        suspected = {*opened, *report.files_touched, *script.loadable_files}
        may_have_read = [name for name in sorted(script.files) if were_read.get(name) is not False or name in suspected]
        shutil.rmtree(keep_in, ignore_errors=True)
        files = {name: _move(path, keep_in / "files" / name) for name, path in self._work.new_files().items()}
        if self._printed.exists():
            files.setdefault(self._printed.name, _move(self._printed, keep_in / self._printed.name))
        value = scratch / "value.pickle"
        value_file = _move(value, keep_in / value.name) if is_regular(value) else None
        return Execution(ended, report, files, value_file, opened, may_have_read)


def _readable(script: Script) -> list[Path]:
    return [*linked_files(script.files).values(), *script.value_files]


def _job(script: Script) -> dict[str, Any]:
    return {
        "code": script.code,
        "inputs": {name: given.as_json() for name, given in script.inputs.items()},
        "item": script.item and script.item.as_json(),
        "lenient": script.lenient,
        "loadable": script.loadable,
        "files": list(script.files),
        "cell_line": script.cell_line,
    }


def _variables(packages: Generation, scratch: Path, limits: Limits) -> dict[str, str]:
    """The whole environment: nothing of the user's is passed on."""
    return dict.fromkeys(_ONE_THREAD, "1") | {
        "PATH": f"{packages.python.parent}:/usr/bin:/bin",
        "PYTHONPATH": str(CHILD / "startup"),
        "HOME": str(scratch),
        "TMPDIR": str(scratch / "tmp"),
        "LANG": "C.UTF-8",
        "MPLBACKEND": "Agg",
        # DuckDB takes its limits from these. Without them it reads /proc/self/cgroup, and fails if it may not. Landlock
        # could open that to a script's forks only by opening the files of every process on the machine.
        "SLURM_CPUS_ON_NODE": str(usable_cores()),
        "SLURM_MEM_PER_NODE": str(limits.memory_mb),
    }


def _move(source: Path, target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target).chmod(0o644)
    return target
