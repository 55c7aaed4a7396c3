"""Tells which of a run's files are no longer the ones that it read. It goes by their content."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from chatbot.data.readers import databases
from chatbot.data.readers.plain import fingerprint
from chatbot.models.state import RunHead, TaskState


def version_of(path: Path) -> str:
    """A key for what a file holds, with whatever of a database is in a journal beside it."""
    journals = [one for one in databases.journals_of(path) if one.is_file() and one.stat().st_size]
    return "-".join(map(fingerprint, [path, *journals]))


def answers_by_version(head: RunHead, answers: Mapping[str, Mapping[str, bool]]) -> dict[str, dict[str, bool]]:
    return {head.versions[name]: dict(own) for name, own in answers.items() if name in head.versions}


def answers_given(head: RunHead, tasks: Iterable[TaskState]) -> dict[str, dict[str, bool]]:
    """By the name of each attached file, how the user told these tasks to read it. A changed file has no answers."""
    by_version: dict[str, dict[str, bool]] = {}
    for task in tasks:
        for version, answers in task.evidence.answers.items():
            by_version.setdefault(version, {}).update(answers)
    return {name: by_version[version] for name, version in head.versions.items() if version in by_version}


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
