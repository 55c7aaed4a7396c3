"""Groups the lines of a table into rows: a cell's text may run over several lines."""

import itertools
import math
import re
import statistics
from collections import Counter
from dataclasses import dataclass, field

from chatbot.data.pages.columns import Column, overlapped, split_at_columns
from chatbot.data.pages.layout import Line, Rule, Text, is_value

_MOST_HEADER_LINES = 7
_CONTINUES = re.compile(r"[a-zà-ÿ(&]")
_UNFINISHED = re.compile(r"(?:[,/&-]|\b(?:and|or|of|the|in|for|to|on|by|with))$")


@dataclass
class Placed:
    """A line, or several, with its text by column. `spans` says whether a phrase of it covers several columns."""

    top: float
    bottom: float
    cells: dict[int, str] = field(default_factory=dict)
    spans: bool = False
    phrases: Line = field(default_factory=list)

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def values(self) -> set[int]:
        return {place for place, text in self.cells.items() if place and is_value(text)}

    def add(self, place: int, text: str) -> None:
        self.cells[place] = f"{self.cells[place]} {text}" if place in self.cells else text


def place(line: Line, columns: list[Column]) -> Placed:
    placed = Placed(statistics.median(one.top for one in line), statistics.median(one.bottom for one in line))
    placed.phrases = line
    for part in (part for phrase in line for part in split_at_columns(phrase, columns)):
        first, *others = overlapped(part, columns)
        placed.add(first, part.text)
        placed.spans |= bool(others)
    return placed


def rows_of(lines: list[Placed], rules: list[Rule]) -> list[Placed]:
    """Rows for a table whose rules, if it has any, do not frame its cells."""
    is_ruled = [any(_middle(a) < rule.at < _middle(b) for rule in rules) for a, b in itertools.pairwise(lines)]
    bands = _cut(lines, is_ruled)
    size = _header_size(lines, bands)
    header = _cut(
        lines[:size],
        [
            ruled or _heads_groups(*pair)
            for pair, ruled in zip(itertools.pairwise(lines[:size]), is_ruled, strict=False)
        ],
    )
    body = _cut(lines[size:], is_ruled[size:])
    if len(body) > 2:
        return [*map(merged, header), *(row for band in body for row in rows_in_band(band))]
    return [*map(merged, header), *(row for band in body for row in _by_text(band))]


def rows_in_band(lines: list[Placed]) -> list[Placed]:
    """The rows between two rules: one, unless several lines have values of their own."""
    with_values = [line for line in lines if line.values]
    repeated = {p for a, b in itertools.pairwise(with_values) for p in a.values & b.values}
    labelled = [line for line in with_values if min(line.cells) < min(repeated, default=0)]
    return _by_text(lines) if len(labelled) > 1 or (len(with_values) > 3 and repeated) else [merged(lines)]


def merged(lines: list[Placed]) -> Placed:
    row = Placed(lines[0].top, lines[-1].bottom)
    for line in lines:
        for column, text in line.cells.items():
            row.add(column, text)
    return row


def _header_size(lines: list[Placed], bands: list[list[Placed]]) -> int:
    """The number of lines above the first with a label and a value. Without values, those above the first rule."""
    top = lines[:_MOST_HEADER_LINES]
    is_data = [
        bool(line.values) and ((0 in line.cells and not _are_years(line)) or (n > 0 and not _are_years(line)))
        for n, line in enumerate(top)
    ]
    if True not in is_data:
        return len(bands[0]) if len(bands) > 1 and len(bands[0]) <= 3 else 1
    size = _start_of_entry(lines, is_data.index(True))
    ruled = [end for end in itertools.accumulate(map(len, bands)) if end <= size]
    while size > max(ruled[-1:] or [1]) and (
        ruled or lines[size - 1].cells.keys() == {0} or lines[size - 1].bottom > lines[size].top + 2
    ):
        size -= 1
    return size


def _start_of_entry(lines: list[Placed], number: int) -> int:
    """The line that begins the entry whose amount is on this line."""
    labelled = [n for n in range(number + 1) if 0 in lines[n].cells]
    if len(labelled) < 2 or max(lines[labelled[-1]].cells) >= min(lines[number].values):
        return number
    return labelled[-1]


