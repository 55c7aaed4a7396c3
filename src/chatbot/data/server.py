"""A database server: its tables, and read-only queries whose results stream to Parquet."""

import functools
import itertools
import re
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chatbot.common.cancellation import Cancellation
from chatbot.common.errors import TaskError, UsageError
from chatbot.common.redaction import redact
from chatbot.common.text import one_line
from chatbot.data import profile
from chatbot.data.queries import check_reads_only
from chatbot.data.readers.base import Table
from chatbot.data.readers.databases import Relation
from chatbot.data.result_file import write_parquet

if TYPE_CHECKING:
    from sqlalchemy import Connection

_SECONDS_TO_CONNECT, _SECONDS_FOR_A_SAMPLE = 10, 3
_SAMPLED_ROWS, _BATCH = 2000, 10_000
_SYSTEM_SCHEMAS = ("information_schema", "pg_catalog")
_ESTIMATES = {
    "postgresql": "SELECT relnamespace::regnamespace::text, relname, reltuples FROM pg_class WHERE relkind = 'r'",
    "mysql": "SELECT table_schema, table_name, table_rows FROM information_schema.tables",
}


@dataclass(frozen=True)
class Fetched:
    """A query's result, which is in a file. `is_cut` says whether the row limit left some of it out."""

    rows: int
    is_cut: bool


