"""Works out which files go with a question."""

import itertools
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from chatbot.errors import UsageError
from chatbot.readers.plain import check_readable
from chatbot.text import size

LARGEST_TOTAL = 10_000_000_000
_WORD = re.compile(r"""["'`]([^"'`\n]+\.\w+)["'`]|([^\s"'`,;:()<>]+\.\w+)""")


def collect(paths: Iterable[str | Path], question: str, folder: Path) -> dict[str, Path]:
    """The files given and those that the question names, by the names that scripts will know them by."""
    given = [Path(path).expanduser() for path in paths]
    for path in given:
        check_readable(path)
    files: dict[str, Path] = {}
    for path in [*given, *_named_in(question, folder)]:
        if path.resolve() not in files.values():
            numbered = (f"{path.stem}-{number}{path.suffix}" for number in itertools.count(2))
            files[next(name for name in itertools.chain([path.name], numbered) if name not in files)] = path.resolve()
    if (total := sum(path.stat().st_size for path in files.values())) > LARGEST_TOTAL:
        raise UsageError(f"The attached files come to {size(total)}; the limit is {size(LARGEST_TOTAL)}.")
    return files


def is_in_plain_sight(path: Path, folder: Path) -> bool:
    """Whether, with links resolved, a path lies under the folder and is neither hidden nor a key."""
    path = path.resolve()
    if not path.is_relative_to(folder):
        return False
    hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
    secret = re.search(r"\.(env|pem|key|p12|pfx|ppk|kdbx)$|^id_(rsa|dsa|ecdsa|ed25519)|^credentials", path.name.lower())
    return not hidden and not secret


def _named_in(question: str, folder: Path) -> list[Path]:
    named = []
    for groups in _WORD.findall(question):
        with suppress(UsageError, OSError, ValueError):
            if is_in_plain_sight(path := folder / "".join(groups), folder):
                check_readable(path)
                named.append(path)
    return named
