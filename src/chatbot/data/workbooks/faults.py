"""Finds the mistakes that an edit has made in a workbook. Each is a sentence."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from openpyxl.utils import FORMULAE

from chatbot.common.text import listed
from chatbot.data.workbooks.areas import Area
from chatbot.data.workbooks.book import Address, Book, Cell, CellError, text_in
from chatbot.data.workbooks.calculator import are_same
from chatbot.data.workbooks.comparison import ranges
from chatbot.data.workbooks.dependence import Dependence
from chatbot.data.workbooks.formulas import BROKEN, functions_in

_COUNT_SUBTOTALS = {"SUM", "AVERAGE", "SUMPRODUCT"}
_COUNT_COLUMNS = {"VLOOKUP", "INDEX", "OFFSET", "INDIRECT"}


def named(addresses: Iterable[Address]) -> str:
    """Cells of several sheets, as ranges."""
    by_sheet = defaultdict(list)
    for sheet, place in addresses:
        by_sheet[sheet].append(place)
    return "; ".join(f"{ranges(places)} of {sheet}" for sheet, places in by_sheet.items())


def faults_in(book: Book, dependence: Dependence, before: Book | None, *, has_moved_columns: bool) -> list[str]:
    """`before` is the workbook without the edits, but with its rows and columns where they are now."""
    cells, old = book.cells, before.cells if before else {}
    written = [one for one in dependence.formulas if one not in old or old[one].formula != cells[one].formula]
    new = {one for one, cell in cells.items() if not cell.is_empty and (one not in old or old[one].is_empty)}
    return [
        *_errors(cells, old),
        *_unknown_names(cells, dependence, written),
        *_rows_left_out(cells, dependence, new),
        *(_comments_left_behind(book, before) if before else ()),
        *_counted_twice(dependence, new),
        *(_miscounted_columns(cells, dependence, old) if has_moved_columns else ()),
    ]


def _errors(cells: dict[Address, Cell], old: dict[Address, Cell]) -> Iterator[str]:
    by_code = defaultdict(list)
    for address, cell in cells.items():
        value = CellError(BROKEN) if cell.value is None and BROKEN in (cell.formula or "") else cell.value
        if cell.formula and isinstance(value, CellError) and (address not in old or old[address].value != value):
            by_code[value.code].append(address)
    for code, addresses in by_code.items():
        yield f"the formulas in {named(addresses)} give {code}"


def _unknown_names(cells: dict[Address, Cell], dependence: Dependence, written: list[Address]) -> Iterator[str]:
    functions, names = defaultdict(list), defaultdict(list)
    for address in written:
        for function in functions_in(cells[address].formula or ""):
            if function.upper() not in FORMULAE and not function.startswith("_xl"):  # Those are Excel 2007's.
                functions[function].append(address)
        for name in dependence.formulas[address].unknown:
            names[name].append(address)
    for function, addresses in functions.items():
        yield f"Excel will not know {function} in {named(addresses)}: a newer function is written _xlfn.{function}"
    if names:
        addresses = [address for found in names.values() for address in found]
        yield f"the formulas in {named(set(addresses))} name {listed(list(names), 3)}, which the workbook does not have"


def _rows_left_out(cells: dict[Address, Cell], dependence: Dependence, new: set[Address]) -> Iterator[str]:
    """Old formulas over a column that end just above a row of figures that was added to it."""
    typed = (address for address in new if cells[address].formula is None and isinstance(cells[address].value, float))
    new_rows = {(sheet, row) for sheet, (row, _) in typed}

    def stops_short(address: Address, sheet: str, area: Area) -> bool:
        below = area.bottom + 1
        is_running_total = address[0] == sheet and area.top <= address[1][0] <= below
        is_continued = (sheet, below) in new_rows and (sheet, (below, area.left)) in new
        return area.height > 1 and is_continued and not is_running_total

    formulas = ((address, one) for address, one in dependence.formulas.items() if address not in new)
    if short := [address for address, one in formulas if any(stops_short(address, *area) for area in one.areas)]:
        yield f"the formulas in {named(short)} stop just above the new rows, and leave them out"


def _counted_twice(dependence: Dependence, new: set[Address]) -> Iterator[str]:
    """Sums along a row or a column, in which a new cell is itself worked out from several of the others."""
    formulas = dependence.formulas
    totals: dict[tuple[str, int | None, int | None], list[Area]] = defaultdict(list)
    for sheet, (row, column) in new & formulas.keys():
        parts = [area for name, area in formulas[sheet, (row, column)].areas if name == sheet]
        if sum(area.height * area.width for area in parts) > 1:
            tops, lefts, bottoms, rights = zip(*parts, Area(row, column, row, column), strict=True)
            whole = Area(min(tops), min(lefts), max(bottoms), max(rights))
            totals[_line_of(sheet, whole)].append(whole)

    def holds_one(sheet: str, area: Area) -> bool:
        found = totals.get(_line_of(sheet, area), ()) if 1 in (area.height, area.width) else ()
        return any(area.holds((one.top, one.left)) and area.holds((one.bottom, one.right)) for one in found)

    sums = ((address, one) for address, one in formulas.items() if one.functions & _COUNT_SUBTOTALS)
    if twice := [address for address, one in sums if any(holds_one(*area) for area in one.areas)]:
        yield f"the formulas in {named(twice)} take in a new total as well as the cells that it adds up"


def _line_of(sheet: str, area: Area) -> tuple[str, int | None, int | None]:
    """The one row, or the one column, in which an area lies."""
    return sheet, area.top if area.height == 1 else None, area.left if area.width == 1 else None


def _comments_left_behind(book: Book, before: Book) -> Iterator[str]:
    """Comments on a value that has gone to another row of its column, as in a sort."""
    left_behind = []
    for sheet in book.sheets:
        earlier = before.sheet(sheet.name)
        if not (earlier and earlier.comments):
            continue
        old = {place: cell.content for place, cell in earlier.cells.items() if not cell.is_empty}
        changed = {place: cell.content for place, cell in sheet.cells.items() if cell.content != old.get(place)}
        arrived = {(column, content) for (_, column), content in changed.items()}
        texts = {place: text_in(comment) for place, comment in sheet.comments.items()}
        for place, comment in earlier.comments.items():
            if place in changed and (place[1], old.get(place)) in arrived and texts.get(place) == text_in(comment):
                left_behind.append((sheet.name, place))
    if left_behind:
        yield f"the comments in {named(left_behind)} are about values that have moved to other rows"


def _miscounted_columns(cells: dict[Address, Cell], dependence: Dependence, old: dict[Address, Cell]) -> Iterator[str]:
    changed = [
        address
        for address, formula in dependence.formulas.items()
        if formula.functions & _COUNT_COLUMNS and address in old and old[address].formula == cells[address].formula
        if old[address].value is not None and not are_same(old[address].value, cells[address].value)
    ]
    if changed:
        yield f"the formulas in {named(changed)} count columns, and may read other ones now that columns have moved"
