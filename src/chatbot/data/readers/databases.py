"""SQLite and DuckDB files: their tables and views, and consistent copies of them."""

import re
import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from chatbot.common import dates
from chatbot.common.errors import UsageError
from chatbot.common.text import one_line
from chatbot.data.readers import records, views
from chatbot.data.readers.base import FILE, HEAD_ROWS, Kind, Note, Table
from chatbot.data.readers.views import quoted

_SAMPLED_CELLS, _FEWEST_SAMPLED_ROWS = 400_000, 100
_MOST_TABLES = 2000
_SECONDS_FOR_A_LOCK, _SECONDS_FOR_A_TABLE = 2, 5
_NO_FILES: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "memory_limit": "1GB",
}
_DECLARED: dict[str, Kind] = {
    r"BOOL": "boolean",
    r".*\[\d*\]$|STRUCT|MAP|ARRAY": "nested",
    r"U?(TINY|SMALL|MEDIUM|BIG|HUGE)?INT(EGER|\d)?\b": "integer",
    r"REAL|FLOAT|DOUBLE|DECIMAL|NUMERIC|MONEY": "number",
    r"DATE|TIMESTAMP": "date",
}


class Damaged(UsageError):
    """A database file cannot be read."""


@dataclass
class Relation:
    """A table or view as its database declares it. `types` has each column's SQL type."""

    name: str
    source: str
    """Its name in a query."""
    is_view: bool
    types: dict[str, str] = field(default_factory=dict)
    key: list[str] = field(default_factory=list)
    references: dict[str, tuple[str, str]] = field(default_factory=dict)

    def table(self, sample: list[Any], rows: int, reader: str) -> Table:
        """Its profile, from a sample of its rows."""
        values = records.as_json_values([dict(zip(self.types, row, strict=True)) for row in sample])
        kinds = {name: _kind(declared, [row[name] for row in values], reader) for name, declared in self.types.items()}
        for row in values:
            row |= {name: _plain(row[name]) for name, kind in kinds.items() if kind in ("number", "integer")}
        keys = [f"Primary key: {', '.join(self.key)}."] if self.key else []
        keys += [f"{column} refers to {table}.{key}." for column, (table, key) in self.references.items()]
        table = Table([], rows, values[:HEAD_ROWS], reader, sheet=self.name, references=self.references)
        return records.counted(replace(table, remark=" ".join(["A view."] * self.is_view + keys)), kinds, values)


def _kind(declared: str, values: list[Any], reader: str) -> Kind:
    stated: Kind = next((kind for start, kind in _DECLARED.items() if re.match(start, declared.upper())), "text")
    filled = [value for value in values if value not in (None, "")]
    if reader != "sqlite" or not filled:
        return stated
    # SQLite holds any value in any column, and has no type for dates.
    found = records.kind_of(filled)
    is_date = found == "text" and dates.date_formats(set(map(str, filled))) == [dates.ISO]
    return "date" if is_date else found


def _plain(value: Any) -> Any:
    """A decimal, which JSON gives as text, as a number."""
    return (float(value) if value else None) if isinstance(value, str) else value


def format_in(start: bytes) -> str | None:
    """The kind of database file that begins with these bytes, if any."""
    if start.startswith(b"SQLite format 3\0"):
        return "sqlite"
    return "duckdb" if start[8:12] == b"DUCK" and b"\0" in start[12:20] else None


def has_journal(path: Path) -> bool:
    """Whether a part of the database is in a file beside it."""
    return any(journal.is_file() and journal.stat().st_size for journal in journals_of(path))


def journals_of(path: Path) -> list[Path]:
    real = path.resolve() if path.is_symlink() else path.absolute()
    return [real.with_name(real.name + suffix) for suffix in ("-wal", "-journal", ".wal")]


def read_database(path: Path, format: str) -> tuple[list[Table], list[Note]]:
    """The tables and views, and a note for each that cannot be read."""
    tables, notes = list[Table](), []
    with _connected(path, format) as (connection, fault):
        relations = (_sqlite_relations if format == "sqlite" else _duckdb_relations)(connection)
        if not 0 < len(relations) <= _MOST_TABLES:
            problem = f"{len(relations):,} tables; the limit is {_MOST_TABLES:,}" if relations else "no tables"
            raise UsageError(f"{path} has {problem}.")
        for relation in relations:
            try:
                tables.append(replace(_read(connection, relation, len(relations), format), position=len(tables)))
            except fault as error:
                if not relation.is_view and re.search("(?i)malformed|corrupt|IO Error", str(error)):
                    raise
                reason = "it takes too long" if "nterrupt" in str(error) else one_line(str(error), 100)
                notes.append(Note(f"{relation.name!r} is left out: {reason}.", True))
    if not tables:
        raise UsageError(f"{path} has no table that can be read. {notes[0].text}")
    return tables, notes


def snapshot(path: Path, format: str, copy: Path) -> None:
    """Copies a database as it is at one moment, with all that has been committed to it, into a single file."""
    with _connected(path, format) as (connection, _):  # Which holds off a writer, or hides its later changes.
        if format == "sqlite":
            with closing(sqlite3.connect(copy)) as target:
                connection.backup(target)
                target.execute("PRAGMA journal_mode = DELETE")
            return
        shutil.copyfile(path, copy)
        log = journals_of(path)[-1]
        if log.is_file():
            import duckdb

            shutil.copyfile(log, journals_of(copy)[-1])
            with duckdb.connect(copy, config=_NO_FILES) as recovered:
                recovered.execute("CHECKPOINT")


