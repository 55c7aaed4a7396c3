"""Numbers as people write them: 1,234.5 and 1.234,5, with signs, brackets, currencies and units."""

import functools
import re
from collections.abc import Collection
from dataclasses import dataclass

_CURRENCY = r"[$€£¥₹₩₽₺]|(?:US|R|A|C)\$|USD|EUR|GBP|CHF|JPY|kr\.?|zł|Kč"
_UNIT = r"%|°[CF]?|(?<=\s)[A-Za-zµ][A-Za-z/²³]{0,5}"
_DRESSED = re.compile(
    rf"(?P<open>\()?[-+\u2212]?(?:(?P<before>{_CURRENCY})\s?)?[-\u2212]?(?P<digits>[\d.,](?:[\d.,'\u2019\s]*\d)?)"
    rf"(?P<minus>-)?\s?(?P<after>{_CURRENCY}|{_UNIT})?(?(open)\))"
)
_PLAIN = re.compile(r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))")
_INTEGER = re.compile(r"[-+]?[0-9]+")
# Leading zeros, a phone number, or more digits than a float can hold.
_IDENTIFIER = re.compile(r"0\d+|\+\d{8,}|\d{16,}")
_ADDRESS = re.compile(r"(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)(?:\.(?=\d)|$)){4}")
_EXPONENT = re.compile(r"(?<=\d)[eE][-+]?\d+$")
_GROUP_MARKS = ",.' \u2019\u00a0\u202f\u2009"


def _grammar(decimal: str) -> re.Pattern[str]:
    marks, point = re.escape(_GROUP_MARKS.replace(decimal, "")), re.escape(decimal)
    grouped = rf"[1-9]\d{{0,2}}([{marks}])(?:\d{{3}}\1|\d{{2}}(?=,),)*\d{{3}}"
    return re.compile(rf"(?:{grouped}|\d+)(?:{point}\d+)?|{point}\d+")


_GRAMMARS = {decimal: _grammar(decimal) for decimal in ".,"}


@dataclass(frozen=True)
class NumberFormat:
    """How a column writes its numbers. `symbols` are its signs, units and brackets, each with its replacement."""

    decimal: str = "."
    groups: str = ""
    symbols: tuple[tuple[str, str], ...] = ()
    has_trailing_minus: bool = False
    is_integer: bool = False
    unit: str = ""

    @functools.cached_property
    def replacements(self) -> list[tuple[str, str]]:
        point = [(",", ".")] if self.decimal == "," else []
        return [*self.symbols, *((mark, "") for mark in self.groups), *point]

    @property
    def is_plain(self) -> bool:
        """Whether any number parser reads its cells as they are."""
        return not self.replacements and not self.has_trailing_minus

    def value_of(self, text: str) -> int | float:
        for old, new in self.replacements:
            text = text.replace(old, new)
        text = text.strip()
        text = f"-{text[:-1]}" if text.endswith("-") else text
        return int(text) if self.is_integer else float(text)

    def source(self, text: str) -> str:
        """The same as `value_of`, as Python source. `text` is the expression for the cell."""
        text += "".join(f".replace({old!r}, {new!r})" for old, new in self.replacements)
        if self.has_trailing_minus:
            text = f"__import__('re').sub('(.*)-$', r'-\\1', {text}.strip())"
        return f"{'int' if self.is_integer else 'float'}({text})"


def looks_like_number(text: str) -> bool:
    return bool(_PLAIN.fullmatch(text) or ((found := _DRESSED.fullmatch(text)) and _marks_that_fit([found["digits"]])))


def is_identifier(values: Collection[str]) -> bool:
    is_long_or_padded = any(map(_IDENTIFIER.fullmatch, values)) and all(map(_INTEGER.fullmatch, values))
    return is_long_or_padded or (bool(values) and all(map(_ADDRESS.fullmatch, values)))


def number_formats(values: Collection[str]) -> list[NumberFormat]:
    """The number formats that all these values fit. If there are two, the one with a decimal point comes first."""
    if all(map(_INTEGER.fullmatch, values)):
        return [NumberFormat(is_integer=True)]
    if all(map(_PLAIN.fullmatch, values)) and not all(map(_GRAMMARS[","].fullmatch, (v.lstrip("+-") for v in values))):
        return [NumberFormat()]
    found = []
    for value in values:
        if not (parts := _DRESSED.fullmatch(_EXPONENT.sub("", value))):
            return []
        found.append(parts)
    units = {unit for parts in found for unit in (parts["before"], parts["after"]) if unit}
    if len(units) > 1:
        return []  # Dollars cannot be added to euros.
    is_bare = [not parts["after"] and bool(parts["digits"].strip("0.,")) for parts in found]
    if units and any(is_bare) and not re.fullmatch(_CURRENCY, min(units)):
        return []  # Beside 900, "1.2 M" is not 1.2.
    digits = [parts["digits"] for parts in found]
    written = set("".join(values))
    signs = [(old, new) for old, new in (("\u2212", "-"), ("(", "-"), (")", "")) if old in written]
    wide = [(digit, str(int(digit))) for digit in sorted(written) if digit.isdecimal() and not digit.isascii()]
    gaps = [(space, "") for space in sorted(written) if space.isspace()] if units else []
    marks = "".join(sorted(set("".join(digits)) & set(_GROUP_MARKS)))
    return [
        NumberFormat(
            decimal if decimal in marks else ".",
            marks.replace(decimal, ""),
            (*((unit, "") for unit in units), *signs, *wide, *gaps),
            has_trailing_minus=any(parts["minus"] for parts in found),
            is_integer=decimal not in marks and not any(map(_EXPONENT.search, values)),
            unit="".join(units),
        )
        for decimal in _marks_that_fit(digits)[: 2 if set(marks) & set(".,") else 1]
    ]


def shown_mark(form: NumberFormat) -> str | None:
    """The decimal mark that a column's spelling points to, if any."""
    if "." in form.groups or form.decimal == ",":
        return ","
    return "." if "," in form.groups or not form.is_integer else None


def _marks_that_fit(digits: Collection[str]) -> list[str]:
    return [decimal for decimal, grammar in _GRAMMARS.items() if all(map(grammar.fullmatch, digits))]
