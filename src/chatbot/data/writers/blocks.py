"""The parts of a report, and how Markdown becomes them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from chatbot.common.prose import in_prose
from chatbot.common.text import printable

CAPTION = re.compile(r"[*_]*Table(?: \d+[:.]|:)[*_]* *")
"""How the paragraph above a table begins, if it is the table's caption."""
BULLET = "•"
_LINE_OF_A_CAPTION = re.compile(rf"(?m)^{CAPTION.pattern}")
_OWN_NUMBER = re.compile(r"\A(?:Figure|Chart) \d+[:.] *")
_WITHOUT_SPACES = re.compile("[\u3040-\u9fff\uac00-\ud7af]")
_BOLD = re.compile(r"(?<![\\*])\*\*([^\s*](?:[^*\n]*[^\s*\\])?)\*\*")
_AS_A_LETTER = "\ue003"
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")
_NUMBER = re.compile(r"[-+\u2212(]?[$€£¥]?[-\u2212]?\d[\d,. \u00a0]*(?:[%)kKmM€×]|bn|pp)?|[-–]?")

TextKind = Literal["heading", "paragraph", "item", "code", "note"]


class Span(NamedTuple):
    text: str
    is_bold: bool = False
    is_italic: bool = False
    is_code: bool = False


@dataclass(frozen=True)
class Block:
    """One part of a report. A `note` is small print. The `spans` of a table or a picture are its caption."""

    kind: TextKind | Literal["table", "picture"]
    spans: list[Span] = field(default_factory=list)
    level: int = 0
    """A heading's level, or how deeply an item is nested."""
    marker: str = ""
    """An item's bullet or number; or what comes before a caption, such as "Table 1"."""
    rows: list[list[str]] = field(default_factory=list)
    """A table's header, then its rows."""
    is_numeric: list[bool] = field(default_factory=list)
    bold_rows: list[int] = field(default_factory=list)
    """The places in `rows` of totals and the like."""
    picture: Path | None = None

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)

    @property
    def is_exhibit(self) -> bool:
        return self.kind in ("table", "picture")

    @property
    def is_prose(self) -> bool:
        return self.kind in ("paragraph", "item")

    def captioned(self, caption: str) -> "Block":
        return replace(self, spans=[Span(printable(caption))] if caption else [])


@dataclass(frozen=True)
class Report:
    """What every format is written from. `title` is for the file's properties and the foot of its pages."""

    title: str
    blocks: list[Block]
    language: str = "en"


def plain(kind: TextKind, text: str, level: int = 0) -> Block:
    return Block(kind, [Span(printable(text))], level, BULLET if kind == "item" else "")


def of_markdown(text: str, pictures: Mapping[str, Path]) -> list[Block]:
    """The blocks of a text. It can show only the given pictures, by name. Italics below one are its note."""
    text = _LINE_OF_A_CAPTION.sub(r"\n\g<0>", text)
    blocks: list[Block] = []
    for block in _blocks(SyntaxTreeNode(_MARKDOWN.parse(_with_sure_bold(printable(text)))), pictures, 0):
        before = blocks[-1] if blocks else Block("note")
        if block.kind == "table" and before.kind == "paragraph" and CAPTION.match(before.text):
            block = block.captioned(CAPTION.sub("", blocks.pop().text, count=1))
        elif block.kind == "paragraph" and before.is_exhibit and all(span.is_italic for span in block.spans):
            block = plain("note", block.text)
        blocks.append(block)
    return blocks


def pictures_named(text: str) -> list[str]:
    return [_source(node) for node in SyntaxTreeNode(_MARKDOWN.parse(text)).walk() if node.type == "image"]


def without_marks(line: str) -> str:
    """A line of Markdown as it reads, without the signs for bold, italics, code and links."""
    return _text(SyntaxTreeNode(_MARKDOWN.parseInline(_with_sure_bold(line))))


