"""Before a small model calculates, finds what its question names that the tables do not hold.

Left to itself it takes the nearest column, and its check does the same. It is asked in two ways, since each misses
some: to tie each thing to a column, and to sketch a query with whatever columns it would like. Code drops what the
tables plainly have. For the rest, the model says whether other columns can stand in.
"""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from chatbot.agent.replies import Complete, lines_from
from chatbot.common.errors import NOT_IN_DATA, TaskError
from chatbot.common.passages import mentions
from chatbot.common.text import folded, one_line
from chatbot.data import relations
from chatbot.data.readers.base import Column, Table
from chatbot.llm import prompts
from chatbot.llm.grammars import any_of, words_of
from chatbot.verify import words
from chatbot.verify.labels import name_terms

_MISSING, _NO_DATA = "MISSING", "no data"
_LONGEST_QUESTION = 400
"""A longer question names its columns itself."""
_MOST_COLUMNS, _MOST_COLUMNS_NAMED = 60, 30
_ALL_VALUES, _SOME_VALUES = 8, 2
_MOST_SUSPECTS = 3
_SKETCH = 'root ::= "SELECT " [^\\n;]{1,160}'
_INVENTED = re.compile(r"(?i)\bmissing_(\w+)")
_CALCULATED = re.compile(r"(?i)[-+*/] [^,]*\bAS (\w+)")
_WORDS = re.compile(r"[\W_]+")
_EQUALS = re.compile(r"(\w+)\"? = '([^']+)'")
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")


def not_in_data(thing: str, tables: Iterable[Table]) -> TaskError:
    columns = list(dict.fromkeys(column.name for table in tables for column in table.columns))
    more = [f"and {len(columns) - _MOST_COLUMNS_NAMED:,} more"] if len(columns) > _MOST_COLUMNS_NAMED else []
    return _lacking(f"“{thing}”", f"Its columns are {', '.join([*columns[:_MOST_COLUMNS_NAMED], *more])}")


def _lacking(what: str, has: str) -> TaskError:
    return TaskError("permanent", NOT_IN_DATA, f"The data has nothing on {what}. {has}.")


