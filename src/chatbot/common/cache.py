"""Folders of things that can be made again, such as an unpacked archive."""

import math
import shutil
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from chatbot.common import system, temporary

_SECONDS_KEPT = 7 * 24 * 3600


@dataclass(frozen=True)
class Cache:
    """The user's cache. `tell` informs them of slow work, such as an install."""

    root: Path = field(default_factory=lambda: platformdirs.user_cache_path("ask"))
    may_install: bool = True
    tell: Callable[[str], None] = field(default=lambda text: None, compare=False)

    def folder(self, kind: str, key: str, fill: Callable[[Path], None], most_bytes: float = math.inf) -> Path:
        """The folder with this key. If there is none, `fill` fills a new one, and no one sees it half filled.

        Others of its kind are then deleted: those unused for a week, and the least recently used past `most_bytes`.
        """
        folder = self.root / kind / key
        if not folder.is_dir():
            folder.parent.mkdir(0o700, parents=True, exist_ok=True)
            with system.locked(folder.with_name(f"{key}.lock")):
                if not folder.is_dir():
                    _delete_unused(folder.parent, key, most_bytes)
                    with temporary.folder(folder.parent, f"{key}.draft-") as draft:
                        fill(draft)
                        draft.rename(folder)
        folder.touch()
        return folder

    def recent(self, kind: str, most: int) -> list[Path]:
        """The finished folders of this kind that were used last, starting with the latest."""
        used = {}
        for path in (path for path in (self.root / kind).glob("*") if not path.suffix):
            with suppress(OSError):
                used[path] = path.stat().st_mtime
        return sorted(used, key=used.__getitem__, reverse=True)[:most]

    def scratch(self) -> AbstractContextManager[Path]:
        """A folder for the length of a `with` block. One that a loss of power left is deleted after a week."""
        parent = self.root / "scratch"
        parent.mkdir(0o700, parents=True, exist_ok=True)
        _delete_unused(parent)
        return temporary.folder(parent)


def _delete_unused(parent: Path, key: str | None = None, most_bytes: float = math.inf) -> None:
    total, used = 0, {}
    for path in (path for path in parent.iterdir() if path.name.partition(".")[0] != key):
        with suppress(OSError):
            used[path] = path.stat().st_mtime
    for path in sorted(used, key=used.__getitem__, reverse=True):
        with suppress(OSError):
            is_finished = path.is_dir() and not path.suffix
            total += sum(one.stat().st_size for one in path.iterdir()) if is_finished and most_bytes < math.inf else 0
            if time.time() - used[path] > _SECONDS_KEPT or (is_finished and total > most_bytes):
                # Renamed first, so that a kill leaves no part of it in use.
                shutil.rmtree(path.rename(path.with_suffix(".old"))) if path.is_dir() else path.unlink()
