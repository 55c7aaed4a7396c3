"""Checkpoints in one SQLite file, shared by any number of processes on one machine."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from chatbot.checkpoint.base import RunBusy
from chatbot.checkpoint.database import Database
from chatbot.checkpoint.formats import read_head, read_tasks
from chatbot.common import system
from chatbot.models.state import ModelCall, RunHead, TaskState

_PAGE = 200
_CLAIM_TRIES = 10
_APPLICATION_ID = 0x61736B21  # "ask!"
# An update in place leaves the index alone, and so writes fewer pages than a replacement.
_SAVE_TASK = """INSERT INTO tasks VALUES (?, ?, ?, ?)
    ON CONFLICT (run_id, position) DO UPDATE SET dead_letter = excluded.dead_letter, data = excluded.data"""
# Format N is the first N migrations: append to the list, and never edit what is there.
MIGRATIONS: list[list[str]] = [
    [
        "CREATE TABLE runs (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, data TEXT NOT NULL)",
        """CREATE TABLE tasks (
            run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
            position INTEGER NOT NULL,
            dead_letter INTEGER NOT NULL,
            data TEXT NOT NULL,
            PRIMARY KEY (run_id, position)
        )""",
        "CREATE INDEX dead_letters ON tasks (run_id) WHERE dead_letter",
        """CREATE TABLE calls (
            number INTEGER PRIMARY KEY,
            run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
            data TEXT NOT NULL
        )""",
        "CREATE INDEX calls_of_run ON calls (run_id)",
    ],
    [],  # The tables are the same. `formats.py` upgrades their records.
]


class SqliteStore:
    """A CheckpointStore under `home`. Claims are file locks, which the kernel frees the moment a process dies."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._db = Database(home / "runs.db", _APPLICATION_ID, MIGRATIONS)

    def describe(self) -> str:
        return f"SQLite, format {self._db.check()}, at {self._db.path}"

    @contextmanager
    def claim(self, run_id: str) -> Iterator[None]:
        with ExitStack() as stack:
            with self._db.explained():
                for _ in range(_CLAIM_TRIES):
                    try:
                        stack.enter_context(system.locked(self._lock_file(run_id), wait=False))
                        break
                    except BlockingIOError:
                        time.sleep(0.02)  # `is_claimed` takes the lock for an instant.
                else:
                    raise RunBusy(run_id)
            yield

    def is_claimed(self, run_id: str) -> bool:
        with self._db.explained():
            return system.is_locked(self._lock_file(run_id))

    def save(self, head: RunHead, tasks: Sequence[TaskState], *, keeps_head: bool = False) -> None:
        rows = [(head.run_id, task.position, task.is_dead_letter, task.model_dump_json()) for task in tasks]
        with self._db.writing() as db:
            if not keeps_head:
                db.execute(
                    "INSERT INTO runs (id, data) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET data = excluded.data",
                    (head.run_id, head.model_dump_json()),
                )
            db.executemany(_SAVE_TASK, rows)

    def load(self, run_id: str) -> tuple[RunHead, list[TaskState]] | None:
        with self._db.reading() as db:
            row = db.execute("SELECT data FROM runs WHERE id = ?", (run_id,)).fetchone()
            if row is None:
                return None
            head = read_head(row[0])
            rows = db.execute("SELECT data FROM tasks WHERE run_id = ?", (run_id,))
            return head, read_tasks(head, (data for (data,) in rows))

    def heads(self) -> Iterator[RunHead]:
        before = float("inf")
        while True:
            with self._db.reading() as db:
                query = "SELECT number, data FROM runs WHERE number < ? ORDER BY number DESC LIMIT ?"
                rows = db.execute(query, (before, _PAGE)).fetchall()
                page = [read_head(data) for _, data in rows]
            yield from page
            if len(rows) < _PAGE:
                return
            before = rows[-1][0]

    def runs_with_dead_letters(self) -> list[str]:
        query = "SELECT id FROM runs WHERE id IN (SELECT run_id FROM tasks WHERE dead_letter) ORDER BY number DESC"
        with self._db.reading() as db:
            return [run_id for (run_id,) in db.execute(query)]

    def add_call(self, run_id: str, call: ModelCall) -> None:
        with self._db.writing() as db:
            db.execute("INSERT INTO calls (run_id, data) VALUES (?, ?)", (run_id, call.model_dump_json()))

    def calls(self, run_id: str) -> list[ModelCall]:
        with self._db.reading() as db:
            rows = db.execute("SELECT data FROM calls WHERE run_id = ? ORDER BY number", (run_id,))
            return [ModelCall.model_validate_json(data) for (data,) in rows]

    def keep_files(self, run_id: str, folder: Path, paths: Iterable[str]) -> None:
        """Nothing to do: the run's folder lies beside the database."""

    def restore_files(self, run_id: str, folder: Path) -> None:
        """Nothing to do: the run's folder lies beside the database."""

    def delete(self, run_id: str) -> None:
        with self._db.writing() as db:
            db.execute("DELETE FROM runs WHERE id = ?", (run_id,))
        self._lock_file(run_id).unlink(missing_ok=True)

    def close(self) -> None:
        self._db.close()

    def _lock_file(self, run_id: str) -> Path:
        return self._home / "locks" / run_id
