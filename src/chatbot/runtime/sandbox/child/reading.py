"""Reads a table as the host has worked out. An exported script gets a copy of this file's functions."""

import csv
import io
import json
import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any


def read_tables(name: str, tables: list[dict[str, Any]], raw: bool = False) -> dict[str, Any]:
    in_order = sorted(tables, key=lambda table: table["position"])
    return {t["sheet"] or Path(name).stem: read_cells(t) if raw else read_table(t, {}) for t in in_order}


def read_table(table: dict[str, Any], overrides: dict[str, Any]) -> Any:
    import pandas as pd

    path, options = table["file"], {option: eval(source) for option, source in table["options"].items()}
    if "part" in overrides:
        return read_part(table, overrides["part"])
    if "cached" in table and not overrides:
        with suppress(ImportError, OSError):  # The cache may have been cleared meanwhile.
            return pd.read_parquet(table["cached"])
    if table["reader"] == "DataFrame":
        return pd.DataFrame(**options)
    if table["reader"] == "json_normalize":
        return read_json_table(path, **options)
    if table["reader"] == "sqlite":
        return read_sqlite_table(path, **options)
    if table["reader"] == "duckdb":
        with open_duckdb() as connection:
            return as_frame(connection.sql(query_of(table, connection)))
    wanted = overrides.get("usecols")
    if isinstance(wanted, list) and "parse_dates" in options:
        options["parse_dates"] = [column for column in options["parse_dates"] if column in wanted]
    if table["raw"] and overrides.keys() & {"skiprows", "header"}:  # The script has its own idea of the layout.
        return pd.read_csv(io.StringIO(table["raw"]), **overrides)
    source = path if table["cells"] is None else io.StringIO(table["cells"])
    return getattr(pd, table["reader"])(source, **options | overrides)


def read_part(table: dict[str, Any], part: str) -> Any:
    """The file's own "totals", which are not among a table's rows; or those rows as "text", with nothing converted."""
    import pandas as pd

    if part == "totals":
        return pd.DataFrame(table["totals"])
    if part != "text":
        raise ValueError(f"part is 'totals' or 'text', and not {part!r}")
    if table["reader"] not in ("read_csv", "read_excel"):
        return read_table(table, {}).astype(str)
    plain = {"converters": None, "parse_dates": False, "na_values": None, "keep_default_na": False, "dtype": str}
    return read_table(table, plain)


def read_cells(table: dict[str, Any]) -> list[list[str]]:
    """A table's rows as text. Those of a sheet or a CSV file include any title and footer."""
    options = {option: eval(source) for option, source in table["options"].items()}
    if table["raw"] is not None:
        return list(csv.reader(io.StringIO(table["raw"])))
    if table["reader"] == "read_csv":
        with Path(table["file"]).open(encoding=options.get("encoding", "utf-8"), errors="replace", newline="") as file:
            quoting = {
                name: options[name]
                for name in ("quotechar", "escapechar", "quoting", "skipinitialspace")
                if name in options
            }
            return list(csv.reader(file, delimiter=options.get("sep", ","), **quoting))
    if table["reader"] == "read_excel":
        import pandas as pd

        cells = pd.read_excel(
            table["file"], options["sheet_name"], engine="calamine", header=None, dtype=str, na_filter=False
        )
        return list(cells.to_numpy().tolist())
    frame = read_table(table, {})
    return [list(frame.columns), *frame.astype(object).where(frame.notna(), "").astype(str).to_numpy().tolist()]


def read_json_table(path: str, encoding: str, keys: Any = (), lines: bool = False, exact: Any = ()) -> Any:
    """`exact` names the columns of integers that are too long for a float."""
    import pandas as pd

    with Path(path).open(encoding=encoding, errors="replace") as file:
        rows = [json.loads(line) for line in file if line.strip()] if lines else json.load(file)
    for key in keys:
        rows = rows[key]
    rows = [row if isinstance(row, dict) else {"value": row} for row in rows]
    frame = pd.json_normalize(rows)
    if exact:
        texts = pd.json_normalize(json.loads(json.dumps(rows), parse_int=str))
        for name in exact:
            frame[name] = as_integers([None if pd.isna(text) else int(text) for text in texts[name]])
    return frame


