"""Starts, finds and stops the background servers, one for each model file.

A server's folder holds `alive` (locked for as long as it lives), `address.json` (written once it is ready), `busy`
(share-locked during each call, and touched after it), `start` (locked by whoever starts it), `prefixes/` and
`server.log`.
"""

import hashlib
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from chatbot.common import redaction, system
from chatbot.common.errors import ModelError
from chatbot.llm.local.prefixes import Prefixes

_LONGEST_START = 300
_LONGEST_STOP = 10
_PACKAGE_PARENT = Path(__file__).resolve().parents[3]


@dataclass(frozen=True)
class Address:
    url: str
    key: str = field(repr=False)
    model: str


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
        if not self._is_alive():
            return None
        try:
            address = Address(**json.loads((self._folder / "address.json").read_bytes()))
        except FileNotFoundError:
            return None
        redaction.hide(address.key)
        return address

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keeps the server from exiting as idle."""
        self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        with system.locked(self._folder / "busy", shared=True):
            try:
                yield
            finally:
                (self._folder / "busy").touch()

    def start(self, model: Path, context_tokens: int, idle_seconds: float) -> Address:
        """Starts the server, unless another process has, and waits until it is ready."""
        with system.locked(self._folder / "start"):
            child = None if self._is_alive() else self._spawn(model, context_tokens, idle_seconds)
            deadline = time.monotonic() + _LONGEST_START
            while (address := self.address()) is None:
                gone = child.returncode is not None if child else not self._is_alive()
                if gone or time.monotonic() > deadline:
                    raise ModelError(
                        "permanent",
                        "LocalModel",
                        f"The local model {model.stem} did not start; see {self._folder / 'server.log'}. "
                        "It may be damaged, or too large for this machine's memory.",
                    )
                time.sleep(0.05)
            return address

    def prefixes(self, model: Path, address: Address) -> Prefixes:
        return Prefixes(self._folder, model, address.url, address.key)

    def stop(self) -> bool:
        """Stops the server. Returns whether it was running."""
        if not self._is_alive():
            return False
        # The lock proves that the id is still the server's. It holds nothing that needs saving.
        with suppress(ProcessLookupError, ValueError):
            os.kill(int((self._folder / "alive").read_text()), signal.SIGKILL)
        deadline = time.monotonic() + _LONGEST_STOP
        while self._is_alive() and time.monotonic() < deadline:
            time.sleep(0.02)
        return True

    def _is_alive(self) -> bool:
        return system.is_locked(self._folder / "alive")

    def _spawn(self, model: Path, context_tokens: int, idle_seconds: float) -> subprocess.Popen[bytes]:
        (self._folder / "address.json").unlink(missing_ok=True)
        (self._folder / "alive").write_text("")
        arguments = [str(value) for value in (self._folder, model, context_tokens, idle_seconds)]
        # Huge pages help, since every token sweeps all the weights.
        env = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"} | system.variables_without_keys()
        command = [sys.executable, "-m", "chatbot.llm.local.server", *arguments]
        with (self._folder / "server.log").open("wb") as log:
            # From there it finds the package in a bare checkout, and nothing in the user's folder.
            return system.start_detached(command, log, cwd=_PACKAGE_PARENT, env=env)
