"""One small table, saved in each format that the manual lists. Its column `n` adds up to 7."""

import bz2
import gzip
import json
import lzma
import shutil
from pathlib import Path

import docx
import duckdb
import pandas as pd
import pptx
import xlwt
from PIL import Image

from tests.support.files import drawn, ods, saved, sqlite_file, workbook, zipped

ROWS = [["k", "n"], ["a", 3], ["b", 4]]
CSV = "k,n\na,3\nb,4\n"
_CELLS = [(row, place, value) for row, cells in enumerate(ROWS) for place, value in enumerate(cells)]
_SQL = "CREATE TABLE t (k TEXT, n INT); INSERT INTO t VALUES ('a', 3), ('b', 4)"


def tables_in_each_format():
    """Saves them in the working folder, and returns their names."""
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0])
    frame.to_parquet("parquet.parquet")
    with duckdb.connect("duck.duckdb") as connection:
        connection.execute(_SQL)
    Path("inside").mkdir()
    saved("inside/t.csv", CSV)
    contents = {
        "csv.csv": CSV,
        "tsv.tsv": CSV.replace(",", "\t"),
        "lines.jsonl": frame.to_json(orient="records", lines=True),
        "json.json": json.dumps(frame.to_dict("records")),
        "xlsx.xlsx": workbook(Sheet=ROWS),
        "ods.ods": ods(*ROWS),
        "xml.xls": _spreadsheet_ml(),
        "html.html": f"<html><body>{frame.to_html(index=False)}</body></html>",
        "pdf.pdf": drawn(_ruled_table),
        "zip.zip": zipped({"t.csv": CSV}),
        "gzip.csv.gz": gzip.compress(CSV.encode()),
        "bzip2.csv.bz2": bz2.compress(CSV.encode()),
        "xz.csv.xz": lzma.compress(CSV.encode()),
    }
    names = [saved(name, content) for name, content in contents.items()]
    names += ["parquet.parquet", "duck.duckdb", sqlite_file("sqlite.sqlite", _SQL), _xls(), _word(), _slides()]
    return [*names, Path(shutil.make_archive("tar", "tar", "inside")).name]


def others_in_each_format():
    """Files that hold no table, with the format that each is read as."""
    Image.new("RGB", (40, 40), "white").save("picture.png")
    saved("app.log", "2025-01-01 10:00:00 ERROR the disk is full\n" * 3), saved("notes.md", "# Notes\nSeven.\n")
    return {"picture.png": "image", "app.log": "log", "notes.md": "text"}


def _spreadsheet_ml():
    def cell(value):
        return f'<Cell><Data ss:Type="{"String" if isinstance(value, str) else "Number"}">{value}</Data></Cell>'

    space = '"urn:schemas-microsoft-com:office:spreadsheet"'
    rows = "".join(f"<Row>{''.join(map(cell, row))}</Row>" for row in ROWS)
    sheet = f'<Worksheet ss:Name="Sheet"><Table>{rows}</Table></Worksheet>'
    return f'<?xml version="1.0"?><Workbook xmlns={space} xmlns:ss={space}>{sheet}</Workbook>'


def _ruled_table(canvas):
    canvas.grid([100, 200, 300], [720, 700, 680, 660])
    for row, place, value in _CELLS:
        canvas.drawString(110 + 100 * place, 706 - 20 * row, str(value))


def _xls():
    sheet = (book := xlwt.Workbook()).add_sheet("Sheet")
    for cell in _CELLS:
        sheet.write(*cell)
    book.save("xls.xls")
    return "xls.xls"


def _word():
    _fill((document := docx.Document()).add_table(3, 2))
    document.save("word.docx")
    return "word.docx"


def _slides():
    slide = (deck := pptx.Presentation()).slides.add_slide(deck.slide_layouts[6])
    _fill(slide.shapes.add_table(3, 2, 0, 0, 10**6, 10**6).table)
    deck.save("slides.pptx")
    return "slides.pptx"


def _fill(table):
    for row, place, value in _CELLS:
        table.cell(row, place).text = str(value)
