"""Accounts for every filled cell of a table."""

from collections import Counter
from collections.abc import Sequence

from chatbot.data.readers.cells import Row
from chatbot.data.readers.grids.frame import Frame, NotData
from chatbot.data.readers.grids.grid import Aside, Rows
from chatbot.models import Ledger, LedgerRow, Place

_MOST_ROWS_LISTED = 200


def ledger_of(frame: Frame, data_cells: int, as_saved: Rows, asides: Sequence[Aside] = ()) -> Ledger:
    """Counts the cells as the file has them. If labels may have been written into its rows, `as_saved` has them all."""
    cells = Counter[Place]()
    header = [NotData(frame.header, "header", "")] if frame.header else []
    for row, place, _ in [*header, *frame.others]:
        cells[place] += len((Row(row.number, as_saved[row.number]) if as_saved else row).filled)
    cells["data"] = data_cells
    cells.update(aside.place for aside in asides)
    entries = [(row.number, place, row.text, reason) for row, place, reason in frame.others]
    entries += [(aside.row, aside.place, aside.text, aside.reason) for aside in asides]
    rows = [
        LedgerRow(row=number + 1, place=place, text=text, reason=reason)
        for number, place, text, reason in sorted(entries)[:_MOST_ROWS_LISTED]
    ]
    return Ledger(cells=dict(+cells), rows=rows, more_rows=len(entries) - len(rows))
