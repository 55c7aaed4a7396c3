"""Works out the numbers that Word puts before clauses and items. They are nowhere in the file."""

import re

from chatbot.data.readers.numerals import written
from chatbot.data.readers.word.elements import Element, attribute, child, is_on, value, whole_number
from chatbot.data.readers.word.styles import Styles

BULLET = "•"
_LEVELS = 9
_FIRSTS = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I", "decimalZero": "01"}


class Numbering:
    """Counts paragraphs in the order of the document. Lists that share a definition count on from one another."""

    def __init__(self, root: Element | None, styles: Styles) -> None:
        self._styles = styles
        parts = [] if root is None else list(root)
        self._lists = {key: part for part in parts if (key := attribute(part, "numId"))}
        self._definitions = {key: part for part in parts if (key := attribute(part, "abstractNumId"))}
        self._counts: dict[Element, dict[int, int]] = {}
        self._begun: set[tuple[str, int]] = set()

    def count(self, paragraph: Element) -> tuple[str, int] | None:
        """The label of this next paragraph, such as "2.1" or BULLET, and its level from 0. None if it has none."""
        list_id = attribute(self._styles.of_paragraph(paragraph, "numPr", "numId"))
        if list_id not in self._lists or (definition := self._definition(list_id)) is None:
            return None
        levels = _by_level(definition.iterfind("{*}lvl"))
        overrides = _by_level(self._lists[list_id].iterfind("{*}lvlOverride"))
        levels |= {depth: own for depth, one in overrides.items() if (own := child(one, "lvl")) is not None}
        depth = self._depth(paragraph, levels)
        if depth not in levels:
            return None
        counts = self._counts.setdefault(definition, {})
        for outer in range(depth + 1):
            restart = value(overrides.get(outer), "startOverride")
            if restart is not None and (list_id, outer) not in self._begun:
                counts.pop(outer, None)
            self._begun.add((list_id, outer))
            start = whole_number(restart or value(levels.get(outer), "start"))
            counts[outer] = counts[outer] + (outer == depth) if outer in counts else start
        for inner in range(depth + 1, _LEVELS):
            if depth < whole_number(value(levels.get(inner), "lvlRestart"), inner):
                counts.pop(inner, None)
        return _label(levels, depth, counts), depth

    def _definition(self, list_id: str) -> Element | None:
        definition = self._definitions.get(value(self._lists[list_id], "abstractNumId") or "")
        linked = attribute(self._styles.find(value(definition, "numStyleLink"), "pPr", "numPr", "numId"))
        return self._definitions.get(value(self._lists.get(linked or ""), "abstractNumId") or "", definition)

    def _depth(self, paragraph: Element, levels: dict[int, Element]) -> int:
        own = value(paragraph, "pPr", "numPr", "ilvl")
        if own is not None:
            return whole_number(own)
        by_style = {value(level, "pStyle"): depth for depth, level in levels.items()}
        for style in self._styles.lineage(value(paragraph, "pPr", "pStyle")):
            if style in by_style:
                return by_style[style]
            if (inherited := self._styles.find(style, "pPr", "numPr", "ilvl")) is not None:
                return whole_number(attribute(inherited))
        return 0


def _by_level(elements: list[Element]) -> dict[int, Element]:
    return {min(whole_number(attribute(element, "ilvl")), _LEVELS - 1): element for element in elements}


def _label(levels: dict[int, Element], depth: int, counts: dict[int, int]) -> str:
    if value(levels[depth], "numFmt") == "bullet":
        return BULLET

    def number(place: re.Match[str]) -> str:
        outer = int(place[1]) - 1
        form = value(levels.get(outer), "numFmt") or ""
        if form == "none" or outer not in counts:
            return ""
        is_legal = is_on(child(levels[depth], "isLgl")) and form != "decimalZero"  # Article IV has a section 4.1.
        return written(counts[outer], "1" if is_legal else _FIRSTS.get(form, "1"))

    return re.sub(r"%([1-9])", number, value(levels[depth], "lvlText") or "")
