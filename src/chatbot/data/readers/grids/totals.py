"""Finds the rows that are sums of the rows beside them, by arithmetic.

Evidence is counted in bits: each halves the chance that a record would look so. Rows that share a sign are weighed
together, since one coincidence is common, and several in step are not.
"""

import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from chatbot.common.text import count
from chatbot.data.readers.base import Choice, Note, Overrides
from chatbot.data.readers.cells import Row
from chatbot.data.readers.grids.signs import CLEAR_SIGN, PLAIN_SIGN, Signs
from chatbot.data.readers.grids.sums import Amounts, RunningSums, improbability, is_near_the_sum, partitions

SURE, LIKELY, POSSIBLE = 10, 7.5, 4.5
"""From LIKELY on, a row is a total. From POSSIBLE to SURE, the other reading is tried too."""
_LEAST_SHARE_THAT_ADDS_UP = 0.6
_MOST_ROUNDS = 8
_FEWEST_OF_A_CATEGORY = 3
_FEW_ROWS, _ROWS_TRIED_FIRST = 50, 2000


@dataclass(frozen=True)
class Total:
    """A row, and the records that it is the total of. All are given by their places in the data."""

    row: int
    block: Sequence[int]
    arithmetic: float = 0
    signs: float = 0
    adds_up: bool = True


