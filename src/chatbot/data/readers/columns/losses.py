"""Keeps a conversion from losing anything: a digit, an offset, or the difference between 1.1 and 1.10."""

import re
import zoneinfo
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timezone, tzinfo

from chatbot.common import durations, numbers
from chatbot.common.tabular import is_name_of_an_id
from chatbot.data.readers.base import Choice, Note, Overrides
from chatbot.data.readers.columns.field import Field

_NUMBERING = re.compile(r"\d+(?:\.(?:0|[1-9]\d*))?")
_NAME_OF_A_NUMBERING = re.compile(
    r"(?i)(?<![a-z])(version|release|revision|section|clause|chapter|paragraph|firmware|ver|build|wbs|step)\W*$"
)
_NAME_OF_MINUTES = re.compile(r"(?i)(?<![a-z:])(min|mm?:ss?|lap|pace|length|song|track|call)")
_ZONES_WITH_SUMMER_TIME = (
    *("Europe/Berlin", "Europe/London", "Europe/Athens", "Asia/Jerusalem", "Africa/Cairo", "Pacific/Auckland"),
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles", "America/Anchorage"),
    *("America/Halifax", "America/St_Johns", "America/Santiago", "Australia/Sydney", "Australia/Adelaide"),
)


def avoid_losses(one: Field, overrides: Overrides, notes: list[Note]) -> None:
    if one.numbers:
        _keep_numbering(one, overrides, notes)
    if one.numbers and not all(numbers.fits_a_float(one.numbers[0].digits_of(one.rewrites(v))) for v in one.values):
        one.numbers = [replace(one.numbers[0], is_exact=True)]
        notes.append(Note(f"{one.name!r} has more digits than a float holds, so its values are of the type Decimal."))
    if one.dates and one.date_of(one.values[0]).tzinfo:
        _keep_offsets(one, overrides, notes)
    if len(one.durations) == 2:
        _choose_units(one, overrides, notes)


def _keep_numbering(one: Field, overrides: Overrides, notes: list[Note]) -> None:
    """Among versions and clauses, 1.10 comes after 1.9. Among prices, it is 1.1."""
    values = set(one.values)
    if not all(map(_NUMBERING.fullmatch, values)) or "." in one.numbers[0].groups:
        return
    padded = [value for value in one.values if re.fullmatch(r"\d+\.[1-9]\d?0", value)]
    twins = [value for value in padded if value.rstrip("0") in values]
    counts_on = any(value.endswith(".10") and f"{value[:-2]}9" in values for value in twins)
    is_named_so = bool(_NAME_OF_A_NUMBERING.search(one.name))
    if counts_on or (padded and is_named_so) or (twins and is_name_of_an_id(one.name)):
        one.keep_as_text()
        notes.append(Note(f"{one.name!r} is kept as text, so that {padded[0]} is not {padded[0].rstrip('0')}."))
    elif twins:
        doubt = f"{one.name!r} has both {twins[0].rstrip('0')} and {twins[0]}."
        choice = Choice(f"numbering in {one.name}", doubt, "with those as one number", "with those as two labels")
        if overrides.decide(choice, notes, one.name):
            one.keep_as_text()


def _keep_offsets(one: Field, overrides: Overrides, notes: list[Note]) -> None:
    """A column has one zone. If a real one has all these offsets, each time keeps both its moment and its clock."""
    moments = list(map(one.date_of, one.values))
    offsets = Counter(moment.utcoffset() for moment in moments)
    if len(offsets) == 1:
        return
    one.zone = next(filter(None, (_if_it_fits(name, moments) for name in _ZONES_WITH_SUMMER_TIME)), None)
    if one.zone is None:
        usual, other = (timezone(offset) for offset, _ in offsets.most_common(2) if offset is not None)
        doubt = f"In {one.name!r}, times have several offsets from UTC, so their days and hours depend on the zone."
        choice = Choice(f"zone of {one.name}", doubt, f"in {usual}", f"in {other}")
        one.zone = other if overrides.decide(choice, notes, one.name) else usual


def _if_it_fits(name: str, moments: list[datetime]) -> tzinfo | None:
    with suppress(zoneinfo.ZoneInfoNotFoundError):
        zone = zoneinfo.ZoneInfo(name)
        if all(moment.astimezone(zone).utcoffset() == moment.utcoffset() for moment in moments):
            return zone
    return None


def _choose_units(one: Field, overrides: Overrides, notes: list[Note]) -> None:
    units = {durations.HOURS_FIRST: "as hours and minutes", durations.SECONDS_LAST: "as minutes and seconds"}
    usual, other = reversed(one.durations) if _NAME_OF_MINUTES.search(one.name) else one.durations
    one.durations = [usual]
    if not re.search(r"(?i)hour|hrs|h:m|m:s|minute", one.name):
        doubt = f"In {one.name!r}, {one.values[0]} has no units."
        if overrides.decide(Choice(f"units of {one.name}", doubt, units[usual], units[other]), notes, one.name):
            one.durations = [other]
