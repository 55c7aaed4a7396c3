"""Saves one grid of cells in each format that can hold a table."""

import csv
import html
import io

import docx
import xlwt
from reportlab.platypus import SimpleDocTemplate, Table

from tests.support.files import ods, saved, workbook


def as_csv(rows, delimiter=","):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return text.getvalue()


def as_xls(rows, style_of=lambda number: ""):
    book = xlwt.Workbook()
    sheet = book.add_sheet("t")
    for number, row in enumerate(rows):
        for place, cell in enumerate(row):
            if cell is not None:
                sheet.write(number, place, cell, xlwt.easyxf(style_of(number)))
    book.save(content := io.BytesIO())
    return content.getvalue()


def _texts(rows):
    width = max(map(len, rows))
    return [["" if cell is None else str(cell) for cell in [*row, *[None] * (width - len(row))]] for row in rows]


def as_html(rows):
    lines = ("".join(f"<td>{html.escape(cell)}</td>" for cell in row) for row in _texts(rows))
    return f"<html><body><table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table></body></html>"


def as_word(rows):
    document, texts = docx.Document(), _texts(rows)
    table = document.add_table(0, len(texts[0]))
    for row in texts:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    document.save(content := io.BytesIO())
    return content.getvalue()


def as_pdf(rows):
    table = Table(_texts(rows), style=[("GRID", (0, 0), (-1, -1), 0.5, "black")])
    SimpleDocTemplate(content := io.BytesIO(), pagesize=(700, 1400)).build([table])
    return content.getvalue()


FORMATS = {
    "csv": as_csv,
    "tsv": lambda rows: as_csv(_texts(rows), "\t"),
    "xlsx": lambda rows: workbook(t=rows),
    "xls": as_xls,
    "ods": lambda rows: ods(*(row or [None] for row in rows)),
    "html": as_html,
    "docx": as_word,
    "pdf": as_pdf,
}


def saved_as(suffix, rows):
    return saved(f"t.{suffix}", FORMATS[suffix](rows))