@dataclass
class Ties:
    question: str
    tables: Mapping[str, Table]
    complete: Complete
    definitions: Sequence[str] = ()
    other_columns: Sequence[str] = ()
    """The names of the columns of the attached tables that the model is not shown."""
    _columns: list[Column] = field(init=False)

    def __post_init__(self) -> None:
        self._columns = [column for table in self.tables.values() for column in table.columns]

    def stand_ins(self) -> list[str]:
        """The things for which other columns have to stand in. Raises TaskError if for some thing none can."""
        if len(self.question) > _LONGEST_QUESTION or len(self._columns) > _MOST_COLUMNS:
            return []
        sketch = " ".join(self._ask("sketch", _SKETCH))
        absent = [*self._absent_values(sketch), *self._absent_years(sketch)]
        if absent and not self.other_columns and not any(table.is_sampled for table in self.tables.values()):
            raise absent[0]
        ties = [line.rpartition(": ")[::2] for line in self._ask("ties", self._grammar())]
        tied = {thing: self._columns_in(source) for thing, source in ties if source != _MISSING}
        # The columns that the sketch uses, though no word of the question points to them.
        unnamed = [column for column in self._columns_in(sketch) if not self._is_named(column)]
        has_spare_column = any(one.kind != "date" and all(one not in its for its in tied.values()) for one in unnamed)
        invented = [name.replace("_", " ") for name in _INVENTED.findall(sketch)]
        # A word that it ties to nothing matters only if the sketch lacks a column too, or has one to spare.
        untied = [thing for thing, source in ties if source == _MISSING and (invented or has_spare_column)]
        doubted = [thing for thing, columns in tied.items() if self._is_doubted(thing, columns, unnamed)]
        return list(dict.fromkeys([*self._worked_out(invented, [*untied, *doubted], sketch), *doubted]))

    def _worked_out(self, invented: list[str], untied: list[str], sketch: str) -> list[str]:
        """Those of the things without a column that other columns give. Raises TaskError if some thing has none."""
        suspects = {name_terms(thing): thing for thing in [*invented, *untied] if not self._is_held(thing)}
        calculated = name_terms(" ".join(_CALCULATED.findall(sketch)))
        sources = {
            thing: "its own formula" if terms <= calculated else self._source_of(thing, is_data=thing in invented)
            for terms, thing in list(suspects.items())[:_MOST_SUSPECTS]
        }
        if lacking := [thing for thing, source in sources.items() if source == _MISSING]:
            # An invented name may be in another language than the question.
            raise not_in_data(([thing for thing in lacking if thing in untied] or lacking)[0], self.tables.values())
        return [thing for thing, source in sources.items() if source != _NO_DATA]

    def _is_doubted(self, thing: str, columns: list[Column], unnamed: list[Column]) -> bool:
        """Whether a tie rests only on the model's word, and the model does not stand by it when asked."""
        is_a_date = len(columns) == 1 and columns[0].kind == "date"
        if is_a_date or self._is_held(thing) or not any(column in unnamed for column in columns):
            return False
        offered = ", ".join(map(_outlined, columns))
        return self._ask("holds", 'root ::= "yes" | "no"', thing=thing, columns=offered) != ["yes"]

    def _columns_in(self, text: str) -> list[Column]:
        """A sketch may write a name with underscores, or without its unit."""
        spaced = f" {_WORDS.sub(' ', text).casefold()} "
        return [
            one
            for one in self._columns
            if f" {_WORDS.sub(' ', one.name.partition(' (')[0]).casefold().strip()} " in spaced
        ]

    def _is_named(self, column: Column) -> bool:
        values = " ".join(map(str, column.counts)) if column.kind == "text" and column.distinct <= _ALL_VALUES else ""
        said = name_terms(" ".join([self.question, *self.definitions]))
        is_named = name_terms(f"{column.name} {values}") & said or mentions(self.question, column.name)
        return bool(is_named or relations.matching_values(column, self.question))

    def _is_held(self, thing: str) -> bool:
        """Whether one column's name has all those of its words that name no table, value or definition."""
        values = [value for column in self._columns for value in relations.matching_values(column, self.question)]
        values += [
            str(value)
            for one in self._columns
            if one.kind == "text" and one.distinct <= _ALL_VALUES
            for value in one.counts
        ]
        left = name_terms(words.QUANTITY.sub("", thing)) - name_terms(
            " ".join([*self.tables, *values, *self.definitions])
        )
        return not left or any(
            left <= name_terms(name) for name in [*(one.name for one in self._columns), *self.other_columns]
        )

    def _absent_values(self, sketch: str) -> Iterator[TaskError]:
        """The model saw all of a column's values, and still filters it by another, which is in the question."""
        listed = [one for one in self._columns if one.kind == "text" and one.distinct <= _ALL_VALUES]
        for (name, value), column in itertools.product(_EQUALS.findall(sketch), listed):
            wanted = folded(value)
            is_asked = name_terms(column.name) == name_terms(name) and wanted in folded(self.question)
            is_there = any(wanted in other or other in wanted.split() for other in column.folded_values)
            if is_asked and not is_there and not self._is_held(value):
                yield _lacking(f"“{value}”", f"Its column {column.name} has {', '.join(map(str, column.counts))}")

    def _absent_years(self, sketch: str) -> Iterator[TaskError]:
        """The question is about years that lie outside all the dates, and that are nowhere else in the tables."""
        years, dates = _YEAR.findall(self.question), [one for one in self._columns if one.kind == "date" and one.min]
        if not years or not dates or any(self._has_year(year) for year in years):
            return
        first, last = min(str(one.min)[:10] for one in dates), max(str(one.max)[:10] for one in dates)
        is_open_ended = ("<" in sketch) != (">" in sketch)
        if years[0] in sketch and not is_open_ended and (max(years) < first[:4] or min(years) > last[:4]):
            yield _lacking(" or ".join(years), f"Its dates run from {first} to {last}")

    def _has_year(self, year: str) -> bool:
        others = (column for column in self._columns if column.kind != "date")
        return any(
            year in one.name
            or any(year in str(value).split() or str(value).startswith(f"{year}-") for value in one.counts)
            for one in others
        )

    def _source_of(self, thing: str, *, is_data: bool) -> str:
        others = any_of([_MISSING] if is_data else [_MISSING, _NO_DATA])
        grammar = f"""root ::= {others} | column ((" * " | " / " | " - " | " + ") column){{0,2}}
column ::= {any_of(column.name for column in self._columns)}
"""
        return next(iter(self._ask("stand_in", grammar, thing=thing)), _NO_DATA)

    def _grammar(self) -> str:
        """Each thing is up to three words of the question."""
        own = words_of(self.question)
        things = (" ".join(own[start : start + length]) for length in (1, 2, 3) for start in range(len(own)))
        return f"""root ::= tie ("\\n" tie){{0,4}}
tie ::= thing ": " ("{_MISSING}" | "rows" | column (", " column){{0,2}})
thing ::= {any_of(things)}
column ::= {any_of(column.name for column in self._columns)}
"""

    def _ask(self, name: str, grammar: str, **more: str) -> list[str]:
        outline = "\n".join(f"{name}: {', '.join(map(_outlined, one.columns))}" for name, one in self.tables.items())
        case = prompts.load(name).part("case", tables=outline, question=one_line(self.question, 1000), **more)
        return lines_from(self.complete, name, case, grammar)


def _outlined(column: Column) -> str:
    """A column in as few words as will do, since a local model reads slowly."""
    if column.kind == "text":
        values = list(column.counts)[: _ALL_VALUES if column.distinct <= _ALL_VALUES else _SOME_VALUES]
        return f"{column.name} ({', '.join(repr(one_line(str(value), 20)) for value in values)})"
    return column.name + {"date": " (date)", "boolean": " (true or false)"}.get(column.kind, "")
