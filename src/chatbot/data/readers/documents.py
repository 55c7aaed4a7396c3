"""Word and PowerPoint files, as text with Markdown headings and as tables."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

import mammoth
from bs4 import BeautifulSoup, Tag
from pptx import Presentation
from pptx.exc import PythonPptxError

from chatbot.common.errors import UsageError
from chatbot.common.text import one_line
from chatbot.data.readers.base import Note, Overrides, Reading, Table
from chatbot.data.readers.grids.grid import Grid, Rows, Span, as_markdown, number_as_text
from chatbot.data.readers.grids.spans import fill_merged
from chatbot.data.readers.grids.tabulate import tabulate
from chatbot.data.readers.office import BROKEN_PACKAGE, check_package, locked_or_damaged

LARGEST_DOCUMENT = 200_000_000
_LARGEST_XML = 40_000_000  # Parsed, it takes forty times as much memory.
_WIDEST_SPAN = 100
_TITLES = "p[style-name='Title'] => h1:fresh\np[style-name='Subtitle'] => h2:fresh"


@dataclass
class _Document:
    overrides: Overrides
    parts: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    heading: str = ""
    pictures: int = 0

    def add_heading(self, level: int, text: str) -> None:
        self.heading = text
        self.parts.append(f"{'#' * level} {text}")

    def add_table(self, rows: Rows, spans: Iterable[Span] = ()) -> None:
        width = max(map(len, rows), default=0)
        rows = [[*row, *[""] * (width - len(row))] for row in rows]
        grid, shown = Grid(rows, list(spans)), [list(row) for row in rows]
        fill_merged(shown, grid, self.overrides)
        self.parts.append(as_markdown(shown))
        for table in tabulate(grid, self.overrides) if sum(any(row) for row in rows) > 1 else ():
            number = len(self.tables)
            remark = self.heading and f"Under the heading {one_line(self.heading, 100)!r}."
            self.tables.append(replace(table, sheet=str(number + 1), position=number, remark=remark))


def read_document(path: Path, reading: Reading, overrides: Overrides) -> Reading:
    check_package(path, _LARGEST_XML)
    document, is_word = _Document(overrides), reading.format == "word"
    try:
        (_read_word if is_word else _read_slides)(path, document)
    except (*BROKEN_PACKAGE, PythonPptxError, ExpatError, SyntaxError, OSError) as error:
        raise locked_or_damaged(path, "Word file" if is_word else "PowerPoint file", str(error)) from error
    text = "\n\n".join(filter(str.strip, document.parts))
    if not text:
        raise UsageError(f"{path} holds no text.")
    notes = [Note(f"Its pictures ({document.pictures}) are not read.")] if document.pictures else []
    return replace(reading, text=text, tables=document.tables, notes=notes)


def _read_word(path: Path, document: _Document) -> None:
    with path.open("rb") as file:
        html = mammoth.convert_to_html(file, style_map=_TITLES, convert_image=mammoth.images.img_element(lambda _: {}))
    soup = BeautifulSoup(html.value, "lxml")
    document.pictures = len(soup("img"))
    for line_break in soup("br"):
        line_break.replace_with("\n")
    for paragraph in soup.select("td p, th p, td li"):
        paragraph.append(" ")
    for mark in soup.select("td sup:has(a), th sup:has(a), a[href*='note-ref']"):  # They point to and from footnotes.
        mark.decompose()
    _add_elements(soup.body or soup, document)


def _add_elements(parent: Tag, document: _Document) -> None:
    for element in parent.find_all(recursive=False):
        if element.name in ("ol", "ul"):
            document.parts.append("\n".join(_list_lines(element, 0)))
        elif element.name != "table":
            text = element.get_text().strip()
            document.add_heading(int(element.name[1]), text) if element.name[1:].isdigit() else document.parts.append(
                text
            )
        elif element.table:  # It only lays out others.
            for cell in (cell for cell in element(["td", "th"]) if cell.find_parent("table") is element):
                _add_elements(cell, document)
        else:
            document.add_table(*_cells(element))


def _list_lines(element: Tag, depth: int) -> Iterator[str]:
    for number, item in enumerate(element("li", recursive=False), 1):
        inner = [one.extract() for one in item(["ol", "ul"], recursive=False)]
        yield f"{'  ' * depth}{f'{number}.' if element.name == 'ol' else '-'} {item.get_text().strip()}"
        for one in inner:
            yield from _list_lines(one, depth + 1)


def _cells(table: Tag) -> tuple[Rows, list[Span]]:
    rows: Rows = []
    spans: list[Span] = []
    for number, row in enumerate(table("tr")):
        covered = {place for top, left, bottom, right in spans if bottom >= number for place in range(left, right + 1)}
        texts = list[str]()
        rows.append(texts)
        for cell in row(["td", "th"]):
            while len(texts) in covered:
                texts.append("")
            down, across = (min(int(str(cell.get(name, "1"))), _WIDEST_SPAN) - 1 for name in ("rowspan", "colspan"))
            spans += [(number, len(texts), number + down, len(texts) + across)] if down else []
            texts += [" ".join(cell.get_text().split()), *[""] * across]
    return rows, spans


def _read_slides(path: Path, document: _Document) -> None:
    for number, slide in enumerate(Presentation(str(path)).slides, 1):
        title = slide.shapes.title
        document.add_heading(1, f"Slide {number}" + (f": {one_line(title.text, 500)}" if title and title.text else ""))
        _add_shapes([shape for shape in slide.shapes if shape != title], document)
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) and notes.text.strip():
            document.parts.append(f"Speaker's notes: {notes.text}")


def _add_shapes(shapes: Iterable[Any], document: _Document) -> None:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if hasattr(shape, "shapes"):
            _add_shapes(shape.shapes, document)
        elif shape.has_text_frame:
            document.parts.append(shape.text_frame.text.replace("\v", "\n"))
        elif getattr(shape, "has_table", False):
            cells = [list(row.cells) for row in shape.table.rows]
            spans = [
                (top, left, top + cell.span_height - 1, left + cell.span_width - 1)
                for top, row in enumerate(cells)
                for left, cell in enumerate(row)
                if cell.is_merge_origin
            ]
            document.add_table(
                [["" if c.is_spanned else " ".join(c.text.split()) for c in row] for row in cells], spans
            )
        elif getattr(shape, "has_chart", False):
            for plot in shape.chart.plots:
                columns = [
                    ["category", *plot.categories],
                    *([one.name, *map(_plotted, one.values)] for one in plot.series),
                ]
                document.add_table([list(row) for row in zip(*columns, strict=False)])
        else:
            document.pictures += hasattr(type(shape), "image")


def _plotted(value: float | None) -> str:
    return "" if value is None else number_as_text(value)
