"""Puts the value of a merged cell into the cells that it covers, where that is what it means."""

from chatbot.common.dates import looks_like_date
from chatbot.data.readers.base import Choice, Note, Overrides
from chatbot.data.readers.cells import is_typed
from chatbot.data.readers.grids.grid import Cell, Grid, Rows, Span
from chatbot.data.readers.grids.number_formats import Remark


def fill_merged(rows: Rows, grid: Grid, overrides: Overrides) -> list[Remark]:
    """A label is repeated in each of its rows, and a heading in each of its columns.

    A number is repeated only as a row's first value, where it is a key such as a year. Elsewhere it is an amount,
    which a sum must count once, unless the user says otherwise.
    """
    remarks: dict[tuple[int, str], Remark] = {}
    for span in sorted(grid.spans):
        top, left, bottom, right = span
        value = rows[top][left] if top < len(rows) and left < len(rows[top]) else ""
        if not value:
            continue
        is_amount = is_typed(value) and not looks_like_date(value) and any(rows[top][:left]) and top > 0
        if top < grid.heading_rows:
            _fill(rows, value, _covered(rows, span) if sum(map(bool, rows[top])) > 1 else [])
        elif is_amount and (covered := _covered(rows, span)) and not _heads_columns(rows, span):
            notes: list[Note] = []
            doubt = f"A number that is merged over several cells ({value}, in row {top + 1}) may apply to each."
            choice = Choice("merged numbers", doubt, "with it in the first cell only", "with it in each cell")
            _fill(rows, value, covered if overrides.decide(choice, notes) else [])
            for place in range(left, right + 1):
                remarks.setdefault((place, "amount"), Remark(place, [top], notes[0]))
        elif below := _covered(rows, (top, left, bottom, left)):
            _fill(rows, value, below)
            note = Note(f"A cell that is merged over several rows, such as {value!r}, is in each.")
            remarks.setdefault((left, "label"), Remark(left, [top], note))
    return list(remarks.values())


def _covered(rows: Rows, span: Span) -> list[Cell]:
    top, left, bottom, right = span
    return [
        (number, place)
        for number, row in enumerate(rows[top : bottom + 1], top)
        for place in range(left, min(right + 1, len(row)))
        if any(row) and not row[place]
    ]


def _heads_columns(rows: Rows, span: Span) -> bool:
    """Whether a number, such as a year, stands above the names of several columns."""
    _, left, bottom, right = span
    below = [cell for row in rows[bottom + 1 : bottom + 2] for cell in row[left : right + 1]]
    return right > left and bool(below) and all(cell and not is_typed(cell) for cell in below)


def _fill(rows: Rows, value: str, cells: list[Cell]) -> None:
    for number, place in cells:
        rows[number][place] = value
