"""Columns and tables that code derives for a small model, which gets such steps wrong when it writes them itself.

They follow from the data alone, never from the question. A script is given only those that it names.
"""

import calendar
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from chatbot.common.periods import period_of
from chatbot.data.readers.base import Column, Table
from chatbot.data.readers.grids.total_words import says_total
from chatbot.data.readers.records import table_of

_MONTHS, _WEEKDAYS = list(calendar.month_name)[1:], list(calendar.day_name)
_MOST_DATES = 2
_SECONDS = {"minutes": 60, "hours": 3600, "days": 86400}
_LEAST_OF_EACH_SIGN = 0.05
_FEWEST_PERIODS = 3
_YEAR = re.compile(r"(?:19|20)\d\d")
DAY = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass(frozen=True)
class Prepared:
    """A column, and the pandas expression that gives it."""

    column: Column
    code: str
    is_part_of_a_date: bool = False
    order: Sequence[str] = ()
    """Its values, where their order is not the alphabet's."""


@dataclass(frozen=True)
class LongForm:
    """A table that has a column for each period, with a row for each instead."""

    of: str
    table: Table
    periods: list[str]
    code: str


def columns_for(name: str, table: Table, source: str) -> list[Prepared]:
    """`source` is the call of `load` that gives the table."""
    dates = [column for column in table.columns if column.kind == "date" and column.distinct > 1][:_MOST_DATES]
    found = [
        *(_parts_of(name, dates[0], is_alone=len(dates) == 1) if dates else ()),
        *(one for pair in itertools.combinations(dates, 2) for one in _durations(name, table, *pair)),
        *(one for column in table.columns if dates and _is_signed_money(column) for one in _flows(name, column)),
        *(_as_a_number(name, column) for column in table.columns if column.kind == "duration"),
        *(one for column in table.columns for one in _words_of(name, column, source, table.rows)),
    ]
    taken = {column.name.casefold() for column in table.columns}
    return [one for one in found if one.column.name.casefold() not in taken]


def long_form(name: str, table: Table) -> LongForm | None:
    """Periods of another length than most, such as a quarter among its months, would be counted twice."""
    lengths = {one.name: _length_of(one.name) for one in table.columns if one.kind in ("integer", "number")}
    usual = [length for length, _ in Counter(filter(None, lengths.values())).most_common(1)]
    wide = [one for one in table.columns if lengths.get(one.name) in usual]
    periods, others = [one.name for one in wide], [one for one in table.columns if one not in wide]
    are_years = all(map(_YEAR.fullmatch, periods))
    key = "year" if are_years else "period"
    if len(wide) < _FEWEST_PERIODS or any(one.name.casefold() in (key, "value") for one in others):
        return None
    counts = Counter({int(period) if are_years else period: table.rows for period in periods})
    rows = table.rows * len(periods)
    columns = [
        *others,
        Column.counted(key, "integer" if are_years else "text", counts, rows),
        Column("value", "number"),
    ]
    code = f"{name}.melt({[one.name for one in others]!r}, var_name={key!r})"
    code += ".astype({'year': int})" if are_years else ""
    return LongForm(name, replace(table, columns=columns, rows=rows, duplicate_rows=0), periods, code)


def named_totals(table: Table) -> Table | None:
    """The table's totals, if one has a name that none of its rows has, as a profit does."""
    texts = [column for column in table.columns if column.kind == "text"]
    known = {value for column in texts for value in column.counts}
    labels = (str(row[column.name]) for row in table.totals for column in texts if row[column.name])
    has_own_name = any(label not in known and not says_total(label) for label in labels)
    return table_of(list(map(dict, table.totals))) if has_own_name else None


def part_of(source: str, part: str) -> str:
    """The call of `load` for a part of the table that `source` loads."""
    return f"{source.removesuffix(')')}, part={part!r})"


def has_time(value: object) -> bool:
    return not DAY.fullmatch(str(value).removesuffix("T00:00:00"))


def _length_of(name: str) -> str:
    """Empty if the name is no period."""
    period = period_of(name)
    if period is None:
        return "year" if _YEAR.fullmatch(name) else ""
    return "day" if period.day else "month" if period.month else "quarter"


def _plain(column: Column) -> str:
    return re.sub(r"\W+", "_", column.name).strip("_")


