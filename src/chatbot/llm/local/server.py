"""The background process that keeps the fastest build of llama.cpp serving one model, until it has been idle.

While no one needs the model, it reads the prompts that it has not read yet.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from chatbot.common import system
from chatbot.llm.local import compiler, instance, speed
from chatbot.llm.local.builds import Build
from chatbot.llm.local.instance import BuildFailed
from chatbot.llm.local.prefixes import FOLDER, Prefixes
from chatbot.llm.local.process import ServerSettings

_QUIET_SECONDS = 10  # A shorter pause is likely to be a script's, which needs the processor.


class Server:
    def __init__(self, folder: Path, settings: ServerSettings) -> None:
        self._folder = folder
        self._settings = settings
        self._arguments = settings.model, settings.context_tokens, folder / FOLDER

    def run(self) -> None:
        """Serves with the fastest build that starts."""
        (self._folder / FOLDER).mkdir(exist_ok=True)
        builds, timings = self._settings.builds(), speed.Timings(self._folder)
        for build in timings.untimed(builds):
            timings.record(build, self._time(build))
        for build in timings.fastest_first(builds):
            try:
                with instance.running(build, *self._arguments) as (process, address):
                    prefixes = Prefixes(self._folder, self._settings.model, address)
                    prefixes.restore()
                    system.write_atomically(self._folder / "address.json", json.dumps(asdict(address)).encode(), 0o600)
                    self._wait_until_idle(process, prefixes.read_ahead() if self._settings.reads_ahead else iter(()))
                    return
            except BuildFailed as error:
                print(f"{build.name}: {error}", flush=True)

    def _time(self, build: Build) -> speed.Speed | None:
        try:
            with instance.running(build, *self._arguments) as (_, address):
                return speed.measure(address)
        except BuildFailed as error:
            print(f"{build.name}: {error}", flush=True)
            return None

    def _wait_until_idle(self, process: subprocess.Popen[bytes], reading: Iterator[bool]) -> None:
        """Exits once no call has come for a while. Returns if llama.cpp dies, or the cache is deleted."""
        busy, began = self._folder / "busy", time.time()
        while (self._folder / "address.json").exists() and process.poll() is None:
            has_read = False
            with suppress(OSError), system.locked(busy, wait=False):
                last_use = busy.stat().st_mtime
                if time.time() - max(last_use, began) > self._settings.idle_seconds:
                    self._exit()
                has_read = time.time() - last_use > _QUIET_SECONDS and next(reading, False)
            if not has_read:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(min(self._settings.idle_seconds / 4, 5))

    def _exit(self) -> None:
        """It is called with `busy` locked, so that no call can begin meanwhile."""
        (self._folder / "address.json").unlink()
        if self._settings.may_compile:
            compiler.start(self._settings.cache)
        os._exit(0)


if __name__ == "__main__":
    with system.holding_pid(Path(sys.argv[1], "alive")):
        Server(Path(sys.argv[1]), ServerSettings.model_validate_json(sys.argv[2])).run()
