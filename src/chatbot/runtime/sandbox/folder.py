"""A script's working folder: what goes in, and what may come out."""

import os
import shutil
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path

from chatbot.common.errors import TaskError

_LARGEST_COPY = 32 * 2**20
_MOST_FILES = 1000


def _fingerprint(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


class WorkingFolder:
    """A script's folder. Small inputs are copied, so that they may be overwritten; large ones are read-only links."""

    def __init__(self, path: Path, files: Mapping[str, Path]) -> None:
        self.path = path
        self._names = list(files)
        self._given: dict[Path, tuple[int, int, int]] = {}
        linked = linked_files(files)
        for name, source in files.items():
            target = path / name
            target.parent.mkdir(parents=True, exist_ok=True)
            if name in linked:
                target.symlink_to(linked[name])
            else:
                shutil.copyfile(source, target)
                os.utime(target, (0, 0))  # So that a read or a rewrite shows, however coarse the clock.
                self._given[target] = _fingerprint(target.stat())

    def were_read(self) -> dict[str, bool | None]:
        """Whether any process has read each input, by the file system's times of access. None where those cannot tell.

        That catches what Python does not see, such as DuckDB's and Arrow's own reading.
        """
        unread = {name for name in self._names if self._is_unread(self.path / name)}
        if unread:
            trial = self.path / min(unread)
            with trial.open("rb") as file:
                file.read(1)
            if self._is_unread(trial):  # This file system keeps no times of access.
                return dict.fromkeys(self._names)
        return {name: name not in unread if self._is_unchanged(self.path / name) else None for name in self._names}

    def _is_unread(self, path: Path) -> bool:
        return self._is_unchanged(path) and path.lstat().st_atime_ns == 0

    def _is_unchanged(self, path: Path) -> bool:
        return path in self._given and is_regular(path) and _fingerprint(path.lstat()) == self._given[path]

    def new_files(self) -> dict[str, Path]:
        """The regular files that the script made or changed. Links are never followed."""
        found = {}
        for parent, folders, names in os.walk(self.path):
            folders[:] = sorted(name for name in folders if _is_wanted(name))
            for path in (Path(parent, name) for name in sorted(names) if _is_wanted(name)):
                if is_regular(path) and self._given.get(path) != _fingerprint(path.lstat()):
                    found[path.relative_to(self.path).as_posix()] = path
            if len(found) > _MOST_FILES:
                message = f"The code made more than {_MOST_FILES:,} files. Make fewer, or one archive."
                raise TaskError("repairable", "TooManyFiles", message)
        return found


def linked_files(files: Mapping[str, Path]) -> dict[str, Path]:
    """The real path of each file that is too large to copy."""
    return {name: path.resolve() for name, path in files.items() if path.stat().st_size > _LARGEST_COPY}


def mount_points(mounted: Sequence[Path], tmp: Path) -> list[Path]:
    """Makes the places in a sandbox's /tmp where paths of the real one are mounted. They must not be deleted."""
    made: dict[Path, None] = {}
    for path in (path for path in mounted if path.is_relative_to("/tmp")):
        for part in [*reversed(path.parents[:-2]), path]:
            place = tmp / part.relative_to("/tmp")
            place.mkdir(exist_ok=True) if part.is_dir() else place.touch()
            made[place] = None
    return list(made)


def marks_of(folders: Sequence[Path]) -> list[object]:
    """All that a script could change about these folders themselves, which must stay the ones in its sandbox."""
    statuses = [folder.lstat() for folder in folders]
    return [
        *((one.st_ino, one.st_mode) for one in statuses),
        *(os.listxattr(one, follow_symlinks=False) for one in folders),
    ]


def empty(folders: Sequence[Path]) -> None:
    """Deletes all that is in these folders, except one another. Links are not followed."""
    for entry in [entry for one in folders if one.is_dir() for entry in os.scandir(one) if Path(entry) not in folders]:
        shutil.rmtree(entry) if entry.is_dir(follow_symlinks=False) else os.unlink(entry)  # noqa: PTH108


def is_regular(path: Path) -> bool:
    return os.path.lexists(path) and stat.S_ISREG(path.lstat().st_mode)


def _is_wanted(name: str) -> bool:
    return name.isprintable() and not name.startswith(".") and name != "__pycache__"
