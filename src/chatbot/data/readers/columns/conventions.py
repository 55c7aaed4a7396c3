"""Settles a column's decimal mark and its order of dates, by what the file proves or else by a choice."""

import re
from collections.abc import Mapping
from datetime import date

from chatbot.common import dates, numbers
from chatbot.data.readers.base import Choice, Note, Overrides
from chatbot.data.readers.columns import rewrites
from chatbot.data.readers.columns.field import Field
from chatbot.data.readers.columns.rewrites import Rewrites

_MARKS = {"point": ".", "comma": ","}
_DAY_FIRST = {"dmy": True, "mdy": False}
_FEWEST_MONTHS = 3


def settle_conventions(
    fields: list[Field], overrides: Overrides, *, leans_european: bool, is_sheet: bool
) -> list[Note]:
    """Chooses a format for each ambiguous column: from the overrides, the other columns, or the file's delimiter."""
    earlier = dict(overrides.conventions)
    for one in fields:
        one.convention = _proved_by(one, is_sheet=is_sheet) or _if_it_applies(earlier.get(one.name), one)
    notes = _settle_numbers(fields, overrides, leans_european, is_sheet=is_sheet)
    has_commas = any(numbers.shown_mark(one.numbers[0]) == "," for one in fields if one.numbers)
    return notes + _settle_dates(fields, overrides, leans_european or has_commas)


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


def _settle_numbers(fields: list[Field], overrides: Overrides, leans_european: bool, *, is_sheet: bool) -> list[Note]:
    told = overrides.decimal
    # Dotted ids are no proof of a decimal comma. Nor, by itself, is one column of "1,2", which may hold lists.
    sure = [one.numbers[0] for one in fields if len(one.numbers) == 1 and not one.numbers[0].is_integer]
    is_weak = not leans_european and len(sure) < 2 and not any(form.groups or form.unit for form in sure)
    shown = {form.decimal for form in sure} - ({","} if is_weak else set())
    of_the_file = _MARKS.get(told) or (min(shown) if len(shown) == 1 else None)
    is_proved = told not in _MARKS and (of_the_file == "," or not is_sheet)
    for one in fields:
        if one.numbers and not one.convention and is_proved:
            one.convention = _name_of(of_the_file, _MARKS)
    notes: list[Note] = []
    for one in (one for one in fields if len(one.numbers) == 2):
        known = _MARKS.get(one.convention or "", of_the_file)
        example = next(value for value in one.values if re.search(r"\d[.,]\d", value))
        # Where whole numbers stand beside 1.234 or 1,234, the mark is likely to group thousands.
        is_mixed = any(value.lstrip("-").isdigit() for value in one.values)
        is_comma = known == "," if known else leans_european and ("," in example or is_mixed)
        groups_by_commas = not leans_european and (is_mixed or one.numbers[0].unit in ("$", "£"))
        if not known and (leans_european or "," in example) and not groups_by_commas:
            is_comma ^= overrides.decide(_choice_of_mark(one, example, is_comma=is_comma), notes, one.name)
        one.numbers = [one.numbers[is_comma]]
    if any(one.numbers[0].decimal == "," for one in fields if one.numbers):
        notes.append(Note("Numbers have a decimal comma."))
    return notes


def _choice_of_mark(one: Field, example: str, *, is_comma: bool) -> Choice:
    usual, other = ("comma", "point") if is_comma else ("point", "comma")
    meanings = " or ".join(f"{form.value_of(one.rewrites(example)):.12g}" for form in one.numbers)
    return Choice(
        "decimal mark",
        f"In {one.name!r}, {example} may be {meanings}.",
        f"with a decimal {usual}",
        f"with a decimal {other}",
        f"If the decimal mark is a {other}, pass --decimal {other}.",
    )


def _settle_dates(fields: list[Field], overrides: Overrides, leans_european: bool) -> list[Note]:
    told = overrides.date_order
    for one in (one for one in fields if len(one.dates) == 2 and told not in _DAY_FIRST and not one.convention):
        one.dates = [form for form in one.dates if _gives_months(one, form)] or one.dates
    shown = {dates.is_day_first(one.dates[0]) for one in fields if len(one.dates) == 1} - {None}
    of_the_file = _DAY_FIRST.get(told, shown.pop() if len(shown) == 1 else None)
    notes: list[Note] = []
    for one in (one for one in fields if one.dates and one.dates[0] != dates.ISO):
        is_open = len(one.dates) == 2
        if is_open and not one.convention and told not in _DAY_FIRST:
            one.convention = _name_of(of_the_file, _DAY_FIRST)
        known = _DAY_FIRST.get(one.convention or "", of_the_file)
        day_first = (leans_european or "." in one.dates[0][:3]) if known is None else known
        values = one.values
        example = next((value for value in values if len(set(re.findall(r"[1-9]\d*", value)[:2])) == 2), values[0])
        if is_open and known is None:
            day_first ^= overrides.decide(_choice_of_order(one, example, day_first=day_first), notes, one.name)
        one.dates = [one.dates[is_open and not day_first]]
        _settle_century(one)
        if "%y" in one.dates[0] and (odd := _odd_year(list(map(one.rewrites, values)), one.dates[0])):
            shown_as = f"{odd} was read as {dates.parse_date(odd, one.dates[0]):%d %B %Y}"
            notes.append(Note(f"In {one.name!r}, years have two digits, and {shown_as}.", True, one.name))
        elif known is not None or not is_open:
            notes.append(Note(f"In {one.name!r}, {example} was read as {one.date_of(example):%d %B %Y}."))
    return notes


def _gives_months(one: Field, form: str) -> bool:
    """Whether, read in this way, the dates are the firsts of several months in more than one year."""
    days = [dates.parse_date(one.rewrites(value), form) for value in one.values]
    are_several = len({day.month for day in days}) >= _FEWEST_MONTHS and len({day.year for day in days}) > 1
    return are_several and all(day.day == 1 for day in days)


def _choice_of_order(one: Field, example: str, *, day_first: bool) -> Choice:
    usual, other, order = ("day", "month", "mdy") if day_first else ("month", "day", "dmy")
    days = " or ".join(f"{dates.parse_date(one.rewrites(example), form):%d %B %Y}" for form in one.dates)
    return Choice(
        "date order",
        f"In {one.name!r}, the dates are ambiguous: {example} may be {days}.",
        f"with the {usual} first",
        f"with the {other} first",
        f"If the {other} comes first, pass --date-order {order}.",
    )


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
