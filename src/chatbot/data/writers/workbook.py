"""Tables as a workbook, with typed cells."""

import io
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import xlsxwriter

from chatbot.common.errors import UsageError
from chatbot.common.tabular import Tabular, is_number
from chatbot.common.text import as_text, well_formed

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_CELL = 1_048_575, 16_384, 32_767
_WIDEST = 60
_DATE = re.compile(r"(19|2\d)\d\d-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d+)?)?")


def write_workbook(tables: Sequence[Tabular], pictures: Sequence[Path]) -> bytes:
    """A sheet for each table, and one for the pictures. Raises UsageError if a table is too large for a sheet."""
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        for table in _main_ones_first(tables):
            if len(table.rows) > _MOST_ROWS or len(table.names) > _MOST_COLUMNS:
                raise UsageError(f"A sheet holds {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns. Save it as CSV.")
            _fill(book, _new_sheet(book, table.title or "Result"), table)
        if pictures:
            charts = _new_sheet(book, "Charts")
            for number, picture in enumerate(pictures):
                charts.insert_image(30 * number, 0, str(picture))
    return content.getvalue()


def _main_ones_first(tables: Sequence[Tabular]) -> list[Tabular]:
    """A workbook opens on its first sheet, so lists of single values go last, and the shortest last of all."""

    def place(table: Tabular) -> tuple[bool, int]:
        is_of_single_values = table.is_single_values or len(table.rows) == 1
        return is_of_single_values, -len(table.rows) if is_of_single_values else 0

    return sorted(tables, key=place)


def _new_sheet(book: Any, title: str) -> Any:
    name = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", well_formed(title))[:27].strip() or "Result"
    is_taken = name.lower() in ("history", *(sheet.name.lower() for sheet in book.worksheets()))
    return book.add_worksheet(f"{name} {len(book.worksheets()) + 1}" if is_taken else name)


def _fill(book: Any, sheet: Any, table: Tabular) -> None:
    shown = table.texts(200)
    for place, name in enumerate(table.names):
        decimals, values = table.decimals(place), list(map(_typed, table.column(place)))
        has_times = any(isinstance(one, datetime) and one.time() != datetime.min.time() for one in values)
        dates = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss" if has_times else "yyyy-mm-dd", "align": "left"})
        numbers = book.add_format({} if decimals is None else {"num_format": f"#,##0.{'0' * decimals}".rstrip(".")})
        heading = {
            "bold": True,
            "bottom": 1,
            "bg_color": "#EEF1F5",
            "align": "right" if table.is_numeric(place) else "left",
        }
        sheet.write_string(0, place, well_formed(name), book.add_format(heading))
        for row, value in enumerate(values, 1):
            if isinstance(value, str) and len(value) > _LONGEST_CELL:
                raise UsageError(f"A cell of a sheet holds {_LONGEST_CELL:,} characters. Save it as CSV.")
            if isinstance(value, str):  # Never `write`, which would take "=…" for a formula.
                sheet.write_string(row, place, value)
            elif value is not None:
                sheet.write(row, place, value, dates if isinstance(value, datetime) else numbers)
        sheet.set_column(place, place, min(max(len(name) + 3, *(len(row[place]) for row in shown), 6) + 2, _WIDEST))
    sheet.freeze_panes(1, 0)
    sheet.fit_to_pages(1, 0)


def _typed(value: Any) -> Any:
    if isinstance(value, str) and _DATE.fullmatch(value):
        with suppress(ValueError):
            return datetime.fromisoformat(value)
    is_too_long = isinstance(value, int) and abs(value) >= 10**15  # A sheet keeps 15 digits.
    return (
        value
        if value is None or isinstance(value, bool) or (is_number(value) and not is_too_long)
        else well_formed(as_text(value))
    )
