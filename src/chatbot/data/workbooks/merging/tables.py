"""Merges a sheet's tables, and keeps each in step with its cells. Excel refuses one that its header contradicts."""

import copy
import functools
import re
from collections.abc import Mapping

from lxml import etree
from openpyxl.utils.escape import unescape

from chatbot.data.workbooks.areas import Area, Place, cell_name
from chatbot.data.workbooks.book import FORMULA, INLINE, SHEET_ORDER, Book, Sheet, Value
from chatbot.data.workbooks.elements import MAIN, RELATED, Element, child_of, recount, remove
from chatbot.data.workbooks.formulas import BROKEN, Token, rewritten
from chatbot.data.workbooks.merging.versions import Versions, adopt_highlights, merge_element


def merge_tables(sheets: Versions) -> None:
    own, base, edited = map(_entries, (sheets.own, sheets.base, sheets.edited))
    for name, (entry, table) in own.items():
        if name in base and name in edited:
            merge_element(table, base[name][1], edited[name][1])
        if (name in base and name not in edited) or not table.get("ref"):
            package = sheets.own.book.package
            package.unrelate(sheets.own.part, package.relations(sheets.own.part)[entry.get(f"{RELATED}id")].target)
            listing = entry.getparent()
            remove(entry)
            recount(listing)
    for name in (name for name in edited if name not in base):
        listing = child_of(sheets.own.root, "tableParts", SHEET_ORDER)
        listing.append(sheets.adopted(edited[name][0]))
        listing.set("count", str(len(listing)))
        adopt_highlights(_entries(sheets.own)[name][1], sheets.own, sheets.edited)


def number_tables(book: Book) -> None:
    """Gives a new id to each table whose id an earlier one has. Slicers know the user's tables by theirs."""
    package = book.package
    parts = {part for sheet in book.sheets for part in package.related(sheet.part, "table")}
    taken: set[int] = set()
    for table in (package.xml(part) for part in package.parts if part in parts):
        if int(table.get("id")) in taken:
            table.set("id", str(max(taken) + 1))
        taken.add(int(table.get("id")))


def fit_tables(sheet: Sheet, before: Mapping[Place, Value]) -> None:
    """A table takes in a new column that is written against its right edge, as it does in Excel.

    `before` has the values of the cells that were filled before the edit.
    """
    tables = sheet.related("table")
    for table in tables:
        area, has_header = Area.named(table.get("ref")), table.get("headerRowCount") != "0"
        others = [Area.named(other.get("ref")) for other in tables if other is not table]
        while has_header and _is_new_column(sheet, area, before, others):
            area = area._replace(right=area.right + 1)
        table.set("ref", area.name)
        for own_filter in table.iterfind(f"{MAIN}autoFilter"):
            own_filter.set("ref", area._replace(bottom=area.bottom - int(table.get("totalsRowCount", 0))).name)
        _fit_columns(sheet, table, before, has_header=has_header)


def _entries(sheet: Sheet) -> dict[str, tuple[Element, Element]]:
    """Each table's entry in the sheet and the root of its part, by its name."""
    package = sheet.book.package
    relations = package.relations(sheet.part)
    entries = sheet.root.findall(f"{MAIN}tableParts/*")
    tables = [package.xml(relations[entry.get(f"{RELATED}id")].target) for entry in entries]
    return {table.get("displayName"): (entry, table) for entry, table in zip(entries, tables, strict=True)}


def _is_new_column(sheet: Sheet, area: Area, before: Mapping[Place, Value], others: list[Area]) -> bool:
    column = area._replace(left=area.right + 1, right=area.right + 1)
    header = sheet.cells.get((column.top, column.left))
    if not (header and header.formula is None and isinstance(header.value, str) and header.value):
        return False
    return not any(place in before or any(one.holds(place) for one in others) for place in column.places())


