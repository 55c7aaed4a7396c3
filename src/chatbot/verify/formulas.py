"""Fills in what a model writes between double braces: a cell, a calculation, or a quotation.

{{cell("a", "North", "total")}}    {{cell("a", "share"):.1%}}    {{1200 * 12}}    {{"The rent is £1,200."}}
"""

import ast
import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Any

from chatbot.common.prose import escaped, without_code
from chatbot.common.source import parse
from chatbot.common.tabular import rounded
from chatbot.common.text import one_line
from chatbot.verify.cells import Cell, Cells

# A cell whose braces were mistyped is filled in too, or the reader would see its formula.
_PLACEHOLDER = re.compile(
    r"""(?P<space>[ \t]*)
    (?:\{\{(?P<body>(?:(?!\{\s*cell\().)+?)\}\}
    |(?P<misshapen>\{(?:\ ?\{)?[^{}\n]*?\bcell\(["'][^{}\n]*(?:\}(?:\ ?\})?)?))""",
    re.DOTALL | re.VERBOSE,
)
_UNFINISHED = re.compile(r"\{\{(?:(?!\}\}).)*\Z", re.DOTALL)
_FORMAT = re.compile(
    r"(?s)(?P<formula>.*):\s*(?P<currency>[$€£]?)(?P<format>\+?,?(?:\.\d{1,2}[f%eg]|d)?)(?P<comma> comma)?"
)
_NEW_SENTENCE = re.compile(r" +[A-Z]| *(?:\n|\Z)")
_CELL = re.compile(r"\bcell\(")
_QUOTED = re.compile(r'(?s)["“](.+)["”]')
_OPERATORS: dict[type, tuple[str, Callable[[float, float], float]]] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("×", operator.mul),
    ast.Div: ("/", operator.truediv),
    ast.Pow: ("^", math.pow),
}
_FUNCTIONS: dict[str, Callable[..., float]] = {
    "abs": abs,
    "min": min,
    "max": max,
    "sum": lambda *numbers: sum(numbers),
    "round": lambda number, decimals=0: round(number, int(decimals)),
}
_AFTER_CURRENCY = re.compile(r"[$€£¥₹]\Z")
_UNKNOWN = "?"


@dataclass
class Formula:
    """One calculation, and where its value stands in the text. `numbers` are those that the model typed into it."""

    start: int = 0
    end: int = 0
    written: str = ""
    """The calculation with each cell's value in place, for people to read."""
    cells: list[Cell] = field(default_factory=list)
    numbers: list[float] = field(default_factory=list)
    subject: list[Cell] = field(default_factory=list)
    """The cells that it is about: for a share or a ratio, those above the line."""
    value: Any = None
    fault: str = ""

    @property
    def is_one_cell(self) -> bool:
        return len(self.cells) == 1 and not self.numbers


@dataclass(frozen=True)
class Filled:
    text: str
    formulas: list[Formula]
    quotations: list[tuple[int, str]]
    """Each with the place from which it was taken out."""


class _NoFormula(Exception):
    """The braces hold something else, such as a template's field."""


def fill(markdown: str, cells: Cells, *, has_sources: bool = True) -> Filled:
    text, done, formulas, quotations = "", 0, [], []
    prose = without_code(markdown)
    for found in _PLACEHOLDER.finditer(markdown):
        body = (found["body"] or found["misshapen"].strip("{ }")).strip()
        quoted, is_in_code = _QUOTED.fullmatch(body), prose[found.end("space")] != "{"
        if (is_in_code and (found["misshapen"] or not _CELL.search(body))) or (quoted and not has_sources):
            continue
        text, done = text + markdown[done : found.start()], found.end()
        if quoted:
            quotations.append((len(text), quoted[1]))
            is_last_word = quoted[1].endswith(".") and _NEW_SENTENCE.match(markdown, done) and text[-1:] not in ".!?"
            text += "." if is_last_word else ""  # The model took the quotation's full stop for its own.
            continue
        text += found["space"]
        try:
            formula, shown = _worked_out(body, cells, is_money=bool(_AFTER_CURRENCY.search(text)))
        except _NoFormula:
            text += found[0].lstrip(" \t")
            continue
        formula.start = len(text)
        if shown.startswith(("-", "+")) and _AFTER_CURRENCY.search(text):  # -$5, not $-5.
            formula.start -= 1
            text, shown = text[:-1], shown[0] + text[-1] + shown[1:]
        text += shown
        formula.end = len(text)
        formulas.append(formula)
    return Filled(text + markdown[done:], formulas, quotations)


def as_draft(markdown: str, cells: Cells) -> str:
    """An unfinished reply, as it is shown while the rest is written."""
    return fill(_UNFINISHED.sub("", markdown), cells).text