def _parts_of(name: str, column: Column, *, is_alone: bool) -> Iterator[Prepared]:
    """Months go by their names only if no name would stand for two of them."""
    cells, prefix = f"{name}[{column.name!r}].dt", "" if is_alone else f"{_plain(column)}_"
    first, last = str(column.min)[:7], str(column.max)[:7]
    if first[:4] == last[:4]:
        named = _named(f"{prefix}month", f"{cells}.month_name()", _MONTHS)
        # A rerun's file may run into another year.
        yield replace(named, code=f"{named.code} if {cells}.year.nunique() <= 1 else {cells}.strftime('%Y-%m')")
    else:
        months = Counter(sorted({str(value)[:7] for value in column.counts}))
        text = Column.counted(f"{prefix}month", "text", months, months.total())
        yield Prepared(text, f"{cells}.strftime('%Y-%m')", is_part_of_a_date=True)
    yield _named(f"{prefix}weekday", f"{cells}.day_name()", _WEEKDAYS)


def _named(name: str, code: str, names: list[str]) -> Prepared:
    """As a category, it sorts in the calendar's order."""
    column = Column.counted(name, "text", Counter(names), len(names))
    return Prepared(column, f"pd.Categorical({code}, {names!r}, ordered=True)", is_part_of_a_date=True, order=names)


def _durations(name: str, table: Table, start: Column, end: Column) -> Iterator[Prepared]:
    """Its first rows show which date is the earlier, and which units suit."""
    pairs = [(row.get(start.name), row.get(end.name)) for row in table.head]
    try:
        spans = [datetime.fromisoformat(two) - datetime.fromisoformat(one) for one, two in pairs if one and two]
    except (TypeError, ValueError):  # One has a time zone and the other has none.
        return
    seconds = sum(span.total_seconds() for span in spans) / (len(spans) or 1)
    start, end = (start, end) if seconds >= 0 else (end, start)
    is_timed = any(map(has_time, itertools.chain(start.counts, end.counts)))
    units = ["days"] if not is_timed else ["minutes", "hours"] if abs(seconds) < 8 * 3600 else ["hours", "days"]
    for unit in units:
        code = f"({name}[{end.name!r}] - {name}[{start.name!r}]).dt.total_seconds() / {_SECONDS[unit]}"
        yield Prepared(Column(f"{unit}_from_{_plain(start)}_to_{_plain(end)}", "number"), code)


def _as_a_number(name: str, column: Column) -> Prepared:
    """A query cannot add up durations."""
    unit, seconds = ("seconds", 1) if str(column.max).startswith("0:") else ("hours", _SECONDS["hours"])
    code = f"{name}[{column.name!r}].dt.total_seconds() / {seconds}"
    return Prepared(Column(f"{_plain(column)}_in_{unit}", "number"), code)


def _words_of(name: str, column: Column, source: str, rows: int) -> Iterator[Prepared]:
    """The words among a column's numbers, such as "pending", which a question may ask about."""
    words = Counter({text: times for text, times in column.odd.items() if any(map(str.isalpha, text))})
    if words:
        as_text = f"{part_of(source, 'text')}[{column.name!r}].str.strip()"
        code = f"{as_text}.where({name}[{column.name!r}].isna())"
        yield Prepared(Column.counted(f"{_plain(column)}_as_word", "text", words, rows), code)


def _is_signed_money(column: Column) -> bool:
    """Whether it has cents, and many amounts of each sign."""
    values = [value for value in column.counts if isinstance(value, int | float)] if column.kind == "number" else []
    has_cents = any(round(value, 1) != value for value in values) and all(round(value, 2) == value for value in values)
    negative = sum(value < 0 for value in values) / (len(values) or 1)
    return has_cents and _LEAST_OF_EACH_SIGN <= negative <= 1 - _LEAST_OF_EACH_SIGN


def _flows(name: str, column: Column) -> Iterator[Prepared]:
    cells = f"{name}[{column.name!r}]"
    yield Prepared(Column(f"{_plain(column)}_in", "number"), f"{cells}.where({cells} > 0)")
    yield Prepared(Column(f"{_plain(column)}_out", "number"), f"-{cells}.where({cells} < 0)")
