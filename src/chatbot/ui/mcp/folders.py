"""The folders that a client may have read.

The server works in the first. Files that a question names, and those of `read_file`, are looked for only under the
working folder, and scripts see only copies. That leaves the paths that a client gives, and those of stored runs.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from chatbot.common.errors import UsageError
from chatbot.data.attachments import before_wildcards, is_visible_in
from chatbot.models.state import RunHead


@dataclass(frozen=True)
class Folders:
    roots: Sequence[Path]

    @classmethod
    def named(cls, names: Sequence[str]) -> Self:
        """These folders, or else the working one. Editors often start a server in the root or the home folder."""
        if not names and Path.home().resolve().is_relative_to(Path.cwd()):
            raise UsageError(f"ask mcp was started in {Path.cwd()}. Name the folders that it may read: ask mcp FOLDER")
        roots = [_resolved(name) for name in names or ["."]]
        for name, root in zip(names, roots, strict=False):
            if root is None or not root.is_dir():
                raise UsageError(f"{name} is not a folder. To ask a question that begins with mcp: ask -- mcp …")
        return cls(list(filter(None, roots)))

    @property
    def first(self) -> Path:
        return self.roots[0]

    def __str__(self) -> str:
        return ", ".join(map(str, self.roots))

    def check_paths(self, paths: Iterable[str]) -> None:
        """Raises UsageError for a path that leads elsewhere, in the same words whether or not anything is there."""
        for path in paths:
            if not self._holds(path):
                raise UsageError(f"{path} is hidden, a key, or outside the folders that this server may read: {self}.")

    def check_runs(self, name: str, heads: Iterable[RunHead], *, has_database: bool) -> None:
        """Raises UsageError unless these runs read only what the server may. Their results hold that data."""
        for head in heads:
            if not all(map(self._holds, [head.working_folder, *head.originals.values(), *head.folders])):
                raise UsageError(f"Run {name} was started, or read files, outside this server's folders: {self}.")
            if head.database and not has_database:
                raise UsageError(f"Run {name} used a database, and this server was started without --db.")

    def _holds(self, path: str) -> bool:
        """A glob must also begin its search inside. What it then finds is kept only if it is under that start."""
        places = [_resolved(path), _resolved(str(before_wildcards(Path(path))))]
        return all(place and any(is_visible_in(place, root) for root in self.roots) for place in places)


def _resolved(path: str) -> Path | None:
    try:
        return Path(path).expanduser().resolve()
    except (OSError, RuntimeError, ValueError):  # A loop of links, an unknown ~user, or a null character.
        return None
