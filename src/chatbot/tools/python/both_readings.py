"""Runs a script under the other reading of a file that has two, to find out whether the choice matters.

If it does not, nothing is said. If it does, the user chooses, or else is given both results.
"""

import filecmp
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from chatbot.agent.context import RunContext
from chatbot.common import temporary
from chatbot.common.tabular import is_truncated, readable
from chatbot.common.text import one_line
from chatbot.data.file_set import FileSet
from chatbot.data.readers.base import Choice, Note
from chatbot.runtime.sandbox.script import Execution
from chatbot.verify.comparison import compare
from chatbot.verify.results import Absent, Result

_MOST_TRIED = 3
_LARGEST_FILE = 20_000_000
_LONGEST_VALUE = 80
FileNote = tuple[str, Note]
"""A note, after the name of its file."""
RunWith = Callable[[FileSet, Path], Execution]
"""Runs the script on these files, and keeps what it makes in this folder."""


@dataclass(frozen=True)
class Trial:
    """A choice that one or more `files` leave open, and what came of its other reading."""

    choice: Choice
    files: list[str]
    matters: bool = False
    results: tuple[str, str, str] | None = None
    """What differs, and its value under each reading."""

    @property
    def both_results(self) -> str:
        """Empty unless there are two results to show."""
        if self.results is None:
            return ""
        what, usual, other = self.results
        return f"Read {self.choice.usual}, {what} is {usual}; {self.choice.other}, it is {other}."


@dataclass
class _Asking:
    """Lets a task and its checks put each question once."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    replies: dict[tuple[str, ...], bool | None] = field(default_factory=dict)


def try_others(notes: list[FileNote], done: Execution, files: FileSet, run: RunWith, folder: Path) -> Iterator[Trial]:
    """Tries the first few choices among these notes. One whose files are large is not tried."""
    open_choices: dict[str, tuple[Choice, list[str]]] = {}
    for name, note in notes:
        if note.choice:
            open_choices.setdefault(note.choice.key, (note.choice, []))[1].append(name)
    for choice, names in list(open_choices.values())[:_MOST_TRIED]:
        if any(files.path_of(name).stat().st_size > _LARGEST_FILE for name in names):
            continue
        folder.parent.mkdir(parents=True, exist_ok=True)
        with temporary.folder(folder.parent, "running-") as scratch:
            other = run(files.answering({name: {choice.key: True} for name in names}), scratch / "other")
            yield Trial(choice, list(dict.fromkeys(names)), not _are_same(done, other), _differing(done, other))


def users_answer(context: RunContext, trial: Trial) -> bool | None:
    """Whether the user takes the other reading. None if no one is there, or they do not say."""
    if context.user is None or not trial.results:
        return None
    asking, choice = context.shared("choices", _Asking), trial.choice
    key = (choice.key, *trial.files)
    what, usual, other = trial.results
    options = [f"Read {choice.usual}, {what} is {usual}.", f"Read {choice.other}, {what} is {other}."]
    with asking.lock:
        if key not in asking.replies:
            place = context.user.choose(f"{trial.files[0]}: {choice.doubt}", options)
            asking.replies[key] = None if place is None else place == 1
        return asking.replies[key]


def _value_of(execution: Execution) -> object:
    report = execution.report
    return report.result if report and report.result_type else execution.exit.stdout.strip()


def _are_same(first: Execution, second: Execution) -> bool:
    """A result too large for its report is compared by its file. So are the files that the script made."""
    if not second.succeeded or _value_of(first) != _value_of(second) or first.files.keys() != second.files.keys():
        return False
    pairs = [(path, second.files[name]) for name, path in first.files.items()]
    if is_truncated(_value_of(first)) and first.value_file and second.value_file:
        pairs.append((first.value_file, second.value_file))
    return all(filecmp.cmp(*pair, shallow=False) for pair in pairs)


def _differing(first: Execution, second: Execution) -> tuple[str, str, str] | None:
    """Short results whole, and of longer ones the first cell in which they differ."""
    values = _value_of(first), _value_of(second)
    if not second.succeeded or values[0] == values[1]:
        return None
    usual, other = map(_shown, values)
    is_long = max(len(usual), len(other)) >= _LONGEST_VALUE
    for cell in compare(Result(values[0]), Result(values[1])).differences[:1] if is_long else ():
        return cell.place or "the result", _shown(cell.first), _shown(cell.second)
    return ("the result", usual, other) if usual != other else None


def _shown(value: object) -> str:
    if value is Absent:
        return "absent"
    return one_line(readable(value).replace("T00:00:00", "") or "empty", _LONGEST_VALUE)