class DatabaseServer:
    """A server at a URL. Each query has a connection of its own, so none can leave a setting behind for the next."""

    def __init__(self, url: str, cancel: Cancellation) -> None:
        import sqlalchemy

        try:
            given = sqlalchemy.make_url(url)
        except (sqlalchemy.exc.ArgumentError, ValueError):
            raise UsageError(
                "The database's URL is malformed. Write an @ or a / in a password as %40 or %2F."
            ) from None
        if "@" in (given.host or ""):
            raise UsageError("The database's URL is malformed. Write an @ in a password as %40.")
        self.kind = "postgresql" if given.drivername.startswith("postgres") else "mysql"
        self.address = f"{self.kind}://{given.host or ''}{f':{given.port}' * bool(given.port)}/{given.database or ''}"
        self._engine = sqlalchemy.create_engine(
            given.set(drivername="postgresql+psycopg" if self.kind == "postgresql" else "mysql+pymysql"),
            poolclass=sqlalchemy.NullPool,
            connect_args={"connect_timeout": _SECONDS_TO_CONNECT},
        )
        self._cancel = cancel
        self._samples: dict[str, Table] = {}
        self._inspecting = threading.Lock()

    @property
    def product(self) -> str:
        return "PostgreSQL" if self.kind == "postgresql" else "MySQL"

    def check(self) -> None:
        """Raises UsageError unless the server can be used."""
        try:
            with self._read_only(_SECONDS_TO_CONNECT):
                return
        except TaskError as error:
            raise UsageError(str(error)) from None

    def outline(self, goal: str, room: int) -> str:
        """The names of the tables and their columns, starting with those that matter for the goal."""
        listed = (f"{table.sheet}({', '.join(c.name for c in table.columns)})" for table in self.ranked(goal))
        return one_line(", ".join(listed), room)

    def ranked(self, goal: str) -> list[Table]:
        """The tables as they are declared, with no rows, starting with those that matter for the goal."""
        return profile.ranked([relation.table([], 0, "server") for relation, _ in self._relations().values()], goal)

    def sampled(self, table: Table) -> Table:
        """The table with its first rows counted, if they can be read quickly."""
        relation, estimate = self._relations()[table.sheet or ""]
        if relation.name not in self._samples:
            found = replace(table, rows=estimate, is_estimate=True)
            with suppress(TaskError), self._read_only(_SECONDS_FOR_A_SAMPLE) as connection:
                names = ", ".join(map(self._engine.dialect.identifier_preparer.quote, relation.types))
                rows = list(connection.exec_driver_sql(f"SELECT {names} FROM {relation.source} LIMIT {_SAMPLED_ROWS}"))
                is_whole = len(rows) < _SAMPLED_ROWS
                found = relation.table(rows, len(rows) if is_whole else max(estimate, len(rows) + 1), "server")
                found = replace(found, is_estimate=not is_whole)
            self._samples[relation.name] = found
        return self._samples[relation.name]

    @property
    def dialect(self) -> str:
        """What sqlglot calls its SQL."""
        return "postgres" if self.kind == "postgresql" else "mysql"

    def fetch(self, query: str, path: Path, most_rows: int, seconds: float) -> Fetched:
        """Runs a query, and writes its first `most_rows` rows to a Parquet file. Raises TaskError."""
        check_reads_only(query, self.dialect)
        deadline = time.monotonic() + seconds
        with self._read_only(seconds) as connection:
            # On PostgreSQL this declares a cursor, for which the server itself takes only one query.
            result = connection.execution_options(stream_results=True).exec_driver_sql(query.rstrip("; \t\r\n"))
            exact = [place for place, (*_, scale, _) in enumerate(result.cursor.description or ()) if scale]

            def batches() -> Iterator[list[Any]]:
                left = most_rows
                while left and (batch := result.fetchmany(min(left, _BATCH))):
                    self._cancel.check()
                    if time.monotonic() > deadline:
                        raise _too_slow(seconds)
                    left -= len(batch)
                    yield list(batch)

            rows = write_parquet(list(result.keys()), batches(), path, exact)
            return Fetched(rows, rows == most_rows and result.fetchone() is not None)

    def _relations(self) -> dict[str, tuple[Relation, int]]:
        with self._inspecting:
            return self._inspected

    @functools.cached_property
    def _inspected(self) -> dict[str, tuple[Relation, int]]:
        """Each table and view by its name, with the server's estimate of its rows."""
        import sqlalchemy
        from sqlalchemy.engine import ObjectKind

        found, quote = {}, self._engine.dialect.identifier_preparer.quote
        with self._read_only(60) as connection, warnings.catch_warnings(action="ignore"):  # Of types that it lacks.
            inspector = sqlalchemy.inspect(connection)
            own = inspector.default_schema_name
            estimates = {(a, b): max(int(n or 0), 0) for a, b, n in connection.exec_driver_sql(_ESTIMATES[self.kind])}

            def named(schema: str | None, name: str) -> str:
                return quote(name) if schema in (None, own) else f"{quote(schema or '')}.{quote(name)}"

            schemas = [own] if self.kind == "mysql" and own else inspector.get_schema_names()
            for schema in (schema for schema in schemas if schema not in _SYSTEM_SCHEMAS):
                views = set(inspector.get_view_names(schema))
                keys, links = inspector.get_multi_pk_constraint(schema), inspector.get_multi_foreign_keys(schema)
                for place, columns in inspector.get_multi_columns(schema, kind=ObjectKind.ANY).items():
                    name = named(*place)
                    relation = Relation(name, name, place[1] in views)
                    relation.types = {column["name"]: type(column["type"]).__name__ for column in columns}
                    relation.key = keys[place]["constrained_columns"] if place in keys else []
                    for link in links.get(place, ()):
                        target = itertools.repeat(named(link["referred_schema"], link["referred_table"]))
                        relation.references |= zip(
                            link["constrained_columns"],
                            zip(target, link["referred_columns"], strict=False),
                            strict=True,
                        )
                    found[name] = relation, estimates.get((schema, place[1]), 0)
        return found

    @contextmanager
    def _read_only(self, seconds: float) -> Iterator["Connection"]:
        """A connection in a read-only transaction that is never committed. The server's errors become TaskErrors."""
        from sqlalchemy.exc import DBAPIError

        try:
            connection = self._engine.connect().execution_options(no_parameters=True)
        except DBAPIError as error:
            raise TaskError("transient", "DatabaseDown", f"Cannot connect to {self.address}: {_said(error)}") from None
        try:
            for statement in self._limits(connection, seconds):
                connection.exec_driver_sql(statement)
            driver: Any = connection.connection.driver_connection
            with self._cancel.calling(driver.cancel if self.kind == "postgresql" else lambda: None):
                yield connection
        except DBAPIError as error:
            self._cancel.check()
            raise _failure(error, seconds) from None
        finally:
            connection.invalidate()  # Closing it politely would first read the rest of a cut result.
            connection.close()

    def _limits(self, connection: "Connection", seconds: float) -> list[str]:
        if self.kind == "postgresql":
            return ["SET TRANSACTION READ ONLY", f"SET statement_timeout = {min(int(seconds * 1000) + 1, 2**31 - 1)}"]
        is_mariadb = getattr(connection.dialect, "is_mariadb", False)
        limit = f"max_statement_time = {seconds}" if is_mariadb else f"max_execution_time = {int(seconds * 1000) + 1}"
        return ["SET SESSION TRANSACTION READ ONLY", f"SET SESSION {limit}", "START TRANSACTION READ ONLY"]


def _failure(error: Any, seconds: float) -> TaskError:
    said = _said(error)
    if re.search(r"(?i)statement timeout|max(imum)?[_ ]statement[_ ](execution )?time", said):
        return _too_slow(seconds)
    if re.search(r"(?i)read.only transaction|data-modifying", said):
        return TaskError("repairable", "ReadOnly", f"The database is read-only: {said}")
    return TaskError("transient" if error.connection_invalidated else "repairable", "QueryError", said)


def _too_slow(seconds: float) -> TaskError:
    return TaskError("repairable", "Timeout", f"The query was stopped at the time limit of {seconds:g} s (--timeout).")


def _said(error: Any) -> str:
    """The server's own words, without the line in which it quotes the cursor's declaration."""
    text = str(error.orig.args[-1] if error.orig.args else error.orig)
    return one_line(redact(re.sub(r"(?m)^LINE \d+:.*\n *\^", "", text)), 500)
