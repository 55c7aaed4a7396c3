"""Whether two cells hold one value. Its spellings are the same, and so are a number and its rounded form."""

import functools
import math
from collections.abc import Hashable
from decimal import Decimal
from typing import Any

from chatbot.common.numbers import is_identifier, looks_like_number, number_formats, plain_number
from chatbot.common.periods import Period, period_of
from chatbot.common.text import folded
from chatbot.verify.shapes import LONGEST_VALUE

_TRUTHS = {"true": 1, "yes": 1, "false": 0, "no": 0}
_WEEKDAYS = {day[:3]: day for day in ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")}
_FEWEST_WORDS_OF_PROSE = 8
_MOST_DECIMALS_OF_A_ROUNDING = 8

Roundings = tuple[int | None, int | None]
"""For each of two cells, the decimals to which its script rounds, if it does."""


def is_prose(cell: Any) -> bool:
    """Whether it is a sentence, which two scripts never word alike."""
    return isinstance(cell, str) and (len(cell) > LONGEST_VALUE or len(cell.split()) >= _FEWEST_WORDS_OF_PROSE)


def plain(cell: Any) -> Hashable:
    """A cell's value without its spelling: a number, a period, folded text or None."""
    if isinstance(cell, list):
        return tuple(map(plain, cell))
    if isinstance(cell, dict):
        return frozenset((plain(key), plain(part)) for key, part in cell.items())
    return _from_text(cell) if isinstance(cell, str) else cell


def number_in(cell: Any) -> float | None:
    """The number that a cell is, perhaps as text such as "$1,200". A truth value is none."""
    value = plain(cell)
    is_truth = isinstance(cell, bool) or (isinstance(cell, str) and folded(cell) in _TRUTHS)
    return value if isinstance(value, int | float) and not is_truth else None


def same(first: Any, second: Any, factor: float = 1, roundings: Roundings = (None, None)) -> bool:
    """Whether two cells hold one value, once a number in the second is multiplied by the factor."""
    one, other = plain(first), plain(second)
    if one == other and all(isinstance(cell, str) and plain_number(cell) is not None for cell in (first, second)):
        return bool(first == second)  # Versions 1.1 and 1.10 differ.
    if isinstance(one, int | float) and isinstance(other, int | float):
        percents = [isinstance(cell, str) and cell.endswith("%") for cell in (first, second)]
        as_share = percents[0] != percents[1] and _same_number(one, other, 100 if percents[0] else 0.01, roundings)
        return as_share or _same_number(one, other, factor, roundings)
    if isinstance(one, Period) or isinstance(other, Period):
        return _same_period(one, other) or _same_period(other, one)
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        return all(map(same, first, second))
    return one == other


@functools.lru_cache(maxsize=65_536)
def _from_text(text: str) -> Hashable:
    words = folded(text)
    if period := period_of(text):
        return period
    if len(text) <= LONGEST_VALUE and looks_like_number(text.strip()) and not is_identifier([text]):
        # A word after a number may be part of a name, as in "12 High".
        for form in number_formats([text.strip()])[:1]:
            if not form.unit.isalpha():
                return form.value_of(text)
    return _TRUTHS.get(words, _WEEKDAYS.get(words, words))


def _same_number(first: float, second: float, factor: float, roundings: Roundings) -> bool:
    if factor == 1 and (first == second or (isinstance(first, int) and isinstance(second, int))):
        return first == second
    if not all(abs(number) < 1e300 for number in (first, second)):
        return False
    converted = second * factor
    if math.isclose(first, converted, rel_tol=1e-9, abs_tol=1e-300 if first and converted else 1e-12):
        return True
    if (_decimals(first), factor) == (_decimals(second), 1):
        return False
    return _is_rounded(first, converted, roundings[0]) or _is_rounded(second, first / factor, roundings[1])


def _is_rounded(short: float, exact: float, rounding: int | None) -> bool:
    """A number may be short by chance, as 0.5 is. So unless its script rounds, the other must be very near it."""
    is_near = math.isclose(short, exact, rel_tol=0.01) or (not short and abs(exact) < 5e-5)
    decimals = _decimals(short) if is_near else max(_decimals(short), rounding or 0)
    is_within = abs(short - exact) <= 0.500001 * 10**-decimals
    return is_within and (is_near or bool(rounding)) and decimals <= _MOST_DECIMALS_OF_A_ROUNDING


def _decimals(number: float) -> int:
    return max(-int(Decimal(f"{number:.14g}").normalize().as_tuple().exponent), 0)


def _same_period(coarse: Hashable, fine: Hashable) -> bool:
    """A whole number may stand for a year, a month or a quarter."""
    if not isinstance(fine, Period):
        return False
    if isinstance(coarse, Period):
        return coarse.is_spelled_by(fine)
    if not isinstance(coarse, int | float) or coarse % 1:
        return False
    if coarse > 12:
        return fine.year is not None and Period(year=int(coarse)).is_spelled_by(fine)
    month = Period(quarter=(int(coarse) + 2) // 3, month=int(coarse))
    return coarse >= 1 and (month.is_spelled_by(fine) if fine.month else fine.quarter == coarse)
