"""Runs scripts on one machine, local or a Ray node, and installs the packages that they are allowed."""

import os
import re
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from chatbot.common.cancellation import Cancellation
from chatbot.common.source import imported_modules
from chatbot.runtime.sandbox import allowlist
from chatbot.runtime.sandbox.channel import Serve
from chatbot.runtime.sandbox.environment import Generation, PackageEnvironment
from chatbot.runtime.sandbox.script import Confinement, Execution, Script, ScriptProcess

_MOST_INSTALLED_BYTES = 1e9
_MOST_WAITING = 4
_CAN_FORK = sys.platform == "linux" and os.uname().machine in ("x86_64", "aarch64")
_IMPORTED_ONCE = ("numpy", "pandas")  # These are slow to import, and start no thread that a fork would lack.
_MAY_USE_TABLES = re.compile(r"(?<![\w.])(load|tables|sql|pandas|duckdb|pyarrow)\b")

Tell = Callable[[str], None]


@dataclass(frozen=True)
class ScriptRequest:
    """A script to run, and the `packages` that may be installed for it, by module name."""

    script: Script
    packages: Mapping[str, str]


@dataclass(frozen=True)
class ScriptResult:
    """A script's execution. `lacking` is a module that it failed to import; `present` lists the installed packages."""

    execution: Execution
    installed: dict[str, str] = field(default_factory=dict)
    lacking: str | None = None
    present: list[str] = field(default_factory=list)
    was_rebuilt: bool = False


class ScriptRunner(Protocol):
    """Runs scripts, here or on a Ray cluster. The rest of an attempt stays in the process that owns the run."""

    @property
    def cores(self) -> int:
        """How many scripts it can keep busy."""

    def check(self) -> None:
        """Raises TaskError if code may not run there."""

    def expect(self, script: Script, keep_in: Path, number: int) -> None:
        """Prepares for that many scripts with these files and inputs, whose code is still to be written."""

    def run(self, request: ScriptRequest, keep_in: Path, tell: Tell, serve: Serve) -> ScriptResult:
        """Runs a script. If it succeeds, the files that it made are moved to `keep_in`."""


class ScriptHost:
    """Runs the scripts of one run. Their installs share one size limit."""

    def __init__(self, cache: Path, cancel: Cancellation, *, may_install: bool) -> None:
        self._environment = PackageEnvironment(cache, cancel, may_install=may_install)
        self._may_install = may_install
        self._bytes_left = _MOST_INSTALLED_BYTES
        self._installing = threading.Lock()
        self._intact: set[Generation] = set()
        """The packages that have been found whole. Looking again after each failure would slow a job of many items."""
        self._waiting: list[ScriptProcess] = []
        """The processes that are ready for a script."""
        self._choosing = threading.Lock()
        self._live: dict[Path, ScriptProcess] = {}
        """The processes that hold tasks' variables from one cell to the next."""
        self._idle: list[ScriptProcess] = []
        """The processes that fork for items, between one item and the next."""

    def expect(self, script: Script, confinement: Confinement, keep_in: Path, number: int) -> None:
        """Starts processes, which import the libraries for tables, until that many are waiting for such a script."""
        self._environment.add_table_packages(lambda text: None)
        with self._environment.lease() as generation, self._choosing:
            alike = sum(process.serves(script, generation) for process in self._waiting)
            for _ in range(number - alike if generation.has("pandas") else 0):
                self._waiting.append(ScriptProcess(script, generation, confinement, keep_in, ["pandas", "duckdb"]))
            while len(self._waiting) > _MOST_WAITING:
                self._waiting.pop(0).close()

    def run(
        self, request: ScriptRequest, confinement: Confinement, keep_in: Path, tell: Tell, serve: Serve
    ) -> ScriptResult:
        if request.script.value_files or _MAY_USE_TABLES.search(request.script.code):
            self._environment.add_table_packages(tell)
        with self._environment.lease() as generation:
            wanted = {
                m: p for m, p in request.packages.items() if not generation.has(m) and p not in generation.requested
            }
        if names := list(dict.fromkeys(wanted.values())):
            tell(f"installing {', '.join(names)}")
            with self._installing:
                self._bytes_left -= self._environment.install(names, self._bytes_left, tell)
        tell("running")
        with self._environment.lease() as generation:
            execution = self._execute(request.script, generation, confinement, keep_in, serve)
            lacking, present = _lacking(execution, generation), generation.requested
            return ScriptResult(execution, wanted, lacking, present, self._mend(execution, generation))

    def close(self) -> None:
        while self._live:
            self._live.popitem()[1].close()
        for processes in (self._idle, self._waiting):
            while processes:
                processes.pop().close()

    def _execute(
        self, script: Script, generation: Generation, confinement: Confinement, keep_in: Path, serve: Serve
    ) -> Execution:
        """Runs a script or a cell. A failed cell ends its process, so that its partial changes reach no later cell."""
        if script.item and _CAN_FORK:
            return self._execute_item(script, generation, confinement, keep_in, serve)
        process = self._live.pop(keep_in, None)
        if process and not process.serves(script, generation):
            process.close()
            process = None
        process = process or self._take_waiting(script, generation)
        process = process or ScriptProcess(script, generation, confinement, keep_in, _to_import_ahead(script))
        with ExitStack() as stack:
            stack.callback(process.close)
            execution = process.run(script, keep_in, serve)
            if execution.succeeded and script.cell_line:
                self._live[keep_in] = process
                stack.pop_all()
            return execution

    def _take_waiting(self, script: Script, generation: Generation) -> ScriptProcess | None:
        with self._choosing:
            if process := next((one for one in self._waiting if one.serves(script, generation)), None):
                self._waiting.remove(process)
            return process

    def _execute_item(
        self, script: Script, generation: Generation, confinement: Confinement, keep_in: Path, serve: Serve
    ) -> Execution:
        process = None
        with suppress(IndexError):
            process = self._idle.pop()
        with ExitStack() as stack:
            if process:
                stack.callback(process.close)
            if process is None or not process.take(script, generation, confinement):
                stack.close()
                process = ScriptProcess(script, generation, confinement, keep_in, _to_import_ahead(script), forks=True)
                stack.callback(process.close)
            execution = process.run(script, keep_in, serve)
            if execution.report and not execution.exit.exceeded:
                self._idle.append(process)
                stack.pop_all()
            return execution

    def _mend(self, execution: Execution, generation: Generation) -> bool:
        """After a script's failure, rebuilds its packages if they are damaged. Returns whether it did."""
        if execution.succeeded or execution.exit.exceeded or not self._may_install or generation in self._intact:
            return False
        if generation.is_intact():
            self._intact.add(generation)
            return False
        self._environment.rebuild(generation)
        return True


def _to_import_ahead(script: Script) -> list[str]:
    return [module for module in imported_modules(script.code) if module in _IMPORTED_ONCE]


def _lacking(execution: Execution, generation: Generation) -> str | None:
    crash = execution.crash
    if not crash or not crash.is_import_error:
        return None
    module = (crash.missing_module or "").partition(".")[0] or allowlist.named_in(crash.message)
    return module if module and not generation.has(module) else None
