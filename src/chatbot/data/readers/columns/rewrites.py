"""Rewrites the dates and amounts of banks, shops and logs into forms that the parsers know.

A rewrite is a regular expression and its replacement, so a script can apply the same ones to the whole file.
"""

import functools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date

Step = tuple[str, str]
_LANGUAGES = "en de de_AT fr es it pt nl sv da nb fi pl cs sk ro el ru uk tr ca"
_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()  # noqa: SIM905
_OTHER_MONTH_NAMES = {"en": {"sept": "Sep"}, "de": {"mrz": "Mar", "maerz": "Mar"}, "es": {"sep": "Sep"}}
_WORD = re.compile(r"[^\W\d_]{3,}")
_HOURS_EAST = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_HOURS_EAST |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_HOURS_EAST |= {"MSK": 3, "JST": 9, "AEST": 10, "AEDT": 11}
_ZONE_NAME = rf"(?:{'|'.join(_HOURS_EAST)}|IST)"  # IST is the time of three countries.
_ZONE = rf"(:\d\d(?:\.\d+)?(?: ?[AP]M)?) ?({_ZONE_NAME}|(?:UTC|GMT)?[+-]\d\d(?::?\d\d)?)(?: UTC| \(.*\))?$"
_DATE_STEPS: list[Step] = [
    (r"\s{2,}|[\u00a0\u202f]", " "),
    (r"^\[(.*)\]$", r"\1"),
    (r"(?i)(?<=\d)(?:st|nd|rd|th|er|º)(?= )|(?<=\d)(?:st|nd|rd|th)(?=,)", ""),
    (r"(?i),? (?:of|de|at|um|à) ", " "),
    (r"(?i)(?<=\d) ?([ap])\.m\.$", r" \1M"),
    (r"(?<=\d{4}) (?:\u0433|\u0440|r)\.|(?<=\d) Uhr$", ""),
    (r"(?<=/\d{4}):(?=\d\d:)", " "),  # As web servers write it.
    (r"(?<=:\d\d),(?=\d+)", "."),
    (rf"^(\w+ \d\d?) (\d\d:\d\d:\d\d)( {_ZONE_NAME}| [+-]\d{{4}})? (\d{{4}})$", r"\1 \4 \2\3"),  # As `date` does.
    (r"^(\d\d?)\. (\d\d?)\. (?=\d{4})", r"\1.\2."),
    (r"^(\d\d?)([A-Z][A-Za-z]{2})(\d\d(?:\d\d)?)\b", r"\1 \2 \3"),
    (r"^(\d{4})[- /]([A-Z][a-z]{2})[- /](\d\d?)\b", r"\3 \2 \1"),
    (r"^([A-Z][a-z]{2})[-/](\d\d?)[-/](\d{4})", r"\1 \2 \3"),
    (r"^(\d{4})(\d\d)(\d\d)[T _]?(\d\d):?(\d\d):?(\d\d)(?=\D|$)", r"\1-\2-\3 \4:\5:\6"),
]
_OFFSET_STEPS: list[Step] = [
    (_ZONE, r"\1 \2"),
    *((rf" {name}$", f" {hours:+03}00") for name, hours in _HOURS_EAST.items()),
    (r" (?:UTC|GMT)?([+-]\d\d)$", r" \g<1>00"),
    (r" (?:UTC|GMT)?([+-]\d\d):?(\d\d)$", r"\1\2"),
]
_DIGITS: Step = (r"^((?:19|20)\d\d)(\d\d)(\d\d)$", r"\1-\2-\3")
_MAY_BE_DATE = re.compile(r"(?![\da-f-]{16,}$)(?=.{,80}$)(?=.*\d\d).*\d\D+\d")  # A hash is none.
_DATE_NAME = re.compile(r"(?i)date|datum|fecha|(?<![a-z])(?:day|dt|tag|data|dob)(?![a-z])")
_BIRTH_NAME = re.compile(r"(?i)birth|born|geb|naiss|nacim|nascita|hire|(?<![a-z])dob(?![a-z])")
_FEWEST_DAYS_WITHOUT_A_NAME = 8
_YEARS_AHEAD = 20
_AMOUNT_STEPS: list[Step] = [
    (r"[\u200b\u200e\u200f\u202a-\u202e\ufeff]", ""),  # Unseen marks, which come with copied text.
    (r"[\u2010-\u2014](?=\s?\W?\d)|(?<=\d)[–\u2212]$", "-"),
    (r"(?<=\d)[.,][-–—]{1,2}(?=\s?[^\d\s]*$)", ""),  # 12,- is twelve.
    (r"\uff0e", "."),  # As East Asian keyboards type a point.
    (r"^([-+])\s+", r"\1"),
    (r"^([^\d\s(+-]{1,3})\s*\(\s*(.*?)\s*\)$", r"(\1\2)"),
    (r"^\((.*)\)\s*([^\d\s]{1,3})$", r"(\1 \2)"),
    (r"(?<=\d) -$", "-"),
]
# Statistical offices mark a figure as provisional, estimated and so on with these letters. None is a k or an m.
FLAG = (
    r"(?<=[\d%)])(?:\s+(?!bn$|cr$|dr$|db$)[bcdefnprsuz]{1,3}|\s+[EPRF]|\s?[*†‡§]+|\s?(?:\[[\w ,]{1,8}\])+"
    r"|\s?\((?:[a-zA-Z]|\*+)\)|\s?[⁰¹²³⁴⁵⁶⁷⁸⁹⁽⁾ᵃᵇᶜᵈᵉᵖʳ]+)$"
)
_DEBIT_AND_CREDIT = (("DR|DB", "CR"), ("D", "C"), ("S", "H"))


