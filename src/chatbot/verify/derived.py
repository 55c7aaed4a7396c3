"""Bears out a figure that is in no cell: as a limit on one, or by redoing arithmetic that a model did in its head."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from chatbot.common.tabular import rounded
from chatbot.verify import words
from chatbot.verify.cells import Cell
from chatbot.verify.figures import Figure, figures_in
from chatbot.verify.grounds import Grounds
from chatbot.verify.labels import Label, name_terms
from chatbot.verify.mentions import Mention
from chatbot.verify.statements import Statement

_TIMES = ("times", "x", "×", "mal", "veces", "fois", "fold")
_PERIODS = (12, 52)
_MOST_OPERANDS = 6
_NEAR_A_LIMIT = 0.1


@dataclass(frozen=True)
class Operand:
    """A figure that was borne out, from which others may have been worked out. One from a source has no cell."""

    statement: Statement
    value: float
    source: str | None
    cell: Cell | None = None


def cell_within_limit(mention: Mention, grounds: Grounds) -> Cell | None:
    """For "p < 0.001" and "over 1,200": a cell on that side of the limit, which is named or is near it."""
    before = mention.words_before.rstrip(" *")
    is_below = before.endswith(("<", "≤", "&lt;")) or words.ends_with(before, words.BELOW)
    if not (is_below or before.endswith((">", "≥", "&gt;")) or words.ends_with(before, words.ABOVE)):
        return None
    cells = [cell for cell in grounds.cells.all if cell.amount is not None]
    last_word = name_terms(" ".join(before.split()[-2:]))
    named = [cell for cell in cells if len(cell.at) == 1 and cell.path and name_terms(cell.path[-1]) & last_word]
    named = named or [
        cell for cell in cells if name_terms(cell.name) & name_terms(before) and max(mention.fit(cell)) > 0.5
    ]
    limit = abs(mention.figure.value)
    for cell in named or cells:
        size = abs(cell.number or 0)
        size *= 100 if mention.figure.unit == "%" and size <= 1 else 1
        is_near = abs(size - limit) <= _NEAR_A_LIMIT * limit
        # A lone p-value needs no name.
        is_meant = is_near or (is_below and (bool(named) or (len(cells) == 1 and limit < 1)))
        if (size <= limit) == is_below and is_meant:
            return cell
    return None


def derivation(
    mention: Mention, statements: Sequence[Statement], operands: Sequence[Operand], grounds: Grounds, row: Label | None
) -> tuple[str, str | None] | None:
    """The calculation that gives the figure, and the source of what it starts from. It must involve the `row`."""
    near = _near(mention, statements, operands)
    near += _in_named_rows(mention, near, grounds)
    is_from_sources = any(one.cell is None for one in near)
    is_a_comparison = any(cue.search(mention.nearby.before) for cue in (words.COMPARES, words.NEGATIVE, words.RISES))
    own = {rounded(float(one.value)) for one in near if one.cell and one.cell.at[0].text == (row and row.text)}
    if not near or not (is_from_sources or is_a_comparison or mention.figure.unit == "%"):
        return None
    asked = [one.value for text in grounds.said[:1] for one in figures_in(text)] if is_from_sources else []
    numbers = list(dict.fromkeys([*(one.value for one in near), *asked]))
    columns = [one.cell.column() for one in near if one.cell and len(one.cell.at) > 1]
    figure, clause = mention.figure, mention.nearby.clause
    # Only a change or a difference has a sign. A share, a sum or a lead has none.
    if figure.sign < 0 and not any(cue.search(clause) for cue in (words.SIGNED, words.FALLS, words.DIFFERS)):
        return None
    for value, written in _calculations(figure, numbers, columns, may_multiply=is_from_sources):
        is_about_its_row = row is None or is_from_sources or not own.isdisjoint(written.split())
        if is_about_its_row and value and figure.states(value) and figure.sign * value >= 0:
            return written, near[0].source
    return None


def _near(mention: Mention, statements: Sequence[Statement], operands: Sequence[Operand]) -> list[Operand]:
    """Those of its own statement, then of the two before it and the two after."""
    prose = [one for one in statements if one.kind != "heading" or one is mention.statement]
    place = prose.index(mention.statement)
    around = [prose[place], *prose[max(place - 2, 0) : place][::-1], *prose[place + 1 : place + 3]]
    near = [one for statement in around for one in operands if one.statement is statement and abs(one.value) < 1e100]
    return near[:_MOST_OPERANDS]


def _in_named_rows(mention: Mention, near: list[Operand], grounds: Grounds) -> list[Operand]:
    """If its statement names up to three rows, their cells, though it may not state them."""
    found = []
    for sheet in grounds.cells.sheets:
        rows = [row for row in sheet.rows if row.spans(mention.statement.text)]
        columns = {one.cell.at[-1] for one in near if one.cell and one.cell.sheet is sheet}
        for at, cell in sheet.cells.items() if 0 < len(rows) <= 3 else ():
            if at[0] in rows and (at[-1] in columns or not columns) and cell.amount is not None:
                found.append(Operand(mention.statement, cell.amount, cell.task, cell))
    return found


def _calculations(
    figure: Figure, numbers: list[float], columns: Sequence[Sequence[float]], *, may_multiply: bool
) -> Iterator[tuple[float, str]]:
    """Only those that give the figure's kind of number, since each one more is a chance of a false match."""
    is_share, is_ratio = figure.unit == "%", figure.unit in _TIMES
    totals = list(dict.fromkeys(float(sum(column)) for column in columns))
    for first, second in itertools.permutations(numbers, 2):
        one, other = rounded(float(first)), rounded(float(second))
        if not is_ratio:
            yield first - second, f"{one} - {other}"
            yield first + second, f"{one} + {other}"
        if second and (is_share or is_ratio):
            yield first / second * (100 if is_share else 1), f"{one} / {other}"
        if second and is_share:
            yield (first / second - 1) * 100, f"{one} / {other} - 1"
        if may_multiply and not is_share:
            yield first * second, f"{one} × {other}"
    for number in numbers:
        if is_share:
            yield from (
                (100 * number / total, f"{rounded(float(number))} / {rounded(total)}") for total in totals if total
            )
        elif may_multiply:
            yield from ((number * periods, f"{rounded(float(number))} × {periods}") for periods in _PERIODS)
    if not is_share and not is_ratio:
        yield from ((total, "the sum of its column") for total in totals)
        yield from ((max(one) - min(one), f"{rounded(max(one))} - {rounded(min(one))}") for one in columns if one)
        yield sum(numbers) * (len(numbers) > 2), " + ".join(rounded(float(number)) for number in numbers)
