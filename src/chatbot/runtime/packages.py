"""Installs the packages that a script imports, as far as the run is allowed to."""

import difflib
import re
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from chatbot.common.config import Settings
from chatbot.common.source import imported_modules
from chatbot.events import Listener, Notice
from chatbot.runtime.sandbox import allowlist
from chatbot.runtime.sandbox.channel import Serve, refuse
from chatbot.runtime.sandbox.host import ScriptRequest, ScriptResult, ScriptRunner, Tell
from chatbot.runtime.sandbox.script import Execution, Script

_NAME = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9._-]{0,98}[A-Za-z0-9])?")
_PIP_LINE = re.compile(r"#.*?\bpip3? install (.+)")
_MOST_RUNS = 6


class Installer:
    """Runs scripts, and installs the packages that they turn out to need."""

    def __init__(
        self,
        scripts: ScriptRunner,
        settings: Settings,
        emit: Listener,
        agrees: Callable[[str], bool],
        package_for: Callable[[str], str | None],
    ) -> None:
        """`agrees` asks the user a question. `package_for` gives the package that a module came from before, if any."""
        self._scripts = scripts
        self._settings = settings
        self._emit = emit
        self._agrees = agrees
        self._learned_package = package_for
        self._answers: dict[str, bool] = {}
        self._asking = threading.Lock()

    def run(
        self, script: Script, keep_in: Path, provided: dict[str, str], tell: Tell, serve: Serve = refuse
    ) -> Execution:
        """Runs a script, again after each install. Adds to `provided` the package installed for each missing import."""
        allowed = self._for_imports(script)
        for _ in range(_MOST_RUNS):
            script_result = self._scripts.run(ScriptRequest(script, allowed), keep_in, tell, serve)
            provided |= script_result.installed
            if script_result.was_rebuilt:
                self._emit(Notice("The tasks' packages were damaged, and have been installed again."))
            elif more := self._for_failure(script_result, script):
                allowed |= more
            else:
                break
        return script_result.execution

    def _for_imports(self, script: Script) -> dict[str, str]:
        """The well-known packages to install before the script runs. Others need a failed import first."""
        return self._choose([m for m in imported_modules(script.code) if m in allowlist.WELL_KNOWN], script, [])

    def _for_failure(self, script_result: ScriptResult, script: Script) -> dict[str, str]:
        return self._choose([script_result.lacking] if script_result.lacking else [], script, script_result.present)

    def _choose(self, modules: list[str], script: Script, present: list[str]) -> dict[str, str]:
        if self._settings.install == "off" or not modules:
            return {}
        own = {name.partition("/")[0].removesuffix(".py") for name in script.files} | sys.stdlib_module_names
        chosen = {module: self._package_for(module, script.code) for module in modules if module not in own}
        return {module: name for module, name in chosen.items() if name not in present and self._is_allowed(name)}

    def _package_for(self, module: str, code: str) -> str:
        if module in allowlist.WELL_KNOWN:
            return allowlist.WELL_KNOWN[module]
        words = [word for line in _PIP_LINE.findall(code) for word in line.split() if _NAME.fullmatch(word)]
        named = [word for word in words if word.lower() not in allowlist.WELL_KNOWN.values()]
        nearest = difflib.get_close_matches(module, named, n=1, cutoff=0)
        return (nearest[0] if nearest else self._learned_package(module) or module).lower()

    def _is_allowed(self, package: str) -> bool:
        if package in allowlist.WELL_KNOWN.values():
            return True
        if not _NAME.fullmatch(package):
            return False
        with self._asking:
            if package not in self._answers:
                question = f"The code needs {package}, which is not a well-known package. Install it?"
                self._answers[package] = self._settings.allow_any_package or self._agrees(question)
            return self._answers[package]
