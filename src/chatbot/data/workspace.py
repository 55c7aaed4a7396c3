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
from chatbot.common.errors import StoreError
from chatbot.models.state import TaskState


class Workspace:
    """A run's folder. `inputs/` has copies of the attached files, and `tasks/POSITION/` what each task made."""

    def __init__(self, folder: Path, outputs: Path) -> None:
        self.folder = folder
        self._outputs = outputs

    def attach(self, files: Mapping[str, Path], earlier: Path | None = None) -> list[str]:
        """Copies the attached files in, so that later changes to them do not affect the run. Returns their relative
        paths.

        A file that is unchanged since an `earlier` run shares that run's copy.
        """
        try:
            for name, source in files.items():
                copy, status = earlier and earlier / "inputs" / name, source.stat()
                is_unchanged = copy and copy.exists() and _version(copy.stat()) == _version(status)
                self.input(name).parent.mkdir(parents=True, exist_ok=True)
                if copy and is_unchanged:
                    system.link_or_copy(copy, self.input(name))
                else:
                    os.utime(shutil.copyfile(source, self.input(name)), ns=(status.st_atime_ns, status.st_mtime_ns))
        except OSError as error:
            self.delete()
            raise StoreError(f"Cannot copy the attached files to {self.folder}: {error.strerror}.") from error
        return [self.relative(self.input(name)) for name in files]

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
            for name, path in task.files.items():
                if name in makers:
                    for maker in (makers[name], task):
                        files[_prefixed(maker.id, name)] = self.folder / maker.files[name]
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
        for path, copy in zip(task.files.values(), map(Path, task.artifacts), strict=False):
            with suppress(OSError):
                if copy.is_relative_to(self._outputs) and filecmp.cmp(self.folder / path, copy, shallow=False):
                    copy.unlink()

    def remove_leftovers(self) -> None:
        """Removes the working folders of scripts whose process was killed."""
        for folder in self.folder.glob("tasks/running-*"):
            shutil.rmtree(folder, ignore_errors=True)

    def delete(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def _version(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


def _prefixed(task_id: str, name: str) -> str:
    return re.sub(r"[^\w-]", "_", task_id) + "-" + name.replace("/", "-")


def _copy_beside(source: Path, target: Path) -> Path:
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
    return [path for task in tasks for path in (*task.files.values(), task.value_file) if path]
