"""The one converter of text to lengths of time: 37:30:00, 1:23.45, 1h 30m and PT1H30M."""

import re
from collections.abc import Collection
from datetime import timedelta

_SECONDS = r"(?P<seconds>[0-5]\d(?:\.\d+)?)"
_AMOUNT = r"\d+(?:\.\d+)?"
HOURS_FIRST = rf"(?:-|(?P<days>\d+) days?,? )?(?P<hours>\d+):(?P<minutes>[0-5]\d)(?::{_SECONDS})?"
SECONDS_LAST = rf"-?(?:(?P<hours>\d+):)?(?P<minutes>\d+):{_SECONDS}"
_WITH_UNITS = (
    rf"(?i)(?!P\d+M)(?=.*\d)-?P?(?:(?P<days>{_AMOUNT}) ?(?:d|days?),? ?)?T?"  # P1M is a month.
    rf"(?:(?P<hours>{_AMOUNT}) ?(?:h|hrs?|hours?),? ?)?"
    rf"(?:(?P<minutes>{_AMOUNT}) ?(?:m|mins?|minutes?),? ?)?"
    rf"(?:(?P<seconds>{_AMOUNT}) ?(?:s|secs?|seconds?))?"
)


def duration_formats(values: Collection[str]) -> list[str]:
    """The patterns that all these values fit. There are two if 7:15 may be hours or minutes."""
    fitting = [form for form in (HOURS_FIRST, SECONDS_LAST, _WITH_UNITS) if all(re.fullmatch(form, v) for v in values)]
    if fitting == [_WITH_UNITS]:  # With one unit for all, they are plain numbers, and the m may be metres.
        units = {unit for value in values for unit in _parts(value, _WITH_UNITS)}
        return fitting if len(units) > 1 or all(value.startswith("PT") for value in values) else []
    # Beside 1:02:03, the 58:10 of a faster runner has no hours.
    return fitting[-1:] if any(value.count(":") > 1 for value in values) else fitting


def parse_duration(text: str, form: str) -> timedelta:
    length = timedelta(**_parts(text, form))
    return -length if text.startswith("-") else length


def duration_source(text: str, form: str) -> str:
    """The same as `parse_duration`, as Python source. `text` is the expression for the cell."""
    parts = f"__import__('re').fullmatch({form!r}, {text}).groupdict().items()"
    length = f"__import__('datetime').timedelta(**{{unit: float(n) for unit, n in {parts} if n}})"
    return f"{length} * (-1 if {text}.startswith('-') else 1)"


def duration_as_text(length: timedelta) -> str:
    minutes, seconds = divmod(round(abs(length.total_seconds()), 3), 60)
    sign = "-" if length < timedelta(0) else ""
    return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".rstrip("0").removesuffix(".")


def _parts(text: str, form: str) -> dict[str, float]:
    found = re.fullmatch(form, text)
    if found is None:
        raise ValueError(f"{text!r} is no duration")
    return {unit: float(amount) for unit, amount in found.groupdict().items() if amount}
