"""Finds the prose that is set in columns, and the order in which to read it."""

import itertools
import statistics
from collections import Counter
from collections.abc import Collection, Iterator

from chatbot.data.pages.layout import Line, Text, lines_of

_FEWEST_LINES = 3
_SHORTEST_LINE = 18
Band = list[list[Line]]
"""A stretch of a page, as the lines of each of its columns."""


def bands_of(lines: list[Line]) -> list[Band]:
    """The lines in bands, from top to bottom. What is not prose in columns is a band of one column."""
    starts = Counter(round(phrase.left) for line in lines for phrase in line if len(phrase.text) >= _SHORTEST_LINE)
    for start in sorted(starts)[1:]:
        if starts[start] < 2:
            continue
        for first, last in _stretches(lines, start - 2):
            left, right = _sides(lines[first:last], start - 2)
            if _fills_column(left) and _runs_on([line for line in right if line[0].left < start + 30]):
                columns = [left, *(column for band in bands_of(right) for column in band)]
                return [*bands_of(lines[:first]), columns, *bands_of(lines[last:])]
    return [[lines]] if lines else []


def in_reading_order(words: list[Text], in_tables: Collection[Text]) -> list[Text]:
    """The words as they are drawn, unless columns of prose are drawn line by line: then column by column."""
    for band in bands_of(lines_of(word for word in words if word not in in_tables)):
        if len(band) == 1:
            continue
        places = {word: place for place, lines in enumerate(band) for word in words_of(lines)}
        drawn = [places[word] for word in words if word in places]
        if sum(a != b for a, b in itertools.pairwise(drawn)) > len(band):
            first = next(number for number, word in enumerate(words) if word in places)
            words = [*words[:first], *places, *(word for word in words[first:] if word not in places)]
    return words


def words_of(lines: list[Line]) -> list[Text]:
    return [word for line in lines for phrase in line for word in phrase.words]


def _stretches(lines: list[Line], gutter: float) -> Iterator[tuple[int, int]]:
    """The runs of lines that leave the gutter free. A wide gap, as above a page's number, ends a run."""
    first = 0
    for number, line in enumerate(lines):
        crosses = any(phrase.left < gutter < phrase.right for phrase in line)
        is_apart = number > 0 and line[0].top - lines[number - 1][0].bottom > 2.5 * line[0].height
        if crosses or is_apart:
            yield first, number
            first = number + crosses
    yield first, len(lines)


def _sides(lines: list[Line], gutter: float) -> tuple[list[Line], list[Line]]:
    left = [[phrase for phrase in line if phrase.left < gutter] for line in lines]
    right = [[phrase for phrase in line if phrase.left >= gutter] for line in lines]
    return list(filter(None, left)), list(filter(None, right))


def _fills_column(lines: list[Line]) -> bool:
    """Whether these are the lines of one column of prose: most reach its right edge, and have no wide gap."""
    if len(lines) < _FEWEST_LINES:
        return False
    left, right = min(line[0].left for line in lines), max(line[-1].right for line in lines)
    full = [
        line
        for line in lines
        if line[-1].right - left > 0.7 * (right - left)
        and all(b.left - a.right < 1.5 * a.height for a, b in itertools.pairwise(line))
    ]
    return len(full) >= 0.6 * len(lines) and _runs_on(lines)


def _runs_on(lines: list[Line]) -> bool:
    """Whether lines are long, and often begin in the middle of a sentence. A table's cells begin anew."""
    texts = [" ".join(phrase.text for phrase in line) for line in lines]
    if len(texts) < 2 or statistics.median(sum(map(str.isalpha, text)) for text in texts) < _SHORTEST_LINE:
        return False
    continuing = sum(text[0].isalpha() and not text[0].isupper() for text in texts[1:])
    return continuing >= 0.4 * (len(texts) - 1)
