"""What is on a page, and where. Lengths are in points, from the top left corner."""

import re
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

MARK_START, MARK_END = "\ufff9", "\ufffb"
MARK = re.compile(f"{MARK_START}(.*?){MARK_END}")
"""A raised footnote mark in a word's text."""
_VALUE = re.compile(
    r"[-–\u2212+(<>~≈±*$€£\s]*\d[\d\s.,:/'’-]*[%)*€$£kKmMb\s]*(?:[A-Z]{1,3}|\*+|\([-\d.,%–\s]+\))?|[-–—:.…*]{1,3}|(?i:n[./]?a\.?)"
)
_BULLET = re.compile(r"[•▪■●○◦‣∙·►➢✓\ue000-\uf8ff]")
_CURRENCY = ("$", "€", "£", "¥")
_WIDEST_SPACE = 0.6
"""The widest gap inside a phrase, as a share of the text's height."""


class Text(NamedTuple):
    """A word, or a phrase with its `words`."""

    left: float
    top: float
    right: float
    bottom: float
    text: str
    words: tuple["Text", ...] = ()

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def is_value(self) -> bool:
        return is_value(self.text)


class Rule(NamedTuple):
    """A straight line at the position `at`, which runs from `start` to `end` along the other axis."""

    at: float
    start: float
    end: float

    def covers(self, place: float) -> bool:
        return self.start <= place <= self.end


@dataclass
class Page:
    """A page. `across` and `down` are its lines, and `drawings` the places of its curved and slanted ones."""

    words: list[Text]
    across: list[Rule] = field(default_factory=list)
    down: list[Rule] = field(default_factory=list)
    drawings: list[tuple[float, float]] = field(default_factory=list)
    bold: set[Text] = field(default_factory=set)
    """The numbers that are set in bold."""
    sideways: list["Page"] = field(default_factory=list)
    """The text that runs in other directions, each as a page that is turned to read it."""


Line = list[Text]
"""The phrases that stand side by side, from left to right."""


def is_value(text: str) -> bool:
    """Whether it is a number, a date in digits, or a mark for a missing one."""
    return bool(_VALUE.fullmatch(MARK.sub("", text) if MARK_START in text else text))


def joined(parts: Sequence[Text]) -> Text:
    words = tuple(word for part in parts for word in part.words or (part,))
    lefts, tops, rights, bottoms, texts, _ = zip(*parts, strict=True)
    return Text(min(lefts), statistics.median(tops), max(rights), statistics.median(bottoms), " ".join(texts), words)


def lines_of(words: Iterable[Text], down: Sequence[Rule] = ()) -> list[Line]:
    """Groups words into lines, and those into phrases. A wide gap or a rule ends a phrase."""
    rows: list[list[Text]] = []
    for word in sorted(words, key=lambda word: word.y):
        if rows and word.y - rows[-1][0].y < 0.45 * max(word.height, rows[-1][0].height):
            rows[-1].append(word)
        else:
            rows.append([word])
    return [_phrases(sorted(row), [rule.at for rule in down if rule.covers(row[0].y)]) for row in rows]


def _phrases(words: list[Text], rules: list[float]) -> Line:
    groups = [[words[0]]]
    for word in words[1:]:
        last = groups[-1][-1]
        gap = (word.left - last.right) / max(word.height, last.height, 1)
        is_prefix = len(groups[-1]) == 1 and bool(last.text in _CURRENCY or _BULLET.fullmatch(last.text))
        # 1 000 is one number, and 10.5 20.5 are two.
        are_two = re.search(r"\d[.,]\d+%?$", last.text) and re.fullmatch(r"[-(]?\d+[.,][\d.,]+[%)]?", word.text)
        is_near = gap < _WIDEST_SPACE and not are_two and not (word.text in _CURRENCY and gap > 0.4)
        if (is_near or (is_prefix and gap < 6)) and not any(
            last.x < rule < word.x and last.right - 2 < rule for rule in rules
        ):
            groups[-1].append(word)
        else:
            groups.append([word])
    return list(map(joined, groups))


def merged_rules(rules: Iterable[Rule], near: float = 2.5) -> list[Rule]:
    """Joins the rules that continue or double one another."""
    levels: list[list[Rule]] = []
    for rule in sorted(rules):
        if levels and rule.at - levels[-1][0].at <= near:
            levels[-1].append(rule)
        else:
            levels.append([rule])
    merged: list[Rule] = []
    for level in levels:
        at = level[0].at
        for rule in sorted(level, key=lambda rule: rule.start):
            if merged and merged[-1].at == at and rule.start <= merged[-1].end + near:
                merged[-1] = merged[-1]._replace(end=max(merged[-1].end, rule.end))
            else:
                merged.append(rule._replace(at=at))
    return [rule for rule in merged if rule.end - rule.start > 2 * near]
