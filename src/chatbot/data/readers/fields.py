"""Works out what each column holds, and so how its cells are to be read."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Any

from chatbot.common import dates, numbers
from chatbot.common.numbers import NumberFormat
from chatbot.data.readers import rewrites
from chatbot.data.readers.base import Column, Kind, Note, Overrides
from chatbot.data.readers.cells import PANDAS_MISSING, is_missing
from chatbot.data.readers.rewrites import Rewrites

_BOOLEANS = {"true", "false", "True", "False", "TRUE", "FALSE"}
_FEW_VALUES = 8
_TRIED_FIRST = 30
_MARKS = {"point": ".", "comma": ","}
_DAY_FIRST = {"dmy": True, "mdy": False}


@dataclass
class Field:
    """A column, and how to read it. `missing` holds the spellings of "no value" that occur in it."""

    name: str
    place: int
    counts: Counter[str]
    is_padded: bool
    missing: set[str]
    kind: Kind = "text"
    numbers: list[NumberFormat] = field(default_factory=list)
    dates: list[str] = field(default_factory=list)
    """In `numbers` and in `dates`, the first format is the one in use."""
    keeps_na: bool = False
    rewrites: Rewrites = field(default_factory=Rewrites)
    convention: str | None = None
    """Its decimal mark or its order of dates, if this file or an earlier one proves it."""

    @property
    def is_decomposed(self) -> bool:
        return self.kind == "text" and not all(unicodedata.is_normalized("NFC", value) for value in self.counts)

    @property
    def values(self) -> list[str]:
        return [value for value in self.counts if value not in self.missing]

    def date_of(self, text: str) -> datetime:
        return dates.parse_date(self.rewrites(text), self.dates[0])

    def column(self, cells: Counter[Any], rows: int) -> Column:
        """Builds the column's statistics. `cells` are from all `rows`, so some may not fit the sample's type."""
        counts: Counter[Any] = Counter()
        for cell, times in cells.items():
            try:
                counts[self.value_of(cell or "")] += times
            except ValueError:
                counts[None if is_missing(cell.strip()) else cell] += times
        return Column.counted(self.name, self.kind, counts, rows)

    def value_of(self, cell: str) -> Any:
        """A cell's value, as a JSON value."""
        text = cell.strip()
        if text in self.missing or not text:
            return None
        if self.numbers:
            number = self.numbers[0].value_of(self.rewrites(text))
            return number if math.isfinite(number) else text
        if self.dates:
            return self.date_of(text).isoformat().removesuffix("T00:00:00")
        return text.lower() == "true" if self.kind == "boolean" else unicodedata.normalize("NFC", text)


def examine(name: str, place: int, cells: Sequence[str]) -> Field:
    counts = Counter(map(str.strip, cells))
    is_padded = any(cell not in counts for cell in set(cells))
    absent = set(filter(is_missing, counts))
    found, values = Field(name, place, counts, is_padded, absent), counts.keys() - absent
    if not counts.keys() - PANDAS_MISSING:
        found.kind = "empty"
    elif values and values <= _BOOLEANS:
        found.kind = "boolean"
    elif values and not numbers.is_identifier(values):
        _find_formats(found, found.values)
        found.kind = "number" if found.numbers else "date" if found.dates else "text"
    if found.kind == "text":
        # Among codes such as EU and US, NA is a region; among a few categories, None is a category.
        words = {"NA"} if values and all(re.fullmatch(r"[A-Z]{2,5}", value) for value in values) else set()
        words |= {"None"} if len(values) <= _FEW_VALUES and all(value[0].isupper() for value in values) else set()
        found.keeps_na, found.missing = bool(words & absent), absent & PANDAS_MISSING - words
    return found


def _find_formats(one: Field, values: list[str]) -> None:
    """Finds the number or date formats that all the values fit, as they are or once rewritten."""
    one.numbers = numbers.number_formats(values)
    one.dates = [] if one.numbers else dates.date_formats(values)
    first, is_plain = values[:_TRIED_FIRST], bool(one.numbers and not one.numbers[0].unit)
    if one.dates:
        return
    if not is_plain and numbers.number_formats(list(map(rewrites.for_amounts(first), first))):
        steps = rewrites.for_amounts(values)
        if forms := numbers.number_formats(list(map(steps, values))):
            one.numbers, one.rewrites = forms, steps
    elif any(dates.date_formats(list(map(steps, first))) for steps in rewrites.for_dates(one.name, first)):
        for steps in rewrites.for_dates(one.name, values):
            if fitting := dates.date_formats(list(map(steps, values))):
                one.numbers, one.dates, one.rewrites = [], fitting, steps
                break


