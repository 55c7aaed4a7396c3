"""Finds the tables whose cells are framed by lines."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterator

from chatbot.data.pages.columns import Column, columns_of, overlapped
from chatbot.data.pages.found import Found, as_rows
from chatbot.data.pages.layout import Line, Page, Rule, Text, joined, lines_of
from chatbot.data.pages.rows import Placed, rows_in_band

_NEAR = 3
_MOST_RULES = 1500


def ruled_tables(page: Page) -> Iterator[Found]:
    free = set(page.words)
    for across, down in sorted(_frames(page), key=lambda frame: len(frame[0]) + len(frame[1]), reverse=True):
        left, right = min(rule.start for rule in across), max(rule.end for rule in across)
        top, bottom = min(rule.start for rule in down), max(rule.end for rule in down)
        words = [word for word in free if left < word.x < right and top < word.y < bottom]
        is_chart = sum(left + 6 < x < right - 6 and top + 6 < y < bottom - 6 for x, y in page.drawings) > max(
            3, len(words) / 5
        )
        xs, ys = _edges(left, right, down), _edges(top, bottom, across)
        if words and len(xs) > 2 and not is_chart and (found := _table(words, xs, ys, across, down)):
            free -= set(found.words)
            yield found


def _frames(page: Page) -> Iterator[tuple[list[Rule], list[Rule]]]:
    """The groups of lines that touch one another."""
    if len(page.across) + len(page.down) > _MOST_RULES:
        return
    groups: list[tuple[list[Rule], set[Rule]]] = []
    for rule in page.across:
        crossed = {
            other
            for other in page.down
            if rule.start - _NEAR <= other.at <= rule.end + _NEAR
            and other.start - _NEAR <= rule.at <= other.end + _NEAR
        }
        touching = [group for group in groups if group[1] & crossed]
        groups = [group for group in groups if not group[1] & crossed]
        groups.append(
            ([rule, *(one for group in touching for one in group[0])], crossed.union(*(g[1] for g in touching)))
        )
    yield from ((across, sorted(down)) for across, down in groups if down)


def _edges(first: float, last: float, rules: list[Rule]) -> list[float]:
    edges = [first]
    for at in sorted([*(rule.at for rule in rules), last]):
        edges += [at] if at - edges[-1] > _NEAR else []
    return edges


def _table(words: list[Text], xs: list[float], ys: list[float], across: list[Rule], down: list[Rule]) -> Found | None:
    """Puts each phrase in the cell that frames it, and splits the cells that hold several rows or columns."""
    lines = lines_of(words, down)
    xs = _with_unruled_columns(lines, xs)
    walls = [*down, *(Rule(x, ys[0], ys[-1]) for x in xs if not any(abs(rule.at - x) <= _NEAR for rule in down))]
    bands: dict[int, list[Placed]] = defaultdict(list)
    tall: dict[tuple[int, int, int], list[Text]] = defaultdict(list)
    for line in lines:
        placed: dict[int, Placed] = {}
        for phrase in line:
            first, last = _extent(phrase.y, phrase.x, ys, across)
            column = _column(phrase, line, xs, walls)
            if first == last:
                placed.setdefault(first, Placed(phrase.top, phrase.bottom)).add(column, phrase.text)
            else:
                tall[first, last, column].append(phrase)
        for band, one in placed.items():
            bands[band].append(one)
    spans = _add_tall_cells(tall, bands, ys)
    rows = [(band, row) for band in sorted(bands) for row in rows_in_band(sorted(bands[band], key=lambda one: one.top))]
    used = sorted({column for _, row in rows for column in row.cells})
    cells = [[row[column] for column in used] for row in as_rows([row for _, row in rows], len(xs) - 1)]
    full = sum(sum(map(bool, row)) > 1 for row in cells)
    if not full or sum(bool(cell) for row in cells for cell in row) < 0.25 * len(cells) * len(used):
        return None
    numbers = [band for band, _ in rows]
    merged = [
        (bisect.bisect_left(numbers, a), used.index(c), bisect.bisect(numbers, b) - 1, used.index(c))
        for a, b, c in spans
    ]
    return Found(cells, [(xs[column], xs[column + 1]) for column in used], words, merged, full < 2, True)


def _column(phrase: Text, line: Line, xs: list[float], walls: list[Rule]) -> int:
    """The first column of a phrase's cell. Where walls are missing, a phrase beside others keeps to its own."""
    first, last = _extent(phrase.left + 1, phrase.y, xs, walls)
    own = overlapped(phrase, list(itertools.pairwise(xs)))
    has_company = sum(xs[first] < other.x < xs[last + 1] for other in line) > 1
    return own[0] if has_company else first


def _extent(place: float, level: float, edges: list[float], rules: list[Rule]) -> tuple[int, int]:
    """The first and last stretch between edges that a cell covers, going by the rules that are there at `level`."""
    drawn = [n for n, edge in enumerate(edges) if any(abs(r.at - edge) <= _NEAR and r.covers(level) for r in rules)]
    first = max((n for n in drawn[: len(edges)] if edges[n] <= place and n < len(edges) - 1), default=0)
    return first, max(min((n for n in drawn if edges[n] > place), default=len(edges) - 1) - 1, first)


def _add_tall_cells(
    tall: dict[tuple[int, int, int], list[Text]], bands: dict[int, list[Placed]], ys: list[float]
) -> list[tuple[int, int, int]]:
    """Adds each cell that no rule divides to the first of its rows, unless each of them has a line of it."""
    spans = []
    for (first, last, column), phrases in tall.items():
        own = [min(max(bisect.bisect(ys, phrase.y) - 1, first), last) for phrase in phrases]
        filled = [band for band in range(first, last + 1) if band in bands]
        is_listed = set(filled) <= set(own) and len(filled) > 2
        if len(set(own)) > 1 and (is_listed or all(phrase.is_value for phrase in phrases)):
            parts = list(zip(own, phrases, strict=True))
        else:
            parts = [(filled[0] if filled else first, joined(phrases))]
            spans.append((parts[0][0], last, column))
        for band, phrase in parts:
            if not bands[band]:
                bands[band].append(Placed(phrase.top, phrase.bottom))
            is_own_line = len(parts) > 1
            min(bands[band], key=lambda line: abs(line.top - phrase.top) if is_own_line else line.top).add(
                column, phrase.text
            )
    return spans


def _with_unruled_columns(lines: list[Line], xs: list[float]) -> list[float]:
    """Adds edges inside a framed column where most lines have several values side by side."""
    edges = list(xs)
    for left, right in itertools.pairwise(xs):
        inside = [
            part for line in lines if (part := [one for one in line if left < one.left + 1 and one.right - 1 < right])
        ]
        several = [line for line in inside if len(line) > 1 and line[-1].is_value]
        if len(several) > max(len(inside) / 2, 1):
            columns: list[Column] = columns_of(inside)
            edges += [(a[1] + b[0]) / 2 for a, b in itertools.pairwise(columns)]
    return sorted(edges)
