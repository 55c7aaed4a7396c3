"""Results as tables, and numbers as people read them."""

import csv
import io
import itertools
import math
import re
from dataclasses import dataclass, replace
from typing import Any

from chatbot.common.prose import escaped
from chatbot.common.text import as_text, count, one_line

FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.,]+%?$)")
"""How text begins that a spreadsheet would run."""
MOST_ROWS, MOST_COLUMNS, MOST_TABLES, LONGEST_CELL = 20, 10, 12, 400
"""How much of a result is shown beside an answer."""
MOST_IN_A_CELL = 25
MOST_DECIMALS = 6
"""A number with more decimals than this was not rounded by anyone."""
_IDENTIFIER = re.compile(
    r"(?i)(?<![a-z])(id|no|nr|code|zip|postcode|year|jahr|key|sku|phone|port)s?(?![a-z])|(?-i:[a-z]Id$)"
)
_MIDNIGHT = re.compile(r"^(\d{4}-\d\d-\d\d)T00:00:00$")


@dataclass(frozen=True)
class Tabular:
    """A table of JSON values. `title` is its key, if it is one part of a larger result."""

    names: list[str]
    rows: list[list[Any]]
    title: str = ""
    rows_not_held: int = 0
    """How many more rows it has, if it is only the head of a result that is too large to store."""

    @property
    def is_single_values(self) -> bool:
        """Whether it was made of a mapping, with a row for each key."""
        return self.names == ["", "Value"]

    def is_cut(self, most_rows: int) -> bool:
        """Whether any of it is left out where that many rows are shown."""
        if len(self.rows) > most_rows or len(self.names) > MOST_COLUMNS:
            return True
        return any(is_cut_in_a_cell(cell) for row in self.rows for cell in row)

    def column(self, place: int) -> list[Any]:
        return [row[place] for row in self.rows]

    def is_numeric(self, place: int) -> bool:
        filled = [value for value in self.column(place) if value is not None]
        return bool(filled) and all(map(is_number, filled))

    def decimals(self, place: int) -> int | None:
        """How many decimals a column of amounts is shown with. None for ids, years and mixed values."""
        numbers = [value for value in self.column(place) if is_number(value)]
        are_years = all(isinstance(value, int) and 1800 <= value <= 2200 for value in numbers)
        if not self.is_numeric(place) or are_years or is_name_of_an_id(self.names[place]):
            return None
        fractions = [abs(value) for value in numbers if float(f"{value % 1:.9f}") % 1]
        if not fractions or not self.names[0]:  # Named values may each be of another kind.
            return None if fractions else 0
        if min(fractions) < 1e-6:
            return None
        wanted = max(2, 2 - math.floor(math.log10(min(fractions))))  # The smallest keeps three digits.
        exact = (
            n for n in range(2, wanted) if all(math.isclose(one, round(one, n), rel_tol=1e-12) for one in fractions)
        )
        return min(next(exact, wanted), 8)

    def texts(self, most_rows: int | None = None, most_columns: int | None = None) -> list[list[str]]:
        """The cells as they are shown."""
        decimals = [self.decimals(place) for place in range(len(self.names))[:most_columns]]
        return [
            [
                rounded(value)
                if places is None or value is None
                else f"{value:,.{places}f}"
                if places or isinstance(value, float)
                else f"{value:,}"
                for value, places in zip(row, decimals, strict=False)
            ]
            for row in self.rows[:most_rows]
        ]

    def left_out(self, most_rows: int = MOST_ROWS, most_columns: int = MOST_COLUMNS) -> str:
        """Words for what a cut table leaves out, or "" if it is whole."""
        more = {
            "more row": max(len(self.rows) - most_rows, 0) + self.rows_not_held,
            "more column": len(self.names) - most_columns,
        }
        return " and ".join(count(number, noun) for noun, number in more.items() if number > 0)

    def as_markdown(self, most_rows: int = MOST_ROWS, most_columns: int = MOST_COLUMNS) -> str:
        names = self.names[:most_columns]
        rule = ["--:" if self.is_numeric(place) else "---" for place in range(len(names))]
        head, *body = (
            [escaped(one_line(cell, LONGEST_CELL)).replace("|", "\\|") for cell in row]
            for row in [names, *self.texts(most_rows, most_columns)]
        )
        lines = "\n".join(f"| {' | '.join(line)} |" for line in [head, rule, *body])
        more = self.left_out(most_rows, most_columns)
        return "\n\n".join(
            filter(None, [self.title and f"**{escaped(one_line(self.title))}**", lines, more and f"And {more}."])
        )

    def as_csv(self, delimiter: str = ",") -> str:
        return rows_as_csv(
            [self.names, *self.rows] if any(self.names[:1]) or len(self.names) > 2 else self.rows, delimiter
        )


