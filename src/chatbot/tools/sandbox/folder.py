"""A script's working folder: what goes in, and what may come out."""

import os
import shutil
import stat
from collections.abc import Mapping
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
        self.linked: list[Path] = []
        self._given: dict[Path, tuple[int, int, int]] = {}
        path.mkdir()
        for name, source in files.items():
            (target := path / name).parent.mkdir(parents=True, exist_ok=True)
            if source.stat().st_size > _LARGEST_COPY:
                target.symlink_to(source.resolve())
                self.linked.append(source.resolve())
            else:
                shutil.copyfile(source, target)
                os.utime(target, (0, 0))  # So that a rewrite shows, however coarse the clock.
                self._given[target] = _fingerprint(target.stat())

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


def is_regular(path: Path) -> bool:
    return os.path.lexists(path) and stat.S_ISREG(path.lstat().st_mode)


def _is_wanted(name: str) -> bool:
    return name.isprintable() and not name.startswith(".") and name != "__pycache__"
