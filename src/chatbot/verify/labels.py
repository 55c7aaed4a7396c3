"""The labels of a result's rows and columns, and where prose names them."""

import functools
import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from chatbot.common.passages import terms_of
from chatbot.common.periods import Period, period_of, periods_in
from chatbot.verify import words

K = TypeVar("K")
_WORD = re.compile(r"[^\W\d_]+|\d+")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_LONGEST_CODE = 2


@dataclass(frozen=True)
class Label:
    """A value that names a row, such as a region; or a name that a script chose, such as `mean_price`.

    Prose has the first word for word, and the second in words of its own.
    """

    text: str
    is_name: bool = False
    aliases: tuple[str, ...] = ()
    """Other values that name the same row, as a name does beside an id."""
    period: Period | None = None
    origin: str = ""
    """Tells it from other labels with the same text."""

    def spans(self, prose: str) -> list[tuple[int, int]]:
        """Where the prose has this value."""
        if self.period:
            # A month is often stored as its first or last day.
            own = self.period
            return sorted(span for span, one in _periods(prose) if one.is_spelled_by(own) or own.is_spelled_by(one))
        return sorted(span for text in (self.text, *self.aliases) for span in _spans(text, prose))

    def share_named(self, prose: str, rival: "Label") -> float:
        """How much of what tells it from the rival the prose has, from 0 to 1."""
        if not self.is_name:
            return float(bool(self.places(prose, rival)))
        own = name_terms(self.text) - name_terms(rival.text)
        return len(own & name_terms(prose)) / (len(own) or 1)

    def places(self, prose: str, rival: "Label") -> list[int]:
        """Where the prose names it, and not the rival: "North East" does not name North."""
        if self.is_name:
            own = name_terms(self.text) - name_terms(rival.text)
            return [found.start() for found in _WORD.finditer(prose) if name_terms(found[0]) & own]
        others = rival.spans(prose)
        return [start for start, end in self.spans(prose) if not any(a <= start and end <= b for a, b in others)]


def label_of(text: str, *, is_name: bool = False) -> Label:
    period = period_of(text)
    return Label(text, is_name and not period, period=period)


@functools.lru_cache(maxsize=4096)
def name_terms(text: str) -> frozenset[str]:
    """The words of a name or a sentence, in a form in which `avg_price` and "average prices" have the same."""
    found = set()
    for word in _WORD.findall(_CAMEL.sub(" ", text).casefold()):
        if word not in words.FILLERS:
            found.update(terms_of(words.SHORT_FORMS.get(word, word)))
    return frozenset(found)


def uncrossed(pairs: dict[K, K], name: Callable[[K], str], other_name: Callable[[K], str]) -> dict[K, K]:
    """Fields or columns that were paired by value, paired anew where their names show that two have changed places."""
    pairs = dict(pairs)
    for one, two in itertools.permutations(pairs, 2):
        as_they_are = (likeness(name(key), other_name(pairs[key])) for key in (one, two))
        if likeness(name(one), other_name(pairs[two])) > max(as_they_are):
            pairs[one], pairs[two] = pairs[two], pairs[one]
    return pairs


def likeness(name: str, other: str) -> float:
    """The words that two names share. The same kind of number counts for less than a word."""
    return len(name_terms(name) & name_terms(other)) + len(kinds_of(name) & kinds_of(other)) / 2


def kinds_of(name: str) -> set[str]:
    """Whether the name is that of a "count", a "sum" or a "share"."""
    return {words.KINDS[word] for word in _WORD.findall(_CAMEL.sub(" ", name).casefold()) if word in words.KINDS}


@functools.lru_cache(maxsize=256)
def _periods(prose: str) -> list[tuple[tuple[int, int], Period]]:
    return list(periods_in(prose))


def _spans(text: str, prose: str) -> list[tuple[int, int]]:
    parts = text.replace("_", " ").split()
    if not parts or parts[0].casefold() not in prose.casefold():
        return []
    pattern = r"(?:[\s-]|\\?_)+".join(map(re.escape, parts))
    if text[-1].isdigit():
        pattern = rf"(?<!\d[.,]){pattern}(?![.,]\d|%)"
    is_code = len(text) <= _LONGEST_CODE  # "IT" is a department, and "it" is not.
    found = re.finditer(rf"(?<![^\W_]){pattern}{'' if is_code else 's?'}(?![^\W_])", prose, 0 if is_code else re.I)
    return [one.span() for one in found]
