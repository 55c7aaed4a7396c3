"""Decides which package stands for a missing import, and whether a run may have it."""

import difflib
import re
import sys
import threading
from collections.abc import Callable, Iterable

from chatbot.sandbox import packages
from chatbot.sandbox.environment import Generation, PackageEnvironment
from chatbot.sandbox.report import Crash
from chatbot.sandbox.script import Script
from chatbot.source import imported_modules
from chatbot.tools.base import RunContext

_MOST_INSTALLED_BYTES = 1e9
_NAME = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9._-]{0,98}[A-Za-z0-9])?")
_PIP_LINE = re.compile(r"#.*?\bpip3? install (.+)")


class Installer:
    """Both `foreseen` and `lacking` give the package to install for each module."""

    def __init__(self, context: RunContext, environment: PackageEnvironment) -> None:
        self._context = context
        self._environment = environment
        self._bytes_left = _MOST_INSTALLED_BYTES
        self._answers: dict[str, bool] = {}
        self._installing, self._asking = threading.Lock(), threading.Lock()

    def foreseen(self, script: Script, generation: Generation) -> dict[str, str]:
        """Before the script runs. Only a real failure is worth a question to the user."""
        known = [module for module in imported_modules(script.code) if module in packages.WELL_KNOWN]
        return self._choose(known, script, generation)

    def lacking(self, crash: Crash | None, script: Script, generation: Generation) -> dict[str, str]:
        if not crash or not crash.is_import_error:
            return {}
        module = (crash.missing_module or "").partition(".")[0] or packages.named_in(crash.message)
        return self._choose([module] if module else [], script, generation)

    def install(self, names: Iterable[str], tell: Callable[[str], None]) -> None:
        names = list(dict.fromkeys(names))
        tell(f"installing {', '.join(names)}")
        with self._installing:
            self._bytes_left -= self._environment.install(names, self._bytes_left, tell)

    def _choose(self, modules: list[str], script: Script, generation: Generation) -> dict[str, str]:
        if self._context.settings.install == "off":
            return {}
        own = {name.partition("/")[0].removesuffix(".py") for name in script.files} | sys.stdlib_module_names
        absent = [module for module in modules if module not in own and not generation.has(module)]
        chosen = {module: self._package_for(module, script.code) for module in absent}
        return {m: name for m, name in chosen.items() if name not in generation.requested and self._is_allowed(name)}

    def _package_for(self, module: str, code: str) -> str:
        if module in packages.WELL_KNOWN:
            return packages.WELL_KNOWN[module]
        words = [word for line in _PIP_LINE.findall(code) for word in line.split() if _NAME.fullmatch(word)]
        named = [word for word in words if word.lower() not in packages.WELL_KNOWN.values()]
        nearest = difflib.get_close_matches(module, named, n=1, cutoff=0)
        return (nearest[0] if nearest else self._context.learner.package_for(module) or module).lower()

    def _is_allowed(self, package: str) -> bool:
        if package in packages.WELL_KNOWN.values():
            return True
        if not _NAME.fullmatch(package):
            return False
        with self._asking:
            if package not in self._answers:
                question = f"The code needs {package}, which is not a well-known package. Install it?"
                self._answers[package] = self._context.settings.allow_any_package or self._context.agrees(question)
            return self._answers[package]
