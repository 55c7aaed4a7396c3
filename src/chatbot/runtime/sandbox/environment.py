"""The tasks' packages, kept apart from ask's own.

An environment is never changed. An install builds a new generation beside it (hard links make that cheap), and then
moves the `current` link. So a running script keeps its packages, and a killed install leaves only unused files.
"""

import csv
import hashlib
import os
import re
import secrets
import shutil
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

from chatbot.common import system
from chatbot.common.cancellation import Cancellation
from chatbot.common.errors import StoreError, TaskError
from chatbot.common.redaction import redact
from chatbot.common.text import one_line, size
from chatbot.runtime.sandbox.base import BASE_PYTHON
from chatbot.runtime.sandbox.own_packages import TABLE_PACKAGES, copy_missing, own_distributions

_DOWNLOADING = re.compile(r"Downloading (\S+) \(([\d.]+)(Ki|Mi|Gi)B\)")
_UNITS = {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30}
_NETWORK_TROUBLE = re.compile(r"failed to (fetch|download)|error sending request|timed out|dns error", re.IGNORECASE)


@dataclass(frozen=True)
class Generation:
    folder: Path

    @property
    def python(self) -> Path:
        return self.folder / "bin" / "python"

    @property
    def site_packages(self) -> Path:
        return self.folder / "lib" / f"python{sys.version_info[0]}.{sys.version_info[1]}" / "site-packages"

    @property
    def requested(self) -> list[str]:
        with suppress(OSError):
            return (self.folder / "requested.txt").read_text().split()
        return []

    def record_requested(self, packages: list[str]) -> None:
        (self.folder / "requested.txt").write_text("\n".join(packages))

    def has(self, module: str) -> bool:
        return (self.site_packages / module).is_dir() or any(self.site_packages.glob(f"{module}.*"))

    def is_usable(self) -> bool:
        return self.python.exists() and self.site_packages.is_dir() and (self.folder / "pyvenv.cfg").exists()

    def is_intact(self) -> bool:
        """Whether every file that its packages list is there, at its size."""
        try:
            return all(os.stat(path).st_size == length for path, length in self.listed_files())  # noqa: PTH116
        except (OSError, ValueError):
            return False

    def listed_files(self) -> Iterator[tuple[str, int]]:
        """Each file's path and size. There are thousands, and making a `Path` of each would take most of the time."""
        folder = self.site_packages
        for record in folder.glob("*.dist-info/RECORD"):
            for name, _, length in csv.reader(record.read_text().splitlines()):
                if length and not name.startswith(".."):
                    yield f"{folder}/{name}", int(length)


