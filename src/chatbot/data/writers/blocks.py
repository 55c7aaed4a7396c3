"""The parts of a report, and how Markdown becomes them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from chatbot.common.tabular import Tabular
from chatbot.common.text import printable

MOST_ROWS, MOST_COLUMNS = 500, 14
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")
_NUMBER = re.compile(r"[-+\u2212(]?[$€£¥]?\d[\d,. ]*[%)kKM]?( \(unverified\))?|[-–]?")


class Span(NamedTuple):
    text: str
    is_bold: bool = False
    is_italic: bool = False
    is_code: bool = False


@dataclass(frozen=True)
class Block:
    """One part of a report. `level` is a heading's, or how deeply an item is nested; `marker` is the item's."""

    kind: Literal["heading", "paragraph", "item", "code", "table", "picture"]
    spans: list[Span] = field(default_factory=list)
    level: int = 0
    marker: str = ""
    rows: list[list[str]] = field(default_factory=list)
    """A table's header, then its rows."""
    is_numeric: list[bool] = field(default_factory=list)
    picture: Path | None = None

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)


def plain(kind: Literal["heading", "paragraph"], text: str, level: int = 0) -> Block:
    return Block(kind, [Span(printable(text))], level)


def of_table(table: Tabular) -> list[Block]:
    rows = [list(map(printable, row)) for row in [table.names[:MOST_COLUMNS], *table.texts(MOST_ROWS, MOST_COLUMNS)]]
    title = [plain("heading", table.title.replace("_", " ").capitalize(), 2)] if table.title else []
    left_out = table.left_out(MOST_ROWS, MOST_COLUMNS)
    more = [plain("paragraph", f"And {left_out}.")] if left_out else []
    return [*title, Block("table", rows=rows, is_numeric=list(map(table.is_numeric, range(len(rows[0]))))), *more]


def of_markdown(text: str, pictures: Mapping[str, Path]) -> list[Block]:
    """The blocks of a text. It can show only the given pictures, by name."""
    return list(_blocks(SyntaxTreeNode(_MARKDOWN.parse(printable(text))), pictures, 0))


def _blocks(parent: SyntaxTreeNode, pictures: Mapping[str, Path], depth: int) -> Iterator[Block]:
    for node in parent.children:
        if node.type in ("heading", "paragraph"):
            if spans := list(_spans(node, Span(""))):
                yield Block("heading", spans, int(node.tag[1])) if node.type == "heading" else Block("paragraph", spans)
            names = [Path(unquote(str(one.attrs["src"]))).name for one in node.walk() if one.type == "image"]
            yield from (Block("picture", picture=pictures[name]) for name in names if name in pictures)
        elif node.type in ("fence", "code_block"):
            yield Block("code", [Span(node.content.rstrip("\n"), is_code=True)])
        elif node.type == "table":
            lines = [line for line in node.walk() if line.type == "tr"]
            rows = [["".join(span.text for span in _spans(cell, Span(""))) for cell in line.children] for line in lines]
            yield Block(
                "table",
                rows=rows,
                is_numeric=[all(map(_NUMBER.fullmatch, cells[1:])) for cells in zip(*rows, strict=True)],
            )
        elif node.type.endswith("_list"):
            yield from _items(node, pictures, depth)
        else:
            yield from _blocks(node, pictures, depth)


def _items(node: SyntaxTreeNode, pictures: Mapping[str, Path], depth: int) -> Iterator[Block]:
    for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
        for place, block in enumerate(_blocks(item, pictures, depth + 1)):
            is_first = place == 0 and block.kind == "paragraph"
            yield (
                Block("item", block.spans, depth, f"{number}." if node.type == "ordered_list" else "•")
                if is_first
                else block
            )


def _spans(parent: SyntaxTreeNode, style: Span) -> Iterator[Span]:
    for node in (node for node in parent.children if node.type != "image"):
        if node.type in ("text", "code_inline") and node.content:
            yield style._replace(text=node.content, is_code=node.type == "code_inline")
        elif node.type.endswith("break"):
            yield Span("\n" if node.type == "hardbreak" else " ")
        else:
            inner = style._replace(
                is_bold=style.is_bold or node.type == "strong", is_italic=style.is_italic or node.type == "em"
            )
            yield from _spans(node, inner)
            if node.type == "link" and node.markup != "autolink":
                yield Span(f" ({node.attrs['href']})")
