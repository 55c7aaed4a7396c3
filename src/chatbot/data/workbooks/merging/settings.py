"""Merges what a sheet has beside its cells: conditional formats, validation, merged cells, links, and the like."""

from collections.abc import Callable

from lxml import etree

from chatbot.data.workbooks.book import SHEET_ORDER, Sheet
from chatbot.data.workbooks.elements import (
    MAIN,
    RELATED,
    Element,
    child_of,
    frozen,
    insert_in_order,
    name_of,
    recount,
    remove,
    remove_with_empty_lists,
)
from chatbot.data.workbooks.merging.versions import Versions, merge_element

_LISTS = ("mergeCells", "dataValidations", "hyperlinks")
_MERGED_ELSEWHERE = ("dimension", "cols", "sheetData", "drawing", "legacyDrawing", "tableParts")
_RULES = f"{MAIN}conditionalFormatting/{MAIN}cfRule"


def merge_settings(sheets: Versions) -> None:
    for name in dict.fromkeys(map(name_of, [*sheets.base.root, *sheets.edited.root])):
        if name in _LISTS:
            _merge_list(sheets, name)
        elif name == "conditionalFormatting":
            _merge_rules(sheets)
        elif name not in _MERGED_ELSEWHERE:
            _merge_single(sheets, name)


def _merge_single(sheets: Versions, name: str) -> None:
    own, base, edited = (sheet.root.find(MAIN + name) for sheet in (sheets.own, sheets.base, sheets.edited))
    if base is not None and edited is not None and (own is not None or frozen(base) == frozen(edited)):
        merge_element(own, base, edited)
        return
    if own is not None:
        remove(own)
    if edited is not None:
        insert_in_order(sheets.own.root, sheets.adopted(edited), SHEET_ORDER)


def _merge_list(sheets: Versions, name: str) -> None:
    path = f"{MAIN}{name}/*"
    gone, added = _differences(sheets, path, _item)
    if not (gone or added):
        return
    listing = child_of(sheets.own.root, name, SHEET_ORDER)
    replaced = {*(_cells(sheets.moves.names(_area(one))) for one in gone), *(_cells(_area(one)) for one in added)}
    for old in [one for one in listing if _cells(_area(one)) in replaced]:
        remove(old)
    listing.extend(map(sheets.adopted, added))
    recount(listing)


def _merge_rules(sheets: Versions) -> None:
    """New rules come first, as in Excel, so that an older one cannot hide them."""
    gone, added = _differences(sheets, _RULES, _rule)
    for rule in gone:
        _remove_rule(sheets, rule)
    for old in sheets.own.root.iter("{*}cfRule") if added else ():
        if "priority" in old.attrib:
            old.set("priority", str(int(old.get("priority")) + len(added)))
    for priority, rule in enumerate(sorted(added, key=lambda rule: int(rule.get("priority", 0))), 1):
        holder = etree.Element(f"{MAIN}conditionalFormatting", sqref=_area(rule.getparent()))
        holder.append(sheets.adopted(rule))
        holder[0].set("priority", str(priority))
        insert_in_order(sheets.own.root, holder, SHEET_ORDER)


def _remove_rule(sheets: Versions, rule: Element) -> None:
    cells = _cells(sheets.moves.names(_area(rule.getparent())))
    rules = sheets.own.root.iterfind(_RULES)
    alike = [one for one in rules if _cells(_area(one.getparent())) == cells and one.get("type") == rule.get("type")]
    if not alike:
        return
    own = next((one for one in alike if one.get("priority") == rule.get("priority")), alike[0])
    extension = own.findtext(".//{*}id")  # A data bar has a second half among the sheet's extensions.
    halves = [one for one in sheets.own.root.iter("{*}cfRule") if extension and one.get("id") == extension]
    for element in [own, *halves]:
        is_alone = len(element.getparent().findall("{*}cfRule")) == 1
        remove_with_empty_lists(element.getparent() if is_alone else element)


def _differences(
    sheets: Versions, path: str, describe: Callable[[Element, Sheet], object]
) -> tuple[list[Element], list[Element]]:
    """The elements that the script took away, and those that it added."""
    base, edited = (
        {describe(one, sheet): one for one in sheet.root.iterfind(path)} for sheet in (sheets.base, sheets.edited)
    )
    return [base[key] for key in base if key not in edited], [edited[key] for key in edited if key not in base]


def _item(element: Element, sheet: Sheet) -> object:
    link = element.get(f"{RELATED}id")
    return frozen(element, [f"{RELATED}id"]), link and sheet.book.package.relations(sheet.part)[link]


def _rule(rule: Element, sheet: Sheet) -> object:
    highlight = rule.get("dxfId") and sheet.book.styles.highlight(int(rule.get("dxfId")))
    return _cells(_area(rule.getparent())), frozen(rule, ["priority", "dxfId"]), highlight


def _area(element: Element) -> str:
    return str(element.get("ref") or element.get("sqref") or "")


def _cells(names: str) -> frozenset[str]:
    return frozenset(names.split())
