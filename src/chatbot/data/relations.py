"""Finds related values: variant spellings, repeated rows, join keys, and cells that match a question."""

import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from chatbot.common.text import folded
from chatbot.data.readers.base import Column, Table

_LEAST_MATCHED = 0.5
_LEAST_UNIQUE = 0.9
_MOST_PAIRS = 20_000
_LONGEST_NAME = 80
_MOST_MATCHES_OF_A_WORD = 5
_NAMES_OF_ROW_NUMBERS = {"id", "no", "nr", "num", "number", "index", "key", "pk", "row", "rowid"}


def spellings(column: Column) -> list[list[str]]:
    """The groups of values that differ only by case or spaces, each with its commonest first."""
    groups = defaultdict(list)
    for value in column.counts if column.kind == "text" else ():
        groups[folded(value)].append(str(value))
    return [group for group in groups.values() if len(group) > 1]


def has_suspect_duplicates(table: Table) -> bool:
    """Whether rows repeat although some column is nearly unique. With only a few categories, repeats are normal."""
    different = table.rows - table.duplicate_rows
    return (
        table.duplicate_rows > 0 and len(table.columns) > 1 and any(c.distinct > different / 2 for c in table.columns)
    )


@dataclass(frozen=True)
class Join:
    """`column` of `table` refers to `key` of `target`.

    Of the `rows` that have a value, `exact` find their key as written, and `loose` if case and spaces are ignored.
    """

    table: str
    column: str
    target: str
    key: str
    rows: int
    exact: int
    loose: int
    repeated_keys: int

    def __str__(self) -> str:
        return f"{self.table}[{self.column!r}] joins {self.target}[{self.key!r}]"


def joins(tables: Mapping[str, Table]) -> list[Join]:
    """The best join for each pair of tables. Text keys match by value; numeric keys also need similar names."""
    by_pair = [_candidates(tables, *pair) for pair in itertools.combinations(tables, 2)]
    references = [
        {join.table, join.target}
        for join in itertools.chain(*by_pair)
        if _own_numbers(tables[join.target], join.key) and not _own_numbers(tables[join.table], join.column)
    ]
    found = []
    for candidates in by_pair:
        meant = [join for join in candidates if not _is_by_chance(join, tables, references)]
        found += sorted(meant, key=lambda join: _rank(join, tables))[-1:]
    return found


def _candidates(tables: Mapping[str, Table], first: str, second: str) -> list[Join]:
    declared = [*_declared_joins(tables, first, second), *_declared_joins(tables, second, first)]
    return declared[:1] or [*_joins(tables, first, second), *_joins(tables, second, first)]


def _own_numbers(table: Table, name: str) -> Column | None:
    """The column of this name if, like a bare "id", it numbers the table's rows and does not say what they are."""
    column = table.column(name)
    are_numbers = column.kind == "integer" and column.distinct > 0 and _is_unique(column, table)
    return column if are_numbers and set(_words(name)) <= _NAMES_OF_ROW_NUMBERS else None


def _is_unique(column: Column, table: Table) -> bool:
    return column.distinct >= _LEAST_UNIQUE * (table.rows - table.duplicate_rows)


def _is_by_chance(join: Join, tables: Mapping[str, Table], references: list[set[str]]) -> bool:
    """Whether two tables match only because each numbers its rows.

    `references` are the pairs of tables in which some other column refers to such numbers.
    """
    column, key = _own_numbers(tables[join.table], join.column), _own_numbers(tables[join.target], join.key)
    if not (join.rows and column and key):
        return False
    pair = {join.table, join.target}
    if column.distinct == key.distinct:
        return pair in references
    fewer = min(column, key, key=lambda one: one.distinct)
    has_gaps = int(str(fewer.max)) - int(str(fewer.min)) >= fewer.distinct
    return not has_gaps or any(pair & other for other in references)


def _rank(join: Join, tables: Mapping[str, Table]) -> tuple[bool, int, float]:
    keys = tables[join.target].column(join.key).distinct
    return _words(join.column) == _words(join.key), join.rows - keys, join.loose / (join.rows or 1)


def _declared_joins(tables: Mapping[str, Table], name: str, target: str) -> Iterator[Join]:
    """The foreign keys from one table to another. Their rows are not counted: the database vouches for them."""
    for column, (sheet, key) in tables[name].references.items():
        if sheet == tables[target].sheet and any(one.name == key for one in tables[target].columns):
            yield Join(name, column, target, key, 0, 0, 0, 0)


def _joins(tables: Mapping[str, Table], name: str, target: str) -> Iterator[Join]:
    different = tables[target].rows - tables[target].duplicate_rows
    for key in (key for key in tables[target].columns if key.distinct > max(different / 2, 1)):
        is_unique, keys = _is_unique(key, tables[target]), key.folded_values
        for column in tables[name].columns[: _MOST_PAIRS // len(tables[target].columns)]:
            is_namesake = _words(column.name) == _words(key.name) and column.kind == key.kind == "text"
            if not (is_namesake or (is_unique and _could_refer(column, key, target))) or keys.isdisjoint(
                column.folded_values
            ):
                continue
            loose = sum(times for value, times in column.counts.items() if folded(value) in keys)
            rows = sum(column.counts.values())
            if loose >= _LEAST_MATCHED * rows:
                written = set(map(str, key.counts))
                exact = sum(times for value, times in column.counts.items() if str(value) in written)
                yield Join(
                    name, column.name, target, key.name, rows, exact, loose, sum(key.counts.values()) - len(keys)
                )


def _could_refer(column: Column, key: Column, target: str) -> bool:
    """Whether a column could be a foreign key. Any table has small integers, so those need similar names."""
    if column.kind == key.kind == "text":
        return True
    is_named = _words(column.name) == _words(key.name) or column.name.casefold()[:4] in target.casefold()
    return is_named and column.kind in ("text", "integer", "date") and key.kind in ("text", "integer", "date")


def matching_values(column: Column, question: str) -> list[str]:
    """The column's values that the question contains, followed by those that share a rare word with it."""
    asked = _words(question)
    phrase, whole = f" {' '.join(asked)} ", []
    singulars = {*asked, *(word.removesuffix("s") for word in asked)}
    having: dict[str, list[str]] = defaultdict(list)
    for value in map(str, column.counts) if column.kind == "text" else ():
        words = _words(value) if len(value) <= _LONGEST_NAME else []
        if words and len(value) > 1 and f" {' '.join(words)} " in phrase:
            whole.append(value)
        for word in set(words) & singulars:
            having[word].append(value)
    rare = [
        values for word, values in sorted(having.items()) if len(word) > 3 and len(values) <= _MOST_MATCHES_OF_A_WORD
    ]
    return list(dict.fromkeys([*whole, *itertools.chain(*rare)]))


def _words(text: str) -> list[str]:
    """The text's words, in lower case and without accents."""
    return re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold())))
