"""The text of a formula, as a file holds it: in English, and without its "="."""

import re
from collections.abc import Callable, Iterator

from chatbot.data.workbooks.areas import LAST_COLUMN, LAST_ROW, Area, column_letters, column_number

Token = re.Match[str]
"""Has one of the groups `text`, `error`, `area`, `columns` (with its `table`), `function` and `word`.

An area or a word may have a `sheet`. A `colon` makes a range of whatever stands on its two sides.
"""
BROKEN = "#REF!"
_COLUMN, _ROW = r"\$?[A-Za-z]{1,3}", r"\$?[0-9]{1,7}"
_IN_BRACKETS = r"(?:[^\[\]']|'.)"
_TOKEN = re.compile(
    rf"""(?P<text>"(?:[^"]|"")*")
    | (?P<colon>:)
    | (?:(?P<sheet>'(?:[^']|'')+'|(?:\[[0-9]+\])?[\w.]+(?::[\w.]+)?|\[[0-9]+\])!)?
      (?: (?P<error>\#(?:N/A|[A-Z/0]+[!?]))
        | (?P<area>{_COLUMN}{_ROW}(?::{_COLUMN}{_ROW})?|{_COLUMN}:{_COLUMN}|{_ROW}:{_ROW})(?![\w.(\[])
        | (?P<table>[\w.\\]*)(?P<columns>\[(?:{_IN_BRACKETS}|\[{_IN_BRACKETS}*\])*\])
        | (?P<function>[\w.]+)\(
        | (?P<word>[\w.\\]+)
      )""",
    re.VERBOSE,
)
_COORDINATE = re.compile(r"(\$?)([A-Za-z]+|[0-9]+)")


def tokens_in(formula: str) -> Iterator[Token]:
    return _TOKEN.finditer(formula)


def rewritten(formula: str, change: Callable[[Token], str]) -> str:
    return _TOKEN.sub(change, formula)


def functions_in(formula: str) -> set[str]:
    """As they are written, so with any prefix such as _xlfn."""
    return {token["function"] for token in tokens_in(formula) if token["function"]}


def calls(formula: str, *functions: str) -> bool:
    return any(name.upper().removeprefix("_XLFN.") in functions for name in functions_in(formula))


def sheet_of(token: Token) -> str | None:
    name = token["sheet"]
    return name[1:-1].replace("''", "'") if name and name.startswith("'") else name


def quoted(sheet: str) -> str:
    return "'" + sheet.replace("'", "''") + "'"


def with_area(token: Token, area: str) -> str:
    return f"{token['sheet']}!{area}" if token["sheet"] else area


def written_like(old: str, area: Area) -> str:
    """The area's name, with the same parts and dollar signs as the old name."""
    corners = zip(old.split(":"), [(area.top, area.left), (area.bottom, area.right)], strict=False)
    return ":".join(
        re.sub("[0-9]+", str(row + 1), re.sub("[A-Za-z]+", column_letters(column), corner))
        for corner, (row, column) in corners
    )


def filled(formula: str, rows: int, columns: int) -> str:
    """The formula as it reads once it is copied so many rows down and columns to the right."""

    def moved(coordinate: re.Match[str]) -> str:
        if coordinate[1]:
            return coordinate[0]
        if coordinate[2].isdigit():
            return str((int(coordinate[2]) - 1 + rows) % (LAST_ROW + 1) + 1)
        return column_letters((column_number(coordinate[2]) + columns) % (LAST_COLUMN + 1))

    return rewritten(
        formula, lambda one: with_area(one, _COORDINATE.sub(moved, one["area"])) if one["area"] else one[0]
    )