def settle(fields: list[Field], overrides: Overrides, *, leans_european: bool, is_sheet: bool) -> list[Note]:
    """Chooses a format for each ambiguous column: from the overrides, the other columns, or the file's delimiter."""
    earlier = dict(overrides.conventions)
    for one in fields:
        one.convention = _proved_by(one, is_sheet=is_sheet) or _if_it_applies(earlier.get(one.name), one)
    notes = _settle_numbers(fields, overrides.decimal, leans_european, is_sheet=is_sheet)
    has_commas = any(numbers.shown_mark(one.numbers[0]) == "," for one in fields if one.numbers)
    notes += _settle_dates(fields, overrides.date_order, leans_european or has_commas)
    for one in fields:
        if one.numbers and one.numbers[0].is_integer:
            one.kind = "integer"
        notes += [replace(note, column=one.name) for note in _remarks_on(one)]
    return notes


def _proved_by(one: Field, *, is_sheet: bool) -> str | None:
    """The convention that a column's own values leave no doubt of."""
    if len(one.numbers) == 1:
        is_stored_number = is_sheet and one.numbers[0].is_plain  # Its point is ours, and not its author's.
        return None if is_stored_number else _name_of(numbers.shown_mark(one.numbers[0]), _MARKS)
    return _name_of(dates.is_day_first(one.dates[0]), _DAY_FIRST) if len(one.dates) == 1 else None


def _if_it_applies(convention: str | None, one: Field) -> str | None:
    return convention if (convention in _MARKS and one.numbers) or (convention in _DAY_FIRST and one.dates) else None


def _name_of(meaning: object, conventions: Mapping[str, object]) -> str | None:
    return next((name for name, its in conventions.items() if its == meaning), None)


def _settle_numbers(fields: list[Field], told: str, leans_european: bool, *, is_sheet: bool) -> list[Note]:
    # Dotted ids are no proof of a decimal comma. Nor, by itself, is one column of "1,2", which may hold lists.
    sure = [one.numbers[0] for one in fields if len(one.numbers) == 1 and not one.numbers[0].is_integer]
    is_weak = not leans_european and len(sure) < 2 and not any(form.groups or form.unit for form in sure)
    shown = {form.decimal for form in sure} - ({","} if is_weak else set())
    of_the_file = _MARKS.get(told) or (min(shown) if len(shown) == 1 else None)
    is_proved = told not in _MARKS and (of_the_file == "," or not is_sheet)
    for one in fields:
        if one.numbers and not one.convention and is_proved:
            one.convention = _name_of(of_the_file, _MARKS)
    notes = []
    for one in (one for one in fields if len(one.numbers) == 2):
        known = _MARKS.get(one.convention or "", of_the_file)
        example = next(value for value in one.counts if re.search(r"\d[.,]\d", value))
        # Where whole numbers stand beside 1.234, a European file is grouping thousands.
        is_mixed = any(value.lstrip("-").isdigit() for value in one.counts)
        mark = known or ("," if leans_european and ("," in example or is_mixed) else ".")
        one.numbers = [one.numbers[mark == ","]]
        if not known and (leans_european or "," in example):
            other = "point" if mark == "," else "comma"
            read = f"In {one.name!r}, {example} was read as {one.value_of(example)}."
            notes.append(Note(f"{read} If the decimal mark is a {other}, pass --decimal {other}.", True, one.name))
    if any(one.numbers[0].decimal == "," for one in fields if one.numbers):
        notes.append(Note("Numbers have a decimal comma."))
    return notes


