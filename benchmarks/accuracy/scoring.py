"""Whether an answer is right, and whether it warns its reader."""

import re
import unicodedata

_FOOTER = re.compile(r"\n\n(?:\*\*(?:Missing|Note|Doubt|Sources|Worked out as):\*\*|\*[A-Z])")
_PREAMBLE = re.compile(r"\A(?:\*\*Assumed:\*\*.*\n\n)+")
_WARNING = re.compile(r"\*\*(?:Missing|Doubt|Assumed):\*\*|unverified|Check the script|There is no (?:answer|value)")
_NUMBER = re.compile(r"(?<![\w.])-?\d(?:[\d.,]*\d)?")


def is_flagged(answer):
    return answer is None or bool(_WARNING.search(str(answer)))


def is_declined(answer):
    return str(answer).startswith(("There is no answer, because the data lacks", "There is no value"))


def fields_are_right(answer, expected):
    return isinstance(answer, dict) and all(_same(answer.get(name), value) for name, value in expected.items())


def words_are_right(answer, expected, question):
    """The answer, without its footer, states every expected value, and does not bury them in a longer list."""
    body = _FOOTER.split(_PREAMBLE.sub("", answer or ""))[0].replace("\\", "").replace(question, "")
    body = re.sub(r"(?m)^[^|*\n]*[?:](?= \*\*|$)", "", body)  # The parts that the question was split into.
    numbers = set(_NUMBER.findall(body))
    rows = len(re.findall(r"(?m)^(?:\||[-*] |\d+\. )", body)) - 2 * ("| ---" in body)
    listed = max((value.count(", ") + 1 for value in re.findall(r"\*\*(.+?)\*\*", body)), default=0)
    listed -= sum(str(value).count(", ") for value in expected)
    items = max(rows, listed, body.count(", ") - 2, len(numbers - set(_NUMBER.findall(question))) // 3)
    return items <= len(expected) + 1 and all(_is_stated(value, body, numbers) for value in expected)


def _is_stated(value, body, numbers):
    try:
        wanted = float(str(value).replace(",", ""))
    except ValueError:
        return f" {_plain(value)} " in f" {_plain(body)} "
    # Rounding is allowed, to the digits shown, as long as it moves the value by no more than 1%.
    return any(
        abs(float(reading) - wanted) <= min(0.5001 * 10 ** -min(len(reading.partition(".")[2]), 6), abs(wanted) / 100)
        for number in numbers
        for reading in (number.replace(",", ""), number.replace(".", "").replace(",", "."))
        if reading.count(".") < 2
    )


def _plain(text):
    return " ".join(
        re.findall(r"[^\W_]+", unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower())
    )


def _same(given, expected):
    try:
        return abs(float(given) - float(expected)) < 1e-6
    except (TypeError, ValueError):
        return str(given) == str(expected)
