"""Adds what a person sees of some HTML to a document: its headings, paragraphs, lists and tables."""

import re
from dataclasses import dataclass, field

from lxml import etree

from chatbot.common.encodings import Encoding, as_declared, detect_encoding
from chatbot.data.readers.document import HIDDEN, Document
from chatbot.data.readers.markup.events import HEADINGS, Edge, events_in
from chatbot.data.readers.markup.styles import Element, Styles
from chatbot.data.readers.markup.tables import grid_of, holds_data
from chatbot.data.readers.numerals import written
from chatbot.data.readers.runs import Look, Run, as_seen, hidden_in
from chatbot.models import Place

_PLACES: dict[str, Place] = {"doc-pageheader": "header", "doc-pagefooter": "header", "doc-footnote": "footnote"}
"""By an element's role."""


def encoding_of_page(body: bytes, given: str | None) -> Encoding:
    """Valid Unicode overrides the declared charset, which many servers get wrong."""
    from bs4.dammit import EncodingDetector

    declared = given or as_declared(EncodingDetector.find_declared_encoding(body, is_html=True))
    return detect_encoding(body, declared) or Encoding(declared or "utf-8")


def parse(html: str) -> Element:
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # The parser would drop what follows the end of the page, which browsers show.
    root = etree.fromstring(re.sub(r"(?i)</(body|html)\s*>", "", html).encode(errors="replace"), parser)
    return etree.Element("html") if root is None else root


def title_of(root: Element) -> str:
    return " ".join((root.findtext("head/title") or "").split())


def walk(root: Element, document: Document) -> Document:
    walker = _Walker(document, Styles(root))
    for event in events_in(root, Look(), walker.styles, holds_data):
        if isinstance(event, Run):
            walker.runs.append(event)
        else:
            walker.pass_edge(event)
    walker.end_paragraph()
    for picture in root.iter("img"):
        document.add_picture(picture.get("alt", ""))
    return document


@dataclass
class _Walker:
    document: Document
    styles: Styles
    runs: list[Run] = field(default_factory=list)
    blocks: list[Element] = field(default_factory=list)
    """The blocks that are open, from the outermost."""
    numbers: dict[Element, int] = field(default_factory=dict)
    """The number of each numbered list's last item."""
    bullet: str = ""

    def pass_edge(self, edge: Edge) -> None:
        self.end_paragraph()
        if not edge.is_start:
            self.bullet = "" if self.blocks.pop().tag == "li" else self.bullet
            return
        self.blocks.append(edge.element)
        if edge.element.tag == "li" and not edge.look.is_hidden:
            self.bullet = self._bullet(edge.element)
        elif holds_data(edge.element):
            self._add_table(edge.element, edge.look)

    def end_paragraph(self) -> None:
        runs, self.runs = self.runs, []
        if not any(run.text.strip() for run in runs):
            return
        for hidden in hidden_in(runs):
            self.document.leave_out(hidden, HIDDEN)
        text = as_seen(runs).strip("\n") if any(run.look.keeps_spaces for run in runs) else _tidied(as_seen(runs))
        if not text:
            return
        heading = next((block.tag for block in self.blocks if block.tag in HEADINGS), None)
        roles = [block.get("role") for block in self.blocks if block.get("role") in _PLACES]
        if heading and not roles:
            self.document.add_heading(int(heading[1]), text)
        else:
            place = _PLACES[roles[0]] if roles else "data"
            self.document.add(text, place, prefix=self.bullet, is_item=bool(self.bullet))
        self.bullet = ""

    def _bullet(self, item: Element) -> str:
        lists = [block for block in self.blocks if block.tag in ("ul", "ol")]
        indent = "  " * (len(lists) - 1)
        if not lists or lists[-1].tag == "ul":
            return f"{indent}- "
        holder = lists[-1]
        given = item.get("value", "" if holder in self.numbers else holder.get("start", ""))
        self.numbers[holder] = int(given) if re.fullmatch(r"\d{1,9}", given) else self.numbers.get(holder, 0) + 1
        return f"{indent}{written(self.numbers[holder], holder.get('type', '1'))}. "

    def _add_table(self, table: Element, look: Look) -> None:
        own = look._replace(is_hidden=False)
        events = [event for caption in table.iter("caption") for event in events_in(caption, own, self.styles)]
        caption = _tidied(as_seen(event for event in events if isinstance(event, Run)))
        if not look.is_hidden:
            self.document.add(caption, "title")
        self.document.add_table(*grid_of(table, own, self.styles), caption=caption, is_hidden=look.is_hidden)


def _tidied(text: str) -> str:
    return "\n".join(" ".join(line.split()) for line in text.split("\n")).strip()
