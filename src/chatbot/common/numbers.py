"""The one converter of text to numbers, as people write them: 1,234.5 and 1.234,5, with signs, currencies and units.

The readers, the comparison of results, the checking of an answer's figures and the lessons all use it.
"""

import functools
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from decimal import Decimal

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
_CODE_WITH_E = re.compile(r"\d+E\d+")  # A program would write the power with a sign, and a person with a small e.
_AS_A_PROGRAM_WRITES = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_MOST_EXACT_DIGITS = 15
DIGITS_WITH_MARKS = re.compile(r"\d+(?:[.,]\d+)+")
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
    is_exact: bool = False
    """Whether a float would lose some of their digits, so that a script gets them as Decimal."""

    @functools.cached_property
    def replacements(self) -> list[tuple[str, str]]:
        point = [(",", ".")] if self.decimal == "," else []
        return [*self.symbols, *((mark, "") for mark in self.groups), *point]

    @property
    def is_plain(self) -> bool:
        """Whether any number parser reads its cells as they are."""
        return not self.replacements and not self.has_trailing_minus

    def digits_of(self, text: str) -> str:
        """The number as a program writes it."""
        for old, new in self.replacements:
            text = text.replace(old, new)
        text = text.strip()
        return f"-{text[:-1]}" if text.endswith("-") else text

    def value_of(self, text: str) -> int | float:
        return int(self.digits_of(text)) if self.is_integer else float(self.digits_of(text))

    def source(self, text: str) -> str:
        """The same as `value_of`, as Python source. `text` is the expression for the cell."""
        text += "".join(f".replace({old!r}, {new!r})" for old, new in self.replacements)
        if self.has_trailing_minus:
            text = f"__import__('re').sub('(.*)-$', r'-\\1', {text}.strip())"
        kind = "__import__('decimal').Decimal" if self.is_exact else "int" if self.is_integer else "float"
        return f"{kind}({text})"


def fits_a_float(digits: str) -> bool:
    """Whether a float keeps every digit of a number that is written as a program writes it."""
    if len(digits) <= _MOST_EXACT_DIGITS or "e" in digits.lower():
        return True
    decimals = len(digits.partition(".")[2])
    return Decimal(digits) in (Decimal(repr(float(digits))), Decimal(f"{float(digits):.{decimals}f}"))


def looks_like_number(text: str) -> bool:
    return bool(_PLAIN.fullmatch(text) or ((found := _DRESSED.fullmatch(text)) and _marks_that_fit([found["digits"]])))


def plain_number(text: str) -> int | float | None:
    """The number that a text is, if nothing is lost by that. An id such as "007" is none."""
    if not _AS_A_PROGRAM_WRITES.fullmatch(text) or len(text.lstrip("-").partition(".")[0]) > _MOST_EXACT_DIGITS:
        return None
    return float(text) if "." in text else int(text)


def readings(digits: str) -> dict[str, Decimal]:
    """What unsigned digits mean under each decimal mark that they fit: "1,234" has two readings, and "1,5" one."""
    found = {}
    for decimal in _marks_that_fit([digits]):
        groups = _GROUP_MARKS.replace(decimal, "")
        found[decimal] = Decimal("".join(sign for sign in digits if sign not in groups).replace(decimal, "."))
    return found


def is_identifier(values: Collection[str]) -> bool:
    is_long_or_padded = any(map(_IDENTIFIER.fullmatch, values)) and all(map(_INTEGER.fullmatch, values))
    has_codes = any(map(_CODE_WITH_E.fullmatch, values)) and all(value.isalnum() for value in values)
    return is_long_or_padded or has_codes or (bool(values) and all(map(_ADDRESS.fullmatch, values)))


def number_formats(values: Collection[str]) -> list[NumberFormat]:
    """The number formats that all these values fit. If there are two, the one with a decimal point comes first."""
    if all(map(_INTEGER.fullmatch, values)):
        return [NumberFormat(is_integer=True)]
    if all(map(_PLAIN.fullmatch, values)) and not all(map(_GRAMMARS[","].fullmatch, (v.lstrip("+-") for v in values))):
        return [NumberFormat()]
    found = []
    for value in values:
        parts = _DRESSED.fullmatch(_EXPONENT.sub("", value))
        if not parts:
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


# A column such as "3rd", "12 km[a]" and "DNF" is read as text, but the numbers in it can still be taken.
_MARKED = re.compile(r"[-+$€£#~]?\d[\d,]*(\.\d+)?(?P<unit>[^\d\[]{0,12})(\[\w+\])?")
_NUMBER_IN_TEXT = "-?[0-9]+[.]?[0-9]*"
_ORDINALS = {"", "st", "nd", "rd", "th"}
_LEAST_SHARE_OF_NUMBERS = 0.6


def are_marked_numbers(counts: Mapping[str, int]) -> bool:
    """Whether most of these texts are each a number with a decimal point and some marks, all in one unit."""
    marked = {text: found for text in counts if (found := _MARKED.fullmatch(text))}
    units = {"".join(filter(str.isalnum, found["unit"])) for found in marked.values()}
    has_one_unit = len(units) == 1 or units <= _ORDINALS  # 800 m is less than 5 km.
    runs = [digits for text in counts for digits in DIGITS_WITH_MARKS.findall(text)]
    commas_only_group = all("." in readings(digits) for digits in runs if "," in digits)
    is_most = sum(counts[text] for text in marked) > _LEAST_SHARE_OF_NUMBERS * sum(counts.values())
    return is_most and has_one_unit and commas_only_group


def marks_of_numbers(counts: Mapping[str, int]) -> dict[str, str]:
    """The units and signs beside the numbers of a text column, each with a cell that has it. "" stands for no unit.

    Empty unless most of its cells are numbers with such marks.
    """
    marked = {text: found for text in counts if (found := _MARKED.fullmatch(str(text).strip("() ")))}
    if sum(counts[text] for text in marked) <= _LEAST_SHARE_OF_NUMBERS * sum(counts.values()):
        return {}
    marks: dict[str, str] = {}
    for text, found in marked.items():
        unit = "".join(filter(str.isalpha, found["unit"])).casefold()
        for mark in ["" if unit in _ORDINALS else unit, *(sign for sign in text if sign in ",$€£%(")]:
            marks.setdefault(mark, text)
    return marks


def marked_number_in_pandas(cells: str) -> str:
    """Code that takes the numbers out of such a column. `cells` is the code for the column."""
    return f"{cells}.str.replace(',', '').str.extract('({_NUMBER_IN_TEXT})')[0].astype(float)"


def marked_number_in_sql(cell: str) -> str:
    return f"TRY_CAST(regexp_extract(replace({cell}, ',', ''), '{_NUMBER_IN_TEXT}') AS DOUBLE)"
