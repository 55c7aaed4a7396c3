"""Finds the tables that only their alignment marks out."""

import itertools
import re
import statistics
from collections.abc import Iterator

from chatbot.data.pages.columns import Column, columns_of, overlapped
from chatbot.data.pages.flows import bands_of
from chatbot.data.pages.found import Found, as_rows
from chatbot.data.pages.layout import Line, Page, Text, is_value, joined, lines_of
from chatbot.data.pages.rows import place, rows_of

_WORDS_OF_PROSE = 6
_CAPTION = re.compile(
    r"(?i)(table|tabelle|tableau|tabla|figure|fig\.|chart|exhibit|graph)\s+[\dA-Z]{1,3}\b|(sources?|notes?)\s?[:.]"
)
_MARKER = re.compile(r"\(?(\d{1,2}(\.\d+)*\.?|[a-zA-Z]|[ivx]+)[.)]|\d(\.\d+)+|\W{1,2}|o")


def unruled_tables(page: Page, words: list[Text]) -> Iterator[Found]:
    columns = [column for band in bands_of(lines_of(words, page.down)) for column in band]
    for lines in itertools.chain.from_iterable(map(_flows, columns)):
        for run in _runs([_as_one_if_justified(line) for line in lines]):
            if found := _table(run, page):
                yield found


def _is_prose(phrase: Text) -> bool:
    return sum(word[0].isalpha() for word in phrase.text.split()) >= _WORDS_OF_PROSE


def _as_one_if_justified(line: Line) -> Line:
    """A list item, or a line of prose with stretched spaces, as one phrase."""
    if len(line) == 2 and _MARKER.fullmatch(line[0].text) and not line[1].is_value:
        return [joined(line)]
    is_tight = all(b.left - a.right < 1.2 * a.height and not b.is_value for a, b in itertools.pairwise(line))
    is_lower = sum(phrase.text[0].islower() for phrase in line[1:]) >= len(line) / 2
    return [joined(line)] if len(line) > 1 and is_tight and is_lower and _is_prose(joined(line)) else line


def _flows(lines: list[Line]) -> Iterator[list[Line]]:
    """The page's lines in runs. Where a column of prose stands beside something else, each is a run of its own."""
    gutter = _gutter(lines)
    if gutter is None:
        yield lines
        return
    whole: list[Line] = []
    for is_crossed, group in itertools.groupby(lines, lambda line: any(one.left < gutter < one.right for one in line)):
        band = list(group)
        sides = [[one for line in band for one in line if (one.x > gutter) == side] for side in (False, True)]
        if is_crossed or not any(sum(map(_is_prose, side)) > max(2, len(side) / 2) for side in sides):
            whole += band
        else:
            yield from (lines_of([word for phrase in side for word in phrase.words]) for side in sides)
    yield whole


def _gutter(lines: list[Line]) -> float | None:
    """The place between two columns of text, if at least one of them is prose whose lines fill it."""
    phrases = [phrase for line in lines for phrase in line]
    left, right = min((p.left for p in phrases), default=0), max((p.right for p in phrases), default=0)
    middle, margin = (left + right) / 2, (right - left) / 12
    prose = list(filter(_is_prose, phrases))
    ends = [p.right for p in prose if p.left < left + margin and abs(p.right - middle) < margin and p.text[0].islower()]
    starts = [
        p.left for p in prose if p.right > right - margin and abs(p.left - middle) < margin and p.text[0].islower()
    ]
    if len(starts) >= 5 and len(ends) >= 2:
        return statistics.median(starts) - 3
    return max(ends) + 2 if len(ends) >= 8 else None


def _runs(lines: list[Line]) -> Iterator[list[Line]]:
    """The runs of lines that might be a table: each grows from a line of several phrases, while others fit it."""
    taken: set[int] = set()
    # The fullest lines first, because they show the columns best.
    for seed in sorted(range(len(lines)), key=lambda n: (-sum(1 + one.is_value for one in lines[n]), n)):
        if seed in taken or len(lines[seed]) < 2 or _CAPTION.match(lines[seed][0].text):
            continue
        first = last = seed
        while last + 1 < len(lines) and last + 1 not in taken and _fits(lines, last + 1, first, last):
            last += 1
        while len(lines[last]) == 1 and not _is_wrapped(lines[last], lines[last - 1], lines[seed]):
            last -= 1
        while first > 0 and first - 1 not in taken and _fits(lines, first - 1, first, last):
            first -= 1
        while len(lines[first]) == 1 and not _is_group_heading(lines[first], lines[first + 1], lines[seed]):
            first += 1
        taken.update(range(first, last + 1))
        yield lines[first : last + 1]


