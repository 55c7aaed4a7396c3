"""Binds each figure of an answer to a cell, a calculation or a quotation, and finds what else has no grounds."""

import re
from collections.abc import Iterator

from chatbot.common.tabular import MOST_DECIMALS, rounded
from chatbot.models import Claim, Support
from chatbot.verify import derived, remarks, units, words
from chatbot.verify.bound import Bound, Fault, as_claim
from chatbot.verify.cells import Cell
from chatbot.verify.citing import Citing
from chatbot.verify.derived import Operand
from chatbot.verify.figures import Figure, KnownFigures, figures_in
from chatbot.verify.formulas import Filled, Formula, fill
from chatbot.verify.grounds import Grounds
from chatbot.verify.labels import label_of, name_terms
from chatbot.verify.mentions import Mention
from chatbot.verify.placing import Placing
from chatbot.verify.rankings import faults_of_order
from chatbot.verify.signs import says_its_sign_twice
from chatbot.verify.statements import statement_at, statements_in

_CONVERSIONS = {0, 1, 2, 3, 4, 6, 7, 10, 12, 24, 52, 60, 100, 360, 365, 1000, 3600, 1e6, 1e9}
"""Numbers that a calculation may use though no source has them."""
_UNROUNDED = re.compile(rf"[\d,]+\.\d{{{MOST_DECIMALS + 1},}}(?![\deE])")


def bind(reply: str, grounds: Grounds, *, has_formulas: bool = True) -> Bound:
    """Double braces are filled in only if the model was told of them. Otherwise they may be a template's."""
    filled = fill(reply, grounds.cells, has_sources=bool(grounds.documents)) if has_formulas else Filled(reply, [], [])
    return _Binder(filled, grounds).bind()


