"""Has a small model answer a short question about documents by pointing: at words, at figures, and at an operation.

It misreads tables, turns subtractions round and cannot add. So a grammar holds it to what the text has, and code
writes the calculation.
"""

import functools
import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from chatbot.common.numbers import readings
from chatbot.common.passages import is_common, terms_of
from chatbot.common.sentences import sentence_with
from chatbot.common.tabular import readable
from chatbot.data.readers.grids.total_words import is_label_of_total
from chatbot.llm.grammars import any_of, span_rules
from chatbot.tools.facts.named_cells import Layout, NamedCell
from chatbot.verify.figures import CURRENCIES, figures_in
from chatbot.verify.formulas import fill
from chatbot.verify.grounds import Grounds

NOT_STATED = "not stated"
_OF_TWO: dict[str, Callable[[str, str], str]] = {
    "change": lambda old, new: f"{new} - {old}",
    "percent change": lambda old, new: f"({new} - {old}) / {old.replace('-', '')} * 100",
    "difference": lambda first, second: f"{first} - {second}",
    "percent of": lambda part, whole: f"{part} / {whole} * 100",
    "ratio": lambda first, second: f"{first} / {second}",
}
_OF_SEVERAL = ("total", "average", "highest", "lowest")
_CONVERSIONS = ("1", "2", "3", "4", "12", "52", "100", "365")
_RULES = rf"""
root ::= "words\n" span | "{NOT_STATED}" | calculation
calculation ::= "figure" fact | {any_of(_OF_TWO)} fact fact | {any_of(_OF_SEVERAL)} fact{{1,12}} | formula
formula ::= "formula" fact{{1,5}} "\n= " term (operator term){{1,6}}
term ::= number | "(" number (operator number){{1,5}} ")"
operator ::= " + " | " - " | " * " | " / "
"""
_DIGITS = re.compile(r"\d(?:[\d.,' ]*\d)?")
_NUMBER = re.compile(r"[\d.]+")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")


@dataclass(frozen=True)
class Fact:
    """A figure as the document writes it. One from a table has its `cell`."""

    label: str
    text: str
    value: float
    unit: str = ""
    cell: NamedCell | None = None

    @property
    def number(self) -> str:
        digits = readable(self.value).replace(",", "")
        return f"({digits})" if self.value < 0 else digits

    @property
    def year(self) -> str:
        years = _YEAR.findall(self.cell.column) or _YEAR.findall(self.cell.row) if self.cell else []
        return max(years or _YEAR.findall(self.label), default="")


@dataclass(frozen=True)
class Finding:
    """An answer, and the sentences or cells that it rests on. `calculation` is how code worked it out, if it did."""

    answer: str
    quotations: list[str]
    calculation: str = ""


