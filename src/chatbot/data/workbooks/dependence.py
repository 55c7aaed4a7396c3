"""Finds the cells that a formula reads, and so the formulas that a change reaches."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from chatbot.data.workbooks.areas import Area
from chatbot.data.workbooks.book import Address, Book
from chatbot.data.workbooks.elements import MAIN, Element
from chatbot.data.workbooks.formulas import Token, quoted, rewritten, sheet_of

_FIND_THEIR_OWN_CELLS = ("INDIRECT", "OFFSET")
_SPECIFIER = re.compile(r"\[((?:[^\[\]']|'.)*)\]|([^\[\],: ][^\[\],:]*)")
_RELATIVE = re.compile(r"(?<![$A-Za-z])[A-Za-z]|(?<![$0-9])[0-9]")
_DEEPEST_NAME = 10
_MOST_CELLS_LISTED = 32


@dataclass
class Resolved:
    """A formula whose names and table columns have been replaced by the cells that they stand for."""

    text: str = ""
    areas: list[tuple[str, Area]] = field(default_factory=list)
    functions: set[str] = field(default_factory=set)
    may_read_any: bool = False
    """Whether it may read cells beyond its `areas`."""
    unknown: list[str] = field(default_factory=list)
    """What it names that is not in the workbook."""


class Dependence:
    def __init__(self, book: Book) -> None:
        self._sheets = {sheet.name.casefold(): sheet.name for sheet in book.sheets}
        self._names = {(name.casefold(), sheet): one.text or "" for (name, sheet), one in book.names.items()}
        self._tables = {
            table.get("displayName", "").casefold(): (sheet.name, table)
            for sheet in book.sheets
            for table in sheet.related("table")
        }
        self._cells = book.cells
        self.formulas = {address: self._resolved(text, address) for address, text in book.formulas.items()}

    def reached_from(self, changed: Iterable[Address]) -> set[Address]:
        """The formulas that read these cells, directly or through other formulas."""
        waiting = [filled for address in changed for filled in self.filled_by(address)]
        readers = _Readers(self.formulas) if waiting else _Readers({})
        reached: set[Address] = set()
        while waiting:
            for formula in readers.take(waiting.pop()):
                if formula not in reached:
                    reached.add(formula)
                    waiting += self.filled_by(formula)
        return reached

    def filled_by(self, address: Address) -> list[Address]:
        """The cell itself, and any others that its array formula fills."""
        array = self._cells[address].array if address in self.formulas else None
        return [(address[0], place) for place in array.places()] if array else [address]

    def _resolved(self, formula: str, address: Address) -> Resolved:
        resolved = Resolved(may_read_any=not formula)  # A data table has no text.
        resolved.text = rewritten(formula, lambda token: self._resolve(token, address, resolved, 0))
        return resolved

    def _resolve(self, token: Token, address: Address, resolved: Resolved, depth: int) -> str:
        word = token["word"] or ""
        sheet = self._sheets.get((sheet_of(token) or address[0]).casefold())
        if token["function"] or token["colon"]:
            resolved.functions |= {token["function"].upper()} if token["function"] else set()
            resolved.may_read_any |= bool(token["colon"]) or token["function"].upper() in _FIND_THEIR_OWN_CELLS
        elif sheet is None or (depth and _RELATIVE.search(token["area"] or "")):
            resolved.unknown.append(token[0])
            resolved.may_read_any |= "[" not in token[0]  # One in another workbook reads nothing here.
        elif token["area"]:
            resolved.areas.append((sheet, Area.named(token["area"])))
        elif token["columns"] or word.casefold() in self._tables:
            if found := self._in_table(token["table"] or word, token["columns"] or "[]", address):
                resolved.areas.append(found)
                return f"{quoted(found[0])}!{found[1].name}"
            resolved.unknown.append(token[0])
        elif word and not _is_constant_or_parameter(word):
            meaning = self._names.get((word.casefold(), sheet), self._names.get((word.casefold(), None)))
            if meaning and depth < _DEEPEST_NAME:
                count = len(resolved.areas)
                text = rewritten(meaning, lambda inner: self._resolve(inner, address, resolved, depth + 1))
                is_one_area = len(resolved.areas) == count + 1 and not rewritten(meaning, _without_area)
                return text if is_one_area else f"({text})"
            resolved.unknown.append(token[0])
        return token[0]

    def _table_at(self, address: Address) -> str:
        """Inside a table, a formula may name a column alone."""
        for key, (sheet, table) in self._tables.items():
            if sheet == address[0] and Area.named(table.get("ref")).holds(address[1]):
                return str(key)
        return ""

    def _in_table(self, name: str, columns: str, address: Address) -> tuple[str, Area] | None:
        key = name.casefold() or self._table_at(address)
        if key not in self._tables:
            return None
        sheet, table = self._tables[key]
        inner = columns[1:-1]
        written = ["".join(one) for one in _SPECIFIER.findall(inner)] if inner.lstrip().startswith("[") else [inner]
        specifiers = [re.sub("'(.)", r"\1", one).casefold() for one in written]
        names = [one.get("name", "").casefold() for one in table.iter(f"{MAIN}tableColumn")]
        parts = _rows_of(table, address[1][0])
        rows = [row for one in specifiers if one in parts for row in parts[one]] or parts["#data"]
        wanted = [one for one in specifiers if one and one not in parts]
        if not set(wanted) <= set(names):
            return None
        left = Area.named(table.get("ref")).left
        places = [left + names.index(one) for one in wanted or names]
        return sheet, Area(min(rows), min(places), max(rows), max(places))


def _without_area(token: Token) -> str:
    return "" if token["area"] else token[0]


def _is_constant_or_parameter(word: str) -> bool:
    return word[0] in "0123456789." or word.upper() in ("TRUE", "FALSE") or word.startswith("_xlpm.")


def _rows_of(table: Element, own_row: int) -> dict[str, list[int]]:
    """The first and last row of each part of a table that a formula can name."""
    whole = Area.named(table.get("ref"))
    header, totals = int(table.get("headerRowCount", 1)), int(table.get("totalsRowCount", 0))
    parts = {"#all": [whole.top, whole.bottom], "#data": [whole.top + header, whole.bottom - totals]}
    parts |= {"#headers": [whole.top]} if header else {}
    parts |= {"#totals": [whole.bottom]} if totals else {}
    return parts | ({"#this row": [own_row]} if whole.top + header <= own_row <= whole.bottom else {})


class _Readers:
    """The formulas that read each cell. A large area is filed under its rows or its columns, whichever are fewer."""

    def __init__(self, formulas: dict[Address, Resolved]) -> None:
        self._of_any = [address for address, one in formulas.items() if one.may_read_any]
        self._of_area: dict[tuple[str, Area], list[Address]] = defaultdict(list)
        for address, one in formulas.items():
            for sheet, area in one.areas:
                self._of_area[sheet, area].append(address)
        self._filed: dict[tuple[str, int | None, int | None], list[Area]] = defaultdict(list)
        for sheet, area in self._of_area:
            for row, column in _keys_of(area):
                self._filed[sheet, row, column].append(area)

    def take(self, address: Address) -> Iterator[Address]:
        """The formulas that read this cell, except through an area that an earlier call has taken."""
        sheet, (row, column) = address
        while self._of_any:
            yield self._of_any.pop()
        for key in ((sheet, row, column), (sheet, row, None), (sheet, None, column)):
            for area in self._filed.pop(key, ()):
                if area.holds((row, column)):
                    yield from self._of_area.pop((sheet, area), ())
                else:
                    self._filed[key].append(area)


def _keys_of(area: Area) -> Iterable[tuple[int | None, int | None]]:
    if area.height * area.width <= _MOST_CELLS_LISTED:
        return area.places()
    if area.height < area.width:
        return ((row, None) for row in range(area.top, area.bottom + 1))
    return ((None, column) for column in range(area.left, area.right + 1))
