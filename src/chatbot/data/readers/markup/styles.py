"""How the elements of a page look, going by their tags, their own styles and the page's style sheets."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import cssselect
from lxml import etree

from chatbot.data.readers.runs import Look

Element = Any
_DECLARATION = re.compile(
    r"(?<![\w-])(display|visibility|font-weight|text-decoration|vertical-align|white-space"
    r"|padding-left|margin-left|text-indent)(?:-line)?\s*:\s*([^;!]*)(!\s*important)?"
)
_BY_TAG = {
    **{tag: {"text-decoration": "line-through"} for tag in ("s", "strike", "del")},
    **{tag: {"font-weight": "bold"} for tag in ("b", "strong", "th")},
    "pre": {"white-space": "pre"},
}
_SORT_KEYS = {"sortkey", "sort-key"}
_POINTS = {"pt": 1, "px": 0.75, "em": 12, "rem": 12, "in": 72, "cm": 28, "mm": 2.8, "%": 4}
_MOST_RULES = 500


class Styles:
    """Rules that hold only for some screens, or that are in other files, are not applied."""

    def __init__(self, root: Element) -> None:
        self._by_rules: dict[Element, dict[str, str]] = {}
        self._important: dict[Element, dict[str, str]] = {}
        translator = cssselect.HTMLTranslator()
        for selector, body in sorted(_rules(root), key=lambda rule: rule[0].specificity())[-_MOST_RULES:]:
            usual, important = _declared(body)
            with suppress(cssselect.SelectorError, etree.XPathError):
                for element in root.xpath(translator.selector_to_xpath(selector)):
                    self._by_rules.setdefault(element, {}).update(usual)
                    self._important.setdefault(element, {}).update(important)

    def look(self, element: Element, outer: Look) -> Look:
        """The look of an element inside one with the look `outer`."""
        style = self._of(element)
        if not style and element.tag not in ("a", "sup"):
            return outer
        is_hidden = style.get("display") == "none" or style.get("visibility") in ("hidden", "collapse")
        # Many style sheets put `sup` on the baseline, and lift it by other means.
        is_raised = element.tag == "sup" or (style.get("vertical-align") == "super" and element.tag not in ("td", "th"))
        weight = style.get("font-weight")
        return Look(
            # A page that is hidden as a whole is shown by its script.
            is_hidden=outer.is_hidden or (is_hidden and element.tag not in ("html", "body")),
            is_struck=outer.is_struck or "line-through" in style.get("text-decoration", ""),
            is_raised=outer.is_raised or is_raised,
            is_bold=outer.is_bold if weight is None else weight.startswith(("bold", "6", "7", "8", "9")),
            is_link=outer.is_link or (element.tag == "a" and "href" in element.attrib),
            keeps_spaces=outer.keeps_spaces or style.get("white-space") == "pre",
        )

    def takes_no_room(self, element: Element) -> bool:
        return self._of(element).get("display") == "none"

    def indent(self, element: Element) -> float:
        """How far an element moves its text to the right, in points."""
        style = self._of(element)
        lengths = (style.get(name, "") for name in ("padding-left", "margin-left", "text-indent"))
        found = (re.fullmatch(r"(-?\d*\.?\d+)([a-z%]+)", length) for length in lengths)
        return sum(float(length[1]) * _POINTS.get(length[2], 0) for length in found if length)

    def _of(self, element: Element) -> dict[str, str]:
        style = _BY_TAG.get(element.tag, {})
        if not element.attrib and element not in self._by_rules:
            return style
        is_sort_key = not _SORT_KEYS.isdisjoint(element.get("class", "").split())
        if is_sort_key or element.get("hidden", "until-found") != "until-found":
            style = style | {"display": "none"}
        usual, important = _declared(element.get("style", ""))
        return style | self._by_rules.get(element, {}) | usual | self._important.get(element, {}) | important


def _declared(body: str) -> tuple[dict[str, str], dict[str, str]]:
    """The usual declarations, and those marked as important."""
    found = _DECLARATION.findall(body.lower())
    usual = {name: value.strip() for name, value, is_important in found if not is_important}
    return usual, {name: value.strip() for name, value, is_important in found if is_important}


def _rules(root: Element) -> Iterator[tuple[cssselect.Selector, str]]:
    """The rules that bear on a look, and whose classes and ids are on the page."""
    sheets = [style.text or "" for style in root.iter("style") if style.get("media", "all") in ("all", "screen", "")]
    names = {name for value in root.xpath("//@class | //@id") for name in value.split()} if sheets else set()
    for selectors, body in _outermost_blocks(re.sub(r"(?s)/\*.*?(?:\*/|$)|<!--|-->", "", "\n".join(sheets))):
        if selectors.startswith("@") or not _DECLARATION.search(body.lower()):
            continue
        with suppress(cssselect.SelectorError):
            wanted = [one for one in selectors.split(",") if names.issuperset(re.findall(r"[.#]([\w-]+)", one))]
            parsed = cssselect.parse(",".join(wanted)) if wanted else []
            yield from ((selector, body) for selector in parsed if not selector.pseudo_element)


def _outermost_blocks(sheet: str) -> Iterator[tuple[str, str]]:
    depth, start, opening = 0, 0, 0
    for brace in re.finditer("[{}]", sheet):
        if brace[0] == "{":
            opening = opening if depth else brace.start()
            depth += 1
        elif depth > 1:
            depth -= 1
        else:
            body = sheet[opening + 1 : brace.start()].partition("{")[0] if depth else ""
            yield sheet[start:opening].rpartition(";")[2].strip(), body
            depth, start = 0, brace.end()
