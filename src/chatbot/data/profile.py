"""A file's profile: the description of its contents that a model is given."""

import csv
import io
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from chatbot.common import passages
from chatbot.common.text import as_text, count, one_line
from chatbot.data import relations
from chatbot.data.readers.base import DATABASES, Column, Reading, Table
from chatbot.data.readers.columns import remarks

_LONGEST_CELL = 40
_MOST_SHEETS = 30
_ALL_VALUES, _SOME_VALUES = 8, 2
_ALL_VALUES_IN_FULL, _SOME_VALUES_IN_FULL = 25, 6
_MOST_MATCHES, _MOST_TOTALS = 12, 8


def profile(reading: Reading, query: str, room: int) -> str:
    """Describes a file in about `room` characters. What is relevant to the query has priority."""
    if not reading.is_table:
        facts = [" ".join(note.text for note in reading.notes), reading.summary]
        facts += [f"It has {count(len(reading.tables), 'table')}, which code can load."] if reading.tables else []
        spare = max(room - sum(map(len, facts)), min(room, 300))
        return "\n".join(filter(None, [*facts, passages.relevant(reading.text or "", query, spare)]))
    if len(reading.tables) == 1 and reading.format not in DATABASES:
        return describe(reading.tables[0], query, room)
    noun, by_relevance = "Table" if reading.format in DATABASES else "Sheet", ranked(reading.tables, query)
    shown = by_relevance[: min(_MOST_SHEETS, max(room // 200, 1))]
    parts = [f"{noun} {t.sheet!r}: {describe(t, query, room // len(shown))}" for t in reading.tables if t in shown]
    others = [repr(table.sheet) for table in by_relevance[len(shown) :]]
    return "\n".join([*parts, *([one_line(f"Other {noun.lower()}s: {', '.join(others)}", 300)] if others else [])])


def ranked(tables: Sequence[Table], query: str) -> list[Table]:
    """The tables, starting with those that match the query. One that links relevant ones counts as relevant too."""
    own = {table.sheet: relevance(table, query) for table in tables}
    linked: dict[str | None, list[float]] = defaultdict(list)
    for table in tables:
        for target in {target for target, _ in table.references.values()} & own.keys() - {table.sheet}:
            linked[table.sheet].append(own[target])
            linked[target].append(own[table.sheet])
    return sorted(tables, key=lambda table: -own[table.sheet] - sum(sorted(linked[table.sheet])[-2:]) / 3)


def linked(tables: list[Table], goal: str) -> list[Table]:
    """The first table, those that the goal speaks of, and those that any of these refer to."""
    wanted = [table for table in tables if table is tables[0] or relevance(table, goal) >= 1]
    targets = {target for table in wanted for target, _ in table.references.values()}
    names = {table.sheet for table in wanted}
    bridges = [t for t in tables if len(names & {target for target, _ in t.references.values()}) > 1]
    return [table for table in tables if table in wanted or table in bridges or table.sheet in targets]


def describe(table: Table, query: str, room: int, *, is_brief: bool = False) -> str:
    """Describes a table: its size, a line for each column, and its first rows.

    If that exceeds `room`, the rows are dropped first, then the counts, then the details of columns that the query does
    not mention. Only the last step depends on the query, so a server can cache most profiles between questions.
    """
    heading = f"{'About ' if table.is_estimate else ''}{count(table.rows, 'row')}"
    if table.is_lower_bound:
        heading = "An unknown number of rows" + (f", at least {table.rows:,}" if table.rows else "")
    if relations.has_suspect_duplicates(table) or (table.duplicate_rows and not is_brief):
        heading += f", {table.duplicate_rows:,} of them exact repeats"
    heading = f"{heading}. {table.remark}" if table.remark and not is_brief else f"{heading}."
    heading += " Columns (counted in a sample):" if table.is_sampled else " Columns:"
    for lines in _forms(table, is_brief=is_brief):
        text = "\n".join([heading, *lines])
        if len(text) <= room:
            return text
    return "\n".join([heading, *_abridged(table, query, room - len(heading))])


def _forms(table: Table, *, is_brief: bool) -> Iterator[list[str]]:
    """The lines that describe its columns, from the longest form to the shortest. Each is built only if needed."""
    if not is_brief:
        full = [_line(column, in_full=True) for column in table.columns]
        yield [*full, _first_rows(table), *_totals(table)]
        yield full
        yield [_line(column, in_full=False, with_range=True) for column in table.columns]
    yield [_line(column, in_full=False) for column in table.columns]


def describe_joins(tables: Mapping[str, Table]) -> list[str]:
    lines = []
    for join in (join for join in relations.joins(tables) if join.rows):  # A declared one is in its table's remark.
        line = f"{join}: {join.exact:,} of {join.rows:,} rows match"
        line += f", or {join.loose:,} if case and spaces are ignored" if join.loose > join.exact else ""
        repeats = f"{count(join.repeated_keys, 'key')} of {join.target} are repeats, which a join would multiply"
        lines.append(f"{line}; {repeats}." if join.repeated_keys else f"{line}.")
    return lines


def describe_matches(tables: Mapping[str, Table], query: str) -> list[str]:
    """Lists the cells that match words of the query, except in columns whose profile already lists every value."""
    found = [
        f"{name}[{column.name!r}] has {', '.join(map(_value, values[:_MOST_MATCHES]))}"
        for name, table in tables.items()
        for column in table.columns
        if column.distinct > _ALL_VALUES and (values := relations.matching_values(column, query))
    ]
    return [f"Cells that match the question: {'; '.join(found[:_MOST_MATCHES])}"] if found else []


def relevance(table: Table, query: str) -> float:
    """A score of how well the query's words match the table's sheet and column names."""
    wanted = set(passages.terms_of(query))
    titled = 0 if table.references else len(wanted.intersection(passages.terms_of(table.remark))) / 2
    return (
        2 * _overlap(table.sheet or "", wanted, query)
        + titled
        + sum(_overlap(c.name, wanted, query) for c in table.columns)
    )


def _overlap(name: str, wanted: set[str], query: str) -> float:
    terms = set(passages.terms_of(name))
    return (len(name) > 2 and name in query) + len(terms & wanted) / (len(terms) or 1)


def _abridged(table: Table, query: str, room: int) -> list[str]:
    """Column lines that fit in `room`. Names have priority over details, and relevant columns over others."""
    wanted = set(passages.terms_of(query))
    # A word that many names share, as a prefix is, says nothing of any one of them.
    shared = Counter(term for column in table.columns for term in set(passages.terms_of(column.name)))
    wanted -= {term for term, times in shared.items() if times > _ALL_VALUES}
    scores = {
        column.name: _overlap(column.name, wanted, query) + bool(relations.matching_values(column, query))
        for column in table.columns
    }
    columns = sorted(table.columns, key=lambda column: -scores[column.name])
    named: set[str] = set()
    spare = room - min(room // 3, sum(len(_line(c, in_full=False)) for c in columns if scores[c.name]))
    for column in columns:
        spare = spare - len(_name(column)) - 2
        if spare < 0 and named:
            break
        named.add(column.name)
        room -= len(_name(column)) + 2
    detailed = {}
    for column in (one for one in columns[: len(named)] if scores[one.name] or one.kind in ("text", "date")):
        line = _line(column, in_full=False)
        room = room - len(line) + len(_name(column))
        if room < 0:
            break
        detailed[column.name] = line
    rest = [_name(column) for column in table.columns if column.name in named - detailed.keys()]
    rest += [f"and {len(columns) - len(named):,} more, not shown"] if len(named) < len(columns) else []
    lines = [detailed[column.name] for column in table.columns if column.name in detailed]
    return [*lines, f"- {', '.join(rest)}"] if rest else lines


def _name(column: Column) -> str:
    return repr(column.name[:200])


def _line(column: Column, *, in_full: bool, with_range: bool = False) -> str:
    """Describes one column. The brief form has only what a query needs, because a local model reads slowly."""
    facts: list[str] = [{"date": "datetime", "duration": "timedelta"}.get(column.kind, column.kind)]
    if column.min is not None and (column.kind == "date" or ((in_full or with_range) and column.kind != "text")):
        facts[0] += f", {_bound(column.min)} to {_bound(column.max)}"
    facts += [f"{column.missing:,} missing"] if column.missing else []
    facts[-1] += f", written as {remarks.named(column.odd)}" if in_full and column.missing and column.odd else ""
    every, some = (_ALL_VALUES_IN_FULL, _SOME_VALUES_IN_FULL) if in_full else (_ALL_VALUES, _SOME_VALUES)
    values = list(column.counts.items())[: every if column.distinct <= every else some]
    listed = ", ".join(f"{_value(one)} ({times:,})" if in_full and times > 1 else _value(one) for one, times in values)
    is_text = column.kind in ("text", "nested")
    if is_text and column.distinct <= every:
        facts.append(listed)
    elif in_full and values:
        examples = f", commonest {listed}" if values[0][1] > 1 else f", such as {listed}" if is_text else ""
        facts.append(f"{column.distinct:,} distinct{examples}")
    elif is_text:
        facts[0] += f" like {listed}"
    if not in_full and column.kind in ("text", "integer") and _has_unlisted_repeats(column):
        facts.append(f"{column.distinct:,} distinct")
    if groups := relations.spellings(column):
        shown = ", ".join(" / ".join(map(_value, group[:4])) for group in groups[: some if in_full else 1])
        facts.append(f"{count(len(groups), 'value')} spelled in ways that differ by case or spaces, as {shown}")
    return f"- {_name(column)}: {'; '.join(filter(None, facts))}"


def _has_unlisted_repeats(column: Column) -> bool:
    """Whether the column repeats values that its brief line does not list."""
    is_listed = column.kind == "text" and column.distinct <= _ALL_VALUES
    return not is_listed and next(iter(column.counts.values()), 0) > 1


def _bound(value: object) -> str:
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def _value(value: object) -> str:
    is_long = isinstance(value, str) and len(value) > _LONGEST_CELL
    return repr(one_line(str(value), _LONGEST_CELL) if is_long else value)


def _first_rows(table: Table) -> str:
    return f"First rows:\n{_as_csv(table, table.head)}".strip()


def _totals(table: Table) -> list[str]:
    """The last of the file's own totals are the likeliest to be of the whole."""
    heading = f"The file's own totals ({count(len(table.totals), 'row')}), which are not among those rows:"
    return [f"{heading}\n{_as_csv(table, table.totals[-_MOST_TOTALS:])}".strip()] if table.totals else []


def _as_csv(table: Table, records: Sequence[Mapping[str, Any]]) -> str:
    names, rows = [column.name for column in table.columns], io.StringIO()
    cells = [["" if row.get(n) is None else one_line(as_text(row[n]), _LONGEST_CELL) for n in names] for row in records]
    csv.writer(rows, lineterminator="\n").writerows([names, *cells])
    return rows.getvalue()
