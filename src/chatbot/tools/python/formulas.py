"""In the sheets that a script saves, keeps text from the data from running as a formula."""

import csv
import html
import io
import re
import zipfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from chatbot.common import system
from chatbot.common.text import as_text, one_line
from chatbot.data.file_set import FileSet
from chatbot.models.state import TaskState
from chatbot.tools.python.workbooks import SavedWorkbooks

# Narrower than `tabular.FORMULA`, since later scripts may read the file: a phone number or a handle is left alone.
_RUNS = re.compile(r"[\t\r]*(=.|[-+@].*([A-Za-z]\(|\|.*!))", re.DOTALL)
_MAY_RUN = re.compile(r"""(?m)(^|[,;\t\r])"?[\t\r]*(=|[-+@][^,;\t\n]*[(|])""")
# Pasted between a formula's quotation marks, such a text ends them, and goes on as a part of the formula.
_BREAKS_OUT = re.compile(r'[^"]*"\s*[-+*/^&,;)=<>].*[\w.][(|].*', re.DOTALL)
_FORMULA_CELL = re.compile(r"<c\b([^>]*)><f>([^<]+)</f>(?:<v\s*/>|<v>[^<]*</v>)?</c>")
_LARGEST_UNPACKED = 2**30

IsData = Callable[[str], bool]


def keep_data_as_text(
    files: Mapping[str, Path],
    code: str,
    needs: Sequence[TaskState],
    file_set: FileSet,
    workbooks: SavedWorkbooks,
) -> list[str]:
    """Changes those cells, and returns a note for each such file. A formula that the script made is in no data."""
    texts = cache(lambda: [text.casefold() for text in (*_texts(code, needs, file_set), *workbooks.texts)])
    data = cache(lambda: "\n".join(texts()))
    with_code = cache(lambda: [text for text in texts() if _BREAKS_OUT.fullmatch(text)])

    @cache
    def is_data(text: str) -> bool:
        folded = text.casefold()
        is_copied = folded in data() or as_text([folded])[2:-2] in data()
        return (is_copied or any(one in folded for one in with_code())) and text not in workbooks.formulas

    notes = []
    for name, path in files.items():
        with suppress(csv.Error, zipfile.BadZipFile):
            change = _CHANGES.get(path.suffix.lower())
            if change and (changed := change(path, is_data)):
                notes.append(
                    f"{name} has text from the data that a spreadsheet would run as a formula, such as "
                    f"{one_line(changed[0], 60)!r}, so those cells were marked as text."
                )
    return notes


def _in_csv(path: Path, is_data: IsData) -> list[str]:
    with path.open(errors="surrogateescape", newline="") as file:
        if not any(map(_MAY_RUN.search, file)):
            return []
        file.seek(0)
        first = file.readline()
        file.seek(0)
        delimiter = max(",;\t", key=first.count)
        rows = list(csv.reader(file, delimiter=delimiter))
    changed = dict.fromkeys(cell for row in rows for cell in row if _RUNS.match(cell) and is_data(cell))
    if changed:
        marked = ([f"'{cell}" if cell in changed else cell for cell in row] for row in rows)
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter).writerows(marked)
        system.write_atomically(path, text.getvalue().encode(errors="surrogateescape"))
    return list(changed)


def _in_workbook(path: Path, is_data: IsData) -> list[str]:
    changed = []

    def as_text_cell(cell: re.Match[str]) -> str:
        text = f"={html.unescape(cell[2])}"
        if not is_data(text):
            return cell[0]
        changed.append(text)
        attributes = re.sub(r' t="\w+"', "", cell[1])
        return f'<c{attributes} t="inlineStr"><is><t>={cell[2]}</t></is></c>'

    with zipfile.ZipFile(path) as book:
        if sum(part.file_size for part in book.infolist()) > _LARGEST_UNPACKED:
            return []
        parts = {name: book.read(name) for name in book.namelist()}
    for name in (name for name in parts if name.startswith("xl/worksheets/")):
        xml = _FORMULA_CELL.sub(as_text_cell, parts[name].decode(errors="surrogateescape"))
        parts[name] = xml.encode(errors="surrogateescape")
    if changed:
        with system.replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as book:
            for name, content in parts.items():
                book.writestr(name, content)
    return changed


_CHANGES = {".csv": _in_csv, ".tsv": _in_csv, ".xlsx": _in_workbook, ".xlsm": _in_workbook}


def _texts(code: str, needs: Sequence[TaskState], file_set: FileSet) -> list[str]:
    readings = file_set.readings_for_code(code).values()
    columns = [column for reading in readings for table in reading.tables for column in table.columns]
    cells = [str(value) for column in columns if column.kind == "text" for value in column.counts]
    texts = [*(reading.text or "" for reading in readings), *(as_text(need.result) for need in needs)]
    return [*cells, *(column.name for column in columns), *texts]
