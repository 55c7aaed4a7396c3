"""Finds a column's type: the formats that all its cells fit, apart from a few words."""

import re
from collections import Counter

from chatbot.common import dates, durations, numbers
from chatbot.common.tabular import is_name_of_an_id
from chatbot.data.readers.cells import PANDAS_MISSING, is_missing
from chatbot.data.readers.columns import rewrites
from chatbot.data.readers.columns.field import Field
from chatbot.data.readers.columns.rewrites import Rewrites

_BOOLEANS = {"true", "false", "True", "False", "TRUE", "FALSE"}
_FEW_VALUES = 8
_TRIED_FIRST = 30
_MOST_ODD_SPELLINGS = 20
# A word, a phrase or a limit. A cell such as 103A or 12k is none: it is a code, or has a value that would be lost.
_ODD = re.compile(r"\D+|[^\W\d]{3,}\W? (?!.*\d{4}).*|[<>≤≥]=? ?[\d.,]+ ?%?")
_LABEL = re.compile(r"\d\d?|(19|20)\d\d")
_CLOCK = re.compile(r"(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)?|24:00(?::00)?")
_NAME_OF_A_LENGTH = re.compile(
    r"(?i)dura|dauer|dur[ée]e|elapsed|worked|length|spent|overtime|runtime|wait|(?<![a-z])(hours|hrs|lap|pace)"
)


def examine(name: str, place: int, spellings: Counter[str], rows: int, *, names_rows: bool = False) -> Field:
    """`names_rows` is for a first column beside others, where 1, 2, 3 and K are all labels."""
    counts: Counter[str] = Counter()
    for cell, times in spellings.items():
        counts[cell.strip()] += times
    absent = set(filter(is_missing, counts))
    one = Field(name, place, counts, any(cell not in counts for cell in spellings), set(absent))
    values = counts.keys() - absent
    if not counts.keys() - PANDAS_MISSING:
        one.kind = "empty"
    elif values and values <= _BOOLEANS:
        one.kind = "boolean"
    elif values and not _find_kind(one, one.values) and not is_name_of_an_id(name):
        _try_without_words(one, rows, names_rows=names_rows)
    if one.kind == "text":
        # Among codes such as EU and US, NA is a region; among a few categories, None is a category.
        words = {"NA"} if values and all(re.fullmatch(r"[A-Z]{2,5}", value) for value in values) else set()
        words |= {"None"} if len(values) <= _FEW_VALUES and all(value[0].isupper() for value in values) else set()
        one.keeps_na, one.missing = bool(words & absent), absent & PANDAS_MISSING - words
        _pad_clock_times(one)
    return one


def _try_without_words(one: Field, rows: int, *, names_rows: bool) -> None:
    """A few words among numbers or dates count as missing, and do not turn the column into text."""
    words = {value for value in one.values if _ODD.fullmatch(value)}
    rest = [value for value in one.values if value not in words]
    filled = rows - sum(one.counts[value] for value in one.missing)
    most = filled / 2 if len(words) == 1 and len(rest) > 1 else filled / 3
    are_few = 0 < len(words) <= _MOST_ODD_SPELLINGS and sum(one.counts[word] for word in words) <= most
    if are_few and rest and not (names_rows and all(map(_LABEL.fullmatch, rest))) and _find_kind(one, rest):
        one.missing |= words


def _find_kind(one: Field, values: list[str]) -> bool:
    if numbers.is_identifier(set(values)):
        return False
    _find_formats(one, values)
    if not (one.numbers or one.dates) and not _may_be_clock_times(one.name, values):
        one.durations = durations.duration_formats(values)
    one.kind = "number" if one.numbers else "date" if one.dates else "duration" if one.durations else "text"
    return one.kind != "text"


def _may_be_clock_times(name: str, values: list[str]) -> bool:
    return all(map(_CLOCK.fullmatch, values)) and not _NAME_OF_A_LENGTH.search(name)


def _pad_clock_times(one: Field) -> None:
    """As text, 9:05 would come after 10:30."""
    values = one.values
    if all(map(_CLOCK.fullmatch, values)) and len({value.index(":") for value in values}) > 1:
        one.rewrites = Rewrites(((r"^(\d):", r"0\1:"),))


def _find_formats(one: Field, values: list[str]) -> None:
    """Finds the number or date formats that all the values fit, as they are or once rewritten."""
    one.numbers = numbers.number_formats(values)
    one.dates = [] if one.numbers else dates.date_formats(values)
    first, is_plain = values[:_TRIED_FIRST], bool(one.numbers and not one.numbers[0].unit)
    if one.dates:
        return
    bare = [re.sub(rewrites.FLAG, "", value) for value in first]
    if not is_plain and numbers.number_formats(list(map(rewrites.for_amounts(bare), bare))):
        steps = rewrites.for_amounts(values)
        if forms := numbers.number_formats(list(map(steps, values))):
            one.numbers, one.rewrites = forms, steps
    elif any(dates.date_formats(list(map(steps, first))) for steps in rewrites.for_dates(one.name, first)):
        for steps in rewrites.for_dates(one.name, values):
            if fitting := dates.date_formats(list(map(steps, values))):
                one.numbers, one.dates, one.rewrites = [], fitting, steps
                break
