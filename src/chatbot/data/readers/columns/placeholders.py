"""Finds the numbers, such as -999, that stand for no value."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

from chatbot.common.tabular import is_name_of_an_id
from chatbot.common.text import count
from chatbot.data.readers.base import Choice, Note, Overrides
from chatbot.data.readers.columns.field import Field

NINES = r"-99+([.,](9+0*|0+))?|9999*([.,](9+0*|0+))?"
_LEAST_GAP = 3
"""A placeholder lies this many times as far from the other values as those lie from each other."""


def placeholders_among(counts: Mapping[float, int]) -> list[float]:
    """The runs of nines that lie far from all other values. A single large one is more likely a price."""
    nines = [value for value in counts if re.fullmatch(NINES, f"{value:.15g}")]
    others = [value for value in counts if value not in nines]
    if not nines or len(others) < 2:
        return []
    return [value for value in nines if _is_far(value, others) and (value < 0 or counts[value] > 1)]


def _is_far(value: float, others: Collection[float]) -> bool:
    least, most = min(others), max(others)
    is_the_only_negative = value <= -999 and least >= 0 and len(others) > 3
    return is_the_only_negative or max(least - value, value - most) > _LEAST_GAP * (most - least)


def set_placeholders_aside(one: Field, overrides: Overrides, notes: list[Note]) -> None:
    form = one.numbers[0] if one.numbers else None
    texts = [text for text in one.values if re.fullmatch(NINES, text)] if form else []
    if not form or not texts or is_name_of_an_id(one.name):
        return
    counts: Counter[float] = Counter()
    for text in one.values:
        counts[form.value_of(one.rewrites(text))] += one.counts[text]
    for value in placeholders_among(counts):
        spellings = [text for text in texts if form.value_of(text) == value]
        if not spellings:  # It is written with a currency, as no code would be.
            continue
        doubt = f"{one.name!r} has {spellings[0]} in {count(counts[value], 'row')}, which may be a code for no value."
        # Among payments, which are mostly negative, -999 may well be one more.
        negatives = sum(times for other, times in counts.items() if other < 0 and other != value)
        is_likely = value > 0 or negatives < counts.total() / 2
        readings = "with that as no value", "with that as a number"
        choice = Choice(f"{spellings[0]} in {one.name}", doubt, *readings)
        is_plainly_a_code = is_likely and value < 0 and counts[value] > 1
        if is_plainly_a_code or overrides.takes_first(choice, notes, one.name, is_likely=is_likely):
            one.missing |= set(spellings)
