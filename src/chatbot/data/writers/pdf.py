"""A report as a PDF, set by Typst. The text reaches the template as JSON data, and so is never read as markup."""

import itertools
import json
import re
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import typst

from chatbot.common import temporary
from chatbot.data.writers import fitting
from chatbot.data.writers.blocks import Block, Report

_NOT_DISPLAYED = re.compile(r'the text `"(.+?)"` could not be displayed')
_ESCAPE = re.compile(r"\\u\{([0-9a-f]+)\}")


class Pdf(NamedTuple):
    content: bytes
    missing_letters: str = ""
    """Those that no installed font has."""


def write_pdf(report: Report) -> Pdf:
    with temporary.folder() as folder:
        copies = (Path(folder, str(number)) for number in itertools.count())
        data = {
            "title": report.title,
            "language": report.language,
            "margin": fitting.MARGIN,
            "padding": fitting.PADDING,
            "sections": [
                {"is_sideways": one.is_sideways, "blocks": [_as_data(*pair, next(copies)) for pair in one.blocks]}
                for one in fitting.sections_of(report.blocks)
            ],
        }
        Path(folder, "report.json").write_text(json.dumps(data))
        template = shutil.copy(Path(__file__).with_name("report.typ"), folder)
        return _compiled(str(template), str(folder))


def _compiled(template: str, folder: str) -> Pdf:
    """Typst takes each letter from any installed font. Only for PDF/A does it say which letters none has."""
    try:
        return Pdf(bytes(typst.compile(template, root=folder, pdf_standards=["a-2b"])))
    except typst.TypstError as error:
        missing = _ESCAPE.sub(lambda code: chr(int(code[1], 16)), "".join(_NOT_DISPLAYED.findall(error.diagnostic)))
        return Pdf(bytes(typst.compile(template, root=folder)), "".join(dict.fromkeys(missing)))


def _as_data(block: Block, table: fitting.FittedTable | None, copy: Path) -> dict[str, Any]:
    """Its picture is copied to where the template may read it. Typst tells the format from the content."""
    data = asdict(block)
    if block.picture:
        shutil.copyfile(block.picture, copy)
        return data | {"picture": copy.name, "width": fitting.fit_picture(block.picture)[0]}
    return data | asdict(table) if table else data
