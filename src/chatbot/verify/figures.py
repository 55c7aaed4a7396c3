"""Finds the figures in prose, with the values that each may state once rounding and format are allowed for."""

import bisect
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal, localcontext
from typing import Any

from chatbot.common.numbers import readings
from chatbot.common.periods import Period, periods_in
from chatbot.common.prose import without_code
from chatbot.verify import words

_DIGITS = r"\d{1,3}(?:(?:,\d\d)*(?:[,\u202f\u00a0 ]|\{,\})\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?"
_SKIPPED = (
    r"https?://\S+|\[\d+\](?=[\s.,;\[|]|$)|^[ \t]*(?:\#+\ )?\**\d+[.)](?=\ +\S)"  # Links, citations and items' numbers.
    r"|\[[^\[\]\n]+,\ pp?\.\ ?[\d,\ –-]+\]"  # Pages.
    r"|[\w-]+\.[A-Za-z]\w{1,7}\b|(?!\d{1,3}(?:\.\d{3})+\b)\d{1,3}(?:\.\d+){2,}|\b[Tt]asks?\ \d+\b"  # Names, versions.
)
_SCALE_WORDS = "|".join(sorted((word for word in words.SCALES if len(word) > 1), key=len, reverse=True))
CURRENCIES = tuple("$€£¥₹")
_CURRENCY = rf"[{''.join(CURRENCIES)}]|USD|EUR|GBP|CHF|JPY|CAD|AUD|NZD|INR|CNY|SEK|NOK|DKK|PLN|BRL|MXN|Rs\.?"
_FIGURE = re.compile(
    rf"""(?P<skip>{_SKIPPED})
    |(?P<time>\d\d?:\d\d(?::\d\d)?)
    |(?:(?<![\w)%])(?P<sign>[-+\u2212]|(?<![\d%]\ )–)(?=\S))?
    (?:(?P<currency>{_CURRENCY})\ ?(?P<inner_sign>[-\u2212])?|(?<![\w.]))
    (?P<digits>\d{{1,3}}(?:[.\u202f\u00a0\ ]\d{{3}})+,\d+|\d+,(?:\d{{1,2}}|\d{{4,}})(?!\d|,\d)
    |\d{{1,3}}(?:\.\d{{3}}){{2,}}|{_DIGITS}|\.\d+)
    (?:(?:[eE]|\s?(?:[x×*]|\\times)\s?10(?:\^\{{?|(?=[⁻⁰¹²³⁴-⁹])))(?P<power>[-+⁻\u2212]?[\d⁰¹²³⁴-⁹]{{1,4}})\}}?)?
    (?:\**(?P<percent>\s?%|\ (?i:percent|per\ cent|prozent|por\ ciento)\b)
    |\**\s?(?P<scale>(?i:{_SCALE_WORDS}))\b|(?P<letter>[kKMmB])\b)?
    (?P<suffix>[^\W\d]*)""",
    re.VERBOSE | re.MULTILINE,
)
_NEXT_WORD = re.compile(r"\**[\s-]?([^\W\d]+|[€$£×])")
_ORDINAL_ENDINGS = ("st", "nd", "rd", "th", "D", "er", "re", "e", "º", "ª")
_IN_DATA = re.compile(r"\d[\d.,]*\d|\d")
_SCIENTIFIC = re.compile(r"\d+(?:\.\d+)?[eE][-+]?\d{1,3}\b")
_SPACED = re.compile(r"\d{1,3}(?:[ '\u00a0\u202f]\d{3})+(?:[.,]\d+)?")
_AS_NUMBERS = {word: number for number, word in words.COUNTS.items()}
_NAMED = re.compile(rf"\b(?:{'|'.join(_AS_NUMBERS)})\b")
_SCALED = re.compile(rf"({_DIGITS})\s?({_SCALE_WORDS}|k|m)\b")
_REACH_OF_A_HEDGE = 20

Range = tuple[Decimal, Decimal]


@dataclass(frozen=True)
class Figure:
    """A number, a time or a day in a text. `ranges` are the sizes that a number may state, without its sign."""

    text: str
    start: int
    end: int
    ranges: tuple[Range, ...] = ()
    sign: int = 0
    """-1 or 1 if it is written with one."""
    unit: str = ""
    """Its currency, a percent sign, or else the word after it."""
    parts: tuple[Decimal, ...] = ()
    """The numbers in it, if it may be several, as a time is."""
    day: Period | None = None
    scale: int = 0
    """The power of ten that a word after it stands for, or -2 for a percentage."""
    face: tuple[Range, ...] = ()
    """The sizes that its digits state without that."""

    def states_on_its_face(self, number: float) -> bool:
        return replace(self, ranges=self.face).states(number)

    def states(self, number: float | Decimal) -> bool:
        size = as_decimal(number).copy_abs()
        return any(low <= size <= high for low, high in self.ranges)

    @property
    def value(self) -> float:
        """Its likeliest value."""
        return float(sum(self.ranges[0]) / 2) * (self.sign or 1) if self.ranges else 0.0


