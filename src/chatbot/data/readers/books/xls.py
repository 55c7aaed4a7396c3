"""Reads from an xls file of Excel 97 what calamine does not give."""

import io
import itertools
from pathlib import Path
from typing import Any

import xlrd

from chatbot.data.readers.books.sheet import Sheet, Style
from chatbot.data.readers.grids.number_formats import meaning_of
from chatbot.data.readers.runs import Look, Run

_RAISED = 1


def sheets_of_xls(path: Path) -> dict[str, Sheet]:
    """The sheets, without their values. If xlrd cannot open the file, it is left to calamine to say why."""
    try:
        book = xlrd.open_workbook(file_contents=path.read_bytes(), formatting_info=True, logfile=io.StringIO())
    except Exception:  # It raises many kinds for a damaged file.
        return {}
    styles = [_style(book, one) for one in book.xf_list]
    return {saved.name: _sheet(book, saved, styles) for saved in book.sheets()}


def _style(book: Any, style: Any) -> Style:
    font, number_format = book.font_list[style.font_index], book.format_map.get(style.format_key)
    meaning = meaning_of(getattr(number_format, "format_str", None) or "")
    return Style(meaning, bool(font.bold) or font.weight >= 700, bool(font.struck_out), style.alignment.indent_level)


def _sheet(book: Any, saved: Any, styles: list[Style]) -> Sheet:
    sheet = Sheet(saved.name)
    for cell in itertools.product(range(saved.nrows), range(saved.ncols)):
        if any(style := styles[saved.cell_xf_index(*cell)]):
            sheet.styles[cell] = style
    sheet.grid.hidden = {number for number, row in saved.rowinfo_map.items() if row.hidden}
    for cell, changes in saved.rich_text_runlist_map.items():
        text, own_font = str(saved.cell_value(*cell)), book.xf_list[saved.cell_xf_index(*cell)].font_index
        edges = itertools.pairwise([(0, own_font), *changes, (len(text), own_font)])
        runs = [Run(text[start:end], _look(book.font_list[font])) for (start, font), (end, _) in edges]
        if any(any(run.look) for run in runs):
            sheet.runs[cell] = runs
    return sheet


def _look(font: Any) -> Look:
    return Look(is_struck=bool(font.struck_out), is_raised=font.escapement == _RAISED)
