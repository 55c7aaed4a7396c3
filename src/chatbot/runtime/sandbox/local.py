"""Runs scripts on this machine: in a sandbox, or without one if the user agrees."""

import threading
from pathlib import Path

from chatbot.common.cancellation import Cancellation
from chatbot.common.config import Settings
from chatbot.common.errors import TaskError
from chatbot.common.system import usable_cores
from chatbot.models.user import User
from chatbot.runtime.sandbox.backends import NoSandbox
from chatbot.runtime.sandbox.base import Sandbox
from chatbot.runtime.sandbox.channel import Serve
from chatbot.runtime.sandbox.detect import NoWorkingSandbox, find_sandbox
from chatbot.runtime.sandbox.host import ScriptHost, ScriptRequest, ScriptResult, Tell
from chatbot.runtime.sandbox.process import Limits
from chatbot.runtime.sandbox.script import Confinement, Script


def limits_of(settings: Settings) -> Limits:
    return Limits(settings.timeout, settings.memory_mb, settings.max_processes, settings.max_file_mb)


class LocalScriptRunner:
    def __init__(self, settings: Settings, cancel: Cancellation, user: User | None) -> None:
        self.cores = min(usable_cores(), settings.workers)
        self._settings = settings
        self._cancel = cancel
        self._user = user
        self._host = ScriptHost(settings.cache, cancel, may_install=settings.install == "on")
        self._lock = threading.Lock()
        self._sandbox: Sandbox | TaskError | None = None

    def check(self) -> None:
        self._confinement()

    def expect(self, script: Script, keep_in: Path, number: int) -> None:
        self._host.expect(script, self._confinement(), keep_in, number)

    def run(self, request: ScriptRequest, keep_in: Path, tell: Tell, serve: Serve) -> ScriptResult:
        return self._host.run(request, self._confinement(), keep_in, tell, serve)

    def close(self) -> None:
        self._host.close()

    def _confinement(self) -> Confinement:
        with self._lock:
            self._sandbox = self._sandbox or self._choose_sandbox()
        if isinstance(self._sandbox, TaskError):
            raise self._sandbox
        reply = self._user.reply if self._user else None
        return Confinement(self._sandbox, limits_of(self._settings), self._settings.allow_network, self._cancel, reply)

    def _choose_sandbox(self) -> Sandbox | TaskError:
        if self._settings.no_sandbox:
            return NoSandbox()
        try:
            return find_sandbox(self._settings.sandbox)
        except NoWorkingSandbox as reasons:
            problem = f"No sandbox works here ({reasons})."
            if self._user and self._user.confirm(f"{problem} Run code with access to all your files and the network?"):
                return NoSandbox()
            return TaskError("permanent", "NoSandbox", f"{problem} Install bubblewrap, or pass --no-sandbox.")
