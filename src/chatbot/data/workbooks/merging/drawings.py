"""Merges a sheet's charts and pictures. Shapes are unknown to openpyxl, so they always stay."""

import copy
from collections.abc import Callable

from chatbot.data.workbooks.book import SHEET_ORDER
from chatbot.data.workbooks.drawings import Drawn, drawn_on, graphic_of, position_of
from chatbot.data.workbooks.elements import MAIN, insert_in_order, remove
from chatbot.data.workbooks.merging.versions import Versions, merge_element

_SAME_THING: list[Callable[[Drawn, Drawn], bool]] = [
    lambda old, new: (old.content, old.place) == (new.content, new.place),
    lambda old, new: old.content == new.content,
    lambda old, new: old.kind == new.kind == "chart" and old.place == new.place,
]


def merge_drawings(sheets: Versions) -> None:
    owns, bases, added = map(drawn_on, (sheets.own, sheets.base, sheets.edited))
    became: dict[Drawn, Drawn] = {}
    for is_same in _SAME_THING:
        for base in (base for base in bases if base not in became):
            if edited := next((one for one in added if is_same(base, one)), None):
                became[base] = edited
                added.remove(edited)
    for base in bases:
        place = sheets.moves.nearest("row", base.place[0]), sheets.moves.nearest("column", base.place[1])
        if own := next((one for one in owns if (one.kind, one.place) == (base.kind, place)), None):
            owns.remove(own)
            _change(sheets, own, base, became.get(base))
    if added:
        _add(sheets, added)


def _change(sheets: Versions, own: Drawn, base: Drawn, edited: Drawn | None) -> None:
    package = sheets.own.book.package
    if edited is None:
        remove(own.anchor)
        if all(other.part != own.part for other in drawn_on(sheets.own)):
            package.unrelate(package.related(sheets.own.part, "drawing")[0], own.part)
        return
    if base.content != edited.content:
        old, new = sheets.base.book.package.xml(base.part), sheets.edited.book.package.xml(edited.part)
        merge_element(package.xml(own.part), old, new)
    if position_of(base.anchor) != position_of(edited.anchor):
        moved = copy.deepcopy(edited.anchor)
        moved.replace(graphic_of(moved), graphic_of(own.anchor))
        own.anchor.getparent().replace(own.anchor, moved)


def _add(sheets: Versions, added: list[Drawn]) -> None:
    package = sheets.own.book.package
    drawings = package.related(sheets.own.part, "drawing")
    if not drawings:
        insert_in_order(sheets.own.root, sheets.adopted(sheets.edited.root.find(f"{MAIN}drawing")), SHEET_ORDER)
        return
    root = package.xml(drawings[0])
    (edited_drawing,) = sheets.edited.book.package.related(sheets.edited.part, "drawing")
    for drawn in added:
        anchor = sheets.adopted(drawn.anchor, drawings[0], edited_drawing)
        highest = max((int(one.get("id", 0)) for one in root.iter("{*}cNvPr")), default=0)
        next(anchor.iter("{*}cNvPr")).set("id", str(highest + 1))
        root.append(anchor)
