"""Works out the files and tasks of a rerun: an earlier run's final scripts, on the data as it is now."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from chatbot.api.lineage import Lineage
from chatbot.checkpoint.archive import Stored, run_folder
from chatbot.common.errors import UsageError
from chatbot.common.source import load_patterns
from chatbot.data import drift
from chatbot.data.file_set import FileSet
from chatbot.data.readers.base import Overrides, Reading
from chatbot.data.readers.files import read_file
from chatbot.data.readers.plain import fingerprint
from chatbot.models.graph import ALL_FILES
from chatbot.models.state import TaskState
from chatbot.tools.python.loading import files_used
from chatbot.verify.baseline import ACCEPT, baseline_of

Collect = Callable[[list[str]], dict[str, Path]]
_MOST_NOTES = 20


def tasks_to_rerun(lineage: Lineage, wrote: Mapping[str, str | None], *, accepts_changes: bool) -> list[TaskState]:
    """Pending copies of the tasks and their checks. `wrote` has what each task last wrote, which it may replace."""
    if lost := [task for task in lineage.tasks.values() if lineage.is_lost(task)]:
        raise UsageError(f"Task {lost[0].id} comes from run {lost[0].reused_from}, which has been pruned. Ask again.")
    return [
        task.pending_copy(
            position=position,
            wrote=wrote.get(task.id) or task.wrote,
            is_taken_over=False,
            draft=task.output.draft or task.draft,
            baseline=None if accepts_changes else baseline_of(task),
        )
        for position, task in enumerate([*lineage.tasks.values(), *lineage.checks])
    ]


def reusable_tasks(runs: Iterable[Stored]) -> dict[str, list[tuple[str, TaskState]]]:
    """The tasks and items that have a proof, each with its run's id, by the hash of what they were given."""
    found: dict[str, list[tuple[str, TaskState]]] = {}
    for head, tasks in runs:
        for task in tasks:
            if task.status == "succeeded" and task.evidence.proof:
                found.setdefault(task.evidence.proof.given, []).append((head.run_id, task))
    return found


