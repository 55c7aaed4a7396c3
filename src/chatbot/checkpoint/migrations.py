"""The SQLite schema. Format N is the first N migrations: append to the list, and never edit what is there."""

import sqlite3

APPLICATION_ID = 0x61736B21  # "ask!"

MIGRATIONS: list[list[str]] = [
    [
        f"PRAGMA application_id = {APPLICATION_ID}",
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
]


def format_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def migrate(db: sqlite3.Connection) -> None:
    """Brings the schema up to date, inside the caller's transaction."""
    for statements in MIGRATIONS[format_of(db) :]:
        for statement in statements:
            db.execute(statement)
    db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
