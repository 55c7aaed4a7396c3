"""Helpers for a workbook's XML elements."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, TypeAlias

from lxml import etree

Element: TypeAlias = Any
MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
RELATED = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
_MAY_BE_EMPTY = ("worksheet", "table", "commentList", "ThreadedComments", "pivotTableDefinition")


class Frozen(NamedTuple):
    """An element as a value, which can be compared and hashed."""

    tag: str
    attributes: tuple[tuple[str, str], ...] = ()
    text: str = ""
    children: tuple["Frozen", ...] = ()

    def thawed(self) -> Element:
        element = etree.Element(self.tag, dict(self.attributes))
        element.text = self.text or None
        element.extend(child.thawed() for child in self.children)
        return element


def frozen(element: Element, without: Collection[str] = ()) -> Frozen:
    """`without` names attributes to leave out, at any depth."""
    attributes = tuple(sorted(item for item in element.items() if item[0] not in without))
    children = tuple(frozen(child, without) for child in element.iterchildren(etree.Element))
    return Frozen(element.tag, attributes, "" if children else element.text or "", children)


def name_of(element: Element) -> str:
    """Its tag, without the namespace."""
    return str(element.tag).rpartition("}")[2]


def remove(element: Element) -> None:
    element.getparent().remove(element)


def insert_in_order(parent: Element, child: Element, order: Sequence[str]) -> None:
    """Excel refuses a file whose elements are not in the order that the standard gives."""
    later = order[order.index(name_of(child)) + 1 :]
    parent.insert(next((n for n, one in enumerate(parent) if name_of(one) in later), len(parent)), child)


def child_of(parent: Element, name: str, order: Sequence[str]) -> Element:
    """The child of this name, which is made if there is none."""
    child = parent.find(MAIN + name)
    if child is None:
        child = etree.Element(MAIN + name)
        insert_in_order(parent, child, order)
    return child


def recount(listing: Element) -> None:
    """Brings a list's `count` up to date. An empty list is removed, since Excel refuses those."""
    if not len(listing):
        remove(listing)
    elif "count" in listing.attrib:
        listing.set("count", str(len(listing)))


def remove_with_empty_lists(element: Element) -> None:
    parent = element.getparent()
    if parent is None:
        return
    parent.remove(element)
    if name_of(parent) in _MAY_BE_EMPTY:
        return
    if len(parent):
        recount(parent)
    else:  # A group of sparklines has its colours beside its list.
        remove_with_empty_lists(parent.getparent() if name_of(parent) == "sparklines" else parent)
