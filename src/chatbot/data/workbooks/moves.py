"""Where cells end up once rows and columns have been inserted or deleted, and sheets renamed or deleted."""

import functools
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from chatbot.data.workbooks.areas import LAST_COLUMN, LAST_ROW, Area, Place
from chatbot.data.workbooks.formulas import BROKEN, Token, quoted, rewritten, sheet_of, written_like

Axis = Literal["row", "column"]
_LAST: dict[Axis, int] = {"row": LAST_ROW, "column": LAST_COLUMN}


class Move(NamedTuple):
    """Rows or columns that were inserted before `at`, or deleted from there on if `amount` is negative."""

    sheet: str
    axis: Axis
    at: int
    amount: int


class SheetMoves:
    """The moves of one sheet, in the order in which they were made."""

    def __init__(self, moves: Sequence[Move]) -> None:
        self._moves = moves
        self.span = functools.cache(self._span)
        self.deleted = functools.cache(self._deleted)

    def __bool__(self) -> bool:
        return bool(self._moves)

    def area(self, area: Area) -> Area | None:
        """None if all of it was deleted."""
        rows, columns = self.span("row", area.top, area.bottom), self.span("column", area.left, area.right)
        return Area(rows[0], columns[0], rows[1], columns[1]) if rows and columns else None

    def place(self, place: Place) -> Place | None:
        area = self.area(Area(*place, *place))
        return area and (area.top, area.left)

    def nearest(self, axis: Axis, number: int) -> int:
        """Where a row or column went or, if it was deleted, the one that took its place."""
        return (self.span(axis, number, _LAST[axis]) or (number,))[0]

    def names(self, names: str) -> str:
        """For a list of areas such as "A1:B2 D4"."""
        areas = (self.area(Area.named(name)) for name in names.split())
        return " ".join(area.name for area in areas if area) if self else names

    def _deleted(self, axis: Axis) -> list[int]:
        """By their old numbers."""
        return [number for number in range(self._reach(axis)) if not self.span(axis, number, number)]

    def inserted(self, axis: Axis) -> list[int]:
        """By their new numbers."""
        spans = (self.span(axis, number, number) for number in range(self._reach(axis) + 1))
        old = {span[0] for span in spans if span}
        return [number for number in range(max(old, default=0)) if number not in old]

    def _reach(self, axis: Axis) -> int:
        """A number from which on all rows, or all columns, move alike."""
        moves = [move for move in self._moves if move.axis == axis]
        reach = max((move.at for move in moves), default=0) + sum(abs(move.amount) for move in moves)
        return min(reach, _LAST[axis])

    def _span(self, axis: Axis, first: int, last: int) -> tuple[int, int] | None:
        if (first, last) == (0, _LAST[axis]):
            return first, last
        for move in (move for move in self._moves if move.axis == axis):
            first = max(first + move.amount, move.at) if first >= move.at else first
            last = max(last + move.amount, move.at - 1) if last >= move.at else last
            if first > last:
                return None
        return min(first, _LAST[axis]), min(last, _LAST[axis])


class Rearrangement:
    """Sheets go by their old names. `names` has the new name of each that was renamed, or None if it was deleted."""

    def __init__(self, moves: Sequence[Move] = (), names: Mapping[str, str | None] | None = None) -> None:
        self.moves = moves
        self.names = names or {}
        self._folded = {old.casefold(): new for old, new in self.names.items()}
        self.of = functools.cache(self._of)

    def __bool__(self) -> bool:
        return bool(self.moves or self.names)

    def name_of(self, sheet: str) -> str | None:
        return self._folded.get(sheet.casefold(), sheet)

    def formula(self, text: str, on_sheet: str = "") -> str:
        """A formula that reads the same cells as before."""
        return rewritten(text, lambda token: self._reference(token, on_sheet))

    def _of(self, sheet: str) -> SheetMoves:
        return SheetMoves([move for move in self.moves if move.sheet.casefold() == sheet.casefold()])

    def _reference(self, token: Token, on_sheet: str) -> str:
        sheet = sheet_of(token)
        prefix = f"{token['sheet']}!" if sheet else ""
        rest = token[0].removeprefix(prefix)
        if sheet and (name := self.name_of(sheet)) != sheet:
            if name is None:
                return BROKEN
            prefix = f"{quoted(name)}!"
        moves = self.of(sheet or on_sheet)
        if not (token["area"] and moves):
            return prefix + rest
        area = moves.area(Area.named(rest))
        return prefix + (written_like(rest, area) if area else BROKEN)
