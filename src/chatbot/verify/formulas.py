"""Fills in what a model writes between double braces: a cell, a calculation, or a quotation.

{{cell("a", "North", "total")}}    {{cell("a", "share"):.1%}}    {{1200 * 12}}    {{"The rent is £1,200."}}
"""

import ast
import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from chatbot.common.prose import escaped, without_code
from chatbot.common.source import parse
from chatbot.common.tabular import rounded
from chatbot.common.text import one_line
from chatbot.verify.cells import Cell, Cells

_PLACEHOLDER = re.compile(r"(?P<space>[ \t]*)\{\{(?P<body>.+?)\}\}", re.DOTALL)
_UNFINISHED = re.compile(r"\{\{(?:(?!\}\}).)*\Z", re.DOTALL)
_FORMAT = re.compile(r"(?s)(?P<formula>.*):\s*(?P<format>\+?,?(?:\.\d{1,2}[f%eg]|d)?)(?P<comma> comma)?")
_QUOTED = re.compile(r'(?s)["“](.+)["”]')
_OPERATORS: dict[type, tuple[str, Callable[[float, float], float]]] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("×", operator.mul),
    ast.Div: ("/", operator.truediv),
    ast.Pow: ("^", math.pow),
}
_FUNCTIONS: dict[str, Callable[..., float]] = {"abs": abs, "min": min, "max": max}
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


def fill(markdown: str, cells: Cells) -> Filled:
    text, done, formulas, quotations = "", 0, [], []
    prose = without_code(markdown)
    for found in (one for one in _PLACEHOLDER.finditer(markdown) if prose[one.end("space")] == "{"):
        text, done = text + markdown[done : found.start()], found.end()
        if quoted := _QUOTED.fullmatch(found["body"].strip()):
            quotations.append((len(text), quoted[1]))
            continue
        text += found["space"]
        try:
            formula, shown = _worked_out(found["body"].strip(), cells, is_money=bool(_AFTER_CURRENCY.search(text)))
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


def _worked_out(body: str, cells: Cells, *, is_money: bool) -> tuple[Formula, str]:
    parts = _FORMAT.fullmatch(body)
    tree = parse(parts["formula"].strip() if parts else body)
    if not tree or len(tree.body) != 1 or not isinstance(tree.body[0], ast.Expr):
        raise _NoFormula
    formula = Formula()
    try:
        formula.value, formula.written = _evaluate(tree.body[0].value, cells, formula)
        shown = _shown(formula.value, parts["format"] if parts else "", is_money=is_money)
    except LookupError as error:
        return Formula(fault=str(error)), _UNKNOWN
    except (ArithmeticError, TypeError, ValueError):
        return Formula(fault=f"{one_line(body)} cannot be calculated"), _UNKNOWN
    has_decimal_comma = parts and parts["comma"] and not isinstance(formula.value, str)
    return formula, shown.translate(str.maketrans(",.", ".,")) if has_decimal_comma else shown


def _shown(value: Any, wanted: str, *, is_money: bool) -> str:
    if isinstance(value, str | bool):
        return escaped(rounded(value))
    if wanted.strip("+,"):
        return format(value, wanted.replace("d", ".0f"))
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
        case ast.Constant(value=int() | float() as value):
            formula.numbers.append(value)
            return value, rounded(float(value))
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            value, written = number(operand)
            return -value, f"-{written}"
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            sign, calculate = _OPERATORS[type(op)]
            first, second = number(left), number(right)
            return float(calculate(first[0], second[0])), f"{first[1]} {sign} {second[1]}"
        case ast.Call(func=ast.Name(id="cell"), args=[_, *_] as keys):
            cell = _cell([_key(key) for key in keys], cells)
            formula.cells.append(cell)
            value = cell.value if cell.number is None else cell.number
            return value, rounded(value)
        case ast.Call(func=ast.Name(id=name), args=arguments) if name in _FUNCTIONS:
            values, written_ones = zip(*map(number, arguments), strict=True)
            return _FUNCTIONS[name](*values), f"{name}({', '.join(written_ones)})"
    if any(isinstance(part, ast.Name) and part.id == "cell" for part in ast.walk(node)) or formula.cells:
        raise ValueError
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
