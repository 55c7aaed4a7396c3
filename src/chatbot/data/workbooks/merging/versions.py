"""The three versions of a sheet, and the merge of any one element."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass

from lxml import etree

from chatbot.data.workbooks.book import Sheet
from chatbot.data.workbooks.elements import RELATED, Element, frozen, remove
from chatbot.data.workbooks.moves import SheetMoves


@dataclass(frozen=True)
class Versions:
    """`own` is the user's sheet, which is changed. openpyxl saves it as `base`, and after the script as `edited`.

    The `moves` have been made in all three. In the last two, they have moved only the cells and their comments.
    """

    own: Sheet
    base: Sheet
    edited: Sheet
    moves: SheetMoves

    def adopted(self, element: Element, part: str = "", edited_part: str = "") -> Element:
        """A copy of an element of `edited`, with all that it names. The parts are by default the sheets' own."""
        new = copy.deepcopy(element)
        package, other = self.own.book.package, self.edited.book.package
        package.adopt_named(new, part or self.own.part, other, edited_part or self.edited.part)
        adopt_highlights(new, self.own, self.edited)
        return new


def adopt_highlights(element: Element, own: Sheet, edited: Sheet) -> None:
    for inner in element.iter(etree.Element):
        for attribute, number in inner.items():
            if attribute.lower().endswith("dxfid"):
                inner.set(attribute, str(own.book.styles.number_for(edited.book.styles.highlight(int(number)))))


def merged_settings(own: Mapping[str, str], base: Mapping[str, str], edited: Mapping[str, str]) -> dict[str, str]:
    changed = {key for key in {*base, *edited} if base.get(key) != edited.get(key) and not key.startswith(RELATED)}
    kept = {key: value for key, value in own.items() if key not in changed}
    return kept | {key: value for key, value in edited.items() if key in changed}


def merge_attributes(own: Element, base: Mapping[str, str], edited: Mapping[str, str]) -> None:
    settings = merged_settings(own.attrib, base, edited)
    own.attrib.clear()
    own.attrib.update(settings)


def merge_element(own: Element, base: Element, edited: Element) -> None:
    """Changes `own` where `edited` differs from `base`. Children are paired by their tags, in order."""
    if frozen(base) == frozen(edited):
        return
    merge_attributes(own, base.attrib, edited.attrib)
    if base.text != edited.text:
        own.text = edited.text
    for tag in dict.fromkeys(child.tag for child in [*edited, *base]):
        owns, bases, news = own.findall(tag), base.findall(tag), edited.findall(tag)
        if list(map(frozen, bases)) == list(map(frozen, news)):
            continue
        paired = len(owns) if len(owns) == len(bases) <= len(news) else 0
        for three in zip(owns[:paired], bases, news, strict=False):
            merge_element(*three)
        for old in owns[paired:]:
            remove(old)
        for new in news[paired:]:
            earlier = {new.tag, *(one.tag for one in new.itersiblings(preceding=True))}
            place = max((n + 1 for n, one in enumerate(own) if one.tag in earlier), default=0)
            own.insert(place, copy.deepcopy(new))
