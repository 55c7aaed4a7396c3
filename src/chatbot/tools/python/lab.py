"""Runs a run's scripts, wherever that is done, with the packages that they turn out to need."""

from pathlib import Path

from chatbot.events import Notice
from chatbot.sandbox.script import Execution, Script
from chatbot.sandbox.station import Order, Tell
from chatbot.tools.base import RunContext
from chatbot.tools.python.installer import Installer

_MOST_RUNS = 6


class Lab:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._installer = Installer(context)

    def run(self, script: Script, keep_in: Path, provided: dict[str, str], tell: Tell) -> Execution:
        """Adds to `provided` the package that is installed for each missing import."""
        allowed = self._installer.foreseen(script)
        for _ in range(_MOST_RUNS):
            delivery = self._context.site.run(Order(script, allowed), keep_in, tell)
            provided |= delivery.installed
            if delivery.was_rebuilt:
                self._context.emit(Notice("The tasks' packages were damaged, and have been installed again."))
            elif more := self._installer.lacking(delivery, script):
                allowed |= more
            else:
                break
        return delivery.execution
