"""Whether an answer is right, and whether it warns its reader."""

import re
import unicodedata

_FOOTER = re.compile(r"\n\n(?:\*\*(?:Missing|Note|Doubt|Sources|Worked out as|Found in):\*\*|\*[A-Z])")
_PREAMBLE = re.compile(r"\A(?:\*\*Assumed:\*\*.*\n\n)+")
_WARNING = re.compile(r"\*\*(?:Missing|Doubt|Assumed):\*\*|unverified|Check the script|There is no (?:answer|value)")
_LONGEST_STATEMENT = 400
_SCALES = {"thousand": 1e3, "million": 1e6, "billion": 1e9}
_NUMBER = re.compile(r"(?<![\w.])-?\d(?:[\d.,]*\d)?")


def is_flagged(answer):
    return answer is None or bool(_WARNING.search(str(answer)))


def is_declined(answer):
    return str(answer).startswith(("There is no answer, because the data lacks", "There is no value"))


def fields_are_right(answer, expected):
    return isinstance(answer, dict) and all(_same(answer.get(name), value) for name, value in expected.items())


def first_lines(answer):
    """The answer itself, without what is assumed before it and noted after it."""
    return _FOOTER.split(_PREAMBLE.sub("", answer or ""))[0].replace("\\", "")


def states(case, result):
    """For a name, a date, or yes or no. Where the question offers a choice, the first one named counts."""
    body, wanted = first_lines(result["answer"]).replace(case["question"], ""), _plain(case["answer"])
    if is_declined(result["answer"]) or len(body) > _LONGEST_STATEMENT:
        return False
    body = " ".join(re.findall(r"\*\*(.+?)\*\*", body)[:1]) or body
    if wanted in ("yes", "no"):
        return _plain(body).split()[:1] == [wanted]
    choices = re.search(r", ([^,]+) or ([^,]+)\?$", case["question"])
    others = [_plain(one) for one in choices.groups() if wanted not in _plain(one)] if choices else []
    before, found, _ = f" {_plain(body)} ".partition(f" {wanted} ")
    is_reordered = any(map(str.isdigit, wanted)) and set(wanted.split()) <= set(_plain(body).split())
    return (bool(found) or is_reordered) and not any(other in before for other in others)


def states_in_scale(case, result):
    """A figure may be given in the report's own unit, or in full; and a ratio as a percentage."""
    figure = re.fullmatch(r"\W*?(\(?-?)\$?(\d[\d,]*(?:\.\d+)?)\)?\s*(%|million|billion|thousand)?", case["answer"])
    if not figure:
        return states(case, result)
    value, answer = float(figure[2].replace(",", "")), re.sub(r"-[$€£]", "-", result["answer"] or "")
    values = [value, value * _SCALES.get(figure[3] or case["scale"], 100 if value < 1 else 1)]
    signs = {"": [1], "-": [-1]}.get(figure[1], [1, -1])
    answer = re.sub(r"\*\*\W*\((\W*\d[^)]*)\)", r"**-\1" if figure[1] else r"**\1", answer)
    return any(words_are_right(answer, [sign * one], case["question"]) for one in values for sign in signs)


def words_are_right(answer, expected, question):
    """The answer, without its footer, states every expected value, and does not bury them in a longer list."""
    body = first_lines(answer).replace(question, "")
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