def _with_sure_bold(text: str) -> str:
    """Markdown does not end bold between a bracket and a letter, which is usual where words have no spaces."""
    if not _WITHOUT_SPACES.search(text):
        return text
    return in_prose(text, lambda prose: _BOLD.sub(rf"**{_AS_A_LETTER}\1{_AS_A_LETTER}**", prose))


def _blocks(parent: SyntaxTreeNode, pictures: Mapping[str, Path], depth: int) -> Iterator[Block]:
    for node in parent.children:
        if node.type in ("heading", "paragraph"):
            spans = list(_spans(node, Span("")))
            while spans and not spans[-1].text.strip():
                spans.pop()
            if spans:
                yield Block("heading", spans, int(node.tag[1])) if node.type == "heading" else Block("paragraph", spans)
            yield from _pictures(node, pictures)
        elif node.type in ("fence", "code_block"):
            yield Block("code", [Span(node.content.rstrip("\n"), is_code=True)])
        elif node.type == "table":
            yield _table(node)
        elif node.type.endswith("_list"):
            yield from _items(node, pictures, depth)
        else:
            yield from _blocks(node, pictures, depth)


def _pictures(node: SyntaxTreeNode, pictures: Mapping[str, Path]) -> Iterator[Block]:
    for image in (one for one in node.walk() if one.type == "image"):
        if path := pictures.get(_source(image)) or pictures.get(Path(_source(image)).name):
            yield Block("picture", picture=path).captioned(_OWN_NUMBER.sub("", _text(image)))


def _source(image: SyntaxTreeNode) -> str:
    return unquote(str(image.attrs["src"]))


def _table(node: SyntaxTreeNode) -> Block:
    lines = [line for line in node.walk() if line.type == "tr"]
    rows = [list(map(_text, line.children)) for line in lines]
    is_numeric = [
        "right" in str(heading.attrs.get("style")) or all(map(_NUMBER.fullmatch, cells[1:]))
        for heading, cells in zip(lines[0].children, zip(*rows, strict=True), strict=True)
    ]
    bold_rows = [place for place, line in enumerate(lines) if place and _is_bold(line.children[0])]
    return Block("table", rows=rows, is_numeric=is_numeric, bold_rows=bold_rows)


def _is_bold(cell: SyntaxTreeNode) -> bool:
    return {span.is_bold for span in _spans(cell, Span(""))} == {True}


def _items(node: SyntaxTreeNode, pictures: Mapping[str, Path], depth: int) -> Iterator[Block]:
    for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
        marker = f"{number}." if node.type == "ordered_list" else BULLET
        for place, block in enumerate(_blocks(item, pictures, depth + 1)):
            is_first = place == 0 and block.kind == "paragraph"
            yield Block("item", block.spans, depth, marker) if is_first else block


def _text(node: SyntaxTreeNode) -> str:
    return "".join(span.text for span in _spans(node, Span("")))


def _spans(parent: SyntaxTreeNode, style: Span) -> Iterator[Span]:
    for node in (node for node in parent.children if node.type != "image"):
        if node.type in ("text", "text_special", "code_inline") and node.content:
            yield style._replace(text=node.content.replace(_AS_A_LETTER, ""), is_code=node.type == "code_inline")
        elif node.type.endswith("break"):
            yield Span("\n")
        elif _is_no_emphasis(node):
            mark = style._replace(text=node.markup)
            yield from (mark, *_spans(node, style), mark)
        else:
            inner = style._replace(
                is_bold=style.is_bold or node.type == "strong", is_italic=style.is_italic or node.type == "em"
            )
            yield from _spans(node, inner)
            if node.type == "link" and node.markup != "autolink":
                yield Span(f" ({node.attrs['href']})")


def _is_no_emphasis(node: SyntaxTreeNode) -> bool:
    """Whether its signs are part of the text, as in 2*3*4 and __init__."""
    if node.type not in ("em", "strong"):
        return False
    before = node.previous_sibling.content[-1:] if node.previous_sibling else ""
    return (before.isascii() and before.isalnum()) or (node.markup == "__" and _text(node).isidentifier())
