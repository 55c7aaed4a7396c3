"""An element's content in reading order: runs of text, and the edges of the blocks that hold them."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from lxml import etree

from chatbot.data.readers.markup.styles import Element, Styles
from chatbot.data.readers.runs import Look, Run

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = {
    *("p", "div", "hr", "pre", "blockquote", "ul", "ol", "li", "dl", "dt", "dd", "option", "center", "form", "legend"),
    *("table", "caption", "tr", "td", "th", "figure", "figcaption", "details", "summary", "fieldset", *HEADINGS),
    *("section", "article", "header", "footer", "nav", "aside", "main", "address"),
}
_NOT_TEXT = ("script", "style", "template", "title", "xml", "annotation")
_SPACES = re.compile(r"[ \t\r\n\f]+")


class Edge(NamedTuple):
    """The start or the end of a block."""

    element: Element
    look: Look
    is_start: bool


def events_in(
    root: Element, outer: Look, styles: Styles, is_opaque: Callable[[Element], bool] = lambda element: False
) -> Iterator[Run | Edge]:
    """A block that `is_opaque` gives its edges alone."""
    looks, walk = [outer], etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        if event == "end":
            look = looks.pop()
            if element.tag in _BLOCKS:
                yield Edge(element, look, is_start=False)
            if element.tail and element is not root:
                yield _run(element.tail, looks[-1])
            continue
        look = styles.look(element, looks[-1])
        looks.append(look)
        if element.tag in _BLOCKS:
            yield Edge(element, look, is_start=True)
        if element.tag in _NOT_TEXT or is_opaque(element):
            walk.skip_subtree()
        elif element.tag == "br":
            yield Run("\n", look)
        elif element.tag == "input":
            yield _run(_filled_in(element), look)
        elif element.text:
            yield _run(element.text, look)


def _run(text: str, look: Look) -> Run:
    return Run(text if look.keeps_spaces else _SPACES.sub(" ", text), look)


def _filled_in(field: Element) -> str:
    kind = field.get("type", "text").lower()
    if kind in ("checkbox", "radio"):
        return "☒" if "checked" in field.attrib else "☐"
    return f" {field.get('value', '')} " if kind in ("text", "number", "date", "email") else ""
