"""Files of each format, made on the spot."""

import io
import json
import os
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import openpyxl
from reportlab.pdfgen.canvas import Canvas

from chatbot.common.config import load_settings
from chatbot.data.file_set import FileSet
from chatbot.data.readers.base import Overrides
from chatbot.runtime.sandbox.child.tables import lister, loader
from chatbot.tools.python.loading import loadable


def saved(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def files_of(*names):
    return FileSet.of({name: Path(name) for name in names}, Overrides.of(load_settings({})))


def tables_in(name, raw=False):
    """What a script's `tables` gives, without the time that a sandbox takes."""
    return lister(loadable(f"tables({name!r})", files_of(name)), lambda file, table: None)(name, raw)


def load(name, **options):
    """What a script's `load` gives."""
    os.utime(name, (0, 0))  # As the files in a script's folder have it.
    return loader(loadable(f"load({name!r})", files_of(name)))(name, **options)


def rows_of(frame):
    """A DataFrame's header and rows, as plain values."""
    text = frame.to_json(orient="values", date_format="iso").replace("T00:00:00.000", "")
    return [list(frame.columns), *json.loads(text)]


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def sqlite_file(name, script):
    with closing(sqlite3.connect(name)) as connection:
        connection.executescript(script)
    return name


def drawn(*pages):
    """A PDF. Each page is a function that draws on a reportlab canvas."""
    canvas = Canvas(content := io.BytesIO())
    for draw in pages:
        canvas.setFont("Helvetica", 10)
        draw(canvas)
        canvas.showPage()
    canvas.save()
    return content.getvalue()


def workbook(change=lambda sheet: None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        change(sheet)
    book.save(content := io.BytesIO())
    return content.getvalue()


def pdf(text, *, locked=False):
    """One page. PDFium rebuilds the table of offsets, which is left out."""
    stream = f"BT /F1 12 Tf 20 100 Td ({text}) Tj ET"
    font = "<< /Font << /F1 << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 200] /Contents 4 0 R /Resources {font} >>",
        f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
        f"<< /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >>",
    ]
    body = "".join(f"{number} 0 obj\n{content}\nendobj\n" for number, content in enumerate(objects, 1))
    lock = "/Encrypt 5 0 R /ID [<00> <00>]" if locked else ""
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R {lock} >>\n%%EOF".encode()


def ods(*rows):
    """An OpenDocument sheet. A cell is text, a number, or a pair of text and the rows that it is merged over."""

    def cell(value):
        if value is None:
            return "<table:covered-table-cell/>"
        value, down = value if isinstance(value, tuple) else (value, 1)
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        start = f'table:table-cell office:value-type={kind} table:number-rows-spanned="{down}"'
        return f"<{start}><text:p>{value}</text:p></table:table-cell>"

    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    table = f'<table:table table:name="Sheet1">{body}</table:table>'
    sheet = f"<office:body><office:spreadsheet>{table}</office:spreadsheet></office:body>"
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {spaces}>{sheet}</office:document-content>",
        }
    )
