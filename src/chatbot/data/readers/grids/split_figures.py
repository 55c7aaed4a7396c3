"""Joins a figure with the signs that a typeset table puts in cells of their own, so that its digits line up."""

import re

from chatbot.data.readers.grids.grid import Grid, Rows

_BEFORE = frozenset(["$", "€", "£", "¥", "(", "$("])
_AFTER = frozenset([")", "%", ")%", "%)"])
_DIGITS = re.compile(r"[-(\u2212]?\d[\d.,\s]*\)?|[-–—]")


def has_split_figures(rows: Rows) -> bool:
    return not all(_BEFORE.isdisjoint(row) and _AFTER.isdisjoint(row) for row in rows[:200])


def join_split_figures(rows: Rows, grid: Grid) -> None:
    """Only in columns that hold nothing but signs. What spans such a column moves to the one with the figures."""
    spanning = {(top, left) for top, left, _, right in grid.spans if right > left}
    figures = set()
    for place in range(len(rows[0])):
        own = [row for number, row in enumerate(rows) if row[place] and (number, place) not in spanning]
        signs = {row[place] for row in own}
        beside = place + 1 if signs <= _BEFORE else place - 1 if signs <= _AFTER else -1
        if own and 0 <= beside < len(rows[0]) and all(_DIGITS.search(row[beside]) for row in own):
            figures.add(beside)
            for row in own:
                row[beside] = _joined(row[place], row[beside])
                row[place] = ""
    for top, left, _, right in grid.spans:
        covered = [place for place in figures if left < place <= right]
        if len(covered) == 1 and left not in figures and top < len(rows) and not rows[top][covered[0]]:
            rows[top][covered[0]], rows[top][left] = rows[top][left], ""


def _joined(sign: str, figure: str) -> str:
    """A dash stands for no value, with a sign or without."""
    return figure if len(figure) == 1 and not figure.isdigit() else sign + figure if sign in _BEFORE else figure + sign
