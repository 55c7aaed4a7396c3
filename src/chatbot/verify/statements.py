"""Splits an answer into statements, and says which words stand near a place in one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from chatbot.common.prose import without_code
from chatbot.verify import words

_ITEM = re.compile(r"( *)(?:[-*+•]|\**(\d+)[.)]) +")
_HEADING = re.compile(r"\s*(?:#+ |\*\*[^*]+\*\*:?\s*$)")
_TABLE_RULE = re.compile(r"[\s|:-]+$")
_BAR = re.compile(r"(?<!\\)\|")
_CITATION = r"\[[^\[\]\n]+\]"
# A full stop ends a sentence unless it follows an initial, a short abbreviation or a day's number.
_END = re.compile(
    rf"(?:(?<!\b[^\W\d])(?<!\bpp)(?<!\bvs)(?<!\bNo)(?<!\bMio)(?<!\bDr)\.|[!?])[*_\"”)]*(?: ?{_CITATION})*"
    r"(?=\s+[*_\"“¿]*(?![a-zà-ÿ\[]|Jan|Feb|Mär|Okt|Dez)\S)|。"
)
_CLAUSE_END = re.compile(rf"[;,](?=\s)|\s[—–]\s|—|\)|(?<=\])|{words.JOINS.pattern}", re.IGNORECASE)

Kind = Literal["sentence", "item", "row", "heading"]


@dataclass(frozen=True)
class Nearby:
    """The words around a figure, from the nearest to the farthest."""

    clause: str
    before: str
    """Its statement, up to the end of its clause."""
    statement: str
    context: str


@dataclass(frozen=True)
class Statement:
    """A sentence, a heading or a table's row. An `item` is the first sentence of an item of a list."""

    text: str
    start: int
    kind: Kind
    block: int
    """The number of the paragraph, list or table that it is in."""
    context: str = ""
    """The sentence before it, or else what introduces its list or its table."""
    heading: str = ""
    header: tuple[str, ...] = ()
    """For a row, the names of its table's columns."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    def clause_at(self, place: int) -> tuple[int, int]:
        """The start and end, within the statement, of the clause or the table's cell at a place in the answer."""
        ends = _BAR if self.kind == "row" else _CLAUSE_END
        breaks = [found.span() for found in ends.finditer(self.text)]
        start = max((end for _, end in breaks if end <= place - self.start), default=0)
        return start, min((first for first, _ in breaks if first > place - self.start), default=len(self.text))

    def column_at(self, place: int) -> int:
        return len(_BAR.findall(self.text[: place - self.start]))

    def nearby(self, place: int) -> Nearby:
        start, end = self.clause_at(place)
        if self.kind != "row":
            return Nearby(self.text[start:end], self.text[:end], self.text, self.context)
        column = self.column_at(place)
        named = " | ".join([self.text, *self.header[column : column + 1]])
        return Nearby(named, named, named, self.context)


def statements_in(markdown: str) -> list[Statement]:
    return list(_Reader().read(without_code(markdown)))


def statement_at(statements: Sequence[Statement], place: int) -> Statement | None:
    return next((one for one in reversed(statements) if one.start <= place), None)


class _Reader:
    def __init__(self) -> None:
        self._block = 0
        self._heading = ""
        self._last_sentence = ""
        self._parents: list[tuple[int, str]] = []
        self._header: tuple[str, ...] = ()

    def read(self, text: str) -> Iterator[Statement]:
        ended, was_item = 0, False
        for line in re.finditer(r"[^\n]*\S", text):
            item = _ITEM.match(line[0])
            if text.count("\n", ended, line.start()) > 1 and not (item and was_item):
                self._block, self._header = self._block + 1, ()
            ended, was_item = line.end(), bool(item)
            if line[0].lstrip().startswith("|"):
                yield from self._row(line)
            elif item:
                yield from self._item(line, item)
            else:
                yield from self._prose(line)

    def _row(self, line: re.Match[str]) -> Iterator[Statement]:
        if not self._header:
            self._header = tuple(_BAR.split(line[0]))
            yield Statement(line[0], line.start(), "heading", self._block)
        elif not _TABLE_RULE.match(line[0]):
            yield Statement(line[0], line.start(), "row", self._block, self._introduction, self._heading, self._header)

    def _item(self, line: re.Match[str], item: re.Match[str]) -> Iterator[Statement]:
        self._parents = [parent for parent in self._parents if parent[0] < len(item[1])]
        context = self._parents[-1][1] if self._parents else self._introduction
        self._parents.append((len(item[1]), line[0]))
        yield from self._sentences(line[0][item.end() :], line.start() + item.end(), "item", context)

    def _prose(self, line: re.Match[str]) -> Iterator[Statement]:
        self._parents = []
        if _HEADING.match(line[0]) and not line[0].rstrip("*").endswith("."):
            self._heading, self._last_sentence = line[0], ""
            yield Statement(line[0], line.start(), "heading", self._block)
            return
        for sentence in self._sentences(line[0], line.start(), "sentence", self._introduction):
            self._last_sentence = sentence.text
            yield sentence

    @property
    def _introduction(self) -> str:
        return self._last_sentence if self._last_sentence.rstrip("*").endswith(":") else self._heading

    def _sentences(self, line: str, offset: int, kind: Kind, context: str) -> Iterator[Statement]:
        start = 0
        for end in [*(found.end() for found in _END.finditer(line)), len(line)]:
            text = line[start:end].lstrip()
            if text:
                yield Statement(text, offset + end - len(text), kind, self._block, context, self._heading)
                kind, context = "sentence", text
            start = end
