"""The attached tables as a small model gets them: loaded, named, and with one spelling for each value."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from chatbot.common.numbers import are_marked_numbers, marked_number_in_pandas
from chatbot.common.source import PREPARED, free_names
from chatbot.data import profile, relations
from chatbot.data.readers.base import Column, Table
from chatbot.llm import prompts
from chatbot.models.repairs import Conversion
from chatbot.tools.python.query import prepared
from chatbot.tools.python.query.prepared import LongForm, Prepared

ROW_NUMBER = "row_number"
_CASES = ("title", "capitalize", "upper", "lower")
_LONGEST_PROFILE = 900
_LIBRARIES = (("pandas", "pd"), ("numpy", "np"))
_NUMERIC_METHODS = "sum|mean|median|std|min|max|idxmin|idxmax|diff|nlargest|nsmallest"
_UNIQUE = "{}_without_repeats"


@dataclass(frozen=True)
class Catalog:
    """A question's tables. `sources` has the code that loads each, and `cases` the method that unifies a column."""

    tables: dict[str, Table]
    sources: dict[str, str]
    cases: dict[tuple[str, str], str]
    joins: list[relations.Join]
    converted: dict[tuple[str, str], Conversion] = field(default_factory=dict)
    """The columns that are offered beside the tables' own, by their table and name."""
    derived: dict[tuple[str, str], Prepared] = field(default_factory=dict)
    """The columns that code works out from the tables' own, by their table and name."""
    long_forms: dict[str, LongForm] = field(default_factory=dict)

    @classmethod
    def of(cls, tables: Mapping[str, Table], sources: Mapping[str, str]) -> "Catalog":
        columns = {(name, column.name): column for name, table in tables.items() for column in table.columns}
        cases = {place: _usual_case(column) for place, column in columns.items() if relations.spellings(column)}
        for join in relations.joins(tables):
            if join.loose > join.exact or (join.table, join.column) in cases or (join.target, join.key) in cases:
                case = _usual_case(columns[join.target, join.key])
                cases |= {(join.table, join.column): case, (join.target, join.key): case}
        cases = {place: case for place, case in cases.items() if not tables[place[0]].is_large}
        unified = {
            name: replace(table, columns=[_unified(one, cases.get((name, one.name))) for one in table.columns])
            for name, table in tables.items()
        }
        return cls(unified, dict(sources), cases, relations.joins(unified))

    def offering(self, known: Mapping[str, list[Conversion]]) -> "Catalog":
        """Adds a column for each conversion that a table once needed, since a query in the grammar cannot convert."""
        tables, converted = dict(self.tables), {}
        for name, conversions in known.items():
            for one in conversions:
                offered = offered_name(one, tables[name])
                if offered is not None:
                    columns = list(tables[name].columns)
                    columns.insert([column.name for column in columns].index(one.column), Column(offered, one.gives))
                    tables[name], converted[name, offered] = replace(tables[name], columns=columns), one
        return replace(self, tables=tables, converted=converted)

    def with_prepared(self) -> "Catalog":
        """Adds what code derives from each attached table that is loaded whole."""
        tables, sources, long_forms = dict(self.tables), dict(self.sources), {}
        derived: dict[tuple[str, str], Prepared] = {}
        for name, table in self.tables.items():
            if table.is_large or table.is_sampled or not self.sources[name].startswith("load("):
                continue
            columns = prepared.columns_for(name, table, self.sources[name])
            tables[name] = replace(table, columns=[*table.columns, *(one.column for one in columns)])
            derived |= {(name, one.column.name): one for one in columns}
            if len(self.tables) == 1 and (long := prepared.long_form(name, tables[name])):
                long_forms[f"{name}_long"] = long
            if totals := prepared.named_totals(table):
                tables[f"{name}_totals"], sources[f"{name}_totals"] = totals, prepared.part_of(sources[name], "totals")
        return replace(self, tables=tables, sources=sources, derived=derived, long_forms=long_forms)

    @property
    def quantities(self) -> dict[str, Table]:
        """The tables without the parts of their dates, which tell nothing more of what the data holds."""
        parts = {place for place, one in self.derived.items() if one.is_part_of_a_date}
        return {
            name: replace(table, columns=[column for column in table.columns if (name, column.name) not in parts])
            for name, table in self.tables.items()
        }

    @property
    def all_tables(self) -> dict[str, Table]:
        return self.tables | {name: long.table for name, long in self.long_forms.items()}

    def holds_numbers(self, column: Column) -> bool:
        """Whether the numbers in a text column are taken by rule. They are not if it is known to need more."""
        if column.kind != "text" or any(one.column == column.name for one in self.converted.values()):
            return False
        return are_marked_numbers({str(value): times for value, times in column.counts.items()})

    @property
    def is_streamed(self) -> bool:
        """Whether a table is too large to load, so that only a query can read it."""
        return any(table.is_large and table.view for table in self.tables.values())

    @property
    def without_repeats(self) -> dict[str, str]:
        """The name of each table that has repeated rows, by the name of its deduplicated copy."""
        return {
            _UNIQUE.format(name): name
            for name, one in self.tables.items()
            if relations.has_suspect_duplicates(one) and not one.is_large
        }

    def describe(self, goal: str, room: int) -> list[str]:
        """The tables' profiles and joins. Lines that depend on the goal come last, so a server can cache the rest."""
        share = min(room // len(self.tables), _LONGEST_PROFILE)
        return [
            *(f"{name}: {profile.describe(table, goal, share, is_brief=True)}" for name, table in self.tables.items()),
            *(f"{copy} is {name} with each repeated row once." for copy, name in self.without_repeats.items()),
            *(
                f"{name} is {long.of} with a row for each of {long.periods[0]} to {long.periods[-1]}, in the columns "
                f"{long.table.columns[-2].name!r} and 'value'."
                for name, long in self.long_forms.items()
            ),
            *(
                f"{one.column!r} could not be used as it is; {name!r} has its true values."
                for (_, name), one in self.converted.items()
            ),
            *map(str, self.joins),
            *profile.describe_matches(self.tables, goal),
        ]

    def loading(self, code: str) -> str:
        """The lines that import, load and clean whatever `code` uses without defining it."""
        wanted = free_names(code)
        converting = "\n".join(line for name in self.tables for line in self._converting(name, code))
        deriving = {place: one.code for place, one in self.derived.items() if _names(code, place[1])}
        wanted |= free_names("\n".join([converting, *deriving.values()])) - self.tables.keys()
        wanted |= {long.of for name, long in self.long_forms.items() if name in wanted}
        wanted |= {name for copy, name in self.without_repeats.items() if copy in wanted}
        lines = [f"import {library} as {alias}" for library, alias in _LIBRARIES if alias in wanted]
        keys = {column for join in self.joins for column in (join.column, join.key)}
        for name in (name for name in self.tables if name in wanted):
            lines.append(f"{name} = {self.sources[name]}")
            if self.tables[name].is_large and self.tables[name].view:
                continue
            lines += self._converting(name, code)
            lines += [f"{name}[{new!r}] = {value}  {PREPARED}" for (of, new), value in deriving.items() if of == name]
            if ROW_NUMBER in code and all(column.name != ROW_NUMBER for column in self.tables[name].columns):
                lines.append(f"{name}[{ROW_NUMBER!r}] = range(1, len({name}) + 1)")
            for (table, column), case in self.cases.items():
                cells = f"{name}[{column!r}]"
                if table == name and (repr(column)[1:-1] in code or (column in keys and "merge(" in code)):
                    lines.append(prompts.load("tables").part("unified", column=column))
                    lines.append(f"{cells} = {cells}.str.split().str.join(' ').str.{case}()")
            for one in self.tables[name].columns:
                if _is_used_as_number(one, code) and self.holds_numbers(one):
                    cells = f"{name}[{one.name!r}]"
                    lines.append(prompts.load("tables").part("numbers", column=one.name))
                    lines.append(f"{cells} = {marked_number_in_pandas(cells)}")
        for copy, name in self.without_repeats.items():
            if copy in wanted:
                lines += [prompts.load("tables").part("unique", table=name), f"{copy} = {name}.drop_duplicates()"]
        lines += [f"{name} = {long.code}  {PREPARED}" for name, long in self.long_forms.items() if name in wanted]
        return "".join(f"{line}\n" for line in lines)

    def _converting(self, name: str, code: str) -> Iterator[str]:
        for (table, offered), one in self.converted.items():
            if table == name and repr(offered)[1:-1] in code:
                value = one.code.replace(f"df[{one.column!r}]", f"{name}[{one.column!r}]")
                yield prompts.load("tables").part("converted", name=offered, column=one.column)
                yield f"{name}[{offered!r}] = {_in_python(one.code, name) if one.is_sql else value}"


def offered_name(conversion: Conversion, table: Table) -> str | None:
    """The name under which a small model is offered a converted column. None if it is not."""
    name = f"{conversion.column}_{'corrected' if conversion.read_as != 'text' else f'as_{conversion.gives}'}"
    is_taken = any(column.name == name for column in table.columns)
    return None if conversion.gives == "text" or table.is_large or is_taken else name


def _names(code: str, column: str) -> bool:
    return bool(re.search(rf"(?<!\w)(?<!\.dt\.){re.escape(column)}(?![\w(])", code))


def _in_python(expression: str, table: str) -> str:
    return f"sql({f'SELECT {expression} FROM t'!r}, t={table}).iloc[:, 0].to_numpy()"


def _is_used_as_number(column: Column, code: str) -> bool:
    """Whether pandas code adds it up, orders it or compares it with a number, and never treats it as text."""
    name = re.escape(repr(column.name))
    as_number = rf"\[{name}\](\.({_NUMERIC_METHODS})\(| [-+*/] | [<>=!]+ -?\d)|(sort_values|n\w+est)\([^)]*{name}"
    as_text = rf"""\[{name}\](\.(str|apply|isin)\b| [<>=!+]+ ['"])"""
    if not re.search(as_number, code) or re.search(as_text, code):
        return False
    return not any(f"'{value}'" in code or f'"{value}"' in code for value in column.counts)


def _usual_case(column: Column) -> str:
    def unchanged(case: str) -> int:
        return sum(times for value, times in column.counts.items() if _in_case(value, case) == value)

    return max(_CASES, key=unchanged)


def _in_case(value: object, case: str) -> str:
    return str(getattr(" ".join(str(value).split()), case)())


def _unified(column: Column, case: str | None) -> Column:
    if case is None:
        return column
    counts: Counter[str] = Counter()
    for value, times in column.counts.items():
        counts[_in_case(value, case)] += times
    return replace(
        column, counts=dict(counts.most_common()), distinct=column.distinct - len(column.counts) + len(counts)
    )