@dataclass
class RerunFiles:
    """The files of a rerun, by the names that its scripts know. `notes` say how they differ from the earlier ones."""

    lineage: Lineage
    home: Path
    overrides: Overrides
    collect: Collect
    accepts_changes: bool = False
    overruled: Collection[str] = ()
    """The conventions that the user's options for this rerun overrule."""
    conventions: dict[str, dict[str, str]] = field(default_factory=dict)
    files: dict[str, Path] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        heads = sorted((head for head, _ in self.lineage.runs.values()), key=lambda head: head.started_at)
        self._old = {name: run_folder(self.home, h.run_id) / "inputs" / name for h in heads for name in h.attachments}
        self.files = {name: Path(path) for head in heads for name, path in head.originals.items()}
        self.folders = list(dict.fromkeys(folder for head in heads for folder in head.folders))
        self._outlines = {name: outlines for head in heads for name, outlines in head.outlines.items() if outlines}
        self._inherited = {name: known for head in heads for name, known in head.conventions.items()}
        tasks = self.lineage.tasks.values()
        self._written = {Path(path) for task in tasks if task.tool == "write_file" for path in task.artifacts}
        self._code = "\n".join(task.final_code or task.input for task in tasks)
        globs = [task.for_each for task in tasks if task.for_each and not task.source]
        self._patterns = ["*" if one == ALL_FILES else one for one in globs] + load_patterns(self._code)

    def find(self, given: Iterable[str]) -> None:
        """Takes these files in place of the earlier ones. Raises UsageError if the scripts cannot run on them."""
        given = list(given)
        sets = [path for path in given if is_folder_or_glob(path)]
        if self._patterns and (folders := sets or self.folders):
            self._take_set(self.collect(folders))
            self.folders = absolute(folders)
        for path in given if not self._patterns else [path for path in given if path not in sets]:
            name, _, other = path.partition("=")
            found = (
                {name: next(iter(self.collect([other]).values()))}
                if name in self._old and other
                else self.collect([path])
            )
            self._take_each(found)
        self._check()

    def _take_set(self, found: dict[str, Path]) -> None:
        """Files that the scripts take by a pattern are replaced as a whole, so that one which is gone is left out."""
        found = {name: path for name, path in found.items() if name in self._old or path not in self._written}
        self.files = {name: path for name, path in self.files.items() if not self._is_in_set(name)} | found

    def _take_each(self, found: dict[str, Path]) -> None:
        for name, path in found.items():
            if name not in self._old and self._is_in_set(name):
                self.notes.append(
                    f"{name} was added to the earlier files. To replace them all, give a folder or a glob."
                )
            elif name not in self._old:
                self.files[self._stands_for(path)] = path
                continue
            self.files[name] = path

    def _is_in_set(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self._patterns)

    def _stands_for(self, path: Path) -> str:
        """The earlier file that one with a new name replaces: the only one, or the one with the most like columns."""
        if len(self._old) == 1:
            return next(iter(self._old))
        own = self._columns(path)
        shares = {
            name: len(own & (its := self._columns(old))) / (len(own | its) or 1) for name, old in self._old.items()
        }
        best = [name for name, share in shares.items() if share == max(shares.values()) and share > 0]
        if len(best) == 1:
            return best[0]
        names = ", ".join(list(best or self._old)[:10])
        if not names:
            raise UsageError(f"That run read no file, so {path.name} has none to replace.")
        raise UsageError(f"Which file does {path.name} replace? Give it as -f NAME={path.name}, with one of: {names}.")

    def _columns(self, path: Path) -> set[str]:
        with suppress(UsageError):
            return {column.name for table in read_file(path, self.overrides).tables for column in table.columns}
        return set()

    def _check(self) -> None:
        gone = [name for name, path in self.files.items() if not path.is_file()]
        used = set(files_used(self._code, FileSet(dict(self._old), self.overrides))) if gone else set()
        used |= {name for task in self.lineage.tasks.values() for name in task.evidence.files}
        for name in gone:
            if name in used or self._is_in_set(name) or name in self._code:
                raise UsageError(f"{self.files[name]} is no longer there. Give the file to use with -f.")
            del self.files[name]
        self.notes += [
            f"{path.name} was read in place of {name}."
            for name, path in self.files.items()
            if path.name != Path(name).name
        ]
        self._compare()
        del self.notes[_MOST_NOTES:]

    def _compare(self) -> None:
        """Compares each file with the one whose place it takes. A new one in a set is compared with the set's first."""
        kept = {name: path for name, path in self._old.items() if path.is_file()}
        old = FileSet.of(kept, self.overrides, conventions=self._inherited)
        new = FileSet.of(self.files, self.overrides, conventions=self.conventions)
        earlier = [*old.given, *self._outlines]
        first_of_set = next(filter(self._is_in_set, earlier), None)
        for name, path in new.given.items():
            is_known = name in old.given or name in self._outlines
            before = name if is_known else first_of_set if self._is_in_set(name) else None
            if before is None:
                continue
            self._hold(name, self._inherited.get(before, {}))
            if before not in self._outlines and fingerprint(old.given[before]) == fingerprint(path):
                continue
            try:
                was = drift.as_reading(self._outlines[before]) if before in self._outlines else old.read(before)
            except UsageError:  # The scripts open it in some way of their own.
                continue
            self._hold(name, {**self._inherited.get(before, {}), **drift.conventions_of(was)})
            label = name if self._is_in_set(name) else path.name
            now = new.read(name)
            self._check_conventions(name, label, now)
            if not self._is_in_set(name):  # One day's file among many may rightly be empty.
                self._stop_for(drift.emptied(label, was, now, self._code))
            self._stop_for(drift.new_words(label, was, now, self._code))
            self.notes += drift.changes(label, was, now, self._code)

    def _hold(self, name: str, conventions: Mapping[str, str]) -> None:
        self.conventions[name] = {column: one for column, one in conventions.items() if one not in self.overruled}

    def _check_conventions(self, name: str, label: str, reading: Reading) -> None:
        broken = drift.contradicted(self.conventions[name], reading)
        self._stop_for(drift.change_of_convention(label, broken, reading, self._code))
        self._hold(name, {column: one for column, one in self.conventions[name].items() if column not in broken})

    def _stop_for(self, change: str | None) -> None:
        if change and not self.accepts_changes:
            raise UsageError(f"{change}, so nothing was run. {ACCEPT}")
        self.notes += [f"{change}."] if change else []


def is_folder_or_glob(path: str | Path) -> bool:
    given = Path(path).expanduser()
    return given.is_dir() or (not given.exists() and any(mark in str(path) for mark in "*?["))


def absolute(paths: Iterable[str | Path]) -> list[str]:
    return [str(Path(path).expanduser().absolute()) for path in paths]
