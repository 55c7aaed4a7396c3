"""Finds the day, month or quarter that a text names, however it is spelled."""

import calendar
import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

_NAMES = (
    "january jan januar jänner enero janvier gennaio janeiro januari",
    "february feb februar febrero février febbraio fevereiro februari",
    "march mar märz marzo mars março maart",
    "april apr abril avril aprile",
    "may mai mayo maggio maio mei",
    "june jun juni junio juin giugno junho",
    "july jul juli julio juillet luglio julho",
    "august aug agosto août augustus",
    "september sep sept septiembre septembre settembre setembro",
    "october oct oktober octubre octobre ottobre outubro",
    "november nov noviembre novembre novembro",
    "december dec dezember diciembre décembre dicembre dezembro",
)
_MONTHS = {name: number for number, names in enumerate(_NAMES, 1) for name in names.split()}
_MONTH = rf"(?P<month>{'|'.join(sorted(_MONTHS, key=len, reverse=True))})\b"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th|er)?(?![\d%]|[.,]\d)"
_YEAR = r"(?P<year>[12]\d{3})(?![.,]\d)"
# Longer forms come first.
_FORMS = [
    re.compile(rf"(?<![\w.,])(?:{form})(?!\w)", re.IGNORECASE)
    for form in (
        rf"{_YEAR}[-/](?P<month>[01]?\d)[-/]{_DAY}(?:[T ]00:00(?::00(?:\.0+)?)?Z?)?",
        rf"(?P<day>[0-3]?\d)\.(?P<month>[01]?\d)\.{_YEAR}",
        rf"{_DAY}\.? (?:de |of )?{_MONTH}\.?,? (?:de )?{_YEAR}",
        rf"{_MONTH}\.? {_DAY},? {_YEAR}",
        rf"{_MONTH}\.?[- ](?:de |of )?{_YEAR}",
        rf"{_DAY}\.? (?:de |of )?{_MONTH}",
        rf"{_MONTH}\.? {_DAY}",
        rf"{_YEAR}[-/](?P<month>[01]\d)",
        rf"(?P<month>[01]\d)/{_YEAR}",
        rf"{_YEAR}[- ]?Q(?P<quarter>[1-4])",
        rf"Q(?P<quarter>[1-4])(?:[- /](?:of )?{_YEAR})?",
        _MONTH,
    )
]
_ALSO_WORDS = ("may", "mar", "march", "sept")
_LONGEST = 40


@dataclass(frozen=True)
class Period:
    """A day, a month, a quarter or a year. What its text did not say is None."""

    year: int | None = None
    quarter: int | None = None
    month: int | None = None
    day: int | None = None

    def holds(self, other: "Period") -> bool:
        """Whether the other lies within this one. "March" holds any day of any March."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        is_same_year = None in (self.year, other.year) or self.year == other.year
        return is_same_year and all(own is None or own == theirs for own, theirs in list(pairs)[1:])

    def is_spelled_by(self, other: "Period") -> bool:
        """Whether the other is this period, or its first or last day, by which programs often name a period."""
        if not self.holds(other):
            return False
        if self.day or not other.day:
            return (self.quarter, self.month) == (other.quarter, other.month)
        first = self.month or (self.quarter or 1) * 3 - 2
        last = self.month or (self.quarter or 4) * 3
        return (other.month, other.day) in ((first, 1), (last, calendar.monthrange(other.year or 2001, last)[1]))


@functools.lru_cache(maxsize=4096)
def period_of(text: str) -> Period | None:
    """The period that a whole text is, if it is one."""
    matches = (form.fullmatch(text.strip()) for form in _FORMS if len(text) <= _LONGEST)
    return next((_period(found) for found in matches if found), None)


def periods_in(text: str) -> Iterator[tuple[tuple[int, int], Period]]:
    """Each period that prose names, with its place."""
    taken: set[int] = set()
    for found in (found for form in _FORMS for found in form.finditer(text)):
        period = _period(found)
        if period and found[0] not in _ALSO_WORDS and taken.isdisjoint(range(*found.span())):
            taken.update(range(*found.span()))
            yield found.span(), period


def _period(found: re.Match[str]) -> Period | None:
    fields = {name: text.casefold() for name, text in found.groupdict().items() if text}
    try:
        numbers = {name: _MONTHS.get(text) or int(text) for name, text in fields.items()}
        year, quarter, month, day = map(numbers.get, ("year", "quarter", "month", "day"))
        date(year or 2000, 1 if month is None else month, 1 if day is None else day)
    except ValueError:
        return None
    return Period(year, (month + 2) // 3 if month else quarter, month, day)
