"""The files that ask itself leaves among the user's. A folder or a glob that is attached leaves them out."""

import re
from collections.abc import Collection
from pathlib import Path

LOG = "chatbot.log"
OUTPUTS = "outputs"
_LOGS = re.compile(rf"{re.escape(LOG)}(\.\d)?")
_OF_A_RUN = re.compile(rf"(^|/){OUTPUTS}/[0-9a-f]{{8}}/")


def has_other_outputs(root: Path) -> bool:
    """Whether the `outputs` of a folder that is attached holds something that no run put there."""
    outputs = root / OUTPUTS
    is_left_out = outputs.is_dir() and root.resolve() == Path.cwd()
    return is_left_out and any(not _OF_A_RUN.search(f"{OUTPUTS}/{path.name}/") for path in outputs.iterdir())


def is_own(path: Path, root: Path, folders: Collection[Path]) -> bool:
    """Whether a file under `root` is ask's. Both paths have their links resolved.

    `folders` are ask's own; one that holds the root was asked for.
    """
    if any(path.is_relative_to(folder) and not root.is_relative_to(folder) for folder in folders):
        return True
    return bool(_LOGS.fullmatch(path.name) or _OF_A_RUN.search(path.relative_to(root).as_posix()))
