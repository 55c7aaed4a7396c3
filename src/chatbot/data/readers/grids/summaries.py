"""Finds the last rows that sum up a table in other ways than by adding: a mean, or what is left to pay."""

import statistics
from collections.abc import Callable, Sequence

from chatbot.common.text import count
from chatbot.data.readers.base import Choice, Note, Overrides
from chatbot.data.readers.cells import Row
from chatbot.data.readers.grids.signs import Signs
from chatbot.data.readers.grids.sums import Amounts
from chatbot.data.readers.grids.total_words import STATISTIC, says_total
from chatbot.data.readers.grids.totals import Total

_MOST_ROWS_AFTER = 4
_STATISTICS: dict[str, Callable[[list[int]], float]] = {"mean": statistics.fmean, "median": statistics.median}
_STATISTICS |= {"min": min, "max": max, "spread": statistics.pstdev}


def after_the_total(
    totals: Sequence[Total], data: list[Row], taken: set[int], signs: Signs, overrides: Overrides, notes: list[Note]
) -> list[int]:
    """A few rows below the total of all the others are seldom records. On an invoice, they are what is left to pay."""
    last = totals[-1] if totals else None
    if last is None or not last.adds_up or last.row not in signs.worded or not last.block:
        return []
    rest = [row for row in range(last.row + 1, len(data)) if row not in taken]
    if not 0 < len(rest) <= min(len(last.block), _MOST_ROWS_AFTER) or last.block[0] > 0 or last.block[-1] > last.row:
        return []
    doubt = f"{count(len(rest), 'row')} such as {data[rest[0]].text!r} follow the table's total."
    is_final = last.row in signs.only_worded and "sub" not in data[last.row].text.lower()
    choice = Choice("rows after the total", doubt, "without those", "with those as data")
    return rest if overrides.takes_first(choice, notes, is_likely=is_final) else []


def trailing_statistics(data: list[Row], amounts: Sequence[Amounts], signs: Signs) -> dict[int, str]:
    """The last rows that hold the mean, the least or the like of the records, each with which of these it is."""
    named, end = {}, len(data)
    for row in range(len(data) - 1, 1, -1):
        label = data[row].at(data[row].filled[0])
        if found := STATISTIC.fullmatch(label):
            named[row] = str(found.lastgroup)
        elif not says_total(label):
            break
        end = row
    records = [row for row in range(end) if row not in signs.worded] if named else []
    borne_out = {row: what for row, what in named.items() if any(_is_statistic(a, row, what, records) for a in amounts)}
    return named if len(borne_out) > 1 or "mean" in borne_out.values() else {}  # Max may be someone's name.


def _is_statistic(column: Amounts, row: int, what: str, records: list[int]) -> bool:
    stated = column.values[row]
    for values in filter(None, ([column.values[other] for other in records], column.parts(records))):
        value = len(values) * 10**column.decimals if what == "count" else _STATISTICS[what](values)
        if stated and abs(stated - value) <= (0.5 * 10**column.decimals if stated % 10**column.decimals == 0 else 1):
            return True
    return False
