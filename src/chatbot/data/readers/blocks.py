"""Finds the tables on a sheet that holds several, above or beside one another."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, replace

from chatbot.data.readers.cells import Row, has_labels, is_missing, is_typed
from chatbot.data.readers.cutouts import Rows

_ROWS_LOOKED_AT = 20
_MOST_TABLES = 100


@dataclass(frozen=True)
class Block:
    """A part of a sheet: its rows, their numbers, and its first column."""

    rows: Rows
    down: range
    left: int = 0
    title: str = ""


def split_tables(rows: Rows, *, may_split: bool = True) -> list[Block]:
    whole = Block(rows, range(len(rows)))
    parts = [
        last for part in _one_above_another(whole) for side in _side_by_side(part) for last in _one_above_another(side)
    ]
    if not may_split or not 1 < len(parts) <= _MOST_TABLES:
        return [whole]
    return [_trimmed(part) for part in parts]


def _one_above_another(block: Block) -> list[Block]:
    """Cuts at each blank row after which a table begins. The same header again, with no title, continues a table."""
    starts: list[int] = []
    last_header, titles_start = None, None
    for run in _runs(any(row) for row in block.rows):
        rows = [Row(number, block.rows[number]) for number in run[:_ROWS_LOOKED_AT]]
        titles = len(list(itertools.takewhile(lambda row: len(row.filled) == 1, rows)))
        if titles == len(rows):
            titles_start = run[-1] if len(run) == 1 else None
            continue
        header, *body = rows[titles:]
        has_title = titles > 0 or titles_start is not None
        is_other_shape = last_header is not None and (has_title or header.filled != last_header.filled)
        if _is_table(header, body, may_be_text=is_other_shape or last_header is None):
            if last_header is None or has_title or header.cells != last_header.cells:
                starts.append(run[0] if titles_start is None else titles_start)
            last_header = header
        titles_start = None
    edges = itertools.pairwise([0, *starts[1:], len(block.rows)])
    return [replace(block, rows=block.rows[top:end], down=block.down[top:end]) for top, end in edges]


def _is_table(header: Row, body: list[Row], *, may_be_text: bool) -> bool:
    """Whether labels stand above columns of numbers or dates, or else above enough full rows of text."""
    are_years = all(header.at(place)[:2] in ("19", "20") and len(header.at(place)) == 4 for place in header.filled[1:])
    are_years &= len(header.filled) > 2 and not any(row.at(header.filled[-1])[:2] in ("19", "20") for row in body)
    if not body or header.at(header.filled[0]).endswith(":") or not (are_years or has_labels(header, header.filled)):
        return False
    columns = [[cell for row in body if not is_missing(cell := row.at(place))] for place in header.filled]
    if any(cells and all(map(is_typed, cells)) for cells in columns):
        return len(body) > 1 or len(header.filled) > 2
    return may_be_text and len(body) > 2 and all(len(cells) == len(body) for cells in columns)


def _side_by_side(block: Block) -> list[Block]:
    """Cuts at each blank column that has a table on either side, unless it only spaces out the columns of one."""
    sides = [
        replace(block, rows=[row[run[0] : run[-1] + 1] for row in block.rows], left=block.left + run[0])
        for run in _runs(map(any, zip(*block.rows, strict=True)))
    ]
    if len(sides) < 2:
        return [block]
    tables = [[Row(n, row) for n, row in enumerate(side.rows) if sum(map(bool, row)) > 1] for side in sides]
    if not all(rows and _is_table(rows[0], rows[1:_ROWS_LOOKED_AT], may_be_text=True) for rows in tables):
        return [block]
    has_one_extent = len({(rows[0].number, rows[-1].number) for rows in tables}) == 1
    # Each table has labels of its own to begin its rows with, and numbers of its own.
    have_keys = all(not is_typed(rows[1].at(0)) or rows[0].at(0) == tables[0][0].at(0) for rows in tables[1:])
    have_numbers = all(any(map(is_typed, rows[1].cells[1:])) for rows in tables)
    return sides if not has_one_extent or (have_keys and have_numbers) else [block]


def _runs(flags: Iterable[bool]) -> list[list[int]]:
    """The positions of the true flags, in runs."""
    runs = itertools.groupby(enumerate(flags), key=lambda pair: pair[1])
    return [[place for place, _ in run] for is_set, run in runs if is_set]


def _trimmed(block: Block) -> Block:
    """The block without blank rows at either end, and with its title if it has one."""
    filled = [number for number, row in enumerate(block.rows) if any(row)]
    part = slice(filled[0], filled[-1] + 1)
    first = [cell for cell in block.rows[filled[0]] if cell]
    return replace(block, rows=block.rows[part], down=block.down[part], title=first[0] if len(first) == 1 else "")
