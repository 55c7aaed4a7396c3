"""Merges a sheet's comments. Each has its text in one part, and its box in another."""

import copy
import re

from lxml import etree

from chatbot.data.workbooks.areas import Place, cell_name
from chatbot.data.workbooks.book import SHEET_ORDER, Sheet, text_in
from chatbot.data.workbooks.elements import MAIN, Element, insert_in_order, remove
from chatbot.data.workbooks.merging.versions import Versions


def merge_comments(sheets: Versions) -> None:
    base, edited = ({place: text_in(one) for place, one in s.comments.items()} for s in (sheets.base, sheets.edited))
    changed = [place for place in sorted(base.keys() | edited.keys()) if base.get(place) != edited.get(place)]
    _remove(sheets.own, set(changed))
    if added := [place for place in changed if place in edited]:
        _add_texts(sheets, added)
        _add_boxes(sheets, added)


def _remove(sheet: Sheet, places: set[Place]) -> None:
    names = set(map(cell_name, places))
    threads = [one for root in sheet.related("threadedComment") for one in root if one.get("ref") in names]
    texts = [one for place, one in sheet.comments.items() if place in places]
    for element in [*threads, *texts, *(box for place, box in _boxes(sheet).items() if place in places)]:
        remove(element)


def _add_texts(sheets: Versions, places: list[Place]) -> None:
    own, edited = sheets.own, sheets.edited
    if not own.related("comments"):
        package, other = own.book.package, edited.book.package
        (relation,) = (one for one in other.relations(edited.part).values() if one.kind == "comments")
        package.relate(own.part, package.adopt(other, relation))
        return
    root, comments = own.related("comments")[0], edited.comments
    authors, their_authors = root.find(f"{MAIN}authors"), edited.related("comments")[0].find(f"{MAIN}authors")
    for comment in (copy.deepcopy(comments[place]) for place in places):
        name = their_authors[int(comment.get("authorId"))].text
        if name not in [author.text for author in authors]:
            etree.SubElement(authors, f"{MAIN}author").text = name
        comment.set("authorId", str([author.text for author in authors].index(name)))
        root.find(f"{MAIN}commentList").append(comment)


def _add_boxes(sheets: Versions, places: list[Place]) -> None:
    root = _drawing_of_boxes(sheets.own)
    if root is None:
        insert_in_order(sheets.own.root, sheets.adopted(sheets.edited.root.find(f"{MAIN}legacyDrawing")), SHEET_ORDER)
        return
    boxes = _boxes(sheets.edited)
    types = {one.get("id") for one in root.iterfind("{*}shapetype")}
    their_types = boxes[places[0]].getparent().iterfind("{*}shapetype")
    root.extend(copy.deepcopy(one) for one in their_types if one.get("id") not in types)
    taken = [int(number) for number in re.findall(rb"_x0000_s([0-9]+)", etree.tostring(root))]
    for number, place in enumerate(places, max(taken, default=1024) + 1):
        root.append(copy.deepcopy(boxes[place]))
        root[-1].set("id", f"_x0000_s{number}")


def _drawing_of_boxes(sheet: Sheet) -> Element | None:
    """Pictures in a page's header are in a part of the same kind."""
    named = sheet.root.find(f"{MAIN}legacyDrawing")
    if named is None:
        return None
    package = sheet.book.package
    return package.xml(package.relations(sheet.part)[named.values()[0]].target)


def _boxes(sheet: Sheet) -> dict[Place, Element]:
    root = _drawing_of_boxes(sheet)
    notes = () if root is None else root.iterfind("{*}shape/{*}ClientData[@ObjectType='Note']")
    return {(int(one.findtext("{*}Row")), int(one.findtext("{*}Column"))): one.getparent() for one in notes}
