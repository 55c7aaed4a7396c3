"""Merges a sheet's cells, rows and columns."""

import copy

from lxml import etree

from chatbot.data.workbooks.areas import Area, Place, cell_name, place_named
from chatbot.data.workbooks.book import FORMULA, INLINE, VALUE, Cell, Sheet
from chatbot.data.workbooks.columns import columns_of, set_columns
from chatbot.data.workbooks.elements import MAIN, Element, Frozen, frozen
from chatbot.data.workbooks.merging.neighbours import format_like_neighbours
from chatbot.data.workbooks.merging.versions import Versions, merge_attributes, merged_settings
from chatbot.data.workbooks.styles import Format

_TYPEFACE = {f"{MAIN}{name}" for name in ("name", "family", "scheme")}


def merge_cells(sheets: Versions) -> None:
    own, base, edited = sheets.own, sheets.base, sheets.edited
    old_places = {place for place, cell in own.cells.items() if cell.style or not cell.is_empty}
    grid = _Grid(own)
    for place in sorted(base.cells.keys() | edited.cells.keys()):
        before, after = base.cells.get(place), edited.cells.get(place)
        if _content(before, base) != _content(after, edited):
            copy_content(after, edited, grid.cell(place))
        old, new = _format(before, base), _format(after, edited)
        if old != new:
            element = grid.cell(place)
            element.set("s", str(merged_style(own, int(element.get("s", 0)), old, new)))
    _merge_rows(sheets, grid)
    _merge_columns(sheets)
    grid.tidy()
    format_like_neighbours(own, old_places)


def copy_content(cell: Cell | None, sheet: Sheet, target: Element) -> None:
    """Text is written into the cell itself, since the two workbooks number their shared texts differently."""
    children = [] if cell is None else [copy.deepcopy(child) for child in cell.element]
    kind = None if cell is None or cell.is_empty else cell.element.get("t")
    if cell and kind == "s":
        kind, children = "inlineStr", [etree.Element(INLINE)]
        children[0].extend(map(copy.deepcopy, _string_of(cell, sheet)))
    for attribute in ("t", "cm", "vm"):
        target.attrib.pop(attribute, None)
    target.attrib.update({"t": kind} if kind else {})
    target[:] = [] if cell is None or cell.is_empty else children


def merged_style(sheet: Sheet, style: int, base: Format, edited: Format) -> int:
    """The style with those parts of its format changed in which `edited` differs from `base`."""
    own = sheet.book.styles.format(style)
    changed = {part: new for part, old, new in zip(Format._fields, base, edited, strict=True) if old != new}
    wanted = own._replace(**changed)  # type: ignore[arg-type]
    if own.font and wanted.font:
        wanted = wanted._replace(font=_completed(wanted.font, own.font))
    return sheet.book.styles.style_for(wanted, style)


def _completed(font: Frozen, old: Frozen) -> Frozen:
    """Font(bold=True) names no typeface and no size, and is not meant to take them away."""
    given = {child.tag for child in font.children}
    wanted = ({f"{MAIN}sz"} | (set() if f"{MAIN}name" in given else _TYPEFACE)) - given
    return font._replace(children=(*font.children, *(child for child in old.children if child.tag in wanted)))


def _string_of(cell: Cell, sheet: Sheet) -> Element:
    if cell.element.get("t") == "s":
        return sheet.book.strings[int(cell.element.findtext(VALUE))]
    return cell.element.find(INLINE)


def _content(cell: Cell | None, sheet: Sheet) -> object:
    if cell is None or cell.is_empty:
        return None
    if cell.formula is not None:
        return frozen(cell.element.find(FORMULA))
    string = _string_of(cell, sheet) if isinstance(cell.value, str) else None
    has_fonts = string is not None and string.find(f"{MAIN}r") is not None
    return frozen(string).children if has_fonts else cell.content


def _format(cell: Cell | None, sheet: Sheet) -> Format:
    return sheet.book.styles.format(cell.style if cell else 0)


def _merge_rows(sheets: Versions, grid: "_Grid") -> None:
    base, edited = ({int(row.get("r")) - 1: row for row in one.rows} for one in (sheets.base, sheets.edited))
    for number in base.keys() | edited.keys():
        old, new = (_settings(rows[number]) if number in rows else {} for rows in (base, edited))
        if old != new:
            row = grid.row(number)
            merge_attributes(row, old, new | _own_style(sheets, "s", dict(row.attrib), old, new))


def _settings(row: Element) -> dict[str, str]:
    return {key: value for key, value in row.items() if key not in ("r", "spans")}


def _merge_columns(sheets: Versions) -> None:
    own, base, edited = map(columns_of, (sheets.own, sheets.base, sheets.edited))
    if base == edited:
        return
    for column in base.keys() | edited.keys():
        mine, old, new = (one.get(column, {}) for one in (own, base, edited))
        if old != new:
            own[column] = merged_settings(mine, old, new | _own_style(sheets, "style", mine, old, new))
    set_columns(sheets.own, {column: settings for column, settings in own.items() if settings})


def _own_style(
    sheets: Versions, key: str, own: dict[str, str], base: dict[str, str], edited: dict[str, str]
) -> dict[str, str]:
    """If the style of a row or a column was changed, its number in the user's workbook."""
    if key not in edited or edited[key] == base.get(key):
        return {}
    old, new = sheets.base.book.styles.format(int(base.get(key, 0))), sheets.edited.book.styles.format(int(edited[key]))
    return {key: str(merged_style(sheets.own, int(own.get(key, 0)), old, new))}


class _Grid:
    """Gives the elements of rows and cells, and makes those that are not there."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._data = sheet.root.find(f"{MAIN}sheetData")
        self._cells = {place: cell.element for place, cell in sheet.cells.items()}
        self._rows = {int(row.get("r")) - 1: row for row in sheet.rows}
        self._columns = columns_of(sheet)
        self._grown: set[int] = set()

    def row(self, number: int) -> Element:
        if number not in self._rows:
            self._rows[number] = etree.SubElement(self._data, f"{MAIN}row", r=str(number + 1))
        return self._rows[number]

    def cell(self, place: Place) -> Element:
        if place not in self._cells:
            row = self.row(place[0])
            self._grown.add(place[0])
            self._cells[place] = etree.SubElement(row, f"{MAIN}c", r=cell_name(place))
            if style := row.get("s") or self._columns.get(place[1], {}).get("style"):
                self._cells[place].set("s", style)
        return self._cells[place]

    def tidy(self) -> None:
        """Puts the new elements in their places."""
        for row in map(self.row, self._grown):
            row.attrib.pop("spans", None)
            row[:] = sorted(row.iterchildren(f"{MAIN}c"), key=lambda cell: place_named(cell.get("r")))
        if list(self._rows) != sorted(self._rows):
            self._data[:] = [self._rows[number] for number in sorted(self._rows)]
        for extent in self._sheet.root.iterfind(f"{MAIN}dimension") if self._cells else ():
            rows, columns = zip(*self._cells, strict=True)
            extent.set("ref", Area(min(rows), min(columns), max(rows), max(columns)).name)
        self._sheet.forget_cells()
