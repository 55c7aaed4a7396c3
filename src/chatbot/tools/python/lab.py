"""Runs a run's scripts: in a sandbox or with the user's consent, and with the packages that they turn out to need."""

import threading
from collections.abc import Callable
from pathlib import Path

from chatbot.errors import TaskError
from chatbot.events import Notice
from chatbot.sandbox.backends import NoSandbox
from chatbot.sandbox.base import Sandbox
from chatbot.sandbox.detect import NoWorkingSandbox, find_sandbox
from chatbot.sandbox.environment import Generation, PackageEnvironment
from chatbot.sandbox.process import Limits
from chatbot.sandbox.script import Confinement, Execution, Script, run_script
from chatbot.tools.base import RunContext
from chatbot.tools.python.installer import Installer

_MOST_RUNS = 6


class Lab:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._may_install = context.settings.install == "on"
        self._environment = PackageEnvironment(context.settings.cache, context.cancel, may_install=self._may_install)
        self._installer = Installer(context, self._environment)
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
        reply = self._context.user.reply if self._context.user else None
        return Confinement(self._sandbox, limits, settings.allow_network, self._context.cancel, reply)

    def run(self, script: Script, keep_in: Path, provided: dict[str, str], tell: Callable[[str], None]) -> Execution:
        """Adds to `provided` the package that it installs for each missing import."""
        confinement = self.confinement()
        with self._environment.lease() as generation:
            wanted = self._installer.foreseen(script, generation)
        for _ in range(_MOST_RUNS):
            if wanted:
                self._installer.install(wanted.values(), tell)
                provided |= wanted
            tell("running")
            with self._environment.lease() as generation:
                execution = run_script(script, generation, confinement, keep_in)
                wanted = self._installer.lacking(execution.crash, script, generation)
                if not wanted and not self._mend_environment(execution, generation):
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

    def _mend_environment(self, execution: Execution, generation: Generation) -> bool:
        if execution.succeeded or execution.exit.exceeded or not self._may_install or generation.is_intact():
            return False
        self._context.emit(Notice("The tasks' packages are damaged; installing them again."))
        self._environment.rebuild(generation)
        return True