def in_format(number: float, wanted: str) -> str:
    """A number in a format that a formula may have. Raises ValueError for any other."""
    parts = _FORMAT.fullmatch(f":{wanted}")
    if not parts:
        raise ValueError(f"{wanted!r} is no format")
    shown = _shown(number, parts["format"], is_money=bool(parts["currency"]))
    sign = shown[0] if shown.startswith(("-", "+")) else ""
    return sign + parts["currency"] + shown.removeprefix(sign)


def _worked_out(body: str, cells: Cells, *, is_money: bool) -> tuple[Formula, str]:
    parts = _FORMAT.fullmatch(body)
    tree = parse(parts["formula"].strip() if parts else body)
    formula = Formula()
    try:
        match tree.body if tree else []:
            case [ast.Expr(value=node)] if not isinstance(node, ast.Constant):
                formula.value, formula.written = _evaluate(node, cells, formula)
            case _:
                raise _NoFormula
        currency, wanted = (parts["currency"], parts["format"]) if parts else ("", "")
        is_bare_text = isinstance(node, ast.Call) and formula.is_one_cell and isinstance(formula.cells[0].value, str)
        if is_bare_text and not wanted and _CELL.match(body):  # As a number, "1.10" would lose its 0.
            formula.value = formula.cells[0].value
        shown = currency + _shown(formula.value, wanted, is_money=is_money or bool(currency))
    except LookupError as error:
        return Formula(fault=str(error)), _UNKNOWN
    except (ArithmeticError, TypeError, ValueError, _NoFormula) as error:
        if isinstance(error, _NoFormula) and not _CELL.search(body):
            raise
        return Formula(fault=f"{one_line(body)} cannot be calculated"), _UNKNOWN
    has_decimal_comma = parts and parts["comma"] and not isinstance(formula.value, str)
    return formula, shown.translate(str.maketrans(",.", ".,")) if has_decimal_comma else shown


def _shown(value: Any, wanted: str, *, is_money: bool) -> str:
    if isinstance(value, str | bool):
        return escaped(rounded(value))
    if wanted.strip("+,"):
        if wanted[-1] in "eg":
            return format(value, wanted)
        with localcontext(rounding=ROUND_HALF_UP):  # As people round 6.505, though as a float it lies just below.
            return format(
                Decimal(f"{value:.14g}") if isinstance(value, float) else Decimal(value), wanted.replace("d", ".0f")
            )
    text = f"{value:,.2f}".removesuffix(".00") if is_money and abs(value) >= 1 else rounded(value)
    text = f"{value:,}" if "," in wanted and isinstance(value, int) else text
    return f"+{text}" if "+" in wanted and value > 0 else text


def _evaluate(node: ast.expr, cells: Cells, formula: Formula) -> tuple[Any, str]:
    """The value of a part of a formula, and how that part is written for people."""

    def number(part: ast.expr) -> tuple[float, str]:
        value, written = _evaluate(part, cells, formula)
        if isinstance(value, str):
            raise TypeError
        return value, f"({written})" if isinstance(part, ast.BinOp) and isinstance(
            node, ast.BinOp | ast.UnaryOp
        ) else written

    match node:
        case ast.Constant(value=int() | float() as value) if abs(value) < 1e100:
            formula.numbers.append(value)
            return value, rounded(float(value))
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            value, written = number(operand)
            return -value, f"-{written}"
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            sign, calculate = _OPERATORS[type(op)]
            first = number(left)
            if isinstance(op, ast.Div) and not formula.subject:
                formula.subject = list(formula.cells)
            second = number(right)
            value = float(calculate(first[0], second[0]))
            if not math.isfinite(value):
                raise OverflowError
            return value, f"{first[1]} {sign} {second[1]}"
        case ast.Call(func=ast.Name(id="cell"), args=[_, *_] as keys):
            cell = _cell([_key(key) for key in keys], cells)
            formula.cells.append(cell)
            value = cell.value if cell.number is None else cell.number
            return value, rounded(value)
        case ast.Call(func=ast.Name(id=name), args=arguments) if name in _FUNCTIONS:
            flat = [part for one in arguments for part in (one.elts if isinstance(one, ast.List) else [one])]
            values, written_ones = zip(*map(number, flat), strict=True)
            return _FUNCTIONS[name](*values), f"{name}({', '.join(written_ones)})"
    raise _NoFormula


def _key(node: ast.expr) -> Any:
    if not isinstance(node, ast.Constant):
        raise TypeError
    return node.value


def _cell(keys: list[Any], cells: Cells) -> Cell:
    found = cells.named(str(keys[0]), keys[1:])
    if len(found) != 1:
        raise LookupError(f"cell({', '.join(map(repr, keys))}) names {'several cells' if found else 'no cell'}")
    return found[0]
