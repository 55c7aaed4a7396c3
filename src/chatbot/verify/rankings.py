"""Holds what an answer says of order to the results: which row comes first, and how a ranking goes on."""

import itertools
from collections.abc import Iterator, Sequence

from chatbot.verify import words
from chatbot.verify.cells import Sheet
from chatbot.verify.labels import Label, name_terms
from chatbot.verify.statements import Statement

_MOST_SHOWN = 5
_REACH_OF_A_WORD = 30


def faults_of_order(
    statements: Sequence[Statement], sheets: Sequence[Sheet], answer: str
) -> Iterator[tuple[Statement, str]]:
    """The statements that contradict every result whose rows they name, each with the reason."""
    tables = [_Table(sheet, answer) for sheet in sheets if len(sheet.rows) > 1]
    lead = next((one for one in statements if one.kind != "heading"), None)
    # With one column of one table, there is no doubt what any sentence ranks by.
    is_plain = len(sheets) == 2 and not sheets[0].cells and bool(tables) and tables[0].has_one_column
    for statement in (one for one in statements if one is lead or (is_plain and one.kind != "heading")):
        yield from _unanimous(statement, [table.fault_of_extreme(statement) for table in tables])
        yield from _unanimous(statement, [table.fault_of_pair(statement) for table in tables if is_plain])
    for passage in _lists(statements):
        yield from _unanimous(passage[0], [table.fault_of_list(passage) for table in tables])


def _unanimous(statement: Statement, faults: list[str | None]) -> Iterator[tuple[Statement, str]]:
    """None stands for a table that has no say."""
    said = [fault for fault in faults if fault is not None]
    if said and all(said):
        yield statement, said[0]


def _lists(statements: Sequence[Statement]) -> Iterator[list[Statement]]:
    """Each list and table as a whole, and the sentences of each paragraph."""
    for _, group in itertools.groupby(statements, lambda one: one.block):
        block = [one for one in group if one.kind != "heading"]
        entries = [one for one in block if one.kind in ("item", "row")]
        if entries or block:
            yield entries or block


