"""The one converter of text to dates, as people write them."""

import itertools
import re
from collections.abc import Collection, Iterator
from datetime import datetime

ISO = "ISO8601"
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"(?:(?P<year_first>\d{{4}}(?P<y>[-/.])\d\d?(?P=y)\d\d?)"
    rf"|(?P<digits>\d\d?(?P<n>[-/.])\d\d?(?P=n)\d{{4}}|\d\d?(?P<s>[-/])\d\d?(?P=s)\d\d|\d\d\.\d\d\.\d\d)"
    rf"|(?P<day_first>\d\d?\.?[- /]{_MONTH}[- /,]+(?:\d{{4}}|\d\d))|(?P<month_first>{_MONTH}\.? \d\d?,? \d{{4}}))"
    r"(?:(?P<time>,? \d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?)(?P<offset>[+-]\d{4})?)?",
    re.IGNORECASE,
)
_MOST_PARSED = 1000


def looks_like_date(text: str) -> bool:
    return bool(_ISO.fullmatch(text) or _DATE.fullmatch(text))


def date_formats(values: Collection[str]) -> list[str]:
    """The date formats that all these values fit. If there are two, the day-first one comes first."""
    if not all(map(looks_like_date, values)):
        return []
    if all(map(_ISO.fullmatch, values)):
        have_offsets = {bool(found[1]) for value in values if (found := _ISO.fullmatch(value))}
        return [ISO] if len(have_offsets) == 1 and _all_fit(values, ISO) else []
    # The values with the largest fields are the ones that tell days from months.
    fields = [(value, [*map(int, re.findall(r"\d+", value)), 0]) for value in values]
    telling = [max(fields, key=lambda pair: pair[1][place])[0] for place in (0, 1)]
    shapes = {re.sub(r"\d+", "0", value.lower()): value for value in values}.values()
    checked = [*telling, *shapes, *sorted(values)[:: len(values) // _MOST_PARSED + 1]]
    fitting = [form for form in _candidates(telling[0]) if _all_fit(checked, form)]
    return fitting if all("%m" in form for form in fitting) else fitting[:1]


def is_day_first(form: str) -> bool | None:
    """Whether the format has the day before the month; None if the two cannot be confused."""
    return {"%d": True, "%m": False}.get(form[:2]) if "%m" in form else None


def parse_date(text: str, form: str) -> datetime:
    return datetime.fromisoformat(text) if form == ISO else datetime.strptime(text, form)


def _all_fit(values: Collection[str], form: str) -> bool:
    try:
        return all(parse_date(value, form) for value in values)
    except ValueError:
        return False


def _candidates(value: str) -> Iterator[str]:
    found = _DATE.fullmatch(value)
    if not found:
        return
    time, offset = found["time"] or "", found["offset"] or ""
    date = value.removesuffix(time + offset)
    year = "%Y" if re.search(r"\d{4}", date) else "%y"
    orders = {
        "year_first": [["%Y", "%m", "%d"]],
        "digits": [["%d", "%m", year], ["%m", "%d", year]],
        "day_first": [["%d", month, year] for month in ("%b", "%B")],
        "month_first": [[month, "%d", year] for month in ("%b", "%B")],
    }
    clock = ["%I" if time.upper().endswith("M") else "%H", "%M", "%S", "%f"]
    for order in next(listed for name, listed in orders.items() if found[name]):
        hours = _filled(re.sub(r"(?i)[AP]M", "\0", time), clock).replace("\0", "%p")
        yield _filled(date, order) + hours + "%z" * bool(offset)


def _filled(text: str, directives: list[str]) -> str:
    between = re.split(r"\d+|[A-Za-z]+", text)
    return "".join(itertools.chain(*zip(between[:-1], directives, strict=False))) + between[-1]
