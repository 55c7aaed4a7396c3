"""Starts, finds and stops the background servers, one for each model file.

A server's folder holds `alive` (locked for as long as it lives), `address.json` (written once it is ready), `busy`
(share-locked during each call, and touched before and after it), `start` (locked by whoever starts it), `timings.json`,
`prefixes/` and `server.log`.
"""

import hashlib
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel

from chatbot.common import redaction, system
from chatbot.common.errors import ModelError
from chatbot.llm.local import builds
from chatbot.llm.local.instance import Address
from chatbot.llm.local.prefixes import Prefixes
from chatbot.llm.local.speed import Timings

_LONGEST_START = 900
PACKAGE_PARENT = Path(__file__).resolve().parents[3]
"""Background processes start here, where they find the package in a bare checkout, and nothing of the user's."""


class ServerSettings(BaseModel, defer_build=True):
    model: Path
    cache: Path
    context_tokens: int
    idle_seconds: float
    only_wheel: bool
    may_compile: bool
    reads_ahead: bool

    def builds(self) -> list[builds.Build]:
        return builds.available(self.cache, only_wheel=self.only_wheel)


class ServerProcess:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @classmethod
    def of(cls, cache: Path, model: Path) -> "ServerProcess":
        return cls(cache / "local" / hashlib.sha256(bytes(model.resolve())).hexdigest()[:12])

    @classmethod
    def all(cls, cache: Path) -> list["ServerProcess"]:
        return [cls(folder) for folder in sorted((cache / "local").glob("*/"))]

    def address(self) -> Address | None:
        """The server's address, if it is running and ready."""
        if not self.is_alive():
            return None
        try:
            address = Address(**json.loads((self._folder / "address.json").read_bytes()))
        except FileNotFoundError:
            return None
        redaction.hide(address.key)
        return address

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keeps the server from reading ahead, and from exiting as idle."""
        self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        (self._folder / "busy").touch()
        with system.locked(self._folder / "busy", shared=True):
            try:
                yield
            finally:
                (self._folder / "busy").touch()

    def start(self, settings: ServerSettings) -> Address:
        """Starts the server, unless another process has, and waits until it is ready."""
        with system.locked(self._folder / "start"):
            child = None if self.is_alive() else self._spawn(settings)
            deadline = time.monotonic() + _LONGEST_START
            while (address := self.address()) is None:
                gone = child.returncode is not None if child else not self.is_alive()
                if gone or time.monotonic() > deadline:
                    raise ModelError(
                        "permanent",
                        "LocalModel",
                        f"The local model {settings.model.stem} did not start; see {self._folder / 'server.log'}. "
                        "It may be damaged, or too large for this machine's memory.",
                    )
                time.sleep(0.05)
            return address

    def prefixes(self, model: Path, address: Address) -> Prefixes:
        return Prefixes(self._folder, model, address)

    def timings(self) -> Timings:
        return Timings(self._folder)

    def stop(self) -> bool:
        """Stops the server, which holds nothing that needs saving. Returns whether it was running."""
        return system.kill_holder(self._folder / "alive")

    def is_alive(self) -> bool:
        return system.is_locked(self._folder / "alive")

    def _spawn(self, settings: ServerSettings) -> subprocess.Popen[bytes]:
        (self._folder / "address.json").unlink(missing_ok=True)
        (self._folder / "alive").write_text("")
        command = [sys.executable, "-m", "chatbot.llm.local.server", str(self._folder), settings.model_dump_json()]
        with (self._folder / "server.log").open("wb") as log:
            return system.start_detached(command, log, cwd=PACKAGE_PARENT, env=system.variables_without_keys())