class _Table:
    def __init__(self, sheet: Sheet, answer: str) -> None:
        self._sheet = sheet
        self._named = [row for row in sheet.rows if row.spans(answer)]
        self._has_been_listed = False
        self._columns: dict[Label, dict[Label, float]] = {}
        for (row, column), cell in sheet.cells.items() if self._named else ():
            if cell.number is not None:
                self._columns.setdefault(column, {})[row] = cell.number

    @property
    def has_one_column(self) -> bool:
        return len(self._columns) == 1

    def fault_of_extreme(self, statement: Statement) -> str | None:
        """Whether the row that a sentence calls the greatest or the least is so, in the column it names or in any."""
        greatest, least = words.GREATEST.search(statement.text), words.LEAST.search(statement.text)
        found = greatest or least
        if (
            not found
            or not self._columns
            or (greatest and least)
            or words.ORDINAL.search(statement.text[: found.end() + 8])
        ):
            return None
        nearby = statement.nearby(statement.start + found.start())
        rows = self._rows_in(nearby.clause) or self._rows_in(nearby.before)
        is_of_a_change = words.RISES.search(nearby.clause) or words.FALLS.search(nearby.clause)
        if not rows or (
            is_of_a_change and not any(name_terms(one.text) & name_terms(nearby.clause) for one in self._columns)
        ):
            return None
        named = [column for name, column in self._columns.items() if name_terms(name.text) & name_terms(nearby.clause)]
        # The biggest fall is the least number; and the best of some things is the least.
        is_two_way = words.NEGATIVE.search(nearby.clause) or found[0].lower() in ("best", "worst")
        picks = (max, min) if is_two_way else (max if greatest else min,)
        tops = [(column, pick(column.values())) for column in named or self._columns.values() for pick in picks]
        is_first = self._is_ranked and self._sheet.rows[0] in rows and not named
        if is_first or any(column.get(row) == top for column, top in tops for row in rows):
            return ""
        best = next(row for row, number in tops[0][0].items() if number == tops[0][1])
        return f"“{found[0]}” is said of {rows[0].text}, but in the result that is {best.text}"

    def fault_of_pair(self, statement: Statement) -> str | None:
        """Whether a row that is said to be ahead of another, or behind it, is so."""
        found = words.BEATS.search(statement.text) or words.TRAILS.search(statement.text)
        if not found or words.DENIES.search(statement.text):
            return None
        start, end = statement.clause_at(statement.start + found.start())
        before, after = (
            self._rows_in(statement.text[start : found.start()]),
            self._rows_in(statement.text[found.end() : end]),
        )
        (column,) = self._columns.values()
        is_ascending = (next(iter(self._columns)), False) in self._sorts(self._sheet.rows)  # The least may lead.
        if len(before) != 1 or not after or is_ascending or min(column.values()) < 0:
            return None
        lead = column.get(before[0], 0) - column.get(after[0], 0)
        is_right = lead * (1 if words.BEATS.fullmatch(found[0]) else -1) >= 0
        return "" if is_right else f"the result does not have {before[0].text} {found[0]} {after[0].text}"

    def fault_of_list(self, passage: Sequence[Statement]) -> str | None:
        """Whether the first passage that lists the top rows of a ranking has them in order."""
        is_prose = passage[0].kind == "sentence"
        named = (self._rows_in(one.text)[: None if is_prose else 1] for one in passage)
        rows = list(dict.fromkeys(itertools.chain(*named)))
        is_its_top = set(rows) == set(self._sheet.rows[: len(rows)])
        is_long_enough = len(rows) >= (3 if is_prose and self._columns else 2)
        if not (self._is_ranked and is_its_top and is_long_enough) or self._has_been_listed:
            return None
        self._has_been_listed = True
        prose = " ".join(one.text for one in passage)
        if is_prose and self._columns and not words.SEQUENCE.search(prose):
            return None
        places = [start for row in rows for start, _ in row.spans(prose)[:1]]
        # Prose may set the last against the first before it comes to the rest.
        if is_prose and words.CONTRAST.search(prose, min(places), max(places) + _REACH_OF_A_WORD):
            return None
        is_by_label = bool(self._columns) and [row.text for row in rows] == sorted(row.text for row in rows)
        is_said_to_rise = words.LEAST.search(f"{passage[0].context} {prose[: min(places)]}")
        if is_by_label and not words.GREATEST.search(prose) and passage[0].kind == "row":
            return None
        if self._columns and is_said_to_rise and rows == self._sheet.rows[: len(rows)][::-1]:
            return ""
        if rows == self._sheet.rows[: len(rows)] or self._is_in_order(rows):
            return ""
        right = ", ".join(row.text for row in self._sheet.rows[: min(len(rows), _MOST_SHOWN)])
        return f"the order differs from the result's, which begins {right}"

    @property
    def _is_ranked(self) -> bool:
        """Whether it is sorted by an amount, which a list of labels may not show."""
        texts = [row.text.casefold() for row in self._sheet.rows]
        if not self._sheet.is_sorted or texts == sorted(texts):
            return False
        return not self._columns or bool(self._sorts(self._sheet.rows))

    def _is_in_order(self, rows: list[Label]) -> bool:
        """Tied rows may change places. A longer list may be sorted by another column."""
        listed, own = self._sorts(rows), self._sorts(self._sheet.rows)
        other_columns = {name for name, _ in listed} - {name for name, _ in own}
        return bool(listed & own) or (len(rows) > 3 and bool(other_columns))

    def _sorts(self, rows: list[Label]) -> set[tuple[Label, bool]]:
        """The columns by which these rows are sorted, each with whether it descends."""
        amounts = {name: [column[row] for row in rows if row in column] for name, column in self._columns.items()}
        return {
            (name, down) for name, one in amounts.items() for down in (True, False) if one == sorted(one, reverse=down)
        }

    def _rows_in(self, prose: str) -> list[Label]:
        """The rows that the prose names, in its order. A label inside a longer one does not count."""
        spans = [(span, row) for row in self._named for span in row.spans(prose)]
        whole = [
            (start, row)
            for (start, end), row in spans
            if not any(a <= start and end <= b and b - a > end - start for (a, b), _ in spans)
        ]
        return [row for _, row in sorted(whole, key=lambda pair: pair[0])]
