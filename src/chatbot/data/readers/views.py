"""Expresses how a large CSV or Parquet file is read as a DuckDB query, so that `sql` can stream it."""

import re
from datetime import timezone

from chatbot.common import dates
from chatbot.data.readers.base import FILE
from chatbot.data.readers.cells import PANDAS_MISSING
from chatbot.data.readers.columns.field import Field
from chatbot.data.readers.dialect import Dialect
from chatbot.data.readers.grids.parsed import Parsed

LARGEST_LOADED = 200_000_000
MOST_CELLS_LOADED = 30_000_000
_ENCODINGS = {"utf-8": "utf-8", "utf-8-sig": "utf-8", "utf-16": "utf-16", "cp1252": "latin-1", "iso8859-1": "latin-1"}


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def of_csv(parsed: Parsed, dialect: Dialect, encoding: str, *, has_blanks: bool) -> str | None:
    """The query that gives the table that pandas would, or None if DuckDB cannot. A cell that does not fit its
    column's type stops the query.
    """
    if encoding not in _ENCODINGS or dialect.delimiter == " " or any(map(_needs_python, parsed.fields)):
        return None
    if encoding == "cp1252" and any(max(cell, default="") > "\xff" for row in parsed.frame.data for cell in row.cells):
        return None  # It has letters that Latin-1 lacks.
    if not parsed.frame.data:
        return None
    start = parsed.frame.data[0].number
    unwanted = [row for row in parsed.frame.left_out if row.number > start]
    rows = [*unwanted, *parsed.frame.data]
    # DuckDB parses plain values fastest while it reads them.
    types = {one.place: _plain_type(one) for one in parsed.fields if not unwanted}
    columns = ", ".join(f"'c{place}': '{types.get(place, 'VARCHAR')}'" for place in range(parsed.width))
    missing = PANDAS_MISSING if not any(one.keeps_na for one in parsed.fields) else {""}
    options = {
        "auto_detect": "false",
        "header": "false",
        "skip": start,
        "columns": f"{{{columns}}}",
        "delim": literal(dialect.delimiter),
        "quote": literal(dialect.quote * dialect.is_quoted),
        "escape": literal((dialect.escape or dialect.quote) * dialect.is_quoted),
        "encoding": literal(_ENCODINGS[encoding]),
        "nullstr": f"[{', '.join(map(literal, sorted(missing)))}]",
    } | ({"null_padding": "true"} if has_blanks or any(len(row.cells) < parsed.width for row in rows) else {})
    values = [f"{_value(one, types.get(one.place, 'VARCHAR'))} AS {quoted(one.name)}" for one in parsed.fields]
    cells = ", ".join(f"nullif(trim(c{place}::VARCHAR), '')" for place in range(parsed.width))
    texts = {"|".join(cell.strip() for cell in row.cells if cell.strip() not in missing) for row in unwanted}
    listed = ", ".join(map(literal, sorted(texts | {""})))
    where = f" WHERE concat_ws('|', {cells}) NOT IN ({listed})" if unwanted or has_blanks else ""
    arguments = ", ".join(f"{name}={value}" for name, value in options.items())
    return f"SELECT {', '.join(values)} FROM read_csv({FILE}, {arguments}){where}"


def of_parquet(columns: list[tuple[str, str | None]], wanted: list[str]) -> str:
    """The query for these of a file's columns. Each of those comes with its time zone, if it has one.

    Columns are taken by their places, since DuckDB ignores the case of names. Times are as their clocks showed them.
    """
    values = []
    for place, (name, zone) in enumerate(columns, 1):
        value = f"#{place}"
        if zone and (offset := re.fullmatch(r"([+-])(\d\d):?(\d\d)", zone)):
            value = f"timezone('UTC', {value}) {offset[1]} INTERVAL {int(offset[2]) * 60 + int(offset[3])} MINUTE"
        elif zone:
            value = f"timezone({literal(zone)}, {value})"
        values += [f"{value} AS {quoted(name)}"] if name in wanted else []
    return f"SELECT {', '.join(values)} FROM read_parquet({FILE})"


def _needs_python(one: Field) -> bool:
    moves_clocks = isinstance(one.zone, timezone)  # In a real zone, each time keeps the clock that it shows.
    return bool(one.rewrites.steps or one.durations or moves_clocks) or any(form.is_exact for form in one.numbers)


def _plain_type(one: Field) -> str:
    if one.is_padded or not one.missing <= PANDAS_MISSING:
        return "VARCHAR"
    if one.numbers and one.numbers[0].is_plain:
        return "DOUBLE"
    return "TIMESTAMP" if one.dates == [dates.ISO] and not one.date_of(one.values[0]).tzinfo else "VARCHAR"


def _value(one: Field, kind: str) -> str:
    value = f"c{one.place}"
    if kind == "VARCHAR":
        value = f"trim({value})" if one.is_padded else value
        for word in sorted(one.missing):
            value = f"nullif({value}, {literal(word)})"
        value = _parsed(one, value)
    if one.kind != "integer":
        return value
    # Its type comes from a sample, and a cast would round a fraction that the sample missed.
    fault = literal(f"{one.name} has fractions further down; use read_csv() in the query, with it as DOUBLE")
    return f"CASE WHEN {value} <> trunc({value}) THEN error({fault}) ELSE {value}::BIGINT END"


def _parsed(one: Field, text: str) -> str:
    if one.numbers:
        for old, new in one.numbers[0].replacements:
            text = f"replace({text}, {literal(old)}, {literal(new)})"
        text = f"regexp_replace(trim({text}), '(.*)-$', '-\\1')" if one.numbers[0].has_trailing_minus else text
        return f"{text}::DOUBLE"
    if one.dates:
        # A cast would move a time with a zone to another day.
        local = f"regexp_replace({text}, '(:\\d\\d[.\\d]*)(Z|[+-][\\d:]+)$', '\\1')::TIMESTAMP"
        return local if one.dates[0] == dates.ISO else f"strptime({text}, {literal(one.dates[0])})"
    return f"{text}::BOOLEAN" if one.kind == "boolean" else f"nfc_normalize({text})" if one.is_decomposed else text
