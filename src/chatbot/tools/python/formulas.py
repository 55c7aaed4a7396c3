"""Finds text from the data that a script has written into a sheet, where a spreadsheet would run it as a formula."""

import csv
import html
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from chatbot.common.tabular import FORMULA
from chatbot.common.text import as_text, one_line
from chatbot.data.file_set import FileSet
from chatbot.models.state import TaskState

_LARGEST = 50_000_000
_MOST_COMPARED = 500


def formula_notes(files: Mapping[str, Path], code: str, needs: Sequence[TaskState], file_set: FileSet) -> list[str]:
    """A warning for each such file. A formula that the script wrote on purpose is in none of its data."""
    notes = []
    for name, path in files.items():
        with suppress(OSError, csv.Error, zipfile.BadZipFile):
            if formulas := list(dict.fromkeys(_formulas(path)))[:_MOST_COMPARED]:
                data = _data(code, needs, file_set)
                notes += [
                    f"{name} has text from the data that a spreadsheet would run as a formula, such as "
                    f"{one_line(formula, 60)!r}. Open it only if you trust the data."
                    for formula in formulas
                    if formula in data or as_text([formula])[2:-2] in data
                ][:1]
    return notes


def _formulas(path: Path) -> Iterator[str]:
    if path.suffix.lower() in (".csv", ".tsv"):
        with path.open(errors="replace", newline="") as file:
            text = file.read(_LARGEST)
        delimiter = max(",;\t", key=text.partition("\n")[0].count)
        cells = (cell for row in csv.reader(text.splitlines(), delimiter=delimiter) for cell in row)
        yield from (cell for cell in cells if FORMULA.match(cell) and not re.fullmatch(r"[-+][\d.eE+-]*", cell))
    elif path.suffix.lower() in (".xlsx", ".xlsm"):
        with zipfile.ZipFile(path) as book:
            for part in (part for part in book.namelist() if part.startswith("xl/worksheets/")):
                xml = book.open(part).read(_LARGEST).decode(errors="replace")
                yield from (f"={html.unescape(text)}" for text in re.findall(r"<f\b[^>]*>([^<]+)</f>", xml))


def _data(code: str, needs: Sequence[TaskState], file_set: FileSet) -> str:
    readings = file_set.readings(code).values()
    columns = [column for reading in readings for table in reading.tables for column in table.columns]
    cells = [str(value) for column in columns if column.kind == "text" for value in column.counts]
    texts = [*(reading.text or "" for reading in readings), *(as_text(need.result) for need in needs)]
    return "\n".join([*cells, *(column.name for column in columns), *texts])
