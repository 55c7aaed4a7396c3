"""Tells which of a run's files are no longer the ones that it read. It goes by their content."""

from collections.abc import Mapping
from pathlib import Path

from chatbot.data.readers import databases
from chatbot.data.readers.plain import fingerprint
from chatbot.models.state import RunHead


def version_of(path: Path) -> str:
    """A key for what a file holds, with whatever of a database is in a journal beside it."""
    journals = [one for one in databases.journals_of(path) if one.is_file() and one.stat().st_size]
    return "-".join(map(fingerprint, [path, *journals]))


def differing_files(head: RunHead, inputs: Path, files: Mapping[str, Path]) -> list[str]:
    """The names of the files that were changed, added or removed. `inputs` is the folder of the run's copies."""

    def is_same(name: str) -> bool:
        if name not in files or name not in head.attachments or not files[name].is_file():
            return False
        if name in head.linked:
            return _is_as_linked(head, name, files[name])
        copy = inputs / name
        if copy.is_file() and copy.samefile(files[name]):
            return True
        version = version_of(files[name])
        return version == head.versions.get(name) or (copy.is_file() and version == version_of(copy))

    return [name for name in dict.fromkeys([*head.attachments, *files]) if not is_same(name)]


def changed_files(head: RunHead) -> list[str]:
    """The linked files that are no longer as they were when the run began."""
    return [name for name in head.linked if not _is_as_linked(head, name, Path(head.originals[name]))]


def _is_as_linked(head: RunHead, name: str, path: Path) -> bool:
    if not path.is_file() or databases.has_journal(path):
        return False
    if name in head.versions:
        return version_of(path) == head.versions[name]
    return (path.stat().st_size, path.stat().st_mtime_ns) == head.linked[name]
