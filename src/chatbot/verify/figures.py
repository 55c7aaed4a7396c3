"""Marks the numbers in an answer that no result supports."""

import bisect
import re
import unicodedata
from collections.abc import Iterable, Iterator
from decimal import Decimal, localcontext
from typing import Any

from chatbot.common.numbers import readings
from chatbot.common.prose import in_prose

MARK = " (unverified)"
_SCALES = {"k": 3, "thousand": 3, "m": 6, "mn": 6, "million": 6, "b": 9, "bn": 9, "billion": 9, "trillion": 12}
_DIGITS = r"\d{1,3}(?:(?:,\d\d)*(?:[,\u202f\u00a0 ]|\{,\})\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?"
_SKIPPED = (
    r"https?://\S+|\[\d+\](?=[\s.,;\[]|$)|^[ \t]*(?:\#+\ )?\d+[.)](?=\ +\S)"  # Links, citations and items' numbers.
    r"|\[[^\[\]\n]+,\ pp?\.\ ?[\d,\ –-]+\]"  # Pages.
    r"|[\w-]+\.[A-Za-z]\w{1,7}\b|(?!\d{1,3}(?:\.\d{3})+\b)\d{1,3}(?:\.\d+){2,}|\b[Tt]asks?\ \d+\b"  # Names, versions.
)
_FIGURE = re.compile(
    rf"""(?P<skip>{_SKIPPED})
    |(?P<whole>\d{{4}}-\d\d-\d\d|\d\d?:\d\d(?::\d\d)?)
    |(?:USD|EUR|GBP|Rs\.?|(?<![\w.]))(?:(?<![\w)%])[-\u2212])?
    (?P<digits>\d{{1,3}}(?:\.\d{{3}})*,\d{{1,2}}(?![\d,])|\d{{1,3}}(?:\.\d{{3}}){{2,}}|{_DIGITS}|\.\d+)
    (?:(?:[eE]|\s?(?:[x×*]|\\times)\s?10(?:\^\{{?|(?=[⁻⁰¹²³⁴-⁹])))(?P<power>[-+⁻]?[\d⁰¹²³⁴-⁹]{{1,4}})\}}?)?
    (?:(?P<percent>\s?%|\ percent\b)|\s?(?P<scale>thousand|million|billion|trillion|[mb]n)\b|(?P<letter>[kKMB])\b)?
    (?P<unit>[^\W\d]*)""",
    re.VERBOSE | re.MULTILINE,
)
_FIGURE_AS_CODE = re.compile(r"(?<!`)`([-$€£]?[\d.,]+%?)`(?!`)")
_HEDGE = re.compile(r"(about|around|roughly|approx\w*|nearly|almost|over|some|~)\W*$", re.IGNORECASE)
_IN_DATA = re.compile(r"\d[\d.,]*\d|\d")
_SCIENTIFIC = re.compile(r"\d+(?:\.\d+)?[eE][-+]?\d{1,3}\b")
_SPACED = re.compile(r"\d{1,3}(?:[ '\u00a0\u202f]\d{3})+(?:[.,]\d+)?")
_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_MONTHS = "january february march april may june july august september october november december"
_AS_NUMBERS = {word: n for n, word in enumerate(_WORDS.split())} | {
    word: n for n, word in enumerate(_MONTHS.split(), 1)
}
_NAMED = re.compile(rf"\b(?:{'|'.join(_AS_NUMBERS)})\b")
_SCALED = re.compile(rf"({_DIGITS})\s?(thousand|million|billion|trillion|[mb]n|k)\b")


class KnownFigures:
    """Every number in some values, with the lengths of their lists. Signs are left out: "a loss of 5" states -5."""

    def __init__(self, values: Iterable[Any]) -> None:
        self._numbers = sorted({number for value in values for number in _numbers_in(value)})

    def has(self, low: Decimal, high: Decimal) -> bool:
        place = bisect.bisect_left(self._numbers, low)
        return place < len(self._numbers) and self._numbers[place] <= high


