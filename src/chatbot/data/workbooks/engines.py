"""A program that calculates a workbook with two libraries. A process of its own can be stopped, and may crash.

Its arguments are the workbook, and the file to write. It reads a list of [sheet, row, column], each counted from 0,
and writes each library's values for those cells. Both are JSON, in which an error is {"error": its code}.
"""

import json
import sys
from pathlib import Path
from typing import Any

_CODES = {"Div": "#DIV/0!", "Na": "#N/A", "Ref": "#REF!", "Num": "#NUM!", "Value": "#VALUE!", "Name": "#NAME?"}


def by_formualizer(path: str, cells: list[list[int]]) -> list[Any]:
    import formualizer

    book = formualizer.load_workbook(path)
    book.set_temporal_egress("serial")
    book.evaluate_all()
    names = book.sheet_names
    values = (book.get_value(names[sheet], row + 1, column + 1) for sheet, row, column in cells)
    return [{"error": _CODES.get(one["kind"], one["kind"])} if isinstance(one, dict) else one for one in values]


def by_ironcalc(path: str, cells: list[list[int]]) -> list[Any]:
    import ironcalc

    model = ironcalc.load_from_xlsx(path, "en", "UTC")
    model.evaluate()

    def value_of(sheet: int, row: int, column: int) -> Any:
        value = model.get_cell_value(sheet, row + 1, column + 1)
        is_error = model.get_cell_type(sheet, row + 1, column + 1) == ironcalc.CellType.ErrorValue
        return {"error": value} if is_error else value

    return [value_of(*cell) for cell in cells]


if __name__ == "__main__":
    wanted = json.load(sys.stdin)
    found = [engine(sys.argv[1], wanted) for engine in (by_formualizer, by_ironcalc)]
    Path(sys.argv[2]).write_text(json.dumps(found, default=repr))