def _fit_columns(sheet: Sheet, table: Element, before: Mapping[Place, Value], *, has_header: bool) -> None:
    area, listing = Area.named(table.get("ref")), table.find(f"{MAIN}tableColumns")
    old = {unescape(column.get("name")): column for column in listing}
    names = _headers(sheet, area) if has_header else _distinct([*old, *[""] * area.width][: area.width])
    if names == list(old):
        return
    earlier = [unescape(str(before.get((area.top, area.left + place)))) for place in range(area.width)]
    renamed = {a: b for a, b in zip(earlier, names, strict=True) if a not in names and b not in old}
    columns = {renamed.get(name, name): column for name, column in old.items()}
    first_id = max(int(column.get("id")) for column in listing) + 1
    new = [etree.Element(f"{MAIN}tableColumn", id=str(first_id + place)) for place in range(len(names))]
    listing[:] = [copy.deepcopy(columns.get(name, blank)) for name, blank in zip(names, new, strict=True)]
    listing.set("count", str(len(listing)))
    for column, name in zip(listing, names, strict=True):
        column.set("name", name.replace("\n", "_x000a_"))
    _follow_columns(sheet, table, {name: renamed.get(name) for name in old if name not in names})


def _headers(sheet: Sheet, area: Area) -> list[str]:
    """The header's texts. A cell that is empty, a number or a repeat is given a text of its own."""
    places = list(area._replace(bottom=area.top).places())
    values = [sheet.cells[place].value if place in sheet.cells else None for place in places]
    texts = [unescape(one) if isinstance(one, str) else str(one or "").removesuffix(".0") for one in values]
    names = _distinct(texts)
    for place, value, text, name in zip(places, values, texts, names, strict=True):
        if name != text or not isinstance(value, str):
            _write_text(sheet, place, name)
    return names


def _distinct(texts: list[str]) -> list[str]:
    names: list[str] = []
    for number, text in enumerate(texts, 1):
        is_taken = not text or text.casefold() in map(str.casefold, names)
        names.append(f"{text or 'Column'}{number}" if is_taken else text)
    return names


def _write_text(sheet: Sheet, place: Place, text: str) -> None:
    row = next((row for row in sheet.rows if int(row.get("r")) == place[0] + 1), None)
    if row is None:
        return
    cell = sheet.cells[place].element if place in sheet.cells else etree.Element(f"{MAIN}c", r=cell_name(place))
    row.insert(sum(other[0] == place[0] and other < place for other in sheet.cells), cell)
    cell[:] = [etree.Element(INLINE)]
    cell.set("t", "inlineStr")
    etree.SubElement(cell[0], f"{MAIN}t").text = text
    sheet.forget_cells()


def _follow_columns(sheet: Sheet, table: Element, names: dict[str, str | None]) -> None:
    """Rewrites the formulas that name a column which has a new name, or None since it is gone."""

    own_name, area = table.get("displayName").casefold(), Area.named(table.get("ref"))

    def followed(token: Token, *, is_inside: bool) -> str:
        text = token[0]
        if not token["columns"] or token["table"].casefold() not in (own_name, "" if is_inside else own_name):
            return text
        for old, new in names.items():
            if _bracketed(old) in text:
                text = text.replace(_bracketed(old), _bracketed(new)) if new else BROKEN
        return text

    def follow(formula: Element, *, is_inside: bool) -> None:
        formula.text = formula.text and rewritten(formula.text, functools.partial(followed, is_inside=is_inside))

    for formula in table.iter(f"{MAIN}calculatedColumnFormula", f"{MAIN}totalsRowFormula"):
        follow(formula, is_inside=True)
    for other in sheet.book.sheets if names else ():
        for place in other.formulas:
            follow(other.cells[place].element.find(FORMULA), is_inside=other is sheet and area.holds(place))
        other.forget_cells()


def _bracketed(column: str) -> str:
    return "[" + re.sub(r"([\[\]#'])", r"'\1", column) + "]"
