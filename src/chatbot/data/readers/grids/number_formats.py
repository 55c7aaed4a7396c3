"""What a sheet's cell formats and formulas mean for its values."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace

from chatbot.data.readers.base import Note
from chatbot.data.readers.grids.grid import Grid, Rows

COLUMN = "\0"
_CURRENCY = re.compile(r"[$€£¥₹₩₽₺]|\b(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|CNY|INR|SEK|NOK|DKK|PLN|CZK|kr|zł|Kč)\b")
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e-?\d+)?")


@dataclass(frozen=True)
class Remark:
    """A note on some cells of a column, made before the column has a name. COLUMN in its text stands for that."""

    place: int
    rows: list[int]
    note: Note

    def about(self, column: str) -> Note:
        return replace(self.note, text=self.note.text.replace(COLUMN, repr(column)), column=column)


def meaning_of(code: str) -> str:
    """What a number format adds to a value: "%", a currency, a run of zeros to pad with, or "" for nothing."""
    code = re.sub(r"\[\$([^\]-]*)[^\]]*\]", r"\1 ", code.partition(";")[0])  # [$€-407] is the euro, in German.
    if currency := _CURRENCY.search(re.sub(r'[_*].|[\\"]', "", code)):
        return currency[0]
    return "%" if "%" in re.sub(r'"[^"]*"|\\.', "", code) else code if re.fullmatch("0{3,}", code) else ""


def apply_formats(rows: Rows, grid: Grid) -> list[Remark]:
    """Changes the cells whose stored values would mislead, and remarks on each column that has formats."""
    remarks, by_column = [], defaultdict[int, dict[int, str]](dict)
    for (row, place), meaning in grid.formats.items():
        if row < len(rows) and place < len(rows[row]) and _NUMBER.fullmatch(rows[row][place]):
            by_column[place][row] = meaning
    for place, meanings in by_column.items():
        remarks += _apply_to_column(rows, place, meanings)
    unsaved = defaultdict(list)
    for row, place in grid.unsaved:
        unsaved[place].append(row)
        if row < len(rows) and place < len(rows[row]):
            rows[row][place] = ""
    text = f"{COLUMN} has formulas with no saved result that could not be calculated, so those cells are empty."
    note = Note(f"{text} Open the file in Excel and save it.", True)
    return remarks + [Remark(place, numbers, note) for place, numbers in unsaved.items()]


def _apply_to_column(rows: Rows, place: int, meanings: dict[int, str]) -> list[Remark]:
    for row, meaning in meanings.items():
        if meaning.startswith("0") and rows[row][place].isdigit():
            rows[row][place] = rows[row][place].zfill(len(meaning))
    units = {row: meaning for row, meaning in meanings.items() if not meaning.startswith("0")}
    remarks = []
    for run in _runs(rows, units):  # Tables above one another may differ.
        kinds = sorted({units[row] for row in run})
        if len(kinds) > 1:
            for row in run:
                value = rows[row][place]
                rows[row][place] = f"{float(value) * 100:.12g}%" if units[row] == "%" else f"{value} {units[row]}"
            text = f"{COLUMN} mixes {' and '.join(kinds)} in its cell formats, so it is read as text, with each unit."
            note = Note(text, True)
        elif kinds == ["%"]:
            note = Note(
                f"{COLUMN} is shown as percentages, and is read as fractions: 0.25 is 25%.", True, affects_figures=False
            )
        else:
            note = Note(f"{COLUMN} is shown in {kinds[0]}.")
        remarks.append(Remark(place, run, note))
    return remarks


def _runs(rows: Rows, chosen: dict[int, str]) -> list[list[int]]:
    """The chosen rows, in groups that no blank row divides."""
    runs: list[list[int]] = [[]]
    for number, row in enumerate(rows):
        if number in chosen:
            runs[-1].append(number)
        elif not any(row):
            runs.append([])
    return [run for run in runs if run]