def mark_unverified(text: str, known: KnownFigures) -> tuple[str, list[str]]:
    """Returns the text with unsupported numbers marked, and those numbers."""
    unverified = []

    def check(found: re.Match[str]) -> str:
        if found["skip"] or found["unit"] in ("st", "nd", "rd", "th", "D") or _is_borne_out(found, known):
            return found[0]
        unverified.append(found[0])
        return found[0] + MARK

    def check_code(found: re.Match[str]) -> str:
        return found[0] + MARK * (MARK in _FIGURE.sub(check, found[1]))

    return _FIGURE_AS_CODE.sub(check_code, in_prose(text, lambda prose: _FIGURE.sub(check, prose))), unverified


def _is_borne_out(found: re.Match[str], known: KnownFigures) -> bool:
    if found["whole"]:
        return all(known.has(part, part) for part in map(Decimal, re.findall(r"\d+", found["whole"])) if part)
    power, scale = (
        int(unicodedata.normalize("NFKC", found["power"] or "0").replace("\u2212", "-")),
        _SCALES.get((found["scale"] or found["letter"] or "").lower(), 0),
    )
    # "5 million" may be copied from a text that says so, or from a column that counts in millions.
    shifts = {power, power + scale, power - 2 * bool(found["percent"])}
    digits = re.sub(r"^\.", "0.", found["digits"].replace("{,}", ","))
    is_hedged = bool(_HEDGE.search(found.string, max(found.start() - 20, 0), found.start()))
    with localcontext(prec=len(found["digits"]) + 10):
        # 12,500 has a decimal comma only in an answer that shows others.
        for figure in _readings(digits)[
            : None if re.search(r"\d,\d\d?(?![\d,])", found.string) or "," not in digits else 1
        ]:
            slack = _slack(figure, is_hedged=is_hedged)
            # Decimals that were cut short rather than rounded lie up to a whole step below the truth.
            high = figure + slack * (Decimal("1.999") if slack < Decimal("0.5") else 1)
            if any(known.has((figure - slack).scaleb(shift), high.scaleb(shift)) for shift in shifts):
                return True
    parts = re.split("[, ]", digits)  # "1,2" and "7 120" may each be two figures.
    is_list = len(parts) > 1 and all(re.fullmatch(r"[1-9][\d]*(\.\d+)?", part) for part in parts)
    return is_list and all(known.has(Decimal(part), Decimal(part)) for part in parts)


def _slack(figure: Decimal, *, is_hedged: bool) -> Decimal:
    """The rounding error to allow: half of the last digit's place.

    The zeros that end 1,200 count as digits, unless the number is long or follows a word such as "about".
    """
    digits = figure.as_tuple().digits
    significant = len(bytes(digits).rstrip(b"\0"))
    is_round = (
        figure.as_tuple().exponent == 0 and significant and (is_hedged or (1 < significant <= 4 and len(digits) > 4))
    )
    return Decimal("0.5").scaleb(len(digits) - significant if is_round else int(figure.as_tuple().exponent))


def _readings(digits: str) -> list[Decimal]:
    """The values that these digits can mean, with a decimal point or with a decimal comma."""
    return list(readings(digits).values())


def _numbers_in(value: Any) -> Iterator[Decimal]:
    if isinstance(value, dict | list):
        yield Decimal(len(value))
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _numbers_in(item)
    elif isinstance(value, int | float):
        yield Decimal(repr(abs(value)) if isinstance(value, float) else abs(int(value)))
    elif isinstance(value, str):
        for run in {*_IN_DATA.findall(value), *_SPACED.findall(value)}:
            yield from _readings(run) or map(Decimal, re.findall(r"\d+(?:\.\d+)?" if "," in run else r"\d+", run))
            if "\n" in value:  # The commas may separate cells.
                yield from (number for part in run.split(",") for number in _readings(part))
        yield from map(Decimal, _SCIENTIFIC.findall(value))
        lower = value.lower()
        yield from (Decimal(_AS_NUMBERS[word]) for word in set(_NAMED.findall(lower)))
        yield from (n.scaleb(_SCALES[scale]) for digits, scale in _SCALED.findall(lower) for n in _readings(digits))
