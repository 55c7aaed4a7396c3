"""Raised text. Some of it belongs to its word, as in m² or 1st; the rest marks a footnote."""

import re

_SUPERSCRIPTS = str.maketrans("0123456789+-\u2212\u2013", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻")
_TAKES_A_POWER = re.compile(r"(?<![^\W\d])([kcdmµμn]?m|[кс]?м|ft|in|yd|mi|[a-zRχ\u03c3])$")
_TEN = re.compile(r"(?<![\d.,])10$")
_ORDINALS = ("st", "nd", "rd", "th", "er", "re", "ère", "ème", "º", "ª")
_SIGNS = ("®", "™", "©", "°", "TM")


def part_of_word(before: str, raised: str) -> str | None:
    """Raised text as it is written after the text `before`, if it belongs to that. None if it marks a footnote."""
    raised, before = raised.strip(), before[-10:]
    if not raised or raised in _SIGNS or (raised in _ORDINALS and before[-1:].isdigit()):
        return raised
    if re.fullmatch(r"[.,]\d\d", raised) and before[-1:].isdigit():  # A price's cents.
        return raised
    is_power = (
        re.fullmatch(r"[-\u2212\u2013]\d+|\d?[+-]", raised)
        or (raised in ("2", "3") and _TAKES_A_POWER.search(before))
        or (raised.isdecimal() and _TEN.search(before))
    )
    return raised.translate(_SUPERSCRIPTS) if is_power else None


def as_mark(raised: str) -> str:
    """A footnote's mark in running text, where it must not join the number before it."""
    return f"[{raised.strip().strip('[]')}]"
