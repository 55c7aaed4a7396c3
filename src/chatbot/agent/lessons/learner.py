"""Looks up and records lessons for one run. Writes happen on a background thread, and errors here never fail a run."""

import functools
import logging
import queue
import sqlite3
import threading
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from chatbot.agent.lessons import corrections, store
from chatbot.agent.lessons.drafts import drafts_of, package_key
from chatbot.agent.lessons.marks import is_borne_out
from chatbot.agent.lessons.schema import open_database
from chatbot.agent.lessons.tables import key_of
from chatbot.common.addresses import hosts_of
from chatbot.common.redaction import redact
from chatbot.common.text import find_urls, one_line
from chatbot.data.readers.base import Table
from chatbot.events import Listener, Notice
from chatbot.models import Correction, Lesson
from chatbot.models.repairs import Clues, Conversion
from chatbot.models.state import TaskState

log = logging.getLogger(__name__)
T = TypeVar("T")
_Write = Callable[[sqlite3.Connection], None]
_LONGEST_WAIT, _HURRIED_WAIT = 3.0, 0.2
_GATHER = 0.05


class Learner:
    """The lessons and the correction log of one run. With no `home`, it reads and stores nothing."""

    def __init__(self, home: Path | None, run_id: str, emit: Listener) -> None:
        self._home = home
        self._run_id = run_id
        self._emit = emit
        self._reader = open_database(home) if home else None
        self._writes: queue.SimpleQueue[_Write] = queue.SimpleQueue()
        self._wake, self._closing = threading.Event(), threading.Event()
        self._writer = threading.Thread(target=self._keep_writing, name="learner", daemon=True)
        self._has_complained = False
        if home:
            self._writer.start()

    def about(self, table: Table) -> list[tuple[Lesson, Conversion]]:
        """The conversions that a table with these columns needed, where this one's values bear them out."""
        columns = {column.name: column for column in table.columns}
        found = self._read(lambda known: known.conversions(key_of(table))) or []
        return [
            (lesson, one)
            for lesson, one in found
            if columns[one.column].kind == one.read_as and is_borne_out(one, columns[one.column])
        ]

    def proven_code(self, clues: Clues) -> tuple[Lesson, str] | None:
        return self._read(lambda known: known.proven(clues.fingerprint))

    def package_for(self, module: str) -> str | None:
        found = self._read(lambda known: known.proven(package_key(module)))
        return found[1] if found else None

    def for_planning(self, question: str) -> list[Lesson]:
        return self._read(lambda known: known.for_planning(question)) or []

    def task_ended(self, task: TaskState) -> None:
        # A dead task may be replaced or revived while it waits to be written.
        history = [failure.model_copy(deep=True) for failure in task.error_history]
        ended = task.model_copy(update={"error_history": history}) if history else task
        self._write(lambda db: self._learn_from(db, ended))

    def plans_rejected(self, question: str, replan: int, problems: list[str], *, was_corrected: bool) -> None:
        for number, problem in enumerate(problems, 1):
            event = Correction(
                at=datetime.now(UTC),
                run_id=self._run_id,
                task_id=None,
                source="planner",
                intent=redact(one_line(question, 160)),
                error=redact(one_line(problem, 300)),
                error_type="PlanError",
                strategy="model" if was_corrected or number < len(problems) else None,
                outcome="a valid plan" if was_corrected else "no valid plan",
                status="success" if was_corrected and number == len(problems) else "failed",
            )
            self._write(functools.partial(corrections.record, step=f"{replan}:{number}", event=event))

    def close(self, *, in_a_hurry: bool = False) -> None:
        """Waits briefly for the last writes, so that a stuck log cannot delay the answer or Ctrl-C."""
        self._closing.set()
        self._wake.set()
        if self._reader:
            self._writer.join(_HURRIED_WAIT if in_a_hurry else _LONGEST_WAIT)

    def _learn_from(self, db: sqlite3.Connection, task: TaskState) -> None:
        known = corrections.record_executions(db, self._run_id, task)
        if known > len(task.error_history):
            return
        for step, event in corrections.corrections_of(self._run_id, task):
            corrections.record(db, step, event)
        _score_advice(db, task, since=max(known - 1, 0))
        if task.status != "succeeded":
            return
        if task.spec.reads_web and not task.error_history:
            store.doubt_warnings(db, task.tool, site_of(task))
        for conversion in (one for one in task.conversions if one.is_undone):
            store.undo(db, conversion)
        for draft in drafts_of(task):
            store.add(db, draft)

    def _write(self, write: _Write) -> None:
        if self._home:
            self._writes.put(write)
            if not self._wake.is_set():
                self._wake.set()

    def _keep_writing(self) -> None:
        assert self._home and self._reader
        database = open_database(self._home)
        while not (self._closing.is_set() and self._writes.empty()):
            self._wake.wait()
            self._closing.wait(_GATHER)  # Many tasks then share one commit.
            self._wake.clear()
            try:
                if batch := [self._writes.get() for _ in range(self._writes.qsize())]:
                    with database.writing() as db:
                        for write in batch:
                            write(db)
            except Exception as error:
                self._complain(error)
        database.close()
        self._reader.close()

    def _read(self, read: Callable[[store.Lessons], T]) -> T | None:
        try:
            return read(store.Lessons(self._reader)) if self._reader and self._reader.path.exists() else None
        except Exception as error:
            self._complain(error)
            return None

    def _complain(self, error: Exception) -> None:
        log.warning("Learning failed", exc_info=error)
        if not self._has_complained:
            self._has_complained = True
            self._emit(Notice(f"The run goes on without lessons or a correction log: {error}"))


def site_of(task: TaskState) -> str:
    return "".join(hosts_of(find_urls(task.input)[:1])) if task.tool == "scrape" else ""


def _score_advice(db: sqlite3.Connection, task: TaskState, since: int) -> None:
    """Scores the stored repairs that a task used. One that did not work is not used again."""
    for failure in (failure for failure in task.error_history[since:] if failure.strategy == "lesson"):
        has_worked = corrections.status_of(task, failure) == "success"
        if not has_worked:
            store.disprove(db, failure.clues.fingerprint)
        for lesson_id in failure.clues.advised:
            store.score(db, lesson_id, worked=has_worked)
