"""Whether a figure stands beside the labels of the cell that holds it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from chatbot.common.tabular import rounded
from chatbot.verify import words
from chatbot.verify.cells import Cell, Sheet
from chatbot.verify.labels import Label, name_terms
from chatbot.verify.mentions import Mention
from chatbot.verify.signs import fault_of_sign, fault_of_unit

_MOST_CELLS_TRIED = 200
_MOST_ROWS_UNNAMED = 12


class Placing:
    """Holds all the mentions of one answer to their cells together, since a label may belong to the next figure."""

    def __init__(self, mentions: Sequence[Mention], answer: str) -> None:
        self._answer = answer
        self._named: dict[tuple[Sheet, int], list[Label]] = {}
        self._ranked = {mention: sorted(mention.cells, key=mention.fit, reverse=True) for mention in mentions}
        self._likeliest = {mention: cells[0] for mention, cells in self._ranked.items() if cells}

    def cell_of(self, mention: Mention) -> tuple[Cell | None, str]:
        """The cell that it states. If it fits none, the reason why it does not fit the likeliest."""
        faults = []
        for cell in self._ranked[mention][:_MOST_CELLS_TRIED]:
            fault = (
                fault_of_sign(mention, cell)
                or fault_of_unit(mention.figure, cell)
                or next(self._faults_of_label(mention, cell), "")
            )
            if not fault:
                return cell, ""
            faults.append(fault)
        return None, next(iter(faults), "")

    def labels_named(self, sheet: Sheet, axis: int) -> list[Label]:
        """The labels of an axis that the answer may name anywhere."""
        if (sheet, axis) not in self._named:
            labels = sheet.labels(axis)
            self._named[sheet, axis] = [label for label in labels if label.is_name or label.spans(self._answer)]
        return self._named[sheet, axis]

    def sole_row(self, mention: Mention, sheets: Sequence[Sheet]) -> Label | None:
        """The row that its clause names before it, if that names just one."""
        rows = {row.text: row for sheet in sheets if sheet.rows for row in self.labels_named(sheet, 0)}
        named = [row for row in rows.values() if row.spans(mention.nearby.clause)]
        return named[0] if len(named) == 1 and named[0].spans(mention.words_before) else None

    def _faults_of_label(self, mention: Mention, cell: Cell) -> Iterator[str]:
        for other in (*self._misplaced_at(mention, cell), *self._exchanged_with(mention, cell)):
            yield (
                f"{mention.figure.text} is given for {other.place or other.name}, but the result has "
                f"{rounded(other.value)} there; {mention.figure.text} is that of {cell.place or cell.name}"
            )
        if _is_unnamed(mention, cell, are_rows_named=bool(self.labels_named(cell.sheet, 0))):
            yield f"{mention.figure.text} is in no row or column that its sentence names"

    def _misplaced_at(self, mention: Mention, cell: Cell) -> Iterator[Cell]:
        """The cells of its own row or column in whose place the figure stands."""
        for axis, own in enumerate(cell.at):
            for rival in (label for label in self.labels_named(cell.sheet, axis) if label != own):
                other = cell.beside(axis, rival)
                if other and self._belongs_to(mention, cell, other, axis):
                    yield other
            usual = self._usual_label(mention, cell.sheet, axis)
            if usual and usual != own and (other := cell.beside(axis, usual)) and other not in mention.cells:
                yield other

    def _usual_label(self, mention: Mention, sheet: Sheet, axis: int) -> Label | None:
        """The label that most figures in its column of a table have, whatever words the column's heading has."""
        if mention.statement.kind != "row":
            return None
        column = [cell for one, cell in self._likeliest.items() if one.table_column == mention.table_column]
        labels = Counter(cell.at[axis] for cell in column if cell.sheet is sheet)
        usual = [label for label, times in labels.most_common(2) if times > max(len(column) / 2, 1)]
        return usual[0] if len(usual) == 1 and sheet.rows else None

    def _exchanged_with(self, mention: Mention, cell: Cell) -> Iterator[Cell]:
        """The cells of other results whose figures stand by this one's labels, while it stands by theirs."""
        for partner, other in self._likeliest.items():
            is_elsewhere = other.sheet is not cell.sheet and other not in mention.cells and cell not in partner.cells
            if is_elsewhere and None not in (cell.number, other.number):
                own, theirs = mention.fit(cell), partner.fit(other)
                if not (own[1] or theirs[1]) and mention.fit(other)[1] and partner.fit(cell)[1]:
                    yield other

    def _belongs_to(self, mention: Mention, cell: Cell, other: Cell, axis: int) -> bool:
        """Whether the prose gives the figure for the other cell, which differs from its own on one axis."""
        own, rival = cell.at[axis], other.at[axis]
        if other in mention.cells or (cell.number is None) != (other.number is None):
            return False
        is_nearer = mention.nearness(rival, own) > mention.nearness(own, rival)
        partners = [one for one, likeliest in self._likeliest.items() if likeliest is other]
        for partner in partners:
            is_partner_nearer = partner.nearness(own, rival) > partner.nearness(rival, own)
            if (
                partner.statement is mention.statement
                and (swapped := _is_swapped(mention, own, partner, rival)) is not None
            ):
                return swapped
            if is_nearer and is_partner_nearer:
                return True
        if not is_nearer or cell.number is None:
            return False
        in_clause = rival.share_named(mention.nearby.clause, own) == 1
        # A model that named the cell meant it, unless it wrote another row's very label beside it.
        if mention.is_filled_in and (not in_clause or own.is_name or rival.is_name):
            return False
        if own.is_name or rival.is_name:
            # A share is "of" some other column, and a name in the script's words may be said in others.
            is_unnamed = not own.share_named(mention.nearby.statement, rival)
            is_taken = any(one.statement is mention.statement or one.fit(other)[1] for one in partners)
            return in_clause and is_unnamed and not is_taken and mention.figure.unit != "%"
        if in_clause:
            return mention.statement.kind == "row" or not any(
                partner.statement is mention.statement for partner in partners
            )
        is_only_in_context = not rival.share_named(mention.nearby.before, own)
        return not partners and not (is_only_in_context and own.share_named(mention.nearby.statement, rival))


