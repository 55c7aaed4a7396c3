"""Finds the columns of a table from the gaps that its lines share."""

import itertools

from chatbot.data.pages.layout import Line, Text, joined

Column = tuple[float, float]
"""Its left edge and its right edge."""


def columns_of(lines: list[Line]) -> list[Column]:
    """The stretches that the phrases cover, leaving out those, such as a group's heading, that span several."""
    spanned = _shared_gaps(lines)
    columns: list[Column] = []
    for phrase in sorted(one for line in lines for one in line):
        if any(phrase.left < left and right < phrase.right for left, right in spanned):
            continue
        if columns and phrase.left < columns[-1][1]:
            columns[-1] = columns[-1][0], max(columns[-1][1], phrase.right)
        else:
            columns.append((phrase.left, phrase.right))
    return _without_offsets([part for column in columns for part in _parts(column, lines)], lines)


def _parts(column: Column, lines: list[Line]) -> list[Column]:
    """Splits a column that has several values on most lines. A heading between two columns joins them so."""
    inside = [part for line in lines if (part := [one for one in line if column[0] <= one.x <= column[1]])]
    several = [line for line in inside if len(line) > 1 and line[-1].is_value]
    return columns_of(several) if 1 < len(several) < len(lines) and len(several) >= len(inside) / 2 else [column]


def _shared_gaps(lines: list[Line]) -> list[Column]:
    """The gaps between neighbours that few phrases of other lines reach across."""
    gaps = sorted({(round(a.right), round(b.left)) for line in lines for a, b in itertools.pairwise(line)})
    every = [(a.right, b.left) for line in lines for a, b in itertools.pairwise(line)]
    phrases, shared = [one for line in lines for one in line], []
    for left, right in gaps:
        if crossing := sum(one.left < left and right < one.right for one in phrases):
            middle = (left + right) / 2
            shared += [(left, right)] if 2 * sum(a <= middle <= b for a, b in every) > crossing + 1 else []
    return list(shared)


def _without_offsets(columns: list[Column], lines: list[Line]) -> list[Column]:
    """Joins neighbours that no line fills both of, as when a heading stands to the left of its numbers."""
    filled = [
        {n for n, line in enumerate(lines) if any(overlapped(one, columns) == [place] for one in line)}
        for place in range(len(columns))
    ]
    while apart := [
        place
        for place in range(len(columns) - 1)
        if filled[place].isdisjoint(filled[place + 1]) and _is_offset(filled[place], filled[place + 1], place)
    ]:
        place = min(apart, key=lambda place: columns[place + 1][0] - columns[place][1])
        columns[place : place + 2] = [(columns[place][0], columns[place + 1][1])]
        filled[place : place + 2] = [filled[place] | filled[place + 1]]
    return columns


def _is_offset(first: set[int], second: set[int], place: int) -> bool:
    """Two columns that take turns, as money paid out and money paid in do, are not one."""
    if not first or not second or place == 0:
        return True
    return max(first) < min(min(second), 3) or max(second) < min(min(first), 3)


def overlapped(text: Text, columns: list[Column]) -> list[int]:
    """The columns that a text reaches into, or else the nearest."""
    found = [place for place, (left, right) in enumerate(columns) if text.left < right - 1 and left + 1 < text.right]
    return found or [min(range(len(columns)), key=lambda place: min(abs(text.x - edge) for edge in columns[place]))]


def split_at_columns(phrase: Text, columns: list[Column]) -> list[Text]:
    """Splits a phrase that is really the cells of several columns, set close together."""
    if len(overlapped(phrase, columns)) == 1 or any(len(overlapped(word, columns)) > 1 for word in phrase.words):
        return [phrase]
    parts = [joined(list(words)) for _, words in itertools.groupby(phrase.words, lambda w: overlapped(w, columns))]
    spaces = [b.left - a.right for part in parts for a, b in itertools.pairwise(part.words)]
    usual = min(spaces, default=0.25 * phrase.height)
    is_wide = all(b.left - a.right > 1.5 * usual for a, b in itertools.pairwise(parts))
    return parts if is_wide or all(part.is_value for part in parts[1:]) else [phrase]