class PackageEnvironment:
    """The package environment. It is safe to use from many threads and processes at once."""

    def __init__(self, cache: Path, cancel: Cancellation, *, may_install: bool = True) -> None:
        identity = hashlib.sha256(f"{BASE_PYTHON} {sys.version}".encode()).hexdigest()[:12]
        self._root = cache / "packages" / identity
        self._downloads = cache / "packages" / "downloads"
        self._cancel = cancel
        self._may_install = may_install

    @contextmanager
    def lease(self) -> Iterator[Generation]:
        """The current generation, which is not cleared away until the block ends."""
        while True:
            generation = self._current()
            if generation is None or not generation.is_usable():
                self.rebuild(generation)
                continue
            with system.locked(generation.folder / "lease", shared=True):
                if generation.is_usable():
                    yield generation
                    return

    def install(self, packages: Collection[str], most_bytes: float, on_progress: Callable[[str], None]) -> int:
        """Adds packages, as wheels only, so that no stranger's build script runs. Returns the bytes added."""
        with system.locked(self._root / "lock"):
            old = self._current()
            if old is not None and set(packages) <= set(old.requested):
                return 0
            with self._building(old) as new:
                before = sum(length for _, length in new.listed_files())
                self._add(new, [*new.requested, *packages], most_bytes, on_progress)
                added = sum(length for _, length in new.listed_files()) - before
                if added > most_bytes:
                    raise _too_large(packages, most_bytes)
            return added

    def add_table_packages(self, on_progress: Callable[[str], None]) -> None:
        """Adds ask's own copies of the packages for tables. That needs no index, so it is not an install."""
        old = self._current()
        if old and set(TABLE_PACKAGES) <= set(old.requested):
            return
        distributions = own_distributions()
        with system.locked(self._root / "lock"):
            old = self._current()
            present = old.requested if old else []
            if missing := [name for name in TABLE_PACKAGES if name in distributions and name not in present]:
                on_progress("setting up packages")
                with self._building(old) as new:
                    copy_missing(distributions, new.site_packages)
                    self._compile(new)
                    new.record_requested([*present, *missing])

    def rebuild(self, broken: Generation | None) -> None:
        """Replaces a generation with a fresh one of the same packages, unless someone else already has."""
        with system.locked(self._root / "lock"):
            if self._current() == broken:
                with self._building() as new:
                    if broken and broken.requested and self._may_install:
                        # The downloads are hard links to the same files, and so may be just as broken.
                        shutil.rmtree(self._downloads, ignore_errors=True)
                        self._add(new, broken.requested, float("inf"), lambda text: None)

    def _current(self) -> Generation | None:
        link = self._root / "current"
        return Generation(self._root / link.readlink()) if link.is_symlink() else None

    @contextmanager
    def _building(self, old: Generation | None = None) -> Iterator[Generation]:
        """A new generation with the packages of the `old` one. It becomes the current one if the block succeeds."""
        new = Generation(self._root / f"generation-{secrets.token_hex(4)}")
        try:
            self._uv(["venv", "--no-project", "--python", str(BASE_PYTHON), str(new.folder)], lambda line: None)
            if old is not None:
                shutil.copytree(
                    old.site_packages, new.site_packages, copy_function=system.link_or_copy, dirs_exist_ok=True
                )
                new.record_requested(old.requested)
            yield new
            link = new.folder / "link"
            link.symlink_to(new.folder.name)
            link.replace(self._root / "current")
        finally:
            self._clear_unused()

    def _clear_unused(self) -> None:
        for folder in self._root.glob("generation-*"):
            if Generation(folder) != self._current():
                with suppress(BlockingIOError), system.locked(folder / "lease", wait=False):
                    (folder / "pyvenv.cfg").unlink(missing_ok=True)
                    shutil.rmtree(folder, ignore_errors=True)

    def _add(self, new: Generation, wanted: list[str], most_bytes: float, on_progress: Callable[[str], None]) -> None:
        downloaded = 0.0

        def on_line(line: str) -> None:
            nonlocal downloaded
            if found := _DOWNLOADING.search(line):
                length = float(found[2]) * _UNITS[found[3]]
                downloaded = downloaded + length
                if downloaded > most_bytes:
                    raise _too_large([found[1]], most_bytes)
                on_progress(f"downloading {found[1]} ({size(length)})")
            elif line.startswith("Prepared"):
                on_progress("setting up packages")

        wanted = list(dict.fromkeys(wanted))
        options = ["--python", str(new.python), "--only-binary", ":all:", "--compile-bytecode"]
        self._uv(["pip", "install", *options, "--", *wanted], on_line)
        new.record_requested(wanted)

    def _compile(self, new: Generation) -> None:
        """Stores the bytecode. A script cannot write there, so each would otherwise compile pandas again."""
        command = [
            str(new.python),
            "-I",
            "-m",
            "compileall",
            "-qq",
            "-j0",
            "-x",
            r"site-packages/.*/(tests|f2py|distutils)/",
        ]
        with system.child_process([*command, str(new.site_packages)]) as process, self._cancel.calling(process.kill):
            process.wait()
        self._cancel.check()

    def _uv(self, arguments: list[str], on_line: Callable[[str], None]) -> None:
        command = [find_uv_bin(), "--cache-dir", str(self._downloads), "--color", "never", *arguments]
        said: deque[str] = deque(maxlen=12)
        with ExitStack() as stack:
            process = stack.enter_context(
                subprocess.Popen(
                    command,
                    cwd=self._root,  # Where no project's uv.toml applies.
                    env=system.variables_for_uv(),
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                    errors="replace",
                    start_new_session=True,  # Or Ctrl-C would reach it first, and look like a failed install.
                )
            )
            stack.callback(process.kill)
            stack.enter_context(self._cancel.calling(process.kill))
            for line in process.stdout or ():
                said.append(line)
                on_line(line)
            status = process.wait()
        self._cancel.check()
        if status != 0:
            raise _failure(redact("".join(said)))


def _too_large(packages: Collection[str], most_bytes: float) -> TaskError:
    left = f"the {size(most_bytes)} of installs that this run has left"
    return TaskError("repairable", "InstallError", f"{', '.join(packages)} would take more than {left}. Do without it.")


def _failure(said: str) -> TaskError | StoreError:
    if "No space left" in said:
        return StoreError("The disk is full, so packages cannot be installed. Make room, then resume.")
    reason = one_line(said, 300)
    if _NETWORK_TROUBLE.search(said):
        return TaskError("transient", "InstallError", f"The package index cannot be reached: {reason}", detail=said)
    return TaskError("repairable", "InstallError", f"A package cannot be installed: {reason}", detail=said)