def _is_swapped(mention: Mention, own: Label, partner: Mention, rival: Label) -> bool | None:
    """Whether two figures of a statement stand in another order than their labels. None unless it names both."""
    text = mention.statement.text
    if mention.statement.kind == "row" or min(own.share_named(text, rival), rival.share_named(text, own)) < 1:
        return None
    pairs = ((mention, own, rival), (partner, rival, own))
    if all(one.nearness(label, other)[0] > one.nearness(other, label)[0] for one, label, other in pairs):
        return False
    first, second = (own, rival) if mention.figure.start < partner.figure.start else (rival, own)
    return min(first.places(text, second), default=0) > max(second.places(text, first), default=len(text))


def _is_unnamed(mention: Mention, cell: Cell, *, are_rows_named: bool) -> bool:
    """Whether nothing ties a typed figure to its row or its column. A column's greatest and least need no row."""
    if len(cell.at) < 2 or not cell.at[0].text or mention.is_filled_in:
        return False
    prose = f"{mention.nearby.statement} {mention.nearby.context}"
    if any(label.spans(prose) or (label.is_name and name_terms(label.text) & name_terms(prose)) for label in cell.at):
        return False
    column = cell.column()
    is_said_to_be_extreme = are_rows_named or any(
        one.search(prose) for one in (words.GREATEST, words.LEAST, words.LEVEL)
    )
    if len(column) < 2 or (cell.number in (min(column), max(column)) and is_said_to_be_extreme):
        return False
    # A long table holds many numbers by chance.
    return len(column) > _MOST_ROWS_UNNAMED or not are_rows_named