class _Binder:
    def __init__(self, filled: Filled, grounds: Grounds) -> None:
        self._grounds = grounds
        self._filled = filled
        self._text = self._filled.text
        self._statements = statements_in(self._text)
        self._citing = Citing(self._filled, self._statements, grounds.documents)
        self._figures = list(self._figures_mentioned())
        self._names = list(self._names_mentioned())
        self._placing = Placing([*self._figures, *self._names], self._text)
        self._operands: list[Operand] = []
        self._bound = Bound(self._text)

    def bind(self) -> Bound:
        bound = self._bound
        # The figures that are in the grounds come first, since the others may be worked out from them.
        for mention in [mention for mention in self._figures if not self._bind_directly(mention)]:
            self._bind_otherwise(mention)
        for mention in self._names:
            cell, why = self._placing.cell_of(mention)
            bound.stated += [cell] if cell else []
            bound.faults += [] if cell else [Fault(why, mention.figure.end)]
        for found in self._citing.other_claims():
            if isinstance(found, Fault):
                bound.faults.append(found)
            else:
                bound.claims.append(found)
        self._check_words()
        return bound

    def _formula_of(self, figure: Figure) -> Formula | None:
        return next((one for one in self._filled.formulas if one.start < figure.end and figure.start < one.end), None)

    def _figures_mentioned(self) -> Iterator[Mention]:
        failed = [Figure("?", one.start, one.end) for one in self._filled.formulas if one.fault]
        for figure in [*figures_in(self._text), *failed]:
            formula, statement = self._formula_of(figure), statement_at(self._statements, figure.start)
            if statement and not formula:
                yield Mention(figure, statement, self._grounds.cells.stated_by(figure))
            elif statement and formula and not isinstance(formula.value, str):
                yield Mention(figure, statement, formula.cells if formula.is_one_cell else [], is_filled_in=True)

    def _names_mentioned(self) -> Iterator[Mention]:
        """Where the answer first has each single value that is a text, such as a name or a date."""
        for cell in self._grounds.cells.fields.cells.values():
            spans = label_of(cell.value).spans(self._text) if isinstance(cell.value, str) else []
            if spans and cell.number is None and (statement := statement_at(self._statements, spans[0][0])):
                yield Mention(Figure(self._text[slice(*spans[0])], *spans[0]), statement, [cell])

    def _bind_directly(self, mention: Mention) -> bool:
        """Binds a figure to a formula, a cell or a quotation, if it can."""
        formula = self._formula_of(mention.figure)
        if formula and not formula.is_one_cell:
            self._bind_formula(mention, formula)
            return True
        cell, _ = self._placing.cell_of(mention)
        is_cited = bool(self._citing.cited_for(mention))
        may_be_quoted = not formula and (is_cited or not (cell or self._grounds.asked.has(mention.figure)))
        if may_be_quoted and (found := self._citing.quotation_for(mention)):
            self._claim(mention, "quoted", found.page.name, found.text)
            self._operands.append(Operand(mention.statement, mention.figure.value, found.page.name))
            return True
        if cell:
            self._bind_cell(mention, cell)
        return cell is not None

    def _bind_cell(self, mention: Mention, cell: Cell) -> None:
        self._claim(mention, "computed", cell.task, cell.place)
        self._bound.stated.append(cell)
        self._operands.append(Operand(mention.statement, cell.number or 0, cell.task, cell))
        if not mention.is_filled_in and len(self._grounds.cells.all) > 1 and not any(mention.fit(cell)):
            self._bound.own_remarks.append(mention.statement.text)  # No word of it says which cell it means.
        digits = _UNROUNDED.search(self._text, mention.figure.start, mention.figure.end)
        if says_its_sign_twice(mention):
            self._bound.edits.append((mention.figure.start, mention.figure.start + 1, ""))
        if digits and not mention.is_filled_in and cell.task not in self._grounds.rounding_tasks:
            self._bound.edits.append((*digits.span(), rounded(float(digits[0].replace(",", "")))))

    def _bind_formula(self, mention: Mention, formula: Formula) -> None:
        """The numbers that the model typed into a calculation must be in the grounds too, on any page."""
        grounds = self._grounds
        unheld = [number for number in formula.numbers if not grounds.has_operand(number)]
        if formula.cells or len(unheld) < len(formula.numbers):
            unheld = [number for number in unheld if number not in _CONVERSIONS]
        if formula.fault or unheld:
            self._fail(mention, formula.fault or f"{formula.written} uses {unheld[0]}, which no result or source has")
            return
        row = self._placing.sole_row(mention, grounds.cells.sheets)
        rows = {cell.at[0].text for cell in formula.subject if cell.sheet.rows}
        if row and len(rows) == 1 and row.text not in rows:
            self._fail(mention, f"{mention.figure.text} is given for {row.text}, but is worked out for {rows.pop()}")
            return
        sources = [cell.task for cell in formula.cells] or [
            p.document.name for p in self._citing.pages_for(mention)[:1]
        ]
        source = ", ".join(dict.fromkeys(sources)) or None
        self._claim_calculation(mention, formula.written, source)
        self._bound.stated += formula.cells
        self._operands.append(Operand(mention.statement, formula.value, source))

    def _bind_otherwise(self, mention: Mention) -> None:
        """For a figure that is in no fitting cell or quotation."""
        grounds, figure = self._grounds, mention.figure
        is_no_claim = self._is_asked(mention) or remarks.is_part_of_a_name(figure, mention.statement, grounds)
        if is_no_claim or self._bind_to_earlier_claim(mention):
            return
        _, misfit = self._placing.cell_of(mention)
        # With this many digits, it did not equal another row's cell by chance.
        is_telling = len(re.sub(r"\D", "", figure.text).strip("0")) > 2 or re.search(r"\d[.,]\d", figure.text)
        row = self._placing.sole_row(mention, grounds.cells.sheets)
        if cell := derived.cell_within_limit(mention, grounds):
            self._claim(mention, "computed", cell.task, cell.place)
            self._bound.stated.append(cell)
        elif remarks.is_customary(figure, mention.statement):
            return
        elif misfit and is_telling:
            self._fail(mention, misfit)
        elif calculation := derived.derivation(mention, self._statements, self._operands, grounds, row):
            self._claim_calculation(mention, *calculation)
        elif self._is_misplaced(mention) or not self._is_counted(mention):
            self._leave_unbound(mention, misfit)

    def _leave_unbound(self, mention: Mention, misfit: str) -> None:
        """A figure that nothing bears out is a fault, unless a script printed it or it is an aside."""
        figure, cited = mention.figure, self._citing.cited_for(mention)
        if not misfit and (task := self._grounds.printer_of(figure)):
            self._claim(mention, "computed", task, "printed")
            self._bound.only_printed.append(figure.text)
        elif cited:
            names, clause = " ".join(one.name for one in cited), as_claim(mention.nearby.clause)
            self._fail(mention, misfit or f"{names} does not give {figure.text} as in “{clause}”")
        elif self._is_aside(mention):
            self._claim(mention, "none", None, "")
        else:
            self._fail(mention, misfit or f"{figure.text} is in no result or source")

    def _is_misplaced(self, mention: Mention) -> bool:
        """Whether a figure that fits no cell is about one that has its size, rather than equal to it by chance."""
        cells = self._grounds.cells
        is_named = any(mention.fit(cell)[1] for cell in mention.cells) or self._placing.sole_row(mention, cells.sheets)
        return bool(mention.cells) and (bool(is_named) or len(cells.all) == 1)

    def _is_aside(self, mention: Mention) -> bool:
        """Unless it is advice, a figure is no aside in an answer's first sentence, or before any result is stated."""
        statement = mention.statement
        has_answered = not self._grounds.cells.all or any(
            one.statement.start < statement.start for one in self._operands
        )
        is_first = statement is next((one for one in self._statements if one.kind != "heading"), None)
        is_advice = remarks.is_advice(statement, mention.figure.start) and bool(
            self._operands or self._grounds.is_empty
        )
        return is_advice or (
            has_answered and not is_first and remarks.is_aside(mention.figure, statement, self._grounds)
        )

    def _is_asked(self, mention: Mention) -> bool:
        """Whether it repeats a figure of the user's. "Six years" does not bear out a source's "6 days"."""
        unit = mention.figure.unit
        is_other_unit = units.is_measure(unit) and not name_terms(unit) <= name_terms(" ".join(self._grounds.said))
        if mention.figure.sign < 0 and not self._grounds.has_as_negative(mention.figure):
            return False
        return self._grounds.asked.has(mention.figure) and not (is_other_unit and self._citing.cited_for(mention))

    def _is_counted(self, mention: Mention) -> bool:
        """Whether it is a number of rows, part of a source's title or today's date, or stands around the results."""
        figure, grounds = mention.figure, self._grounds
        if figure.sign < 0 and not grounds.has_as_negative(figure):
            return False
        if figure.text.isdigit():
            is_a_length = figure.unit.isalpha() and int(figure.text) in grounds.cells.lengths
            if is_a_length or KnownFigures(one.title for one in grounds.documents).has(figure):
                return True
        return not self._citing.cited_for(mention) and (grounds.counted.has(figure) or grounds.is_today(figure))

    def _bind_to_earlier_claim(self, mention: Mention) -> bool:
        """Takes over a calculation that code did for a task's own text, or a quotation that it found for it."""
        terms = name_terms(mention.nearby.statement)
        for claim in self._grounds.earlier_claims:
            is_same = claim.figure is not None and KnownFigures([claim.figure]).has(mention.figure)
            if is_same and claim.is_calculation:
                self._claim_calculation(mention, claim.basis.removesuffix(f" = {claim.figure}"), claim.source)
                return True
            if is_same and claim.support == "quoted" and name_terms(claim.text) <= terms:
                self._claim(mention, "quoted", claim.source, claim.basis)
                return True
        return False

    def _check_words(self) -> None:
        bound, grounds = self._bound, self._grounds
        for statement, reason in faults_of_order(self._statements, grounds.cells.sheets, self._text):
            bound.faults.append(Fault(reason))
            bound.claims.append(Claim(text=as_claim(statement.text), source=None, support="none"))
        bound.faults += filter(None, [self._fault_of_yes_or_no()])
        for statement in self._statements:
            names = remarks.unknown_names(statement, grounds, self._text)
            bound.unknown_names += names
            bound.faults += [Fault(f"no result has {name}") for name in names if name in grounds.data_values]
            if statement.kind != "heading" and (names or remarks.has_own_words(statement, grounds)):
                bound.own_remarks.append(statement.text)
            bound.causes += filter(None, [remarks.unfound_cause(statement, grounds)])

    def _fault_of_yes_or_no(self) -> Fault | None:
        cells, opening = self._grounds.cells.all, self._text.lstrip("*_ ")
        if len(cells) != 1 or not isinstance(cells[0].value, bool):
            return None
        said = (words.NO if cells[0].value else words.YES).match(opening)
        is_a_reply = said and opening[said.end() :].lstrip("*")[:1] in ",.!:"
        return (
            Fault(f"it says “{said[0]}”, but the result is {rounded(cells[0].value)}") if said and is_a_reply else None
        )

    def _claim(self, mention: Mention, support: Support, source: str | None, basis: str) -> None:
        text = as_claim(mention.statement.text if mention.statement.kind == "row" else mention.nearby.clause)
        self._bound.claims.append(
            Claim(text=text, source=source, support=support, figure=mention.figure.text, basis=basis)
        )
        self._citing.mark_judged(mention)

    def _claim_calculation(self, mention: Mention, written: str, source: str | None) -> None:
        self._claim(mention, "computed", source, f"{written} = {mention.figure.text}")

    def _fail(self, mention: Mention, reason: str) -> None:
        cited = (page.name for one in self._citing.cited_for(mention) for page in one.pages)
        self._claim(mention, "none", next(cited, None), "")
        end = mention.figure.end
        self._bound.faults.append(
            Fault(reason, end + self._text.startswith("`", end), is_misplaced=self._is_misplaced(mention))
        )
