"""Works out which files go with a question."""

import glob
import itertools
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from chatbot.common.errors import UsageError
from chatbot.common.text import count, size, well_formed
from chatbot.data.own_files import OUTPUTS, has_other_outputs, is_own
from chatbot.data.readers.plain import check_readable, is_private

LARGEST_TOTAL = 10_000_000_000
MOST_FILES = 10_000
_LITTER = ("__pycache__", "node_modules")
_WILD = re.compile(r"[*?\[]")
_WORD = re.compile(r"""["'`]([^"'`\n]+\.\w+)["'`]|([^\s"'`,;:()<>]+\.\w+)""")


def collect(
    paths: Iterable[str | Path],
    question: str,
    folder: Path,
    check: Callable[[Path], object],
    tell: Callable[[str], None],
    own: Collection[Path] = (),
) -> dict[str, Path]:
    """The files that are given or that the question names, by the names that scripts will use.

    `check` raises UsageError for an unusable file. In a folder or a glob, such a file is skipped instead, and so
    are ask's `own` folders.
    """
    found: dict[Path, Path] = {}
    for given in paths:
        for name, path in _expand(Path(given).expanduser(), check, tell, own):
            found.setdefault(path.resolve(), name)
    for path in _usable(_named_in(question, folder), check, tell):
        found.setdefault(path.resolve(), Path(path.name))
    files: dict[str, Path] = {}
    for path, name in found.items():
        numbered = (name.with_stem(f"{name.stem}-{number}") for number in itertools.count(2))
        names = (well_formed(other.as_posix()) for other in itertools.chain([name], numbered))
        files[next(other for other in names if other not in files)] = path
    total = sum(path.stat().st_size for path in files.values())
    if total > LARGEST_TOTAL:
        raise UsageError(f"The attached files come to {size(total)}; the limit is {size(LARGEST_TOTAL)}.")
    return files


def is_visible_in(path: Path, folder: Path) -> bool:
    """Whether a path, with links resolved, is under the folder and is neither hidden nor a key file."""
    return _is_open_in(path.resolve(), folder)


def _is_open_in(real: Path, folder: Path) -> bool:
    return real.is_relative_to(folder) and not is_private(real.relative_to(folder))


def before_wildcards(pattern: Path) -> Path:
    """The folder in which a glob begins its search. A path without wildcards is given back whole."""
    return Path(*itertools.takewhile(lambda part: not _WILD.search(part), pattern.parts))


def _expand(
    given: Path, check: Callable[[Path], object], tell: Callable[[str], None], own: Collection[Path]
) -> list[tuple[Path, Path]]:
    """Expands a file, a folder or a glob into names and paths. Files in a folder are named relative to it."""
    tame = len(before_wildcards(given).parts)
    if given.is_dir():
        root, members = given, _walk(given)
        if has_other_outputs(root):
            tell(f"Left out {OUTPUTS}/, where ask saves its files. To attach it too, add: -f {OUTPUTS}")
    elif tame < len(given.parts) and not os.path.lexists(given):
        root, pattern = Path(*given.parts[:tame]), Path(*given.parts[tame:])
        # Path.glob would give no files for a pattern that ends in **.
        members = (root / name for name in glob.iglob(str(pattern), root_dir=root, recursive=True))  # noqa: PTH207
    else:
        check_readable(given)
        length = given.stat().st_size
        if length > LARGEST_TOTAL:
            raise UsageError(f"{given} is {size(length)}; the limit is {size(LARGEST_TOTAL)}.")
        check(given)
        return [(Path(given.name), given)]
    real_root = root.resolve()
    files = ((path, path.resolve()) for path in members if path.is_file() and not _is_journal(path))
    visible = (path for path, real in files if _is_open_in(real, real_root) and not is_own(real, real_root, own))
    listed = sorted(itertools.islice(visible, MOST_FILES + 1))
    if len(listed) > MOST_FILES:
        raise UsageError(f"{given} has more than {MOST_FILES:,} files, which is the limit.")
    usable = _usable(listed, check, tell)
    if not usable:
        raise UsageError(f"{given} {'holds' if given.is_dir() else 'matches'} no file that can be read.")
    return [(path.relative_to(root), path) for path in usable]


def _is_journal(path: Path) -> bool:
    """Whether it is a part of the database beside it."""
    database = re.sub(r"(-wal|-shm|-journal|\.wal)$", "", path.name)
    return database != path.name and path.with_name(database).is_file()


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _LITTER]
        yield from (Path(parent, name) for name in names)


def _usable(paths: Iterable[Path], check: Callable[[Path], object], tell: Callable[[str], None]) -> list[Path]:
    usable, problems = [], []
    for path in paths:
        try:
            check_readable(path)
            check(path)
        except UsageError as problem:
            problems.append(str(problem))
        else:
            usable.append(path)
    if problems:
        tell(f"Left out {count(len(problems), 'file')}: {' '.join(problems[:3])}")
    return usable


def file_names_in(text: str) -> list[str]:
    """What is written like a file's name, whether or not there is such a file. That is the same in every language."""
    names = ("".join(groups) for groups in _WORD.findall(text))
    return [name for name in names if any(map(str.isalpha, Path(name).suffix))]


def _named_in(question: str, folder: Path) -> list[Path]:
    """The files that the question names. A name with spaces needs no quotes if the file is directly in the folder."""
    named = [folder / name for name in file_names_in(question)]
    with suppress(OSError):
        spaced = [path for path in folder.iterdir() if " " in path.name and path.suffix and path.name in question]
        named = [
            *spaced,
            *(path for path in named if not any(other.name.endswith(f" {path.name}") for other in spaced)),
        ]
    found = []
    for path in dict.fromkeys(named):
        with suppress(OSError, ValueError):
            found += [path] if path.is_file() and is_visible_in(path, folder) else []
    return found