class KnownFigures:
    """Every number and day in some values, without signs or labels."""

    def __init__(self, values: Iterable[Any]) -> None:
        leaves = [leaf for value in values for leaf in _leaves(value)]
        self._numbers = sorted({number for leaf in leaves for number in _numbers_in(leaf)})
        self._texts = [leaf for leaf in dict.fromkeys(leaves) if isinstance(leaf, str)]

    def has(self, figure: Figure) -> bool:
        if figure.day:
            digits = str(figure.day.day)
            texts = (re.sub(r"(?<=\d)T(?=\d)", " ", text) for text in self._texts if digits in text)
            return any(day.day and figure.day.holds(day) for text in texts for _, day in periods_in(text))
        are_parts_known = bool(figure.parts) and all(self._has(part, part) for part in figure.parts if part)
        return are_parts_known or any(self._has(low, high) for low, high in figure.ranges)

    def has_operand(self, number: float) -> bool:
        """Whether it has a number of a calculation, in which 5% may stand as 0.05, 1.05 or 0.95."""
        exact = as_decimal(number)
        forms = [exact, exact * 100, abs(exact - 1) * 100] if 0 < number < 2 else [exact]
        return any(self._has(form, form) for form in forms)

    def _has(self, low: Decimal, high: Decimal) -> bool:
        place = bisect.bisect_left(self._numbers, low)
        return place < len(self._numbers) and self._numbers[place] <= high


def figures_in(markdown: str) -> list[Figure]:
    """The figures of a text, in order. Those in code, links, citations and the names of files are none."""
    text = without_code(markdown)
    skipped = [found.span() for found in _FIGURE.finditer(text) if found["skip"]]
    figures = []
    for (start, end), period in periods_in(text):
        is_skipped = any(first <= start < last and last - first > end - start for first, last in skipped)
        if period.day and not is_skipped:
            figures.append(Figure(text[start:end], start, end, day=period))
        if period.day or text[start].isdigit() or text[start] == "Q":  # Or its parts would count as numbers.
            text = text[:start] + "\0" * (end - start) + text[end:]
    has_decimal_commas = bool(re.search(r"\d,\d\d?(?![\d,])|\b0,\d", text))
    for found in _FIGURE.finditer(text):
        if found["time"]:
            figures.append(Figure(found[0], *found.span(), parts=tuple(map(Decimal, found[0].split(":")))))
        elif not found["skip"] and found["suffix"] not in _ORDINAL_ENDINGS:
            figures.append(_number(found, has_decimal_commas=has_decimal_commas))
    return sorted(figures, key=lambda figure: figure.start)


def as_decimal(number: float | Decimal) -> Decimal:
    return Decimal(repr(number)) if isinstance(number, float) else Decimal(number)


def _number(found: re.Match[str], *, has_decimal_commas: bool) -> Figure:
    power = int(unicodedata.normalize("NFKC", found["power"] or "0").replace("\u2212", "-"))
    scale = words.SCALES.get((found["scale"] or found["letter"] or "").lower(), 0)
    # "5 million" may be copied from a column that counts in millions, and "5%" from one of percentages.
    shifts = dict.fromkeys([power + scale, power, power - 2 * bool(found["percent"])])
    digits = re.sub(r"^\.", "0.", found["digits"].replace("{,}", ","))
    before = found.string[max(found.start() - _REACH_OF_A_HEDGE, 0) : found.start()].rstrip(" *")
    is_hedged = before.endswith(("~", "≈")) or words.ends_with(before, words.HEDGE)
    values = _readings(digits)
    # 12,500 has a decimal comma only in a text that shows others.
    values = values[::-1] if has_decimal_commas else values[: 1 if "," in digits else None]
    with localcontext(prec=len(digits) + 10):
        slacks = [(value, _slack(value, is_hedged=is_hedged)) for value in values]
        ranges = [((value - slack).scaleb(n), (value + slack).scaleb(n)) for value, slack in slacks for n in shifts]
        face = [((value - slack).scaleb(power), (value + slack).scaleb(power)) for value, slack in slacks]
    parts = digits.split(" ")  # "7 120" may be two figures.
    is_list = len(parts) > 1 and all(re.fullmatch(r"[1-9]\d*(\.\d+)?", part) for part in parts)
    sign = found["sign"] or found["inner_sign"]
    following = _NEXT_WORD.match(found.string, found.end())
    unit = "%" if found["percent"] else found["currency"] or found["suffix"] or (following[1] if following else "")
    return Figure(
        found[0],
        *found.span(),
        tuple(ranges),
        sign=0 if not sign else 1 if sign == "+" else -1,
        unit=unit.casefold(),
        scale=-2 if found["percent"] else scale,
        face=tuple(face),
        parts=tuple(map(Decimal, parts)) if is_list else (),
    )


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


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value


def _numbers_in(value: Any) -> Iterator[Decimal]:
    if isinstance(value, int | float):
        yield as_decimal(value).copy_abs()
    elif isinstance(value, str):
        for run in {*_IN_DATA.findall(value), *_SPACED.findall(value)}:
            yield from _readings(run) or map(Decimal, re.findall(r"\d+(?:\.\d+)?" if "," in run else r"\d+", run))
            if "\n" in value:  # The commas may separate cells.
                yield from (number for part in run.split(",") for number in _readings(part))
        yield from map(Decimal, _SCIENTIFIC.findall(value))
        lower = value.lower()
        yield from (Decimal(_AS_NUMBERS[word]) for word in set(_NAMED.findall(lower)))
        for digits, scale in _SCALED.findall(lower):
            yield from (number.scaleb(words.SCALES[scale]) for number in _readings(digits))
