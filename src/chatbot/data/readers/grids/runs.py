"""A cell's value, from its runs of text. A raised mark or a struck-out price must not join the number beside it."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from chatbot.data.readers.grids.grid import STRUCK, Aside

RunStyle = Literal["plain", "raised", "struck", "hidden"]
_RAISED = str.maketrans("0123456789+-\u2212", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
_UNIT = re.compile(r"(?<![^\W\d])(?:[kcdmµ]?m|ft|in|mi|yd|s|R|r)$")


class Run(NamedTuple):
    text: str
    style: RunStyle = "plain"


def value_of_runs(runs: Iterable[Run], row: int) -> tuple[str, list[Aside]]:
    """The cell's text, and what was taken out of it."""
    value, asides = "", []
    for text, style in runs:
        mark = text.strip()
        if style == "plain" or not mark:
            value += text
        elif style == "struck":
            asides.append(Aside(row, mark, "left out", STRUCK))
        elif style == "hidden":
            asides.append(Aside(row, mark, "left out", "it is hidden"))
        elif (meant := _as_part_of_value(value, mark)) is not None:
            value += meant
        else:
            asides.append(Aside(row, mark, "footnote", "it is a raised mark"))
    return value.strip() if asides else value, asides


def _as_part_of_value(before: str, raised: str) -> str | None:
    """Raised text as it is written on a line, if it is a power or the end of an ordinal. None for a footnote's mark."""
    is_power = bool(re.fullmatch(r"[-+\u2212]?\d+", raised))
    if is_power and (re.search(r"[×x·*] ?10$", before) or (raised[-1] in "123" and _UNIT.search(before))):
        return raised.translate(_RAISED)
    is_ordinal = before[-1:].isdigit() and raised in ("st", "nd", "rd", "th", "er", "re", "º", "ª")
    return raised if is_ordinal or raised in ("®", "™", "TM") else None
