"""Inserts and deletes rows and columns, and renames sheets, as Excel does: whatever refers to a cell follows it."""

from chatbot.data.workbooks.areas import LAST_COLUMN, Area, cell_name
from chatbot.data.workbooks.book import Book, Sheet
from chatbot.data.workbooks.columns import columns_of, set_columns
from chatbot.data.workbooks.elements import MAIN, Element, name_of, remove, remove_with_empty_lists
from chatbot.data.workbooks.formulas import filled
from chatbot.data.workbooks.moves import Axis, Rearrangement, SheetMoves

_HOLD_FORMULAS = [
    f"{{*}}{name}"
    for name in (
        *("f", "formula", "formula1", "formula2", "calculatedColumnFormula", "totalsRowFormula"),
        *("FmlaLink", "FmlaRange"),
    )
]
_ATTRIBUTES_WITH_FORMULAS = ("location", "fmlaLink", "fmlaRange", "val", "r1", "r2")
_PARTS_OF_A_SHEET = ("table", "comments", "threadedComment", "pivotTable", "drawing", "vmlDrawing", "ctrlProp")
_AXES: dict[str, Axis] = {"row": "row", "col": "column", "Row": "row", "Column": "column"}


def rearrange(book: Book, how: Rearrangement) -> None:
    """A sheet that was deleted is left in the workbook. Only the references to it are broken."""
    if not how:
        return
    for sheet in book.sheets:
        roots = [sheet.root, *(root for kind in _PARTS_OF_A_SHEET for root in sheet.related(kind))]
        if moves := how.of(sheet.name):
            _move_cells(sheet, moves)
            _move_columns(sheet, moves)
            _move_splits(sheet, moves)
            for root in roots:
                _move_areas(root, moves)
                _move_anchors(root, moves)
        sheet.cells  # noqa: B018  Reading them writes shared formulas out.
        for root in roots:
            _rewrite_formulas(root, how, sheet.name)
        sheet.forget_cells()
    _rewrite_other_parts(book, how)
    for sheet in book.sheets:
        is_taken = sheet.name in how.names.values()
        sheet.entry.set("name", how.name_of(sheet.name) or (f"{sheet.name} (old)" if is_taken else sheet.name))


def _move_cells(sheet: Sheet, moves: SheetMoves) -> None:
    for place, cell in sheet.cells.items():
        if new := moves.place(place):
            cell.element.set("r", cell_name(new))
        else:
            remove(cell.element)
    for row in sheet.rows:
        number = int(row.get("r")) - 1
        row.attrib.pop("spans", None)
        if span := moves.span("row", number, number):
            row.set("r", str(span[0] + 1))
        else:
            remove(row)


def _move_columns(sheet: Sheet, moves: SheetMoves) -> None:
    """A new column is as wide as the one on its left."""
    spans = [(moves.span("column", column, column), settings) for column, settings in columns_of(sheet).items()]
    columns = {span[0]: settings for span, settings in spans if span and span[0] <= LAST_COLUMN}
    for column in moves.inserted("column"):
        if "width" in (left := columns.get(column - 1, {})) and left.get("hidden") not in ("1", "true"):
            columns[column] = {"width": left["width"], "customWidth": "1"}
    set_columns(sheet, columns)


def _move_splits(sheet: Sheet, moves: SheetMoves) -> None:
    """Frozen panes and page breaks, which each count the rows or columns that come before them."""
    frozen = "{*}sheetViews/*/{*}pane[@state='frozen']"
    splits: list[tuple[str, str, Axis]] = [
        (frozen, "ySplit", "row"),
        (frozen, "xSplit", "column"),
        ("{*}rowBreaks/*", "id", "row"),
        ("{*}colBreaks/*", "id", "column"),
    ]
    for path, attribute, axis in splits:
        for element in sheet.root.iterfind(path):
            if before := int(float(element.get(attribute, 0))):
                span = moves.span(axis, 0, before - 1)
                element.set(attribute, str(span[1] + 1 if span else 0))
    for pane in sheet.root.iterfind(frozen):
        pane.set("topLeftCell", cell_name((int(pane.get("ySplit", 0)), int(pane.get("xSplit", 0)))))