@dataclass
class Search:
    """The search for one table's totals. `breaks` are rows without values at which a block may end, as headings."""

    data: list[Row]
    amounts: Sequence[Amounts]
    signs: Signs
    breaks: Collection[int]
    overrides: Overrides
    notes: list[Note]

    def totals(self) -> list[Total]:
        """Takes the best supported totals first, since those of a higher level add up only without them."""
        found: dict[int, Total] = {}
        kept: set[int] = set()
        for _ in range(_MOST_ROUNDS):
            evidence, best = max(self._candidates(found, kept), key=lambda pair: pair[0], default=(0, []))
            if evidence < POSSIBLE:
                break
            if self._accepts(evidence, best, "may be the sum of the rows beside it"):
                found |= {one.row: one for one in best}
            else:
                kept |= {one.row for one in best}
        found |= {one.row: one for one in self._that_do_not_add_up(found, kept)}
        in_order = (found[row] for row in sorted(found))
        return [replace(one, block=sorted(row for row in one.block if row not in found)) for one in in_order]

    def _accepts(self, evidence: float, totals: list[Total], what: str) -> bool:
        if evidence >= SURE:
            return True
        first = self.data[min(one.row for one in totals)]
        others = f", and so may {count(len(totals) - 1, 'other')}" * (len(totals) > 1)
        doubt = f"Row {first.number + 1} ({first.text!r}) {what}{others}."
        readings = "with that as a total, and not as data", "with that as data"
        choice = Choice(f"total in row {first.number + 1}", doubt, *readings)
        return self.overrides.takes_first(choice, self.notes, is_likely=evidence >= LIKELY)

    def _candidates(self, found: Collection[int], kept: set[int]) -> Iterator[tuple[float, list[Total]]]:
        """Sets of totals, each with its evidence. Totals above their blocks are found by going upward."""
        for order in (range(len(self.data)), range(len(self.data))[::-1]):
            rows = [row for row in order if row not in found and row not in self.breaks]
            if len(rows) < 2:
                return
            unworded = [row for row in rows if row not in self.signs.worded]
            sets = [*self.signs.alike(rows), *(one for a in self.amounts[:3] for one in partitions(a, unworded))]
            for members in dict.fromkeys(frozenset(one.intersection(rows) - kept) for one in sets):
                if self._is_worth_trying(members, order, found):
                    yield from self._weighed(list(self._adding_up(members, order, found)), len(members))
        for blocks in self.signs.across(rows[::-1]):
            if blocks and kept.isdisjoint(blocks):
                totals = [self._total(row, block) for row, block in blocks.items() if len(block) > 1]
                yield from self._weighed([one for one in totals if one and one.arithmetic > 0], len(blocks))

    def _weighed(self, totals: list[Total], tried: int) -> Iterator[tuple[float, list[Total]]]:
        """The totals together, if they are most of the rows that were tried. Otherwise those that need no others."""
        if totals and len(totals) >= _LEAST_SHARE_THAT_ADDS_UP * tried:
            yield self._evidence(totals) - 3 * (tried - len(totals)), totals
        elif clear := [one for one in totals if self._stands_alone(one, tried)]:
            yield self._evidence(clear), clear

    def _stands_alone(self, total: Total, tried: int) -> bool:
        """Whether a row is a total even if its like are not. Among many of those, some add up by chance."""
        is_one_of_few = tried <= _FEWEST_OF_A_CATEGORY and self.signs.is_marked(total.row)
        return (is_one_of_few or total.arithmetic >= SURE + math.log2(tried)) and self._evidence([total]) >= SURE

    def _is_worth_trying(self, members: Collection[int], order: range, found: Collection[int]) -> bool:
        """In a long table, a large set of rows is tried on the table's start first."""
        if len(members) <= _FEW_ROWS or len(order) <= _ROWS_TRIED_FIRST:
            return bool(members)
        start = order[:_ROWS_TRIED_FIRST]
        return 4 * len(list(self._adding_up(members, start, found))) >= sum(row in members for row in start)

    def _evidence(self, totals: list[Total]) -> float:
        signs = sum(one.signs for one in totals) / len(totals)
        evidence = signs + sum(one.arithmetic for one in totals)
        if len(totals) > 1:
            are_all_copies = all(len(one.block) == 1 for one in totals)
            has_records = sum(one.signs < -CLEAR_SIGN for one in totals) > len(totals) / 2
            return signs - 4 if are_all_copies or has_records else evidence + 2 * (signs > 0)
        (only,) = totals
        is_plain = self.signs.is_clear(only.row) or not self.signs.has_label(only.row)
        return evidence - 4 * (len(only.block) < (2 if is_plain else 3))

    def _adding_up(self, members: Collection[int], order: range, found: Collection[int]) -> Iterator[Total]:
        """Those members that are the sum of records which come just before them in this order."""
        records = [row for row in order if row not in members and row not in found and row not in self.breaks]
        sums, breaks, end = RunningSums(self.amounts, records), [0], 0
        last_end = None
        for before, row in itertools.pairwise([order[0], *order]):
            if self._is_break(before, row) and breaks[-1] != end and row not in members:
                breaks.append(end)
            # Only a marked row, such as a grand total, follows another total or is parted from its block by a heading.
            is_apart = end == last_end or (order.step < 0 and before in self.breaks and row > 0)
            is_candidate = row in members and (
                self.signs.is_marked(row) or not is_apart or self._is_parent(row, before)
            )
            if is_candidate and (total := self._best_block(row, records, end, breaks, sums)):
                last_end = end
                yield total
            if end < len(records) and records[end] == row:
                end += 1
            elif breaks[-1] != end:
                breaks.append(end)

    def _is_parent(self, row: int, before: int) -> bool:
        return self.signs.indents[row] < self.signs.indents[before]

    def _is_break(self, before: int, row: int) -> bool:
        has_gap = abs(self.data[row].number - self.data[before].number) > 1
        return has_gap or before in self.signs.worded or self.signs.indents[row] != self.signs.indents[before]

    def _best_block(self, row: int, records: list[int], end: int, breaks: list[int], sums: RunningSums) -> Total | None:
        is_marked, found = self.signs.is_marked(row), []
        starts = [*sums.starts_among(breaks, row, end, may_be_rounded=is_marked)]
        starts += sums.starts_anywhere(row, end) if is_marked else []
        for start in dict.fromkeys(starts):
            if total := self._total(row, records[start:end]):
                is_arbitrary = start not in breaks
                found.append(replace(total, arithmetic=total.arithmetic - 4 * is_arbitrary))
        best = max(found, key=lambda one: one.arithmetic + one.signs, default=None)
        return best if best and (best.arithmetic >= 0 or best.signs >= PLAIN_SIGN) else None

    def _total(self, row: int, block: list[int]) -> Total | None:
        bits = improbability(self.amounts, row, block, may_be_rounded=self.signs.is_marked(row))
        if bits is None:
            return None
        return Total(row, block, max(bits, 0) if self.signs.is_clear(row) else bits, self.signs.weight(row, block))

    def _that_do_not_add_up(self, found: dict[int, Total], kept: set[int]) -> Iterator[Total]:
        """The rows that say that they are totals, though no block has their sum."""
        parents = set(filter(self.signs.heads_indented_rows, range(len(self.data))))
        named = sorted((self.signs.formulas | self.signs.worded | parents) - found.keys() - kept - set(self.breaks))
        not_records = {*found, *named, *self.breaks}
        records = [row for row in range(len(self.data)) if row not in not_records]
        has_fellows = any(row in self.signs.worded for row in found)
        weighed = []
        for row in named if records else ():
            # Among a great many, each compared with all the records would take minutes.
            is_at_an_end = len(named) <= _FEW_ROWS and not records[0] < row < records[-1]
            total = self._nearest(row, records if is_at_an_end else [], not_records)
            weighed.append((self._evidence_without_sum(total, has_fellows=has_fellows), total))
        unlikely = sum(evidence < LIKELY for evidence, _ in weighed)
        if unlikely > max(_FEWEST_OF_A_CATEGORY, (1 - _LEAST_SHARE_THAT_ADDS_UP) * len(self.signs.worded)):
            # The word is one of a column's values, as it is for eclipses or for damage.
            weighed = [(evidence, one) for evidence, one in weighed if one.row in self.signs.formulas]
        for least, most in ((SURE, math.inf), (LIKELY, SURE), (POSSIBLE, LIKELY)):
            totals = [one for evidence, one in weighed if least <= evidence < most]
            if totals and self._accepts(least, totals, "may be a total, though the rows beside it do not add up to it"):
                yield from totals

    def _nearest(self, row: int, records: list[int], not_records: set[int]) -> Total:
        """The row with the block whose sum comes closest: the run before it, or after it, or these `records`."""
        runs = (range(row - 1, -1, -1), range(row + 1, len(self.data)))
        blocks = [list(itertools.takewhile(lambda other: other not in not_records, run)) for run in runs]
        blocks.append(records)
        column = next((one for one in self.amounts if one.values[row]), self.amounts[0])
        block = min(
            filter(None, blocks), key=lambda rows: abs(sum(column.parts(rows)) - column.values[row]), default=[]
        )
        return Total(row, block, adds_up=False)

    def _evidence_without_sum(self, total: Total, *, has_fellows: bool) -> float:
        row, block = total.row, total.block
        if row in self.signs.formulas:
            return SURE
        if not block or not any(column.values[row] for column in self.amounts) or self.signs.as_a_record(row, block):
            return 0
        is_near = any(is_near_the_sum(column, row, block) for column in self.amounts)
        if row not in self.signs.worded:
            return LIKELY if is_near else 0
        other_signs = self.signs.weight(row, block) - (CLEAR_SIGN if row in self.signs.only_worded else PLAIN_SIGN)
        if not (is_near or other_signs or row in self.signs.only_worded):
            return 0
        is_close = any(is_near_the_sum(column, row, block, 1.01) for column in self.amounts)
        support = [is_near, is_close, other_signs > 0, has_fellows, row in self.signs.only_worded]
        return 2 + 3 * sum(support)