def _settle_dates(fields: list[Field], told: str, leans_european: bool) -> list[Note]:
    shown = {dates.is_day_first(one.dates[0]) for one in fields if len(one.dates) == 1} - {None}
    of_the_file = _DAY_FIRST.get(told, shown.pop() if len(shown) == 1 else None)
    notes = []
    for one in (one for one in fields if one.dates and one.dates[0] != dates.ISO):
        is_open = len(one.dates) == 2
        if is_open and not one.convention and told not in _DAY_FIRST:
            one.convention = _name_of(of_the_file, _DAY_FIRST)
        known = _DAY_FIRST.get(one.convention or "", of_the_file)
        day_first = (leans_european or "." in one.dates[0][:3]) if known is None else known
        one.dates = [one.dates[is_open and not day_first]]
        values = one.values
        _settle_century(one)
        example = next((value for value in values if len(set(re.findall(r"[1-9]\d*", value)[:2])) == 2), values[0])
        read = f"In {one.name!r}, {example} was read as {one.date_of(example):%d %B %Y}"
        if is_open and known is None:
            first, second, order = ("day", "month", "mdy") if day_first else ("month", "day", "dmy")
            remedy = f"If the {second} comes first, pass --date-order {order}."
            notes.append(
                Note(f"{read}: the dates are ambiguous, so {first} first was assumed. {remedy}", True, one.name)
            )
        elif "%y" in one.dates[0] and (odd := _odd_year(list(map(one.rewrites, values)), one.dates[0])):
            shown_as = f"{odd} was read as {dates.parse_date(odd, one.dates[0]):%d %B %Y}"
            notes.append(Note(f"In {one.name!r}, years have two digits, and {shown_as}.", True, one.name))
        else:
            notes.append(Note(f"{read}."))
    return notes


def _settle_century(one: Field) -> None:
    years = {one.date_of(value).year % 100: value for value in one.values} if "%y" in one.dates[0] else {}
    if steps := rewrites.for_centuries(one.name, years):
        earliest = min(year for year in years if year > date.today().year % 100)
        doubt = f"years have two digits, and {years[earliest]} was read as in {1900 + earliest}." * (earliest < 69)
        one.rewrites = Rewrites((*one.rewrites.steps, *steps), one.rewrites.doubt or doubt)
        one.dates = [one.dates[0].replace("%y", "%Y")]


def _odd_year(values: list[str], form: str) -> str | None:
    """A value whose year is suspect: far in the future, or ambiguous with the day."""
    latest = max(values[:1000], key=lambda value: dates.parse_date(value, form))
    starts, ends = ({value.split()[0][part] for value in values} for part in (slice(2), slice(-2, None)))
    could_begin = form.startswith("%d") and "%m" in form and len(starts) < len(ends)
    return latest if could_begin or dates.parse_date(latest, form).year > date.today().year + 5 else None


def _remarks_on(one: Field) -> list[Note]:
    notes = [Note(f"In {one.name!r}, {one.rewrites.doubt}", True)] if one.rewrites.doubt else []
    if one.numbers and (unit := one.numbers[0].unit):
        notes.append(Note(f"{one.name!r} is in {unit}, and is read as plain numbers."))
    if odd := sorted(one.missing - PANDAS_MISSING):
        notes.append(Note(f"In {one.name!r}, {', '.join(map(repr, odd))} counts as no value."))
    if one.kind == "integer" and re.search(r"(?i)(?<![a-z])(date|datum|day|time|timestamp|ts)(?![a-z])|_at$", one.name):
        counts = list(map(one.value_of, one.values))
        if all(20_000 < day < 70_000 for day in counts) and "time" not in one.name.lower():
            notes.append(Note(f"{one.name!r} may hold a spreadsheet's day numbers; it is read as numbers.", True))
        for unit, second in (("seconds", 1), ("milliseconds", 1000)):
            if all(9e8 < moment / second < 4e9 for moment in counts):
                notes.append(Note(f"{one.name!r} may hold {unit} since 1970; it is read as numbers."))
    return notes + (_remarks_on_text(one) if one.kind == "text" else [])


def _remarks_on_text(one: Field) -> list[Note]:
    values = one.values
    if numbers.is_identifier(values):
        return [Note(f"{one.name!r} is kept as text, so that ids such as {min(values)} lose no digit.")]
    sample = values[:500]
    for what, fits in (("numbers", numbers.looks_like_number), ("dates", dates.looks_like_date)):
        odd = [value for value in sample if not fits(value)]
        if sample and len(odd) <= len(sample) / 3:
            reason = f"values such as {odd[0][:40]!r} are not" if odd else "they are written in several ways"
            return [Note(f"{one.name!r} looks like {what}, but {reason}, so it is read as text.", True)]
    spellings = defaultdict(set)
    for value in values if len(values) <= 50 else []:
        spellings[" ".join(unicodedata.normalize("NFKC", value).casefold().split()).rstrip(".")].add(value)
    twins = [sorted(found) for found in spellings.values() if len({unicodedata.normalize("NFC", v) for v in found}) > 1]
    return [Note(f"{one.name!r} has both {a!r} and {b!r}, which count as different.", True) for a, b, *_ in twins[:1]]
