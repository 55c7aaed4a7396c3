"""Records which file each workbook that openpyxl saves was opened from, and how its rows and sheets were moved.

A file is known by the checksums of its parts, so a copy, a new name or a buffer in between makes no difference.
See `SavedWorkbook` in report.py.
"""

import functools
from collections.abc import Callable
from typing import Any

from . import hooks

_RECORD = "_ask_record"  # Kept on the workbook itself, so that the two are freed together.
_MOVES = {
    "insert_rows": ("row", 1),
    "delete_rows": ("row", -1),
    "insert_cols": ("column", 1),
    "delete_cols": ("column", -1),
}


class _Opened:
    """One open workbook. `earlier` is the record of its file, if the script itself saved that."""

    def __init__(self, book: Any, checksums: list[int], has_rich_text: bool, earlier: dict[str, Any] | None) -> None:
        first = {"source": checksums, "moves": [], "retyped": [], "kept": {name: name for name in book.sheetnames}}
        self.record: dict[str, Any] = dict(earlier or first) | {"has_rich_text": has_rich_text}
        self.moves = list(self.record["moves"])
        self.names = {book[now]: name for name, now in self.record["kept"].items()}
        sheets = {name: sheet for sheet, name in self.names.items()}
        self._retyped = {sheets[name].cell(row + 1, column + 1) for name, (row, column) in self.record["retyped"]}
        self._formulas = {cell: cell.value for cell in _formula_cells(book)}

    def note_move(self, sheet: Any, axis: str, at: int, amount: int) -> None:
        if any(cell.value is not self._formulas.get(cell) for cell in _formula_cells(sheet.parent)):
            self.record["wrote_before_moving"] = True
        if name := self.names.get(sheet):
            self.moves.append((name, axis, at, amount))

    def saved(self, book: Any, checksums: list[int]) -> dict[str, Any]:
        sheets = (book[title] for title in book.sheetnames)
        kept = {self.names[one]: one.title for one in sheets if one in self.names}
        retyped = [
            (name, (cell.row - 1, cell.column - 1))
            for cell in filter(self._was_retyped, _formula_cells(book))
            if (name := self.names.get(cell.parent))
        ]
        return self.record | {"checksums": checksums, "moves": list(self.moves), "kept": kept, "retyped": retyped}

    def _was_retyped(self, cell: Any) -> bool:
        """A text that the script has made is another object than the one that was read, even if the two are equal."""
        old = self._formulas.get(cell)
        return cell in self._retyped or (cell.value == old and cell.value is not old)


class Recorder:
    def __init__(self) -> None:
        self.saved: list[dict[str, Any]] = []
        hooks.when_imported("openpyxl", self._watch)

    def _watch(self, openpyxl: Any) -> None:
        _follow(openpyxl.reader.excel.ExcelReader, "read", self._was_read)
        _follow(openpyxl.writer.excel.ExcelWriter, "write_data", self._was_written)
        for method, (axis, sign) in _MOVES.items():
            _follow(openpyxl.worksheet.worksheet.Worksheet, method, functools.partial(self._was_moved, axis, sign))

    def _was_read(self, reader: Any) -> None:
        if not reader.read_only:
            checksums = _checksums_of(reader.archive)
            earlier = next((one for one in self.saved if one["checksums"] == checksums), None)
            setattr(reader.wb, _RECORD, _Opened(reader.wb, checksums, bool(reader.rich_text), earlier))

    def _was_written(self, writer: Any) -> None:
        if opened := getattr(writer.workbook, _RECORD, None):
            self.saved.append(opened.saved(writer.workbook, _checksums_of(writer._archive)))

    def _was_moved(self, axis: str, sign: int, sheet: Any, idx: int, amount: int = 1) -> None:
        if (opened := getattr(sheet.parent, _RECORD, None)) and amount > 0:
            opened.note_move(sheet, axis, int(idx) - 1, sign * int(amount))


def _follow(holder: type, name: str, note: Callable[..., None]) -> None:
    """Has `note` called with a method's arguments, each time that the method has returned."""
    method = getattr(holder, name)

    @functools.wraps(method)
    def followed(*arguments: Any, **options: Any) -> Any:
        result = method(*arguments, **options)
        note(*arguments, **options)
        return result

    setattr(holder, name, followed)


def _checksums_of(archive: Any) -> list[int]:
    return [entry.CRC for entry in archive.infolist()]


def _formula_cells(book: Any) -> list[Any]:
    return [cell for sheet in book.worksheets for cell in sheet._cells.values() if cell.data_type == "f"]
