"""Reads the rows of a file that is too large to hold, keeping a sample of them and counting them all."""

import itertools
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from chatbot.data.readers.cells import Row, is_blank
from chatbot.data.readers.grids.tally import Counts, Tally

_MOST_CELLS = 400_000
KEPT_AT_EACH_END = 300


@dataclass
class Scan:
    """A file's non-blank rows: the first, a sample and the last. `count` is their total, and `cells` their cells'."""

    rows: list[Row] = field(default_factory=list)
    count: int = 0
    cells: int = 0
    blank: list[int] = field(default_factory=list)
    """The numbers of the rows that have cells, but nothing in them."""
    tally: Counts = field(default_factory=Tally)


def scan(records: Iterable[list[str]], tally: Tally) -> Scan:
    """Reads rows with bounded memory: whenever the sample is full, every other row of it is dropped."""
    found, every, widest = Scan(tally=tally), 1, 0
    middle: list[Row] = []
    last: deque[tuple[int, list[str]]] = deque(maxlen=KEPT_AT_EACH_END)
    for number, cells in enumerate(records):
        if is_blank(cells):
            found.blank += [number] if cells else []
            continue
        found.count += 1
        found.cells += len(cells) - cells.count("")
        tally.add(cells)
        last.append((number, cells))
        if found.count <= KEPT_AT_EACH_END or len(cells) > widest:
            found.rows.append(Row(number, cells))
            widest = max(widest, len(cells))
        elif found.count % every == 0:
            middle.append(Row(number, cells))
            if len(middle) * widest > _MOST_CELLS:
                middle, every = middle[1::2], every * 2
    kept = {row.number: row for row in (*found.rows, *middle, *itertools.starmap(Row, last))}
    found.rows = sorted(kept.values())
    return found
