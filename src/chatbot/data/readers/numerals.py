"""The number of a list's item, in figures, letters or Roman numerals."""

import string

_ROMAN = {1000: "m", 900: "cm", 500: "d", 400: "cd", 100: "c", 90: "xc", 50: "l", 40: "xl", 10: "x", 9: "ix", 5: "v"}
_ROMAN |= {4: "iv", 1: "i"}
_LARGEST = 3999


def written(number: int, first: str) -> str:
    """The number in a list that begins with `first`: "1", "01", "a", "A", "i" or "I"."""
    if first not in ("a", "A", "i", "I") or not 0 < number <= _LARGEST:
        return f"{number:02}" if first == "01" else str(number)
    if first.lower() == "a":
        rounds, place = divmod(number - 1, len(string.ascii_lowercase))
        text = string.ascii_lowercase[place] * (rounds + 1)
    else:
        text = ""
        for value, letters in _ROMAN.items():
            times, number = divmod(number, value)
            text += letters * times
    return text.upper() if first.isupper() else text
