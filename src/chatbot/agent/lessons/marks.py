"""How a column writes its values, so that a lesson is used only where the values bear it out.

A mark is a separator with the length of the digits after it, a unit, or a sign of which part of a date is the day.
"""

import hashlib
import re

from chatbot.common import dates, numbers
from chatbot.data.readers.base import Column
from chatbot.models.repairs import Conversion

_DATE = re.compile(r"(?<!\d)\d\d?([-/.])\d\d?\1\d{2,4}")
_NAMES = {".": "point", ",": "comma"}
_UNIT = re.compile(r"[^\d\s.,:/+-]+")
_LONGEST_UNIT, _MOST_UNITS = 4, 12
_OPEN = {"point before 3 digits", "comma before 3 digits", "day or month first"}
"""The marks that fit two conventions."""
_PROOFS = {"decimal point", "decimal comma", "day first", "month first"}


def marks_of(column: Column) -> list[str]:
    texts = [str(value) for value in column.counts if re.search(r"\d", str(value))]
    units = {f"unit {unit.lower()[:_LONGEST_UNIT]}" for text in texts for unit in _UNIT.findall(text)}
    marks = {mark for text in texts for mark in _marks_in(text)}
    return sorted(marks | (units if len(units) <= _MOST_UNITS else {"many words"}))


def values_of(column: Column) -> str:
    return hashlib.sha256(repr(sorted(map(str, column.counts))).encode(errors="replace")).hexdigest()[:24]


def is_borne_out(conversion: Conversion, column: Column) -> bool:
    """Whether a column is written as the one was that the conversion was made for."""
    if conversion.values == values_of(column):
        return True
    marks = set(marks_of(column))
    known = set(conversion.marks) if conversion.values else _implied_by(conversion.code, marks)
    if conversion.gives == "text" and not re.search(r"""['"]\\*[.,]['"]""", conversion.code):
        return True  # Trimming text, or changing its case, means the same under any convention.
    if conversion.read_as != "text":
        # If its values showed that they are to be parsed in another way, they would have been read in that way.
        parses_anew = re.search(r"\bstr\b|REPLACE", conversion.code)
        return not parses_anew and _has_placeholder(conversion.code, column)
    # Values that fit two conventions show nothing, unless others in the column settle which it is.
    is_settled = not marks & _OPEN or bool(marks & _PROOFS)
    return is_settled and marks - _OPEN <= known


def _implied_by(code: str, marks: set[str]) -> set[str]:
    """The marks that a conversion is for, if it was stored without them. Its code shows only the convention."""
    decimal = "decimal comma" if re.search(r"',', *'\.'|'\.', *''", code) else "decimal point"
    order = "day first" if re.search(r"dayfirst=True|'%d", code) else "month first"
    return marks - _PROOFS | {decimal, order}


def _has_placeholder(code: str, column: Column) -> bool:
    """Whether a column of numbers holds one of those that the code takes for no value."""
    numbers = {float(text) for text in re.findall(r"-?\d+(?:\.\d+)?", code)}
    return any(value in numbers for value in [*column.counts, column.min, column.max])


def _marks_in(text: str) -> set[str]:
    date = _DATE.search(text)
    if date is None:
        return {mark for digits in numbers.DIGITS_WITH_MARKS.findall(text) for mark in _marks_of_number(digits)}
    day, month, year = date[0].split(date[1])
    orders = {dates.is_day_first(form) for form in dates.date_formats([f"{day}/{month}/{year}"])}
    order = "day or month first" if len(orders) != 1 else "day first" if orders.pop() else "month first"
    return {order, f"dates with {date[1]}"}


def _marks_of_number(digits: str) -> set[str]:
    decimal_marks = list(numbers.readings(digits))
    if len(decimal_marks) == 1:
        return {f"decimal {_NAMES[decimal_marks[0]]}"}
    return {f"{name} before 3 digits" for mark, name in _NAMES.items() if mark in digits}
