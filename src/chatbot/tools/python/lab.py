"""Runs a run's scripts: in a sandbox or with the user's consent, and with the packages that they turn out to need."""

import sys
import threading
from collections.abc import Callable, Iterable
from pathlib import Path

from chatbot.errors import TaskError
from chatbot.events import Notice
from chatbot.sandbox import packages
from chatbot.sandbox.backends import NoSandbox
from chatbot.sandbox.base import Sandbox
from chatbot.sandbox.detect import NoWorkingSandbox, find_sandbox
from chatbot.sandbox.environment import Generation, PackageEnvironment
from chatbot.sandbox.process import Limits
from chatbot.sandbox.script import Confinement, Execution, Script, run_script
from chatbot.tools.base import RunContext
from chatbot.tools.python.source import imported_modules

_MOST_INSTALLED_BYTES = 1e9
_MOST_RUNS = 6


class Lab:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._environment = PackageEnvironment(context.settings.cache, context.cancel)
        self._bytes_left = _MOST_INSTALLED_BYTES
        self._install_lock = threading.Lock()
        self._sandbox_lock = threading.Lock()
        self._sandbox: Sandbox | TaskError | None = None

    def confinement(self) -> Confinement:
        """Raises TaskError if code may not run here."""
        with self._sandbox_lock:
            self._sandbox = self._sandbox or self._choose_sandbox()
        if isinstance(self._sandbox, TaskError):
            raise self._sandbox
        settings = self._context.settings
        limits = Limits(settings.timeout, settings.memory_mb, settings.max_processes, settings.max_file_mb)
        return Confinement(self._sandbox, limits, settings.allow_network, self._context.cancel)

    def run(self, script: Script, keep_in: Path, installed: list[str], tell: Callable[[str], None]) -> Execution:
        """Adds to `installed` the packages that it installs."""
        confinement = self.confinement()
        with self._environment.lease() as generation:
            missing = self._installable(imported_modules(script.code), generation, script)
        for _ in range(_MOST_RUNS):
            if missing:
                self._install(missing, tell)
                installed += missing
            tell("running")
            with self._environment.lease() as generation:
                execution = run_script(script, generation, confinement, keep_in)
                missing = self._installable(_missing_modules(execution), generation, script)
                if not missing and not self._mend_environment(execution, generation):
                    break
        return execution

    def _choose_sandbox(self) -> Sandbox | TaskError:
        if self._context.settings.no_sandbox:
            return NoSandbox()
        try:
            return find_sandbox(self._context.settings.sandbox)
        except NoWorkingSandbox as reasons:
            problem = f"No sandbox works here ({reasons})."
            if self._context.agrees(f"{problem} Run code with access to all your files and the network?"):
                return NoSandbox()
            return TaskError("permanent", "NoSandbox", f"{problem} Install bubblewrap, or pass --no-sandbox.")

    def _installable(self, modules: Iterable[str], generation: Generation, script: Script) -> list[str]:
        own = {name.partition("/")[0].removesuffix(".py") for name in script.files} | sys.stdlib_module_names
        absent = [module for module in modules if module not in own and not generation.has(module)]
        wanted = dict.fromkeys(packages.WELL_KNOWN[module] for module in absent if module in packages.WELL_KNOWN)
        return [package for package in wanted if package not in generation.requested]

    def _install(self, names: list[str], tell: Callable[[str], None]) -> None:
        tell(f"installing {', '.join(names)}")
        with self._install_lock:
            self._bytes_left -= self._environment.install(names, self._bytes_left, tell)

    def _mend_environment(self, execution: Execution, generation: Generation) -> bool:
        if execution.succeeded or execution.exit.exceeded or generation.is_intact():
            return False
        self._context.emit(Notice("The tasks' packages are damaged; installing them again."))
        self._environment.rebuild(generation)
        return True


def _missing_modules(execution: Execution) -> list[str]:
    crash = execution.report and execution.report.crash
    if not crash or not crash.is_import_error:
        return []
    module = (crash.missing_module or "").partition(".")[0] or packages.named_in(crash.message)
    return [module] if module else []
