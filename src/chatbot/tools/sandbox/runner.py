"""The interface of whatever runs scripts: this machine, or a Ray cluster."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from chatbot.tools.sandbox.host import ScriptRequest, ScriptResult
    from chatbot.tools.sandbox.script import Script


class ScriptRunner(Protocol):
    """Runs scripts. The rest of an attempt, model calls included, stays in the process that owns the run."""

    @property
    def cores(self) -> int:
        """How many scripts it can keep busy."""

    def check(self) -> None:
        """Raises TaskError if code may not run there."""

    def expecting(self, script: "Script", keep_in: Path) -> AbstractContextManager[None]:
        """Prepares for a script whose code is still being written, and which will be run within the block."""

    def run(self, request: "ScriptRequest", keep_in: Path, tell: Callable[[str], None]) -> "ScriptResult":
        """Runs a script. If it succeeds, the files that it made are moved to `keep_in`."""
