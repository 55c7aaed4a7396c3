"""A run's own folder, and the copies of its files that are handed to the user."""

import filecmp
import itertools
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from chatbot.common import system
from chatbot.common.errors import StoreError, UsageError
from chatbot.data import copies, definitions
from chatbot.data.readers import databases
from chatbot.data.versions import changed_files, version_of
from chatbot.models.state import RunHead, TaskState

LARGEST_COPIED = 100_000_000


class Workspace:
    """A run's folder. `inputs/` has copies of the attached files, and `tasks/POSITION/` what each task made."""

    def __init__(self, folder: Path, outputs: Path) -> None:
        self.folder = folder
        self._outputs = outputs

    def attach(self, head: RunHead, files: Mapping[str, Path], home: Path, cache: Path) -> None:
        """Copies the attached files in, so that later changes to them do not affect the run, and notes their versions.

        A large one is only linked, unless it is in ask's home or cache, from which it may be deleted.
        """
        head.linked, head.versions = {}, {}
        try:
            for name, source in files.items():
                self.input(name).parent.mkdir(parents=True, exist_ok=True)
                status, real = source.stat(), source.resolve()
                head.versions[name] = version_of(source)
                if status.st_size <= LARGEST_COPIED or databases.has_journal(source):
                    copies.keep(source, head.versions[name], self.input(name), home)
                elif real.is_relative_to(home) or real.is_relative_to(cache):
                    system.link_or_copy(real, self.input(name))
                else:
                    self.input(name).symlink_to(real)
                    head.linked[name] = status.st_size, status.st_mtime_ns
        except UsageError:
            self.delete()
            raise
        except OSError as error:
            self.delete()
            raise StoreError(f"Cannot copy the attached files to {self.folder}: {error.strerror}.") from error

    def copies(self, head: RunHead) -> list[str]:
        """The relative paths of the attached files that were copied."""
        return [self.relative(self.input(name)) for name in head.attachments if name not in head.linked]

    def link_originals(self, head: RunHead) -> None:
        """Links the large files again. Raises UsageError if one has changed, since results would then be mixed."""
        if changed := changed_files(head):
            problem = "has changed or is gone since the run began, and was too large for the run to keep a copy"
            raise UsageError(f"{head.originals[changed[0]]} {problem}. Ask again.")
        for name in (name for name in head.linked if not self.input(name).is_symlink()):
            self.input(name).parent.mkdir(parents=True, exist_ok=True)
            self.input(name).symlink_to(head.originals[name])

    def link(self, other: Path, paths: Iterable[str], under: str = "") -> None:
        """Hard-links files from another run's folder. That is safe, because no file there is changed in place."""
        try:
            for path in (path for path in paths if (other / path).exists()):
                (self.folder / under / path).parent.mkdir(parents=True, exist_ok=True)
                system.link_or_copy(other / path, self.folder / under / path)
        except OSError as error:
            raise StoreError(f"Cannot copy earlier results to {self.folder}: {error.strerror}.") from error

    def input(self, name: str) -> Path:
        return self.folder / "inputs" / name

    def task_folder(self, task: TaskState) -> Path:
        return self.folder / "tasks" / str(task.position)

    def relative(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def files_of(self, tasks: Iterable[TaskState]) -> dict[str, Path]:
        """The files that these tasks made, by name. A name that clashes is also given with its task's id first."""
        files: dict[str, Path] = {}
        makers: dict[str, TaskState] = {}
        for task in tasks:
            for name, path in task.output.files.items():
                if name in makers:
                    for maker in (makers[name], task):
                        files[_prefixed(maker.id, name)] = self.folder / maker.output.files[name]
                files[name], makers[name] = self.folder / path, task
        return files

    def publish(self, files: Mapping[str, str]) -> list[str]:
        """Copies files to the output folder without replacing other files, and returns their paths. Safe to repeat."""
        try:
            return [str(_copy_beside(self.folder / path, self._outputs / name)) for name, path in files.items()]
        except OSError as error:
            remedy = "Make room, or resume with another --out."
            raise StoreError(f"Cannot write to {self._outputs}: {error.strerror}. {remedy}") from error

    def withdraw(self, task: TaskState) -> None:
        """Deletes a task's published files, unless the user changed them, so that newer versions get their names."""
        for path, copy in zip(task.output.files.values(), map(Path, task.artifacts), strict=False):
            self.take_back(path, copy)

    def take_back(self, path: str, copy: Path) -> None:
        """Deletes a published copy, if it still has the content of the file at this path in the run's folder."""
        with suppress(OSError):
            if copy.is_relative_to(self._outputs) and filecmp.cmp(self.folder / path, copy, shallow=False):
                copy.unlink()

    def remove_leftovers(self) -> None:
        """Removes the working folders of scripts that a loss of power cut off."""
        for folder in self.folder.glob("tasks/running-*"):
            shutil.rmtree(folder, ignore_errors=True)

    def delete(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def _prefixed(task_id: str, name: str) -> str:
    return re.sub(r"[^\w-]", "_", task_id) + "-" + name.replace("/", "-")


def _copy_beside(source: Path, target: Path) -> Path:
    if target.name.lower() == definitions.FILE.lower():  # Only the user writes that.
        target = target.with_stem(f"{target.stem}-from-a-script")
    numbered = (target.with_stem(f"{target.stem}-{number}") for number in itertools.count(2))
    with system.locked_folder(target.parent):
        for path in itertools.chain([target], numbered):
            if not os.path.lexists(path):
                with source.open("rb") as original, system.replacing(path) as copy:
                    shutil.copyfileobj(original, copy)
            if path.is_file() and filecmp.cmp(source, path, shallow=False):
                break
    return path


def paths_of(tasks: Iterable[TaskState]) -> list[str]:
    return [path for task in tasks for path in (*task.output.files.values(), task.output.value_file) if path]