def read_sqlite_table(path: str, source: str, kinds: dict[str, str]) -> Any:
    import pandas as pd

    with closing(sqlite3.connect(f"{Path(path).absolute().as_uri()}?mode=ro", uri=True)) as connection:
        connection.text_factory = lambda raw: raw.decode(errors="replace")
        cursor = connection.execute(f"SELECT * FROM {source}")
        frame = pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description], dtype=object)
    for name, kind in kinds.items():
        values = frame[name] = frame[name].where(frame[name] != "", None)
        if kind == "date":
            frame[name] = pd.to_datetime(values, format="ISO8601")
        elif all(value is None or isinstance(value, int) for value in values):
            frame[name] = as_integers(list(values))
        elif not any(isinstance(value, str | bytes) for value in values):
            frame[name] = values.astype(float)
    return frame.infer_objects()


def as_integers(values: list[int | None]) -> Any:
    """A column that keeps every digit, even beside a gap."""
    import pandas as pd

    if any(value is not None and not -(2**63) <= value < 2**63 for value in values):
        return pd.Series(values, dtype=object)
    is_long = any(value is not None and abs(value) > 2**53 for value in values)
    return pd.Series(values, dtype="int64" if None not in values else "Int64" if is_long else "float64")


def open_duckdb(*, is_parallel: bool = False) -> Any:
    """A connection that keeps within this process's memory limit, and spills to disk past half of it."""
    import resource

    import duckdb

    config: dict[str, Any] = {"autoinstall_known_extensions": False} | ({} if is_parallel else {"threads": 1})
    limit = resource.getrlimit(resource.RLIMIT_DATA)[0]
    if limit > 0:
        config["memory_limit"] = f"{limit // 2}B"
    connection = duckdb.connect(config=config)
    if is_parallel and limit > 0:  # Each thread has buffers of its own.
        connection.execute(f"SET threads = {min(os.cpu_count() or 1, limit // 2**28 or 1)}")
    connection.execute("SET enable_progress_bar = false")
    return connection


def query_of(table: dict[str, Any], connection: Any) -> str:
    """The query that streams a table from its file. In its `view`, a zero byte stands for the file."""
    path, view = "'" + table["file"].replace("'", "''") + "'", str(table["view"])
    if table["reader"] != "duckdb":
        return view.replace("\0", path)
    alias = '"' + table["file"].replace('"', '""') + '"'
    connection.execute(f"ATTACH IF NOT EXISTS {path} AS {alias} (READ_ONLY, TYPE duckdb)")
    return view.replace("\0", alias)


def as_frame(result: Any) -> Any:
    """DuckDB would give a sum of integers, and any decimal, as a float. Here that happens only if no digit is lost."""
    import re
    from decimal import Decimal

    import pandas as pd

    kinds = dict(enumerate(map(str, result.types)))
    wide = [place for place, kind in kinds.items() if re.fullmatch(r"U?HUGEINT|DECIMAL\((1[6-9]|[23]\d),\d+\)", kind)]
    names = ['"' + name.replace('"', '""') + '"' for name in result.columns]
    parts = [f"#{place + 1}{'::VARCHAR' * (place in wide)} AS {name}" for place, name in enumerate(names)]
    frame = (result.project(", ".join(parts)) if wide else result).df()
    for place in wide:
        texts = [None if pd.isna(text) else text for text in frame.iloc[:, place]]
        if kinds[place].endswith(("HUGEINT", ",0)")):
            column = as_integers([text and int(text) for text in texts])
            column = column.astype("Int64") if column.dtype != object else column
        elif all(not text or Decimal(repr(float(text))) == Decimal(text) for text in texts):
            column = pd.Series(texts, dtype=object).astype(float)
        else:
            column = pd.Series([text and Decimal(text) for text in texts], dtype=object)
        frame.isetitem(place, column)
    return frame