def is_name_of_an_id(name: str) -> bool:
    return bool(_IDENTIFIER.search(name))


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def readable(value: Any) -> str:
    """One value. A float loses its noise and gains separators; an integer may be an id, so it stays as it is."""
    if isinstance(value, float):
        exact = float(f"{value:.14g}")
        return f"{exact:{',' if abs(value) >= 10_000 else ''}}".removesuffix(".0")
    if isinstance(value, list | dict):
        return _in_a_cell(value)
    return "" if value is None else _MIDNIGHT.sub(r"\1", as_text(value))


def rounded(value: Any) -> str:
    """As `readable`, but a float with more than a few decimals keeps only those that a person would read."""
    if not isinstance(value, float) or not abs(value) < 1e15:
        return readable(value)
    if math.isclose(value, round(value, MOST_DECIMALS), rel_tol=1e-13):
        return readable(value)
    if abs(value) < 1e-4:
        return f"{value:.3g}"
    return f"{value:,.{2 if abs(value) >= 10 else max(4, 3 - math.floor(math.log10(abs(value))))}f}"


def _in_a_cell(value: list[Any] | dict[str, Any]) -> str:
    """A list or a mapping in words, with only its first items."""
    if isinstance(value, dict):
        items = [f"{key}: {rounded(part)}" for key, part in itertools.islice(value.items(), MOST_IN_A_CELL)]
    else:
        items = list(map(rounded, value[:MOST_IN_A_CELL]))
    items += [f"and {len(value) - len(items):,} more"] if len(value) > len(items) else []
    return ("; " if any(", " in item for item in items) else ", ").join(items)


def is_cut_in_a_cell(value: Any) -> bool:
    """Whether any of it is left out where it is shown as one value."""
    parts = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
    return len(parts) > MOST_IN_A_CELL or any(map(is_cut_in_a_cell, parts)) or len(readable(value)) > LONGEST_CELL


def as_tabular(value: Any, title: str = "") -> Tabular | None:
    """The table that a value is: a list of rows, or a dict of columns, of rows or of single values."""
    if isinstance(value, list) and value and all(isinstance(row, dict) for row in value):
        names = list(dict.fromkeys(name for row in value for name in row))
        return Tabular(names, [[row.get(name) for name in names] for row in value], title) if names else None
    if not isinstance(value, dict) or not value or is_truncated(value):
        return None
    parts = list(value.values())
    if all(isinstance(part, list) and part and _are_single(part) for part in parts) and len(set(map(len, parts))) == 1:
        return Tabular(list(value), [list(row) for row in zip(*parts, strict=True)], title)
    if all(isinstance(part, dict) and _are_single(part.values()) for part in parts) and _share_keys(parts):
        return as_tabular([{"": key} | part for key, part in value.items()], title)
    return (
        None if any(map(as_tabular, parts)) else Tabular(["", "Value"], [list(pair) for pair in value.items()], title)
    )


def is_truncated(value: Any) -> bool:
    """Whether a result only describes a value that is too large to store, which is in its task's value file."""
    return isinstance(value, dict) and value.get("truncated") is True and {"length", "preview"} <= value.keys()


def tables_in(value: Any, title: str = "") -> list[Tabular]:
    """The tables in a result: itself, or its single values together and then each part that is a table."""
    if table := as_tabular(value, title):
        return [table]
    if not isinstance(value, dict) or is_truncated(value):
        return []
    inner = {key: found for key, part in value.items() if (found := tables_in(part, key))}
    single = as_tabular({key: part for key, part in value.items() if key not in inner}, title)
    return [*filter(None, [single]), *itertools.chain(*inner.values())]


def tables_to_show(value: Any) -> list[Tabular]:
    """The first of a result's tables. Of one that is too large to store, the first rows."""
    if is_truncated(value) and (head := as_tabular(value.get("head"))):
        return [replace(head, rows_not_held=value["length"] - len(head.rows))]
    return tables_in(value)[:MOST_TABLES]


def _are_single(values: Any) -> bool:
    return not any(isinstance(value, list | dict) for value in values)


def _share_keys(rows: list[dict[str, Any]]) -> bool:
    names = {name for row in rows for name in row}
    return bool(names) and all(2 * len(row) > len(names) for row in rows)


def rows_as_csv(rows: list[list[Any]], delimiter: str = ",") -> str:
    """CSV text in which no cell is a formula: text that would run as one gets a leading apostrophe."""

    def cell(value: Any) -> Any:
        value = _MIDNIGHT.sub(r"\1", as_text(value)) if isinstance(value, str | list | dict) else value
        return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value

    def line(row: list[Any]) -> str:
        # Older releases of Python quote a carriage return only if the line ends in one too.
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter, lineterminator="\r\n").writerow(map(cell, row))
        return text.getvalue().removesuffix("\r\n")

    return "".join(f"{line(row)}\n" for row in rows)


def as_csv(value: list[Any] | dict[str, Any], delimiter: str = ",") -> str:
    """Any list or dict as CSV text."""
    if table := as_tabular(value):
        return table.as_csv(delimiter)
    rows = list(map(list, value.items())) if isinstance(value, dict) else value
    return rows_as_csv([row if isinstance(row, list) else [row] for row in rows], delimiter)