def _fits(lines: list[Line], number: int, first: int, last: int) -> bool:
    """Whether the line just above or below a run belongs to it."""
    line, is_above = lines[number], number < first
    run = lines[first : last + 1]
    near = run[:12] if is_above else run[-12:]
    neighbour, height = near[0 if is_above else -1], statistics.median(one.height for one in line)
    pitches = [b[0].y - a[0].y for a, b in itertools.pairwise(near)]
    distance = abs(line[0].y - neighbour[0].y)
    if distance > max(2.9 * height if pitches else 3.5 * height, 1.6 * max(pitches, default=0)) or _CAPTION.match(
        line[0].text
    ):
        return False
    if not 0.65 < height / statistics.median(one.height for other in near for one in other) < 1.35:
        return False
    full = sorted((other for other in run if len(other) > 1), key=len)[-6:]
    columns = columns_of(full)
    if len(columns) < 2:
        return False
    reach = [overlapped(phrase, columns) for phrase in line]
    if len(line) == 1:
        is_label = reach[0][0] == 0 and (
            len(reach[0]) == 1 or (not _is_prose(line[0]) and len(columns) > 2 and reach[0][-1] < len(columns) - 1)
        )
        singles = len(list(itertools.takewhile(lambda other: len(other) == 1, near if is_above else near[::-1])))
        return (
            is_label or (reach[0][0] > 0 and (is_above or len(reach[0]) == 1 or not _is_prose(line[0])))
        ) and singles < 5
    if _begins_another(line, run, distance, is_above=is_above):
        return False
    crossing = [places for places in reach if len(places) > 1]
    return len(crossing) <= len(line) / 2 or (is_above and all(places[0] > 0 for places in crossing))


def _begins_another(line: Line, run: list[Line], distance: float, *, is_above: bool) -> bool:
    """Whether a header lies between a line and the run, with rows of values on both sides of it."""
    header, other = (next(one for one in run if len(one) > 1), line) if is_above else (line, run[-1])
    has_values = any(one.is_value for one in other[1:]) or (not is_above and any(o[-1].is_value for o in run[-3:]))
    is_header = len(header) > 1 and not any(one.is_value for one in header) and header[0].text[0].isupper()
    is_header = is_header and header[-1].right > other[-1].left - 3 * line[0].height  # Unlike an entry's first line.
    is_set_apart = distance > 2 * line[0].height or len(run[0] if is_above else run[-1]) == 1
    pitch = min((b[0].y - a[0].y for a, b in itertools.pairwise(run)), default=distance)
    is_full = len(header) >= max(map(len, run)) - 1 or is_above
    return (
        has_values
        and is_header
        and is_full
        and is_set_apart
        and (distance > 1.3 * pitch or len(run[0] if is_above else run[-1]) == 1)
    )


def _is_wrapped(line: Line, above: Line, full: Line) -> bool:
    """Whether a last line of one phrase is the end of a cell."""
    is_close = line[0].top - above[0].bottom < 0.35 * line[0].height
    return (
        is_close
        and (line[0].left > full[0].right or not line[0].text[0].isupper())
        and line[0].right < full[-1].right + 50
        and not _MARKER.match(line[0].text)
    )


def _is_group_heading(line: Line, below: Line, full: Line) -> bool:
    """Whether a first line of one phrase is a part of the header, and not a title."""
    is_close = below[0].top - line[0].bottom < 1.2 * line[0].height
    return (
        is_close
        and line[0].left > full[0].right
        and not any(one.is_value and not re.fullmatch(r"\d{4}", one.text) for one in below[1:])
    )


def _table(lines: list[Line], page: Page) -> Found | None:
    columns = columns_of(lines)
    if len(columns) < 2:
        return None
    left, right, top, bottom = columns[0][0], columns[-1][1], lines[0][0].top, lines[-1][0].bottom
    rules = [
        r for r in page.across if top < r.at < bottom and min(r.end, right) - max(r.start, left) > (right - left) / 6
    ]
    rows = as_rows(rows_of([place(line, columns) for line in lines], rules), len(columns))
    words = [word for line in lines for phrase in line for word in phrase.words]
    is_chart = sum(left < x < right and top < y < bottom for x, y in page.drawings) > max(3, len(words) / 5)
    is_ruled = (
        sum(top - 15 < r.at < bottom + 15 and r.start < left + 15 and r.end > right - 15 for r in page.across) > 1
    )
    return None if is_chart else Found(rows, columns, words, is_slight=not _is_table(rows, columns, is_ruled=is_ruled))


def _is_table(rows: list[list[str]], columns: list[Column], *, is_ruled: bool) -> bool:
    """Whether these cells are a table, rather than a list, prose, a table of contents or the labels of a chart."""
    full = [row for row in rows if sum(map(bool, row)) > 1]
    cells = [cell for row in full for cell in row if cell]
    values = sum(is_value(cell) for row in full for cell in row[1:] if cell)
    if len(full) < (2 if len(columns) > 2 and values > 1 else 3) or len(cells) < 0.45 * len(rows) * len(columns):
        return False
    if sum(bool(_MARKER.fullmatch(row[0])) for row in full) > len(full) / 2 and len(columns) < 4 and not is_ruled:
        return False
    if values >= len(full) / 2:
        return not all(map(is_value, cells)) or len(cells) == len(rows) * len(columns) > 8
    is_short = statistics.mean(len(cell.split()) for cell in cells) < _WORDS_OF_PROSE
    return (
        is_ruled
        or (is_short and len(full) > 3 and len(cells) > 0.8 * len(rows) * len(columns))
        or (len(columns) > 2 and len(cells) == len(rows) * len(columns))
    )
