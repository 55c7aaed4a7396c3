"""The file that the correction log and the lessons share. Append to the migrations, and never edit what is there."""

from pathlib import Path

from chatbot.checkpoint.database import Database

_APPLICATION_ID = 0x61736B4C  # "askL"
_PATIENCE = 5.0
MIGRATIONS = [
    [
        """CREATE TABLE executions (
            run_id TEXT NOT NULL,
            task_id TEXT NOT NULL,
            attempt INTEGER NOT NULL,
            at TEXT NOT NULL,
            tool TEXT NOT NULL,
            signature TEXT,
            PRIMARY KEY (run_id, task_id, attempt)
        ) WITHOUT ROWID""",
        """CREATE TABLE corrections (
            run_id TEXT NOT NULL,
            task_id TEXT NOT NULL,
            step TEXT NOT NULL,
            at TEXT NOT NULL,
            error_type TEXT NOT NULL,
            strategy TEXT,
            status TEXT NOT NULL,
            data TEXT NOT NULL,
            PRIMARY KEY (run_id, task_id, step)
        )""",
        "CREATE INDEX corrections_by_time ON corrections (at)",
        """CREATE TABLE lessons (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            tool TEXT NOT NULL,
            error_type TEXT NOT NULL,
            signature TEXT NOT NULL,
            context TEXT NOT NULL,
            advice TEXT NOT NULL,
            strategy TEXT NOT NULL,
            confidence REAL NOT NULL,
            successes INTEGER NOT NULL,
            failures INTEGER NOT NULL,
            retired INTEGER NOT NULL,
            last_seen TEXT NOT NULL,
            unworded TEXT
        )""",
        "CREATE INDEX lessons_by_type ON lessons (tool, error_type, last_seen)",
        "CREATE INDEX lessons_by_signature ON lessons (tool, signature, last_seen)",
        "CREATE INDEX lessons_for_planning ON lessons (context) WHERE strategy = 'replan'",
        "CREATE INDEX lessons_unworded ON lessons (id) WHERE unworded IS NOT NULL",
        """CREATE TABLE proven (
            key TEXT PRIMARY KEY,
            lesson_id INTEGER NOT NULL REFERENCES lessons (id) ON DELETE CASCADE,
            fix TEXT NOT NULL
        )""",
        "CREATE INDEX proven_by_lesson ON proven (lesson_id)",
    ],
]


def open_database(home: Path) -> Database:
    return Database(home / "learning.db", _APPLICATION_ID, MIGRATIONS, _PATIENCE)