def _move_areas(root: Element, moves: SheetMoves) -> None:
    """Moves whatever applies to an area, such as a comment or a rule. It is removed if all of that area is."""
    for element in root.xpath("//*[@ref or @sqref or local-name()='sqref'][local-name()!='selection']"):
        attribute = next((name for name in ("ref", "sqref") if name in element.attrib), None)
        old, owner = (element.get(attribute), element) if attribute else (element.text, element.getparent())
        new = moves.names(old)
        if new:
            _keep_anchor(owner, Area.named(old.split()[0]), moves)
            _move_filters(owner, Area.named(old.split()[0]), moves)
        elif owner is not root:
            remove_with_empty_lists(owner)
        if attribute:
            element.set(attribute, new)
        else:
            element.text = new


def _keep_anchor(rule: Element, area: Area, moves: SheetMoves) -> None:
    """A rule's formula is written for its first cell. If that is deleted, it is written for the first that is left."""
    if name_of(rule) not in ("conditionalFormatting", "dataValidation") or not moves.area(area):
        return
    rows = next(n for n in range(area.height) if moves.span("row", area.top + n, area.top + n))
    columns = next(n for n in range(area.width) if moves.span("column", area.left + n, area.left + n))
    for formula in rule.iter(*_HOLD_FORMULAS):
        formula.text = formula.text and filled(formula.text, rows, columns)


def _move_filters(element: Element, area: Area, moves: SheetMoves) -> None:
    for column in element.findall(f"{MAIN}filterColumn"):
        old = area.left + int(column.get("colId"))
        if span := moves.span("column", old, old):
            column.set("colId", str(span[0] - moves.nearest("column", area.left)))
        else:
            remove(column)


def _move_anchors(root: Element, moves: SheetMoves) -> None:
    """Charts, pictures, buttons and the boxes of comments go with their first cell, and keep their size."""
    for start in root.iter("{*}from"):
        end = start.getnext()
        for own in start.iterchildren("{*}row", "{*}col"):
            distance = moves.nearest(_AXES[name_of(own)], int(own.text)) - int(own.text)
            for number in [own, *(end.iterchildren(own.tag) if end is not None else ())]:
                number.text = str(int(number.text) + distance)
    for box in list(root.iter("{*}ClientData")):
        cell = {_AXES[name_of(one)]: one for one in box.iterchildren("{*}Row", "{*}Column")}
        if not all(moves.span(axis, int(one.text), int(one.text)) for axis, one in cell.items()):
            remove(box.getparent())
        for axis, one in cell.items():
            one.text = str(moves.nearest(axis, int(one.text)))
        for anchor in box.iterchildren("{*}Anchor"):
            _move_box(anchor, moves)


def _move_box(anchor: Element, moves: SheetMoves) -> None:
    left, x, top, y, right, other_x, bottom, other_y = map(int, anchor.text.split(","))
    across, down = moves.nearest("column", left) - left, moves.nearest("row", top) - top
    numbers = (left + across, x, top + down, y, right + across, other_x, bottom + down, other_y)
    anchor.text = ", ".join(map(str, numbers))


def _rewrite_formulas(root: Element, how: Rearrangement, sheet: str = "") -> None:
    for element in root.iter(*_HOLD_FORMULAS):
        element.text = element.text and how.formula(element.text, sheet)
    for element in root.iter("{*}hyperlink", "{*}formControlPr", "{*}cfvo", f"{MAIN}f"):
        is_to_another_file = any(key.endswith("}id") for key in element.attrib)
        for attribute in () if is_to_another_file else _ATTRIBUTES_WITH_FORMULAS:
            if text := element.get(attribute):
                element.set(attribute, how.formula(text, sheet))


def _rewrite_other_parts(book: Book, how: Rearrangement) -> None:
    """Defined names, charts, and the sources of pivot tables."""
    package = book.package
    for name in book.names.values():
        name.text = how.formula(name.text or "")
    for chart in book.charts:
        _rewrite_formulas(chart, how)
    for part in package.related(book.part, "pivotCacheDefinition"):
        for source in package.xml(part).iter(f"{MAIN}worksheetSource"):
            if sheet := source.get("sheet"):
                source.set("sheet", how.name_of(sheet) or sheet)
            if sheet and source.get("ref"):
                source.set("ref", how.of(sheet).names(source.get("ref")) or source.get("ref"))