class Pointing:
    """What a model may point at in a text, and what its reply then means."""

    def __init__(self, layout: Layout, question: str) -> None:
        self._layout = layout
        self._question = question
        self._in_prose = {figure.text: figure for figure in figures_in(layout.prose) if figure.ranges}
        self._in_tables = {f"Table: {one.row} | {one.column} = {one.text}": one for one in layout.cells}

    @property
    def grammar(self) -> str:
        spans = span_rules(self._layout.text)
        kinds = [any_of(self._in_tables)] if self._in_tables else []
        kinds += [f'"Text: " [^=\\n]{{2,100}} " = " {any_of(self._in_prose)}'] if self._in_prose else []
        if not kinds:
            return f'root ::= "words\\n" span | "{NOT_STATED}"\n{spans}'
        numbers = any_of(self._numbers)
        return f'{_RULES}fact ::= "\\n" ({" | ".join(kinds)})\nnumber ::= {numbers}\n{spans}'

    @property
    def _numbers(self) -> list[str]:
        """What a formula may have."""
        figures = [one for one in figures_in(f"{self._layout.text}\n{self._question}") if one.ranges]
        sizes = [abs(one.value) for one in figures] + [abs(one.value) / 100 for one in figures if one.unit == "%"]
        return [*(readable(size).replace(",", "") for size in sizes), *_CONVERSIONS]

    def finding(self, reply: str) -> Finding | None:
        """None if the reply points at nothing in the text."""
        operation, *lines = reply.splitlines() or [""]
        if operation == "words" and lines and lines[0] and lines[0] in self._layout.text:
            return Finding(lines[0], [self._quotation(lines[0])])
        # A cell counts once, but prose may well have one amount twice.
        lines = [line for place, line in enumerate(lines) if line not in self._in_tables or line not in lines[:place]]
        facts = [fact for fact in map(self._fact, lines) if fact and not math.isnan(fact.value)]
        formula = lines[-1].removeprefix("= ") if operation == "formula" and lines else ""
        is_sound = len(facts) == len(lines) - bool(formula) and set(_NUMBER.findall(formula)) <= set(self._numbers)
        facts = facts[::-1] if operation == "percent of" and self._is_total_then_part(facts) else facts
        value = _value(operation, facts, formula) if facts and is_sound else None
        if value is None:
            return None
        quotations = [_cell(one.cell) if one.cell else self._quotation(one.text, one.label) for one in facts]
        if operation not in (*_OF_TWO, "total", "average", "formula") or "{{" not in value:
            return Finding(value, quotations)
        filled = fill(value, Grounds([]).cells)
        if not filled.formulas or filled.formulas[0].fault:
            return None
        return Finding(filled.text, list(dict.fromkeys(quotations)), filled.formulas[0].written)

    def rows_passed_over(self, finding: Finding) -> list[str]:
        """The rows that the question names in full, and that a finding from a table has no part of."""
        if not any(_cell(cell) in finding.quotations for cell in self._layout.cells):
            return []
        asked, used = set(terms_of(self._question)), set(terms_of(" ".join([finding.answer, *finding.quotations])))
        rows = {cell.row: set(terms_of(cell.row)) for cell in self._layout.cells}
        return [row for row, terms in rows.items() if terms and terms <= asked and not terms & used]

    def _is_total_then_part(self, facts: list[Fact]) -> bool:
        """Whether the first is labelled as a total, and the second is a smaller figure in a row above it."""
        cells = [one.cell for one in facts if one.cell]
        if len(cells) != 2 or not is_label_of_total(cells[0].row.partition(" ")[0]):
            return False
        total, part = map(self._layout.cells.index, cells)
        return part < total and facts[1].value < facts[0].value

    def _quotation(self, words: str, about: str = "") -> str:
        return sentence_with(self._layout.text, words, f"{about} {self._question}")

    def _fact(self, line: str) -> Fact | None:
        if cell := self._in_tables.get(line):
            value, unit = _amount_in(cell.text, self._decimal_mark)
            return Fact(f"{cell.row}, {cell.column}", cell.text, value, unit, cell)
        label, _, text = line.removeprefix("Text: ").rpartition(" = ")
        figure = self._in_prose.get(text)
        if not figure or not line.startswith("Text: "):
            return None
        is_a_unit = figure.unit in ("%", *CURRENCIES) or (len(figure.unit) <= 3 and not is_common(figure.unit))
        return Fact(label, text, figure.value, figure.unit if is_a_unit else "")

    @functools.cached_property
    def _decimal_mark(self) -> str:
        """A comma only if more cells need that than need a point, so that one mistyped cell changes no other."""
        digits = (found[0] for cell in self._layout.cells if (found := _DIGITS.search(cell.text)))
        marks = [list(readings(one)) for one in digits]
        return "," if marks.count([","]) > marks.count(["."]) else "."


def _amount_in(cell: str, decimal_mark: str) -> tuple[float, str]:
    """A cell's number, and its unit. Brackets mean a minus, as accountants write it, and a dash alone means 0."""
    found = _DIGITS.search(cell)
    values = readings(found[0]) if found else {}
    if not found or not values:
        return 0 if not found else math.nan, ""
    before, after = cell[: found.start()], cell[found.end() :]
    sign = -1 if re.search("[-–\u2212(]", before) else 1
    return sign * float(values.get(decimal_mark, next(iter(values.values())))), re.sub(
        r"[-–\u2212+()*\s]", "", before + after
    )


def _cell(cell: NamedCell) -> str:
    return f"{cell.row} | {cell.column} | {cell.text}" + (f" ({cell.scale_note})" if cell.scale_note else "")


def _value(operation: str, facts: list[Fact], formula: str) -> str | None:
    """The answer. A calculation stands between double braces, where `verify.formulas` works it out."""
    if operation == "formula":
        return f"{{{{{formula}}}}}"
    units = {one.unit for one in facts} - {""}
    if len(units) > 1 and operation != "ratio":
        return None
    if len(set(facts)) == 1 and (len(facts) == 1 or operation in _OF_TWO):
        # The document may give the very total or change that is asked for; but one cell is no change by itself.
        return facts[0].text if not facts[0].cell or operation in ("figure", "total", "average") else None
    if operation in ("highest", "lowest"):
        return _name_among(facts, (max if operation == "highest" else min)(facts, key=lambda one: one.value))
    if operation in ("change", "percent change", "difference") and len({one.year for one in facts} - {""}) == 2:
        facts = sorted(facts, key=lambda one: one.year, reverse=operation == "difference")
    numbers = [one.number for one in facts]
    if operation in _OF_TWO and len(facts) == 2:
        formula = _OF_TWO[operation](*numbers)
    elif operation in ("total", "average"):
        formula = " + ".join(numbers) if operation == "total" else f"({' + '.join(numbers)}) / {len(numbers)}"
    else:
        return None
    unit = "%" if "percent" in operation else units.pop() if len(units) == 1 and operation != "ratio" else ""
    return f"{unit}{{{{{formula}}}}}" if unit in CURRENCIES else f"{{{{{formula}}}}}{' ' * unit.isalpha()}{unit}"


def _name_among(facts: list[Fact], chosen: Fact) -> str:
    """What tells one fact from the others: its column, if they share a row, or the reverse."""
    cells = [one.cell for one in facts if one.cell]
    if chosen.cell and len({one.row for one in cells}) == 1:
        return chosen.cell.column
    return chosen.cell.row if chosen.cell and len({one.column for one in cells}) == 1 else chosen.label
