"""A process that outlives ask, and deletes the temporary files that ask had when it was killed.

Each line of its input is a JSON pair: whether a path is now in use, and the path. The input ends when ask does.
"""

import json
import os
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

_TRIES = 20


def remove(path: Path) -> None:
    """Deletes a file or a folder, even one whose rights a script has taken away. It follows no link."""
    with suppress(OSError):
        path.unlink()
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
        _allow_entry(path)
        shutil.rmtree(path, ignore_errors=True)


def _allow_entry(folder: Path) -> None:
    with suppress(OSError):
        folder.chmod(0o700)
    for parent, names, _ in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            with suppress(OSError):
                if not path.is_symlink():
                    path.chmod(0o700)


def main() -> None:
    paths: set[Path] = set()
    for line in sys.stdin.buffer:
        is_in_use, path = json.loads(line)
        (paths.add if is_in_use else paths.discard)(Path(path))
    for _ in range(_TRIES):  # A script that is being ended may still be writing.
        for path in paths:
            remove(path)
        if not any(map(os.path.lexists, paths)):
            return
        time.sleep(0.1)


if __name__ == "__main__" and os.fork() == 0:  # Whoever kills ask with all its descendants then spares this one.
    main()
