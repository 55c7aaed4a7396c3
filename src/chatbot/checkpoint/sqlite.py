"""Checkpoints in one SQLite file, shared by any number of processes on one machine."""

import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pydantic import ValidationError

from chatbot import disk
from chatbot.checkpoint import migrations
from chatbot.checkpoint.base import RunBusy, too_new
from chatbot.errors import StoreError
from chatbot.state import ModelCall, RunHead, TaskState

_PAGE = 200
_CLAIM_TRIES = 10


class SqliteStore:
    """A CheckpointStore under `home`. Claims are file locks, which the kernel frees the moment a process dies."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._path = home / "runs.db"
        self._lock = threading.RLock()
        self._db: sqlite3.Connection | None = None

    def describe(self) -> str:
        with self._transaction() as db:
            if (verdict := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise self._damaged(verdict)
            return f"SQLite, format {migrations.format_of(db)}, at {self._path}"

    @contextmanager
    def claim(self, run_id: str) -> Iterator[None]:
        with ExitStack() as stack:
            with self._explained():
                for _ in range(_CLAIM_TRIES):
                    try:
                        stack.enter_context(disk.locked(self._lock_file(run_id), wait=False))
                        break
                    except BlockingIOError:
                        time.sleep(0.02)  # `is_claimed` takes the lock for an instant.
                else:
                    raise RunBusy(run_id)
            yield

    def is_claimed(self, run_id: str) -> bool:
        with self._explained():
            return disk.is_locked(self._lock_file(run_id))

    def save(self, head: RunHead, tasks: Sequence[TaskState]) -> None:
        rows = [(head.run_id, task.position, task.is_dead_letter, task.model_dump_json()) for task in tasks]
        with self._transaction("IMMEDIATE") as db:
            db.execute(
                "INSERT INTO runs (id, data) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET data = excluded.data",
                (head.run_id, head.model_dump_json()),
            )
            db.executemany("INSERT OR REPLACE INTO tasks VALUES (?, ?, ?, ?)", rows)

    def load(self, run_id: str) -> tuple[RunHead, list[TaskState]] | None:
        with self._transaction() as db:
            if (row := db.execute("SELECT data FROM runs WHERE id = ?", (run_id,)).fetchone()) is None:
                return None
            rows = db.execute("SELECT data FROM tasks WHERE run_id = ? ORDER BY position", (run_id,))
            return RunHead.model_validate_json(row[0]), [TaskState.model_validate_json(data) for (data,) in rows]

    def heads(self) -> Iterator[RunHead]:
        before = float("inf")
        while True:
            with self._transaction() as db:
                query = "SELECT number, data FROM runs WHERE number < ? ORDER BY number DESC LIMIT ?"
                rows = db.execute(query, (before, _PAGE)).fetchall()
                page = [RunHead.model_validate_json(data) for _, data in rows]
            yield from page
            if len(rows) < _PAGE:
                return
            before = rows[-1][0]

    def runs_with_dead_letters(self) -> list[str]:
        query = "SELECT id FROM runs WHERE id IN (SELECT run_id FROM tasks WHERE dead_letter) ORDER BY number DESC"
        with self._transaction() as db:
            return [run_id for (run_id,) in db.execute(query)]

    def add_call(self, run_id: str, call: ModelCall) -> None:
        with self._transaction("IMMEDIATE") as db:
            db.execute("INSERT INTO calls (run_id, data) VALUES (?, ?)", (run_id, call.model_dump_json()))

    def calls(self, run_id: str) -> list[ModelCall]:
        with self._transaction() as db:
            rows = db.execute("SELECT data FROM calls WHERE run_id = ? ORDER BY number", (run_id,))
            return [ModelCall.model_validate_json(data) for (data,) in rows]

    def keep_files(self, run_id: str, folder: Path, paths: Iterable[str]) -> None:
        """Nothing to do: the run's folder lies beside the database."""

    def restore_files(self, run_id: str, folder: Path) -> None:
        """Nothing to do: the run's folder lies beside the database."""

    def delete(self, run_id: str) -> None:
        with self._transaction("IMMEDIATE") as db:
            db.execute("DELETE FROM runs WHERE id = ?", (run_id,))
        self._lock_file(run_id).unlink(missing_ok=True)

    def close(self) -> None:
        with self._lock:
            if self._db is not None:
                self._db.close()
                self._db = None

    def _lock_file(self, run_id: str) -> Path:
        return self._home / "locks" / run_id

    @contextmanager
    def _transaction(self, mode: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        """Writers pass IMMEDIATE: in WAL mode, a read that turns into a write fails without waiting."""
        with self._lock, self._explained():
            if self._db is None:
                self._db = self._open()
            with self._db:
                self._db.execute(f"BEGIN {mode}")
                yield self._db

    def _open(self) -> sqlite3.Connection:
        self._home.mkdir(parents=True, exist_ok=True, mode=0o700)
        # Switching to WAL ignores the busy timeout, so processes take turns to open the file.
        with disk.locked(self._home / "locks" / ".open"), ExitStack() as on_failure:
            db = sqlite3.connect(self._path, timeout=60, isolation_level=None, check_same_thread=False)
            on_failure.callback(db.close)
            found = self._check_format(db)
            for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "foreign_keys = ON"):
                db.execute(f"PRAGMA {pragma}")
            if found < len(migrations.MIGRATIONS):
                with db:
                    db.execute("BEGIN IMMEDIATE")
                    migrations.migrate(db)
            on_failure.pop_all()
            return db

    def _check_format(self, db: sqlite3.Connection) -> int:
        """Reads only, so that a file which is refused stays as it was."""
        found = migrations.format_of(db)
        if found > len(migrations.MIGRATIONS):
            raise too_new(self._path, found, len(migrations.MIGRATIONS))
        has_tables = db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]
        if has_tables and db.execute("PRAGMA application_id").fetchone()[0] != migrations.APPLICATION_ID:
            raise self._damaged("it is another program's database")
        return found

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except ValidationError as error:
            raise self._damaged("a record cannot be read") from error
        except (sqlite3.OperationalError, OSError) as error:
            remedy = "Check that the disk has room and the folder is writable, or set CHATBOT_HOME."
            raise StoreError(f"Cannot use the store at {self._path}: {error}. {remedy}") from error
        except sqlite3.DatabaseError as error:
            raise self._damaged(error) from error

    def _damaged(self, reason: object) -> StoreError:
        return StoreError(
            f"The store at {self._path} is damaged ({reason}). It was left as it is; "
            "restore it from a backup, move it aside, or set CHATBOT_HOME to another folder."
        )
