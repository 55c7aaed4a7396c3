"""Finishes the workbooks that a script has saved, and holds each to the user's workbook that it was made from."""

import functools
import hashlib
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from chatbot.agent.environment import Doubt
from chatbot.common.text import one_line
from chatbot.data.file_set import FileSet
from chatbot.data.workbooks import is_workbook
from chatbot.llm import prompts
from chatbot.models.attempt import Outcome
from chatbot.models.evidence import Changes
from chatbot.models.state import TaskState
from chatbot.runtime.sandbox.report import SavedWorkbook
from chatbot.runtime.sandbox.script import Execution

if TYPE_CHECKING:
    from chatbot.data.workbooks.book import Cell
    from chatbot.data.workbooks.finishing import Finished

_LONGEST_LOSS = 700
_IS_MEANT = re.compile(r"^\s*# Removes: \S", re.MULTILINE)


@dataclass
class SavedWorkbooks:
    """The workbooks that one run of a script saved. Make it before anything changes their files."""

    execution: Execution
    files: FileSet
    _edited: dict[str, tuple[str, SavedWorkbook]] = field(default_factory=dict)
    """For each that openpyxl opened from one of the task's files: that file's name, and the record."""

    def __post_init__(self) -> None:
        records = self.execution.report.workbooks if self.execution.report else []
        for name in self._saved if records else ():
            checksums = _checksums_of(self.execution.files[name])
            for record in (record for record in records if record.checksums == checksums):
                sources = (one for one in self._given if _checksums_of(self.files.path_of(one)) == record.source)
                if source := next(sources, None):
                    self._edited[name] = source, record

    @functools.cached_property
    def formulas(self) -> set[str]:
        """Those of the workbooks that were edited. They are the user's, even if a cell has the same as its text."""
        return {f"={cell.formula}" for cell in self._cells if cell.formula}

    @property
    def texts(self) -> set[str]:
        """All the text in the workbooks that were edited, also outside their tables."""
        return {cell.value for cell in self._cells if isinstance(cell.value, str)}

    def finish(self, task: TaskState, code: str, outcome: Outcome) -> list[Doubt]:
        """Rewrites the files, and adds their changes and notes to the outcome."""
        return [doubt for name in self._saved for doubt in self._finish(name, task, code, outcome)]

    @functools.cached_property
    def _cells(self) -> list["Cell"]:
        from chatbot.data.workbooks.book import Book
        from chatbot.data.workbooks.package import UNREADABLE

        cells: list[Cell] = []
        for source in {source for source, _ in self._edited.values()}:
            with suppress(*UNREADABLE):
                cells += Book(self.files.path_of(source)).cells.values()
        return cells

    @property
    def _saved(self) -> list[str]:
        return list(filter(is_workbook, self.execution.files))

    @property
    def _given(self) -> list[str]:
        """The task's workbooks, starting with those that the script is known to have read."""
        return sorted(filter(is_workbook, self.files.paths), key=lambda name: name not in self.execution.opened)

    def _finish(self, name: str, task: TaskState, code: str, outcome: Outcome) -> Iterator[Doubt]:
        from chatbot.data.workbooks.finishing import finish
        from chatbot.data.workbooks.merging.workbook import Editing
        from chatbot.data.workbooks.moves import Move
        from chatbot.data.workbooks.package import UNREADABLE

        source, record = self._edited.get(name) or (self._source_of(name), None)
        original = self.files.path_of(source) if source else None
        editing = None
        if original and record:
            moves = [Move(*move) for move in record.moves]
            editing = Editing(original, moves, record.kept, record.has_rich_text, record.retyped)
        try:
            finished = finish(self.execution.files[name], original, editing)
        except UNREADABLE as error:
            if source:
                why = one_line(str(error), 100)
                outcome.doubts.append(f"{name} could not be compared with {source} ({why}), so it may lack parts of it")
            return
        if source and original:
            digests = _digest_of(original), _digest_of(self.execution.files[name])
            outcome.output.changes[name] = Changes(original=source, digests=digests, lines=finished.comparison.changes)
        outcome.notes += _notes(name, finished)
        yield from _doubts(name, source, finished, task, code)
        if record and record.wrote_before_moving:
            text = (
                f"formulas were written in {name} before rows or columns were moved, so they may read the wrong cells"
            )
            yield Doubt("WorkbookOrder", text, f"{text}. {_say('move_first')}")

    def _source_of(self, name: str) -> str | None:
        """For a workbook that was written anew: the one whose name it has, or that it repeats."""
        from chatbot.data.workbooks.finishing import is_copy
        from chatbot.data.workbooks.package import UNREADABLE

        if namesakes := [one for one in self._given if Path(one).name == Path(name).name]:
            return name if name in namesakes else namesakes[0]
        read = [one for one in self._given if one in self.execution.opened]
        with suppress(*UNREADABLE):
            # A workbook that gathers several others is a copy of none.
            if len(read) == 1 and is_copy(self.execution.files[name], self.files.path_of(read[0])):
                return read[0]
        return None


def _doubts(name: str, source: str | None, finished: "Finished", task: TaskState, code: str) -> Iterator[Doubt]:
    if lost := ". ".join(finished.comparison.lost):
        text = one_line(f"the saved {name} lacks parts of the original {source}. {lost}", _LONGEST_LOSS)
        # A model's word counts only once it has seen what is lost.
        is_being_written = task.author == "model" and task.baseline is None
        is_known = not is_being_written or any(text in failure.message for failure in task.error_history)
        if not (is_known and _IS_MEANT.search(code)):
            yield Doubt("WorkbookLoss", text, f"{text}. {_say('lost')}")
    if faults := "; ".join(finished.faults):
        yield Doubt("WorkbookFault", f"in {name}, {faults}")
    if finished.uncalculated_new:
        advice = _say("uncalculated", name=name, cells=finished.uncalculated_new)
        yield Doubt("WorkbookValues", advice, is_for_user=False)


def _notes(name: str, finished: "Finished") -> Iterator[str]:
    if finished.uncalculated:
        yield (
            f"In {name}, the formulas in {finished.uncalculated} could not be calculated here. "
            "They show no value until a spreadsheet program opens the file."
        )
    if finished.has_stale_pivots:
        yield f"The pivot tables in {name} were not refreshed."


def _checksums_of(path: Path) -> list[int]:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return [entry.CRC for entry in archive.infolist()]
    return []


def _digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _say(part: str, **values: object) -> str:
    return prompts.load("workbook").part(part, **values)
