"""Makes DuckDB see a table as pandas does. An exported script gets a copy of this file's functions.

DuckDB ignores the case of names, and has one time zone for a whole query where pandas has one for each column.
"""

import json
import re
from contextlib import suppress
from typing import Any


def sql_quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def tree_of(query: str, connection: Any) -> list[Any]:
    """The parsed statements. DuckDB gives them only for SELECT, so for any other query there are none."""
    tree = json.loads(connection.execute("SELECT json_serialize_sql(?)", [query]).fetchall()[0][0])
    return list(tree.get("statements", []))


def nodes_in(part: Any) -> list[dict[str, Any]]:
    if isinstance(part, dict):
        return [part, *nodes_in(list(part.values()))]
    return [node for one in part for node in nodes_in(one)] if isinstance(part, list) else []


def marked_twins(groups: list[list[Any]]) -> dict[str, str]:
    """A new name for each that differs only by case from another in its group. The marks on it are invisible."""
    twins: set[str] = set()
    for group in groups:
        by_letters: dict[str, set[str]] = {}
        for name in (name for name in group if isinstance(name, str)):
            by_letters.setdefault(name.lower(), set()).add(name)
        twins.update(name for names in by_letters.values() if len(names) > 1 for name in names)
    return {name: name + "\u2063" * number for number, name in enumerate(sorted(twins), 1)}


def with_marks(query: str, marked: dict[str, str]) -> str:
    """The query with those new names. Texts, comments, and the names of functions, types and units stay as they are."""

    def mark(token: re.Match[str]) -> str:
        name = token[0][1:-1].replace('""', '"') if token[0].startswith('"') else token[0]
        return sql_quoted(marked[name]) if name in marked else token[0]

    texts = r"""(?:\w+\s*)?'(?:[^']|'')*'|--[^\n]*|/\*.*?\*/"""
    keywords = r"::\s*\w+|\bas\s+\w+\s*\)|\bextract\s*\(\s*\w+|\binterval\s+\d+\s+\w+|\w+\("
    names = r'"(?:[^"]|"")*"|\w+'
    return re.sub(f"{texts}|{keywords}|{names}", mark, query, flags=re.DOTALL | re.IGNORECASE) if marked else query


def with_known_types(frame: Any) -> Any:
    """The table without the types that DuckDB lacks. Periods and bins become text, and bins keep their order."""
    import pandas as pd

    frame = frame.copy(deep=False)
    for place, kind in enumerate(frame.dtypes):
        if isinstance(kind, pd.SparseDtype):
            frame.isetitem(place, frame.iloc[:, place].sparse.to_dense())
        elif isinstance(kind, pd.IntervalDtype):
            frame.isetitem(place, frame.iloc[:, place].astype("category").cat.rename_categories(str))
        elif isinstance(kind, pd.PeriodDtype) or kind.kind == "c":
            frame.isetitem(place, frame.iloc[:, place].astype("string"))
        elif isinstance(getattr(kind, "categories", None), pd.IntervalIndex | pd.PeriodIndex):
            frame.isetitem(place, frame.iloc[:, place].cat.rename_categories(str))
        elif kind == "longdouble":
            frame.isetitem(place, frame.iloc[:, place].astype(float))
    return frame


def with_own_clocks(query: str, frames: dict[str, Any], connection: Any) -> dict[str, Any]:
    """The tables for a query in which each time must fall on the day that its own clock showed.

    The query is run in the zone of its first such column. Times in any other zone are given as their clocks showed
    them, unless the query calculates with both, for which they must stay the moments that they are.
    """
    zoned = [(name, column, zone) for name, frame in frames.items() for column, zone in zones_of(frame).items()]
    nodes = nodes_in(tree_of(query, connection)) if zoned else []
    if nodes and not any(node.get("class") == "STAR" for node in nodes):
        named = {reference[-1] for reference in references_in(nodes)}
        zoned = [one for one in zoned if str(one[1]).lower() in named]
    if not zoned:
        return frames
    main = zoned[0][2]
    if known := name_of_zone(frames[zoned[0][0]][zoned[0][1]].dropna(), main):
        connection.execute("SET TimeZone = ?", [known])
    times = {str(column).lower() for _, column, _ in zoned}
    calculations = [node for node in nodes if node.get("class") in ("FUNCTION", "COMPARISON", "BETWEEN")]
    if any(zone != main for _, _, zone in zoned) and any(compares_moments(node, times) for node in calculations):
        return frames
    frames = {name: frame.copy(deep=False) for name, frame in frames.items()}
    for name, column, zone in zoned:
        if zone != main or not known:
            frames[name][column] = frames[name][column].dt.tz_localize(None)
    return frames


def compares_moments(node: dict[str, Any], times: set[str]) -> bool:
    """Whether an expression has two of these columns, or one of them and a time that is written with its zone."""
    parts = nodes_in(node)
    written = [part for part in parts if re.search(r":\d\d ?(Z|UTC|[+-]\d\d(:?\d\d)?)$", str(part.get("value")))]
    columns = sum(reference[-1] in times for reference in references_in(parts))
    return columns > 0 and columns + len(written) > 1


def references_in(nodes: list[dict[str, Any]]) -> set[tuple[str, ...]]:
    """The columns that these nodes name, each as the parts of its name in lower case."""
    return {tuple(map(str.lower, node["column_names"])) for node in nodes if node.get("class") == "COLUMN_REF"}


def zones_of(frame: Any) -> dict[Any, Any]:
    return {column: kind.tz for column, kind in frame.dtypes.items() if getattr(kind, "tz", None)}


def name_of_zone(times: Any, zone: Any) -> str | None:
    """A name that DuckDB knows for the zone of these times. It takes an offset only in whole hours."""
    import zoneinfo

    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    offset = zone.utcoffset(None)
    if offset is not None and not offset.total_seconds() % 3600:
        return f"Etc/GMT{-int(offset.total_seconds() // 3600):+d}"
    for name in sorted(zoneinfo.available_timezones()) if len(times) else ():
        is_likely = times.iloc[0].tz_convert(name).utcoffset() == offset
        if is_likely and times.dt.tz_convert(name).dt.tz_localize(None).equals(times.dt.tz_localize(None)):
            return name
    return None


def as_given(result: Any, frames: dict[str, Any]) -> Any:
    """A query's result, in which the tables' own columns have their names and their zones again."""
    result.columns = [name.replace("\u2063", "") for name in result.columns]
    zones: dict[Any, set[Any]] = {}
    for frame in frames.values():
        for column, zone in zones_of(frame).items():
            zones.setdefault(column, set()).add(zone)
    for place, column in enumerate(result.columns):
        if len(zones.get(column, ())) == 1 and (times := result.iloc[:, place]).dtype.kind == "M":
            (zone,) = zones[column]
            with suppress(ValueError):  # A clock shows some times twice, when summer time ends.
                result.isetitem(place, times.dt.tz_convert(zone) if times.dt.tz else times.dt.tz_localize(zone))
    return result
