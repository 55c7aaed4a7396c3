"""The charts, pictures and shapes that lie on a sheet."""

from dataclasses import dataclass

from lxml import etree

from chatbot.data.workbooks.areas import Place
from chatbot.data.workbooks.book import Sheet
from chatbot.data.workbooks.elements import RELATED, Element, frozen, name_of

_OF_THE_ANCHOR = ("from", "to", "pos", "ext", "clientData")


@dataclass(frozen=True, eq=False)
class Drawn:
    anchor: Element
    """Its element in the sheet's drawing, which says where it lies."""
    kind: str
    place: Place
    part: str
    """The part that holds the chart or the picture itself. A shape has none."""
    content: object
    """Equal for two that show the same."""


def drawn_on(sheet: Sheet) -> list[Drawn]:
    package, found = sheet.book.package, []
    for drawing in package.related(sheet.part, "drawing"):
        relations = package.relations(drawing)
        for anchor in package.xml(drawing).iterchildren(etree.Element):
            keys = [key for one in anchor.iter(etree.Element) for name, key in one.items() if name.startswith(RELATED)]
            named = (relations[key] for key in keys if key in relations and relations[key].target in package.parts)
            relation = next(named, None)
            place = int(anchor.findtext(".//{*}from/{*}row") or 0), int(anchor.findtext(".//{*}from/{*}col") or 0)
            if relation and relation.kind in ("chart", "chartEx"):
                found.append(Drawn(anchor, "chart", place, relation.target, frozen(package.xml(relation.target))))
            elif relation and relation.kind == "image":
                found.append(Drawn(anchor, "picture", place, relation.target, package.parts[relation.target]))
            else:
                found.append(Drawn(anchor, "shape", place, "", tuple(one.text for one in anchor.iter("{*}t"))))
    return found


def graphic_of(anchor: Element) -> Element:
    """What an anchor holds in its place."""
    return next(child for child in anchor if name_of(child) not in _OF_THE_ANCHOR)


def position_of(anchor: Element) -> object:
    return [frozen(child) for child in anchor if name_of(child) in _OF_THE_ANCHOR]
