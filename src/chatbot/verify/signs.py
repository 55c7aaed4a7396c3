"""Whether a figure that has a cell's digits also has its sign and its unit."""

import re

from chatbot.common.tabular import rounded
from chatbot.verify import units, words
from chatbot.verify.cells import Cell
from chatbot.verify.figures import CURRENCIES, Figure, figures_in
from chatbot.verify.labels import kinds_of, name_terms
from chatbot.verify.mentions import Mention

_REACH_OF_A_VERB = 30
_PERCENT = re.compile(r"(?i)100|pct|percent|prozent|%")
_SCALE = re.compile(
    r"(?i)000|1e[369]|illi[oóa]|thousand|tausend|(?<![a-z])(?:k|m|mn|bn|mio|mrd|tsd|[mk](?:usd|eur))(?![a-z])"
)
_BY = re.compile(r"\b(?:by|of|um)[ *]+\Z")


def fault_of_sign(mention: Mention, cell: Cell) -> str:
    figure, number = mention.figure, cell.number
    if not number:
        return ""
    is_of_a_fall = bool(words.FALLS.search(cell.name))
    if figure.sign:
        is_right = (figure.sign < 0) == (number < 0) or (is_of_a_fall and figure.sign < 0)
    elif number < 0:
        is_right = _says_negative(mention)
    else:
        is_right = is_of_a_fall or not (words.SIGNED.search(cell.name) and _direction(mention) < 0)
    where = f" for {cell.place}" if cell.place else ""
    return "" if is_right else f"{figure.text} has the wrong sign: the result has {rounded(cell.value)}{where}"


def fault_of_unit(figure: Figure, cell: Cell) -> str:
    """A figure may have a cell's digits, and still say a hundred or a million times as much."""
    if cell.number is None or isinstance(cell.value, str):
        return ""
    is_named_percent = bool(cell.path) and "pct" in name_terms(cell.path[-1])
    has_its_digits = figure.states_on_its_face(cell.number) and cell.number != 0
    kinds = kinds_of(cell.path[-1]) if cell.path and cell.at[-1].text else set()
    if kinds == {"count"} and isinstance(cell.value, int) and figure.unit in ("%", *CURRENCIES):
        is_wrong = True
    elif figure.unit == "%" and has_its_digits:
        may_be_a_fraction = all(abs(number) <= 1 for number in (cell.column() if len(cell.at) > 1 else [cell.number]))
        is_wrong = may_be_a_fraction and not is_named_percent and not _PERCENT.search(cell.code)
    elif figure.unit == "%":
        is_wrong = is_named_percent and abs(cell.number) > 1
    elif figure.scale and has_its_digits and not figure.text.endswith("m"):
        is_wrong = not _SCALE.search(f"{cell.name} {cell.code}")
    else:
        is_wrong = (figure.unit in CURRENCIES and is_named_percent) or (
            has_its_digits and units.clash(cell.name, figure.unit)
        )
    held = f"{rounded(cell.value)} for {cell.place or cell.name}"
    return f"{figure.text} has the wrong unit: the result has {held}" if is_wrong else ""


def says_its_sign_twice(mention: Mention) -> bool:
    """As "fell by -5" does."""
    is_governed = _BY.search(mention.words_before) or words.ends_with(mention.words_before.rstrip(" *"), words.FALLS)
    return mention.figure.text.startswith("-") and bool(is_governed) and _direction(mention) < 0


def _says_negative(mention: Mention) -> bool:
    nearby = mention.nearby
    if mention.words_before.endswith("(") and mention.statement.kind == "row":  # As accounts write it.
        return True
    if words.NEGATIVE.search(nearby.clause):
        return _direction(mention) <= 0
    # Whoever writes one figure of a statement with its sign would write them all so.
    has_signs = any(figure.sign for figure in figures_in(nearby.statement))
    introduction = nearby.context if mention.statement.kind in ("item", "row") else ""
    is_contradicted = has_signs or words.RISES.search(nearby.clause)
    return not is_contradicted and bool(words.NEGATIVE.search(f"{introduction} {nearby.before}"))


def _direction(mention: Mention) -> int:
    """-1 if the words beside the figure make it a fall or a loss, and 1 if they make it a rise. Otherwise 0."""
    before, after = mention.words_before[-_REACH_OF_A_VERB:], " ".join(mention.words_after.split()[:1])
    if mention.statement.kind == "row":
        return 0
    found = [
        (len(before) if place else one.end(), way)
        for place, prose in enumerate((before, after))
        for pattern, way in ((words.FALLS, -1), (words.NEGATIVE, 0), (words.RISES, 1))
        for one in pattern.finditer(prose)
    ]
    end, way = max(found, key=lambda pair: (pair[0], pair[1] != 0), default=(0, 0))
    return 0 if words.LEVEL.search(before[end:]) else way
