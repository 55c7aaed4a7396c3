"""Makes a workbook that a script has saved fit to hand on, and says how it differs from the one it was made from."""

import gc
import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from chatbot.common import system
from chatbot.common.errors import UsageError
from chatbot.data.workbooks.book import BOOK_ORDER, Address, Book, Cell, Sheet
from chatbot.data.workbooks.comparison import Comparison, compare, ranges
from chatbot.data.workbooks.dependence import Dependence, Resolved
from chatbot.data.workbooks.elements import child_of
from chatbot.data.workbooks.faults import faults_in, named
from chatbot.data.workbooks.merging.workbook import Editing, merged
from chatbot.data.workbooks.moves import Rearrangement
from chatbot.data.workbooks.package import UNREADABLE
from chatbot.data.workbooks.rearranging import rearrange
from chatbot.data.workbooks.recalculation import SKIP_ROWS, calculate, unsaved

_KNOW_THEIR_PLACE = {"ROW", "COLUMN", "CELL"}
_SHARE_OF_A_COPY, _FEWEST_IN_A_COPY = 0.8, 6
_log = logging.getLogger(__name__)


@dataclass
class Finished:
    comparison: Comparison = field(default_factory=Comparison)
    faults: list[str] = field(default_factory=list)
    uncalculated: str = ""
    """The formulas that have no saved value, as ranges."""
    uncalculated_new: str = ""
    """Those of them that the script wrote."""
    has_stale_pivots: bool = False


def finish(path: Path, original: Path | None = None, editing: Editing | None = None) -> Finished:
    """Rewrites the file. With `editing`, it becomes the original with the script's edits. Its formulas get values.

    Raises one of `UNREADABLE` if either file cannot be read, and then changes nothing.
    """
    book, how, faults = Book(path), Rearrangement(), []
    if original is None:
        return _finish_new(book, path)
    if editing:
        try:
            book, how = merged(editing, book, keeps_macros=path.suffix.lower() == ".xlsm")
        except UsageError:
            raise
        except UNREADABLE:
            _log.warning("A script's edits could not be made in the original workbook", exc_info=True)
            faults.append("the edits could not be made in the original, so the file is as openpyxl wrote it")
        gc.collect()  # The other two versions are large, and their sheets refer back to them.
    finished = _finish_edited(book, Book(original), how)
    finished.faults += faults
    system.write_atomically(path, book.package.as_bytes())
    return finished


def _finish_new(book: Book, path: Path) -> Finished:
    if not book.may_have_formulas:
        return Finished()
    dependence = Dependence(book)
    uncalculated = named(_save_values(book, dependence, unsaved(book), set()))
    faults = faults_in(book, dependence, None, has_moved_columns=False)
    system.write_atomically(path, book.package.as_bytes())
    return Finished(faults=faults, uncalculated=uncalculated, uncalculated_new=uncalculated)


def _finish_edited(book: Book, before: Book, how: Rearrangement) -> Finished:
    _forget_placeholders(before)
    deleted, affected = list(_deleted_by(how, before)), _affected_by(how, before)
    rearrange(before, how)
    dependence, changed = Dependence(book), _changed_cells(before.cells, book.cells)
    stale = unsaved(book) | affected | _changed_formulas(before, book, dependence)
    uncalculated = _save_values(book, dependence, stale, changed)
    comparison = compare(before, book, how)
    comparison.lost += deleted
    return Finished(
        comparison,
        faults=faults_in(book, dependence, before, has_moved_columns=any(move.axis == "column" for move in how.moves)),
        uncalculated=named(uncalculated),
        uncalculated_new=named(uncalculated & changed),
        has_stale_pivots=bool(changed) and any(sheet.related("pivotTable") for sheet in book.sheets),
    )


def is_copy(path: Path, original: Path) -> bool:
    """Whether a workbook has a sheet with most of the values of the original's largest, as a summary would not."""
    values = max(map(_values_of, Book(original).sheets), key=Counter.total)
    enough = max(_SHARE_OF_A_COPY * values.total(), _FEWEST_IN_A_COPY)
    return any((_values_of(sheet) & values).total() >= enough for sheet in Book(path).sheets)


def _values_of(sheet: Sheet) -> Counter[object]:
    return Counter(cell.value for cell in sheet.cells.values() if cell.formula is None and not cell.is_empty)


def _forget_placeholders(book: Book) -> None:
    cells = book.cells
    for address in unsaved(book):
        cells[address].save_value(None)


def _deleted_by(how: Rearrangement, book: Book) -> Iterator[str]:
    for sheet in (sheet for sheet in book.sheets if how.of(sheet.name)):
        for kind, places in (("formulas", sheet.formulas), ("comments", sheet.comments)):
            if gone := [place for place in places if not how.of(sheet.name).place(place)]:
                yield f"{sheet.name}: the {kind} in the deleted cells {ranges(gone)}"


def _affected_by(how: Rearrangement, book: Book) -> set[Address]:
    """The formulas whose results may differ once the book is rearranged, by the addresses that they will have."""
    affected = set()
    for (name, place), formula in Dependence(book).formulas.items() if how else ():
        new_name, new_place = how.name_of(name), how.of(name).place(place)
        if new_name and new_place and _is_affected(formula, how):
            affected.add((new_name, new_place))
    return affected


def _is_affected(formula: Resolved, how: Rearrangement) -> bool:
    if formula.may_read_any or formula.functions & _KNOW_THEIR_PLACE:
        return True
    for sheet, area in formula.areas:
        moved = how.of(sheet).area(area) if how.name_of(sheet) else None
        if moved is None or (moved.height, moved.width) != (area.height, area.width):
            return True
        if any(area.holds((row, area.left)) for row in how.of(sheet).deleted("row")):  # A whole column keeps its size.
            return True
    return False


def _changed_formulas(before: Book, after: Book, dependence: Dependence) -> set[Address]:
    """The formulas that mean something else now: by their own text, a name, a table, or the rows that are hidden."""
    old = Dependence(before).formulas
    hides_others = [sheet.hidden_rows for sheet in before.sheets if sheet.hidden_rows] != [
        sheet.hidden_rows for sheet in after.sheets if sheet.hidden_rows
    ]
    return {
        address
        for address, formula in dependence.formulas.items()
        if address not in old or old[address].text != formula.text or (hides_others and formula.functions & SKIP_ROWS)
    }


def _changed_cells(old: dict[Address, Cell], new: dict[Address, Cell]) -> set[Address]:
    first, second = ({key: cell.content for key, cell in one.items() if not cell.is_empty} for one in (old, new))
    return {address for address in first.keys() | second.keys() if first.get(address) != second.get(address)}


def _save_values(book: Book, dependence: Dependence, stale: set[Address], changed: set[Address]) -> set[Address]:
    """Calculates the stale formulas, and those that rest on them or on changed cells.

    Returns the formulas that are left without a value, which is better than one that is out of date.
    """
    stale = (stale | dependence.reached_from(stale | changed)) & dependence.formulas.keys()
    values, cells = calculate(book, dependence, stale), book.cells
    for address in stale:
        for filled in filter(cells.__contains__, dependence.filled_by(address)):
            cells[filled].save_value(values.get(filled))
    if stale:
        child_of(book.root, "calcPr", BOOK_ORDER).set("fullCalcOnLoad", "1")
    return stale - values.keys()
