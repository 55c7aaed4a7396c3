"""The SQLite schema. Format N is the first N migrations: append to the list, and never edit what is there."""

APPLICATION_ID = 0x61736B21  # "ask!"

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
]
