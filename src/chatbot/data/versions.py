"""Tells which of a run's files are no longer the ones that it read."""

from collections.abc import Mapping
from pathlib import Path

from chatbot.data.readers import databases
from chatbot.data.readers.plain import fingerprint
from chatbot.models.state import RunHead


def differing_files(head: RunHead, inputs: Path, files: Mapping[str, Path]) -> list[str]:
    """The names of the files that were changed, added or removed. `inputs` is the folder of the run's copies."""

    def is_same(name: str) -> bool:
        if name not in files or name not in head.attachments or not files[name].is_file():
            return False
        status, copy = files[name].stat(), inputs / name
        if name in head.linked:
            return (status.st_size, status.st_mtime_ns) == head.linked[name] and not databases.has_journal(files[name])
        if databases.has_journal(files[name]):  # It is open elsewhere, and its copy is a snapshot.
            parts = filter(Path.is_file, [files[name], *databases.journals_of(files[name])])
            is_same_file = str(files[name]) == head.originals.get(name)
            return is_same_file and all(part.stat().st_mtime < head.started_at.timestamp() for part in parts)
        return copy.is_file() and _is_copy_of(files[name], copy)

    return [name for name in dict.fromkeys([*head.attachments, *files]) if not is_same(name)]


def _is_copy_of(file: Path, copy: Path) -> bool:
    ours, theirs = copy.stat(), file.stat()
    if ours.st_mtime_ns != theirs.st_mtime_ns:  # A copy is given its original's time.
        return fingerprint(file) == fingerprint(copy)
    with file.open("rb") as opened:  # The copy of a database is a snapshot, whose size may differ.
        return ours.st_size == theirs.st_size or bool(databases.format_in(opened.read(32)))
