"""One SQLite file with a versioned schema, shared by any number of threads and processes."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pydantic import ValidationError

from chatbot.common import system
from chatbot.common.errors import StoreError, StoreTooNew

Migrations = Sequence[Sequence[str]]
"""Lists of statements. Format N is the first N lists."""


class Database:
    """A SQLite file, opened at first use. A damaged or newer one raises StoreError, and is not changed."""

    def __init__(self, path: Path, application_id: int, migrations: Migrations, patience: float = 60) -> None:
        self.path = path
        self._application_id = application_id
        self._migrations = migrations
        self._patience = patience
        self._lock = threading.RLock()
        self._db: sqlite3.Connection | None = None

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._transaction("DEFERRED") as db:
            yield db

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A write transaction. It locks at once, because in WAL mode a read that turns into a write can fail."""
        with self._transaction("IMMEDIATE") as db:
            yield db

    def check(self) -> int:
        """Checks the file's integrity, and returns its format version."""
        with self.reading() as db:
            verdict = db.execute("PRAGMA quick_check(1)").fetchone()[0]
            if verdict != "ok":
                raise self._damaged(verdict)
            return _format_of(db)

    def close(self) -> None:
        with self._lock:
            if self._db is not None:
                self._db.close()
                self._db = None

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turns failures into StoreError."""
        try:
            yield
        except ValidationError as error:
            raise self._damaged("a record cannot be read") from error
        except (sqlite3.OperationalError, OSError) as error:
            remedy = "Check that the disk has room and the folder is writable, or set CHATBOT_HOME."
            raise StoreError(f"Cannot use the store at {self.path}: {error}. {remedy}") from error
        except sqlite3.DatabaseError as error:
            raise self._damaged(error) from error

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[sqlite3.Connection]:
        with self._lock, self.explained():
            if self._db is None:
                self._db = self._open()
            with self._db:
                self._db.execute(f"BEGIN {mode}")
                yield self._db

    def _open(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        # Switching to WAL ignores the busy timeout, so processes take turns to open the file.
        with system.locked(self.path.parent / "locks" / f".{self.path.name}"), ExitStack() as on_failure:
            db = sqlite3.connect(self.path, timeout=self._patience, isolation_level=None, check_same_thread=False)
            on_failure.callback(db.close)
            found = self._check_format(db)
            for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "foreign_keys = ON"):
                db.execute(f"PRAGMA {pragma}")
            if found < len(self._migrations):
                self._migrate(db, found)
            on_failure.pop_all()
            return db

    def _migrate(self, db: sqlite3.Connection, found: int) -> None:
        with db:
            db.execute("BEGIN IMMEDIATE")
            for statements in self._migrations[found:]:
                for statement in statements:
                    db.execute(statement)
            db.execute(f"PRAGMA application_id = {self._application_id}")
            db.execute(f"PRAGMA user_version = {len(self._migrations)}")

    def _check_format(self, db: sqlite3.Connection) -> int:
        """Checks the file's format without writing to it."""
        found = _format_of(db)
        if found > len(self._migrations):
            raise StoreTooNew(self.path, found, len(self._migrations))
        has_tables = db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]
        if has_tables and db.execute("PRAGMA application_id").fetchone()[0] != self._application_id:
            raise self._damaged("it is another program's database")
        return found

    def _damaged(self, reason: object) -> StoreError:
        return StoreError(
            f"The store at {self.path} is damaged ({reason}). It was left as it is; "
            "restore it from a backup, move it aside, or set CHATBOT_HOME to another folder."
        )


def _format_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])
