"""Adds a PowerPoint file's text, tables and the figures of its charts to a document."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pptx import Presentation
from pptx.exc import PythonPptxError

from chatbot.common.text import one_line
from chatbot.data.readers.document import Document
from chatbot.data.readers.grids.grid import Grid, number_as_text
from chatbot.data.readers.runs import Look, Run, add_row, as_seen


def read_slides(path: Path, document: Document) -> None:
    try:
        slides = Presentation(str(path)).slides
    except PythonPptxError as error:
        raise ValueError(str(error)) from error
    for number, slide in enumerate(slides, 1):
        title = slide.shapes.title
        name = f"Slide {number}" + " (hidden)" * (slide.element.get("show") in ("0", "false"))
        words = one_line(as_seen(_runs(title.text_frame)), 500) if title else ""
        document.add_heading(1, f"{name}: {words}" if words else name)
        _add_shapes([shape for shape in slide.shapes if shape != title], document)
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame):
            document.add(notes.text, "footnote", prefix="Speaker's notes: ")


def _add_shapes(shapes: Iterable[Any], document: Document) -> None:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if hasattr(shape, "shapes"):
            _add_shapes(shape.shapes, document)
        elif shape.has_text_frame:
            document.add(as_seen(_runs(shape.text_frame)).strip())
        elif getattr(shape, "has_table", False):
            _add_table(shape.table, document)
        elif getattr(shape, "has_chart", False):
            for plot in shape.chart.plots:
                series = ([one.name, *map(_plotted, one.values)] for one in plot.series)
                rows = [list(row) for row in zip(["category", *plot.categories], *series, strict=False)]
                document.add_table(Grid(rows, heading_rows=1), rows)
        elif hasattr(type(shape), "image"):
            document.add_picture(shape.name)


def _add_table(table: Any, document: Document) -> None:
    grid, shown = Grid(), []
    for top, row in enumerate(table.rows):
        cells = list(row.cells)
        shown.append(add_row(grid, [[] if cell.is_spanned else _runs(cell.text_frame) for cell in cells]))
        grid.indents[top] = cells[0].text_frame.paragraphs[0].level if cells else 0
        grid.spans += [
            (top, left, top + cell.span_height - 1, left + cell.span_width - 1)
            for left, cell in enumerate(cells)
            if cell.is_merge_origin
        ]
    document.add_table(grid, shown)


def _runs(frame: Any) -> list[Run]:
    runs = []
    for element in frame._txBody.iter("{*}p", "{*}br", "{*}t"):
        properties = element.getparent().find("{*}rPr") if element.tag.endswith("}t") else None
        settings = {} if properties is None else properties.attrib
        look = Look(
            is_struck=settings.get("strike", "noStrike") != "noStrike",
            is_raised=settings.get("baseline", "0")[:1] not in "-0",
            is_bold=settings.get("b") in ("1", "true"),
        )
        runs.append(Run(element.text or "", look) if element.tag.endswith("}t") else Run("\n", look))
    return runs


def _plotted(value: float | None) -> str:
    return "" if value is None else number_as_text(value)