def _heads_groups(line: Placed, below: Placed) -> bool:
    """Whether a header's line names groups of columns, and so is a row of its own."""

    def is_aligned(one: Text) -> bool:
        return any(min(abs(one.left - o.left), abs(one.x - o.x), abs(one.right - o.right)) < 4 for o in below.phrases)

    is_sparse = len(line.phrases) <= len(below.phrases) * 2 / 3 and max(line.cells) in below.cells
    return line.spans or (is_sparse and not is_aligned(line.phrases[-1]))


def _are_years(line: Placed) -> bool:
    return all(re.fullmatch(r"(19|20)\d\d([-/–]\d+)?\W*", line.cells[place]) for place in line.values)


def _by_last_lines(lines: list[Placed]) -> list[Placed] | None:
    """The rows, if each entry has its amount on its last line, as on many bank statements."""
    texts = Counter(place for line in lines for place in line.cells if place and place not in line.values)
    details = max(sorted(texts), key=texts.__getitem__, default=math.inf)

    def has_amount(line: Placed) -> bool:
        return any(place > details for place in line.values)

    entries = _cut(lines, [0 in line.cells for line in lines[1:]])
    long = [entry for entry in entries if len(entry) > 1 and entry[1].top > entry[0].bottom - 0.3 * entry[0].height]
    late = sum(not has_amount(entry[0]) and has_amount(entry[-1]) and details in entry[0].cells for entry in long)
    early = sum(has_amount(entry[0]) and not has_amount(entry[-1]) for entry in long)
    if late <= early:
        return None
    return list(map(merged, _cut(lines, [has_amount(a) or 0 in b.cells for a, b in itertools.pairwise(lines)])))


def _by_text(lines: list[Placed]) -> list[Placed]:
    if entries := _by_last_lines(lines):
        return entries
    gaps = [b.top - a.bottom for a, b in itertools.pairwise(lines)]
    # Where rows are set apart, the lines of one row are closer than that.
    starts = [gap for gap, line in zip(gaps, lines[1:], strict=True) if 0 in line.cells and len(line.cells) > 1]
    usual = statistics.median(starts) if starts else 0
    rows = [[lines[0]]]
    for gap, line, following in itertools.zip_longest(gaps, lines[1:], lines[2:]):
        if _continues(merged(rows[-1]), line, following, gap, usual):
            rows[-1].append(line)
        else:
            rows.append([line])
    return list(map(merged, rows))


def _continues(row: Placed, line: Placed, following: Placed | None, gap: float, usual_gap: float) -> bool:
    if row.values & line.values:
        return False
    if gap < -0.3 * line.height and not (following and following.top - line.bottom < gap - 1):
        return True  # Cells that are centred beside a taller one.
    gap_below = following.top - line.bottom if following else math.inf
    leans_down = gap_below < gap - 0.2 * line.height and (gap_below < 0 or not line.values)
    if gap > 0.8 * line.height or (leans_down and bool(row.values)):
        return False
    is_closer = gap < usual_gap - 0.2 * line.height
    if 0 not in line.cells:
        return not line.values or (not row.values and len(row.cells) == 1)
    is_same_sentence = bool(_CONTINUES.match(line.cells[0]) and not _CONTINUES.match(row.cells.get(0, "")))
    is_same_sentence |= bool(_UNFINISHED.search(row.cells.get(0, "")))
    if line.values:
        return not row.values and (is_same_sentence or is_closer)
    return is_closer or (is_same_sentence and len(line.cells) <= len(row.cells) and not is_value(line.cells[0]))


def _cut(lines: list[Placed], breaks: list[bool]) -> list[list[Placed]]:
    """The lines in groups. `breaks` says for each line whether a group ends after it."""
    groups = [lines[:1]]
    for line, is_break in zip(lines[1:], breaks, strict=False):
        groups.append([line]) if is_break else groups[-1].append(line)
    return groups if lines else []


def _middle(line: Placed | Text) -> float:
    return (line.top + line.bottom) / 2