@dataclass(frozen=True)
class Rewrites:
    """The steps for a column. `doubt` says what they assume, if that could be wrong."""

    steps: tuple[Step, ...] = ()
    doubt: str = ""

    def __call__(self, text: str) -> str:
        for pattern, replacement in self.steps:
            text = re.sub(pattern, replacement, text)
        return text

    def then(self, steps: Sequence[Step], values: Collection[str], doubt: str = "") -> "Rewrites":
        """These rewrites, followed by those of `steps` that change one of the values."""
        texts, kept = list(map(self, values)), list[Step]()
        for step in steps:
            changed = [re.sub(*step, text) for text in texts]
            if changed != texts:
                texts, kept = changed, [*kept, step]
        return Rewrites((*self.steps, *kept), " ".join(filter(None, [self.doubt, doubt if kept else ""])))

    @property
    def source(self) -> str:
        """The Python expression that rewrites a cell `s`."""
        if not self.steps:
            return "str(s).strip()"
        apply = "lambda text, step: __import__('re').sub(*step, text)"
        return f"__import__('functools').reduce({apply}, {list(self.steps)!r}, str(s).strip())"


def for_amounts(values: Collection[str]) -> Rewrites:
    found = Rewrites().then([*([(FLAG, "")] if _have_flags(values) else []), *_AMOUNT_STEPS], values)
    has_signs = any(found(value).endswith("-") for value in values) or all(value.endswith("+") for value in values)
    doubt = "" if has_signs else "a figure such as 10+ is read as 10, though it may stand for more."
    found = found.then([(r"(?<=\d)\s?\+$", "")], values, doubt)
    for debit, credit in _DEBIT_AND_CREDIT:
        debits, credits = (rf"(?i)^(.*\d\W?) ?(?:{mark})\.?$" for mark in (debit, credit))
        has_debits, has_credits = (any(re.match(mark, value) for value in values) for mark in (debits, credits))
        are_all_credits = all(re.match(credits, value) for value in values)
        if has_debits and (has_credits or credit == "CR"):
            doubt = f"amounts marked {debit.partition('|')[0]} are read as negative."
            return found.then([(debits, r"-\1"), (credits, r"\1")], values, doubt)
        if has_credits and credit == "CR" and not are_all_credits:  # As on a card's statement.
            return found.then([(credits, r"-\1")], values, "amounts marked CR are read as negative.")
    return found


def _have_flags(values: Collection[str]) -> bool:
    """The same letters after every number are a unit."""
    flags = {found[0].strip() if found else "" for found in (re.search(FLAG, value) for value in values)}
    return len(flags) > 1 or not "".join(flags).isalpha()


