"""The copies that runs keep of the user's files. Each content is on disk once, however many runs have it.

`attachments/` under the home has a hard link to each copy, named by the version of its original.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from chatbot.data.readers import databases
from chatbot.data.versions import version_of

_FOLDER = "attachments"


def keep(source: Path, version: str, target: Path, home: Path) -> None:
    """Puts a copy of the source, which has this version, at `target`."""
    shared = home / _FOLDER / version
    with suppress(OSError):
        os.link(shared, target)
        if _database_format(source) or version_of(target) == version:  # A snapshot has other bytes than its database.
            return
        shared.unlink()  # A loss of power has damaged it.
    copy_file(source, target)
    if version_of(source) == version:
        with suppress(OSError):  # Another run was quicker, or this file system has no hard links.
            shared.parent.mkdir(exist_ok=True)
            os.link(target, shared)


def delete_unused(home: Path) -> None:
    """Deletes the copies that no run has any more."""
    for shared in (home / _FOLDER).glob("*"):
        with suppress(OSError):
            if shared.stat().st_nlink == 1:
                shared.unlink()


def copy_file(source: Path, target: Path) -> None:
    """Copies a file. The copy of a database has all that was committed to it, even while a program holds it open."""
    target.unlink(missing_ok=True)
    try:
        if format := _database_format(source):
            databases.snapshot(source, format, target)
            return
    except databases.Damaged:  # A user's script may be meant to mend it.
        target.unlink(missing_ok=True)
    shutil.copyfile(source, target)


def _database_format(path: Path) -> str | None:
    with path.open("rb") as file:
        return databases.format_in(file.read(32))
