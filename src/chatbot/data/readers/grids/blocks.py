"""Finds the tables in a grid that holds several, above or beside one another."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from chatbot.common.numbers import looks_like_number
from chatbot.data.readers.cells import Row, has_labels, is_missing, is_typed
from chatbot.data.readers.grids.grid import Rows

_ROWS_LOOKED_AT = 20
_MOST_TABLES = 100


@dataclass(frozen=True)
class Block:
    """A part of a grid: its rows, their numbers, and its columns."""

    rows: Rows
    down: range
    left: int = 0
    right: int | None = None
    title: str = ""

    @property
    def across(self) -> slice:
        return slice(self.left, self.right)


def split_tables(rows: Rows, *, is_text: bool) -> list[Block]:
    """The grid's tables, if it has several. A blank column divides none in a text file, where it is only empty."""
    parts = _one_above_another(Block(rows, range(len(rows))))
    if not is_text:
        parts = [last for part in parts for side in _side_by_side(part) for last in _one_above_another(side)]
    return [_trimmed(part) for part in parts] if 1 < len(parts) <= _MOST_TABLES else []


def _one_above_another(block: Block) -> list[Block]:
    """Cuts wherever a table begins. The same header again, with no title, continues a table."""
    starts: list[int] = []
    last_header, titles_start = None, None
    for run in _paragraphs(block.rows):
        rows = [Row(number, block.rows[number]) for number in run[:_ROWS_LOOKED_AT]]
        titles = len(list(itertools.takewhile(_is_title, rows)))
        if titles == len(rows):
            titles_start = run[0] if len(run) == 1 or rows[0].at(0).startswith("#") else None
            continue
        header, *body = rows[titles:]
        has_title = titles > 0 or titles_start is not None
        is_other_shape = last_header is not None and (has_title or header.filled != last_header.filled)
        if _is_table(header, body, may_be_text=is_other_shape or last_header is None):
            follows_details = len(starts) == 1 and not has_title and _lists_details(block.rows[: run[0]], header)
            if (last_header is None or has_title or header.cells != last_header.cells) and not follows_details:
                starts.append(run[0] if titles_start is None else titles_start)
            last_header = header
        titles_start = None
    edges = itertools.pairwise([0, *starts[1:], len(block.rows)])
    return [replace(block, rows=block.rows[top:end], down=block.down[top:end]) for top, end in edges]


def _is_title(row: Row) -> bool:
    return len(row.filled) <= 1 or row.at(0).startswith("# ")


def _lists_details(above: Rows, header: Row) -> bool:
    """Whether a few names with their values stand above a wider table, as an account's do on a statement."""
    rows = [Row(0, row) for row in above if any(row)]
    are_amounts = all(looks_like_number(row.at(1)) for row in rows[1:] if not _is_title(row))
    is_narrow = all(len(row.filled) <= 2 for row in rows) and len(header.filled) > 2
    return is_narrow and len(rows) <= _ROWS_LOOKED_AT and not are_amounts


def _paragraphs(rows: Rows) -> Iterator[list[int]]:
    """The runs of rows between blank rows. A header after a row of values starts one too, if it is set apart."""
    for run in _runs(any(row) for row in rows):
        starts = [0, *(n for n in range(2, len(run) - 1) if _starts_anew(rows, run[n])), len(run)]
        yield from (run[start:end] for start, end in itertools.pairwise(starts))


def _starts_anew(rows: Rows, number: int) -> bool:
    """Whether a title or a header of another width comes straight after a table's last row."""
    above, cells = rows[number - 1], rows[number]
    if len(cells) - cells.count("") == len(above) - above.count("") or any(cell[-1:].isdigit() for cell in cells[1:]):
        return False  # A quick way out for most rows.
    if not any(is_typed(cell.strip()) for cell in above[1:]):
        return False
    following = [Row(0, row) for row in rows[number : number + 6]]
    header, *body = [*itertools.dropwhile(_is_title, following)] or following
    is_set_apart = _is_title(following[0]) or header.filled[-1:] != Row(0, above).filled[-1:]
    is_full = len(body) > 1 and all(row.filled == header.filled for row in body[:2])
    has_values = any(all(is_typed(row.at(place)) for row in body[:2]) for place in header.filled)
    names = [header.at(place) for place in header.filled]
    are_names = len(set(names)) == len(names) > 1 and not any(name[0].isdigit() or is_missing(name) for name in names)
    return is_set_apart and is_full and has_values and are_names


def _is_table(header: Row, body: list[Row], *, may_be_text: bool) -> bool:
    """Whether labels stand above columns of numbers or dates, or else above enough full rows of text."""
    are_years = all(header.at(place)[:2] in ("19", "20") and len(header.at(place)) == 4 for place in header.filled[1:])
    are_years &= len(header.filled) > 2 and not any(row.at(header.filled[-1])[:2] in ("19", "20") for row in body)
    if (
        not body
        or not header.filled
        or header.at(header.filled[0]).endswith(":")
        or not (are_years or has_labels(header, header.filled))
    ):
        return False
    columns = [[cell for row in body if not is_missing(cell := row.at(place))] for place in header.filled]
    if any(cells and all(map(is_typed, cells)) for cells in columns):
        return len(body) > 1 or len(header.filled) > 2
    return may_be_text and len(body) > 2 and all(len(cells) == len(body) for cells in columns)


def _side_by_side(block: Block) -> list[Block]:
    """Cuts at each blank column that has a table on either side, unless it only spaces out the columns of one."""
    runs = _runs(map(any, zip(*block.rows, strict=True)))
    sides = [
        replace(block, rows=[row[run[0] : run[-1] + 1] for row in block.rows], left=run[0], right=run[-1] + 1)
        for run in (runs if len(runs) > 1 else [])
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
    titles = itertools.takewhile(_is_title, (Row(0, block.rows[number]) for number in filled))
    title = next((text for row in titles if (text := " ".join(row.cells).strip("#-=* "))), "")
    return replace(block, rows=block.rows[part], down=block.down[part], title=title)