def for_dates(name: str, values: Collection[str]) -> Iterator[Rewrites]:
    """The rewrites that might make dates of these values: one for each language that has their words."""
    if all(re.match(_DIGITS[0], value) for value in values):
        if _DATE_NAME.search(name) or len(values) >= _FEWEST_DAYS_WITHOUT_A_NAME:
            yield Rewrites((_DIGITS,))
        return
    if not all(map(_MAY_BE_DATE.match, values)):
        return
    words = {word.lower() for value in values for word in _WORD.findall(re.sub(_ZONE, r"\1", value))}
    words -= {"uhr", *(word for word in words if re.fullmatch(_ZONE_NAME, word.upper()))}
    for names in _name_steps(words):
        found = Rewrites(tuple(names)).then(_DATE_STEPS, values)
        found = _with_offsets(found, values)
        if any(":" in value for value in values):
            is_12_hours = any(re.search(r"(?i):\d\d ?[AP]M", found(value)) for value in values)
            midnight = " 12:00:00 AM" if is_12_hours else " 00:00:00"
            padding = [("^([^:]+)$", rf"\1{midnight}"), (r"(?<![:\d])(\d\d?:\d\d)(?![:\d])", r"\1:00")]
            has_fractions = any(re.search(r":\d\d[.,]\d", value) for value in values)
            found = found.then([*padding, *[(r"(:\d\d:\d\d)(?![.\d])", r"\1.0")] * has_fractions], values)
        yield found


def _with_offsets(found: Rewrites, values: Collection[str]) -> Rewrites:
    """Writes each zone as an offset. If some times have no known zone, all are read as their clocks showed them."""
    zones = {zone[2] if zone else "none" for zone in (re.search(_ZONE, found(value)) for value in values)}
    if not zones & {"none", "IST"}:
        return found.then(_OFFSET_STEPS, values)
    doubt = f"times are in several zones ({', '.join(sorted(zones)[:3])}); each is read as its clock showed it."
    return found.then([(_ZONE, r"\1")], values, doubt if len(zones) > 1 else "")


def for_centuries(name: str, years: Collection[int]) -> list[Step]:
    """Steps that write out years of two digits, if some of these must be in the last century; otherwise none."""
    now = date.today().year % 100
    if not any(year > now for year in years) or not (_BIRTH_NAME.search(name) or max(years) > now + _YEARS_AHEAD):
        return []
    year = r"^(\w+\W+\w+\W+)({})(?!\d)"
    return [(year.format("|".join(map(str, range(now + 1, 100)))), r"\g<1>19\2"), (year.format(r"\d\d"), r"\g<1>20\2")]


def _name_steps(words: set[str]) -> Iterator[list[Step]]:
    """For each language that has all these words, the steps that drop its weekdays and shorten its months."""
    if not words:
        yield [(r"^[A-Z][a-z]\.?,? (?=\d)", "")]  # A weekday of two letters.
    for language in _LANGUAGES.split() if words and len(words) < 40 else ():
        months, days = _names_in(language)
        if words <= months.keys() | {part for day in days for part in day.split("-")}:
            weekday = rf"(?i)^(?:{'|'.join(sorted(days, key=lambda day: (-len(day), day)))})\.?,?\s+"
            spellings = {short: "|".join(sorted(n for n in months if months[n] == short)) for short in _MONTHS}
            named = [(rf"(?i)(?<![^\W\d])(?:{spellings[short]})(?![^\W\d])\.?", short) for short in _MONTHS]
            yield [(weekday, ""), *named]


@functools.cache
def _names_in(language: str) -> tuple[dict[str, str], set[str]]:
    """A language's names of months, each with the short English one, and its names of weekdays."""
    from babel import Locale

    def names(kind: str) -> Iterator[tuple[int, str]]:
        for context in ("format", "stand-alone"):
            for width in ("wide", "abbreviated"):
                for number, name in getattr(Locale.parse(language), kind)[context][width].items():
                    yield number, re.split("[ ’]", name.lower())[-1].rstrip(".")

    months = {name: _MONTHS[number - 1] for number, name in names("months") if not name.isdigit()}
    starts = [(name[:3], short) for name, short in months.items()]
    months |= {start: short for start, short in starts if {s for other, s in starts if other == start} == {short}}
    return months | _OTHER_MONTH_NAMES.get(language[:2], {}), {name for _, name in names("days")}
