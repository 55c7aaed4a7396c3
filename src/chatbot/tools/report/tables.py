"""A result's table as a report shows it: with headings that people read, formatted numbers, and a caption."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from chatbot.common import tabular
from chatbot.common.prose import escaped
from chatbot.common.tabular import Tabular, is_number
from chatbot.common.text import folded, one_line
from chatbot.models.state import TaskState
from chatbot.tools.report.language import Language
from chatbot.verify.formulas import in_format

MOST_ROWS = 500
_LONGEST_CELL, _LONGEST_CAPTION = 2000, 100
_MOST_MEASURES_NAMED = 2
_UNITS = {code.lower(): code for code in ("EUR", "USD", "GBP", "CHF", "JPY", "CNY", "INR", "CAD", "AUD")}
_UNITS |= {"pct": "%", "percent": "%", "kg": "kg", "km": "km", "kwh": "kWh", "ms": "ms"}
_NO_VALUE = "–"


@dataclass(frozen=True)
class Column:
    """A column to show. `name` is its name in the result, or its number."""

    name: str | int
    heading: str = ""
    format: str = ""


@dataclass(frozen=True)
class ShownTable:
    """`values` has the headings as its names, and `texts` are its rows as they are printed."""

    values: Tabular
    texts: list[list[str]]
    language: Language

    @property
    def measures(self) -> list[int]:
        """The places of the columns that hold amounts, rather than labels, years or ids."""
        table = self.values
        return [place for place in range(1, len(table.names)) if table.decimals(place) is not None]

    @property
    def has_total(self) -> bool:
        """Whether its last row is the sum of the others. One small sum may be a coincidence."""
        rows = self.values.rows
        if len(rows) < 3 or is_number(rows[-1][0]):
            return False
        sums = {place: sum(row[place] or 0 for row in rows[:-1]) for place in self.measures}
        met = [one for place, one in sums.items() if one and math.isclose(one, rows[-1][place] or 0, rel_tol=1e-4)]
        return len(met) > 1 or any(abs(one) >= 100 for one in met)

    @property
    def caption(self) -> str:
        """What it holds, from its own names. So it is true of any data."""
        names, measures = self.values.names, self.measures
        labels = [name for name in names[: min(measures, default=0)] if name.strip()]
        if not (labels and measures and self.language.is_english):
            return as_words(self.values.title) or one_line(", ".join(filter(str.strip, names)), _LONGEST_CAPTION)
        first, *others = [names[place] for place in measures] if len(measures) <= _MOST_MEASURES_NAMED else ["Figures"]
        return f"{' and '.join([first, *map(in_a_sentence, others)])} by {' and '.join(map(in_a_sentence, labels))}"

    def as_markdown(self) -> str:
        table = self.values
        head, *body = ([_cell(text) for text in row] for row in [table.names, *self.texts])
        if self.has_total:
            body[-1] = [text and f"**{text}**" for text in body[-1]]
        rule = ["--:" if table.is_numeric(place) and place else "---" for place in range(len(head))]
        lines = "\n".join(f"| {' | '.join(row)} |" for row in [head, rule, *body])
        if not table.rows_not_held:
            return lines
        shown, whole = (self.language.number(f"{len(body) + more:,}") for more in (0, table.rows_not_held))
        note = f"The first {shown} of {whole} rows." if self.language.is_english else f"1–{shown} / {whole}"
        return f"{lines}\n\n*{note}*"


def tables_of(task: TaskState, keys: Sequence[str] = ()) -> list[Tabular]:
    """The tables in a task's result, or in the part of it that the keys lead to."""
    value = task.results_by_item or task.result
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    title = keys[-1] if keys else ""
    tables = tabular.tables_to_show(value) if tabular.is_truncated(value) else tabular.tables_in(value, title)
    return [_named(table, task) for table in tables]


def shown(table: Tabular, language: Language, columns: Sequence[Column] = (), first: int | None = None) -> ShownTable:
    """The table's `first` rows. Raises LookupError or ValueError for a column or a format that cannot be had."""
    columns = columns or [Column(number) for number in range(1, len(table.names) + 1)]
    places = [_place_of(column.name, table) for column in columns]
    wanted = table.rows[:first]
    rows = [[row[place] for place in places] for row in wanted[:MOST_ROWS]]
    usual = Tabular([table.names[place] for place in places], rows)
    if table.is_single_values:
        usual = replace(usual, rows=[[as_words(one) if one == row[0] else one for one in row] for row in rows])
    texts = [
        [_text(*cell, language) for cell in zip(values, usual_texts, columns, strict=True)]
        for values, usual_texts in zip(rows, usual.texts(), strict=True)
    ]
    headings = [column.heading or as_words(name) for column, name in zip(columns, usual.names, strict=True)]
    left_out = len(wanted) - len(rows) + (0 if first else table.rows_not_held)
    return ShownTable(Tabular(headings, rows, table.title, left_out), texts, language)


def as_words(name: object) -> str:
    """`unit_price_eur` as "Unit price (EUR)"."""
    stem, _, last = str(name).rpartition("_")
    words = (f"{stem} ({_UNITS[last]})" if stem and last in _UNITS else str(name)).replace("_", " ").strip()
    return words[:1].upper() + words[1:] if words.partition(" ")[0].islower() else words


def in_a_sentence(heading: str) -> str:
    return heading[:1].lower() + heading[1:] if heading.partition(" ")[0].istitle() else heading


def _named(table: Tabular, task: TaskState) -> Tabular:
    """A Series arrives as single values do. But its values are all of one kind, and its keys are data."""
    is_series = task.output.part_types.get(table.title) == "Series" if table.title else task.shape == "table"
    return replace(table, names=[" ", table.title or "Value"]) if is_series and table.is_single_values else table


def _place_of(name: str | int, table: Tabular) -> int:
    names = list(map(folded, table.names))
    if folded(name) in names and isinstance(name, str):
        return names.index(folded(name))
    if isinstance(name, int) and 0 < name <= len(names):
        return name - 1
    known = ", ".join(repr(one) if one.strip() else str(number) for number, one in enumerate(table.names, 1))
    raise LookupError(f"it has no column {name!r}, only {one_line(known, 300)}")


def _text(value: object, usual: str, column: Column, language: Language) -> str:
    if value is None:
        return _NO_VALUE
    if not isinstance(value, int | float) or isinstance(value, bool):
        return usual
    return language.number(in_format(value, column.format) if column.format else usual)


def _cell(text: str) -> str:
    return escaped(one_line(text, _LONGEST_CELL)).replace("|", "\\|")
