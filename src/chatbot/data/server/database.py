"""A database server: its tables, and read-only queries whose results stream to Parquet."""

import functools
import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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
from chatbot.data.result_file import write_parquet
from chatbot.data.server.mysql_url import without_tls
from chatbot.data.server.schema import ServerRelation, relations_of
from chatbot.data.server.values import Rows, adapt_mysql, adapt_postgresql

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection, Engine

_SECONDS_TO_CONNECT, _SECONDS_FOR_A_SAMPLE = 10, 3
_SAMPLED_ROWS, _BATCH = 2000, 10_000
_FORBIDDEN = "This account may not read {}."


@dataclass(frozen=True)
class Fetched:
    """A query's result, which is in a file. `is_cut` says whether the row limit left some of it out."""

    rows: int
    is_cut: bool
    notes: list[str]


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
        self._engine = _engine_for(given, self.kind)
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
        listed = (f"{table.sheet}({self._columns_in_words(table)})" for table in self.ranked(goal))
        return one_line(", ".join(listed), room)

    def ranked(self, goal: str) -> list[Table]:
        """The tables as they are declared, with no rows, starting with those that matter for the goal."""
        return profile.ranked([relation.table([], 0, "server") for relation in self._relations().values()], goal)

    def sampled(self, table: Table) -> Table:
        """The table with its first rows counted, if they can be read quickly."""
        name = table.sheet or ""
        if name not in self._samples:
            self._samples[name] = self._sample(self._relations()[name])
        return self._samples[name]

    def translated(self, query: str) -> str:
        """A query in DuckDB's SQL, in this server's. Raises TaskError."""
        from chatbot.data.server.translation import translated  # sqlglot is slow to load.

        return translated(query, {name: one.types for name, one in self._relations().items()}, self.dialect)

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
            rows = Rows(result.keys())

            def batches() -> Iterator[list[Any]]:
                left = most_rows
                while left and (batch := result.fetchmany(min(left, _BATCH))):
                    self._cancel.check()
                    if time.monotonic() > deadline:
                        raise _too_slow(seconds)
                    left -= len(batch)
                    yield rows.cleaned(batch)

            written = write_parquet(list(result.keys()), batches(), path, exact)
            return Fetched(written, written == most_rows and result.fetchone() is not None, rows.notes)

    def _columns_in_words(self, table: Table) -> str:
        is_forbidden = not table.columns and self._relations()[table.sheet or ""].forbidden
        return "no right to read it" if is_forbidden else ", ".join(column.name for column in table.columns)

    def _sample(self, relation: ServerRelation) -> Table:
        """An estimate that is no more than the rows that were read is out of date, or is none."""
        rows, is_whole, remarks = list[Sequence[Any]](), False, list[str]()
        if relation.forbidden:
            remarks.append(_FORBIDDEN.format(", ".join(relation.forbidden) if relation.types else "it"))
        if relation.types:
            try:
                rows, notes = self._first_rows(relation)
                is_whole, remarks = len(rows) < _SAMPLED_ROWS, remarks + notes
            except TaskError as error:
                remarks += [f"It cannot be read: {error}"] if error.label == "QueryError" else []
        table = relation.table(rows, len(rows) if is_whole else max(relation.estimate, len(rows) + 1), "server")
        return replace(
            table,
            rows=len(rows) if is_whole else max(relation.estimate, len(rows)),
            is_estimate=not is_whole,
            is_lower_bound=not is_whole and relation.estimate <= len(rows),
            remark=" ".join(filter(None, [table.remark, *remarks])),
        )

    def _first_rows(self, relation: ServerRelation) -> tuple[list[Sequence[Any]], list[str]]:
        """The rows, and the notes on them."""
        names, rows = (
            ", ".join(map(self._engine.dialect.identifier_preparer.quote, relation.types)),
            Rows(relation.types),
        )
        with self._read_only(_SECONDS_FOR_A_SAMPLE) as connection:
            result = connection.exec_driver_sql(f"SELECT {names} FROM {relation.source} LIMIT {_SAMPLED_ROWS}")
            return rows.cleaned(result), rows.notes

    def _relations(self) -> dict[str, ServerRelation]:
        with self._inspecting:
            return self._inspected

    @functools.cached_property
    def _inspected(self) -> dict[str, ServerRelation]:
        with self._read_only(60) as connection:
            return relations_of(connection, self.kind)

    @contextmanager
    def _read_only(self, seconds: float) -> Iterator["Connection"]:
        """A connection in a read-only transaction that is never committed. The server's errors become TaskErrors."""
        from sqlalchemy.exc import DBAPIError

        try:
            connection = self._engine.connect().execution_options(no_parameters=True)
        except DBAPIError as error:
            raise TaskError("transient", "DatabaseDown", f"Cannot connect to {self.address}: {_said(error)}") from None
        driver: Any = connection.connection.driver_connection
        try:
            for statement in self._limits(connection, seconds):
                connection.exec_driver_sql(statement)
            if self.kind == "postgresql":
                adapt_postgresql(driver, connection.exec_driver_sql("SELECT scale(0::money::numeric)").scalar_one())
            else:
                adapt_mysql(driver)
            with self._cancel.calling(driver.cancel if self.kind == "postgresql" else lambda: None):
                yield connection
        except DBAPIError as error:
            self._cancel.check()
            raise _failure(error, seconds) from None
        finally:
            if unread := getattr(driver, "_result", None):
                unread.unbuffered_active = False  # Or PyMySQL would read on from the closed connection, and complain.
            connection.invalidate()  # Closing it politely would first read the rest of a cut result.
            connection.close()

    def _limits(self, connection: "Connection", seconds: float) -> list[str]:
        if self.kind == "postgresql":
            return ["SET TRANSACTION READ ONLY", f"SET statement_timeout = {min(int(seconds * 1000) + 1, 2**31 - 1)}"]
        is_mariadb = getattr(connection.dialect, "is_mariadb", False)
        limit = f"max_statement_time = {seconds}" if is_mariadb else f"max_execution_time = {int(seconds * 1000) + 1}"
        return ["SET SESSION TRANSACTION READ ONLY", f"SET SESSION {limit}", "START TRANSACTION READ ONLY"]


def _engine_for(url: "URL", kind: str) -> "Engine":
    import sqlalchemy

    url, tls = (url, {}) if kind == "postgresql" else without_tls(url)
    try:
        return sqlalchemy.create_engine(
            url.set(drivername="postgresql+psycopg" if kind == "postgresql" else "mysql+pymysql"),
            poolclass=sqlalchemy.NullPool,
            connect_args={"connect_timeout": _SECONDS_TO_CONNECT, **tls},
        )
    except (sqlalchemy.exc.ArgumentError, ValueError) as error:
        raise UsageError(f"A parameter of the database's URL has a wrong value: {redact(str(error))}") from None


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