@contextmanager
def _connected(path: Path, format: str) -> Iterator[tuple[Any, type[Exception]]]:
    """A read-only connection, and the class of its errors. Those become a UsageError."""
    fault: type[Exception] = sqlite3.Error
    try:
        if format == "duckdb":
            import duckdb

            fault = duckdb.Error
            connection: Any = duckdb.connect(path, read_only=True, config=_NO_FILES)
        else:
            connection = _open_sqlite(path)
        with closing(connection):
            yield connection, fault
    except fault as error:
        if re.search(r"(?i)is locked|set lock|different configuration", str(error)):
            raise UsageError(f"{path} is locked by another program. Close that, or attach a copy.") from error
        raise Damaged(f"{path} is damaged, or is no database ({one_line(str(error), 150)}).") from error


def _open_sqlite(path: Path) -> sqlite3.Connection:
    with path.open("rb") as file:
        is_idle_wal = file.read(19)[18:] == b"\x02" and not journals_of(path)[0].exists()
    # Merely reading an idle WAL database would leave two more files in the user's folder.
    uri = f"{path.resolve().as_uri()}?{'immutable=1' if is_idle_wal else 'mode=ro'}"
    connection = sqlite3.connect(uri, _SECONDS_FOR_A_LOCK, uri=True, check_same_thread=False)
    connection.text_factory = lambda raw: raw.decode(errors="replace")
    try:
        connection.executescript("PRAGMA trusted_schema = OFF; BEGIN; SELECT count(*) FROM sqlite_master")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _read(connection: Any, relation: Relation, among: int, format: str) -> Table:
    timer = threading.Timer(_SECONDS_FOR_A_TABLE * (1 if relation.is_view else 20), connection.interrupt)
    timer.start()
    try:
        if format == "sqlite":
            _describe_sqlite(connection, relation)
        most = max(_SAMPLED_CELLS // among // len(relation.types), _FEWEST_SAMPLED_ROWS)
        # DuckDB needs a further package to give Python a time with a zone.
        names = [quoted(n) + "::VARCHAR" * (format == "duckdb" and "ZONE" in t) for n, t in relation.types.items()]
        sample = connection.execute(f"SELECT {', '.join(names)} FROM {relation.source} LIMIT {most}").fetchall()
        rows = connection.execute(f"SELECT count(*) FROM {relation.source}").fetchone()[0]
    finally:
        timer.cancel()
    table = relation.table(sample, rows, format)
    table = replace(table, is_large=rows * len(table.columns) > views.MOST_CELLS_LOADED)
    if format == "duckdb":
        return replace(table, view=f"SELECT * FROM {FILE}.{relation.source}")
    kinds = {column.name: column.kind for column in table.columns if column.kind in ("date", "integer", "number")}
    return replace(table, options={"source": repr(relation.source), "kinds": repr(kinds)})


def _sqlite_relations(connection: sqlite3.Connection) -> list[Relation]:
    query = (
        r"SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'"
    )
    return [Relation(name, quoted(name), kind == "view") for name, kind in connection.execute(f"{query} ORDER BY type")]


def _describe_sqlite(connection: sqlite3.Connection, relation: Relation) -> None:
    def columns(name: str) -> list[Any]:
        return connection.execute(
            "SELECT name, type, pk FROM pragma_table_xinfo(?) WHERE hidden != 1", [name]
        ).fetchall()

    def key_of(name: str) -> list[str]:
        return [column for column, _, place in sorted(columns(name), key=lambda row: row[2]) if place]

    relation.types, relation.key = {name: kind for name, kind, _ in columns(relation.name)}, key_of(relation.name)
    for _, place, target, column, key, *_ in connection.execute(
        "SELECT * FROM pragma_foreign_key_list(?)", [relation.name]
    ):
        relation.references[column] = target, key or "".join(key_of(target)[place : place + 1])


def _duckdb_relations(connection: Any) -> list[Relation]:
    def rows(function: str, columns: str) -> list[Any]:
        query = f"SELECT schema_name, {columns} FROM {function}() WHERE database_name = current_database()"
        return list(connection.execute(query).fetchall())

    found = {
        (schema, name): Relation(
            name if schema == "main" else f"{schema}.{name}", f"{quoted(schema)}.{quoted(name)}", kind == "view"
        )
        for kind in ("table", "view")
        for schema, name, is_internal in rows(f"duckdb_{kind}s", f"{kind}_name, internal")
        if not is_internal
    }
    for schema, name, column, kind in rows("duckdb_columns", "table_name, column_name, data_type"):
        if (schema, name) in found:
            found[schema, name].types[column] = kind
    wanted = "table_name, constraint_type, constraint_column_names, referenced_table, referenced_column_names"
    for schema, name, kind, columns, target, keys in rows("duckdb_constraints", wanted):
        if kind == "PRIMARY KEY":
            found[schema, name].key = columns
        elif kind == "FOREIGN KEY":
            found[schema, name].references |= {column: (target, key) for column, key in zip(columns, keys, strict=True)}
    return list(found.values())
