"""Gets a page's layout and form fields from PDFium."""

import ctypes
import functools
import itertools
import math
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Any

import pypdfium2
from pypdfium2 import raw

from chatbot.data.pages.layout import Page, Rule, lines_of, merged_rules
from chatbot.data.readers.pdf_words import Point, Word, seen_from, upright, words_of

_Area = tuple[tuple[int, ...], float, float, float, float]
"""A shaded area's colour, and its left, top, right and bottom."""
_THICKEST_RULE = 3
_MOST_PATHS = 20_000


def layout_of(page: pypdfium2.PdfPage) -> Page:
    """The page's layout, turned so that most of its text is upright."""
    with closing(page.get_textpage()) as text:
        words = words_of(text)
    turns = [turn for turn, _ in Counter(word.turn for word in words).most_common()] or [0]
    layout = _drawn(page, turns[0])
    edges = [edge for word in words if word.turn == turns[0] for edge in (word.text.left, word.text.right)]
    edges += [rule.at for rule in layout.down]
    apart = set[Word]()
    for turn in turns[1:]:
        own = _standing_apart([word for word in words if word.turn == turn], turns[0], min(edges), max(edges))
        if own:
            layout.sideways.append(replace(_drawn(page, turn), words=[word.text for word in own]))
            apart.update(own)
    layout.bold = {word.text for word in words if word.is_bold_number}
    return replace(layout, words=[seen_from(word, turns[0]) for word in words if word not in apart])


def _standing_apart(words: list[Word], main_turn: int, left: float, right: float) -> list[Word]:
    """Of words that are turned another way than the main text, those that are not its labels, as a turned header is."""
    if sum(len(line) > 1 for line in lines_of(word.text for word in words)) > 2:
        return words
    return [word for word in words if not left <= seen_from(word, main_turn).x <= right]


def _drawn(page: pypdfium2.PdfPage, turn: int) -> Page:
    """The page's rules and drawings, without its words."""
    layout, areas = Page([]), list[_Area]()
    for path in itertools.islice(page.get_objects([raw.FPDF_PAGEOBJ_PATH], max_depth=4), _MOST_PATHS):
        _add_path(layout, areas, path, functools.partial(upright, turn=turn))
    return Page([], merged_rules(layout.across), merged_rules(layout.down), layout.drawings)


def _add_path(layout: Page, areas: list[_Area], path: Any, upright: Callable[[float, float], Point]) -> None:
    """Adds a path's straight edges as rules. A thin area is one rule, and an area on its own colour shows no edges."""
    fill, is_stroked, shade = ctypes.c_int(), ctypes.c_int(), [ctypes.c_uint() for _ in range(4)]
    raw.FPDFPath_GetDrawMode(path.raw, fill, is_stroked)
    raw.FPDFPageObj_GetFillColor(path.raw, *shade)
    colour = tuple(part.value for part in shade[:3])
    for points, is_curved in _outlines(path, upright):
        xs, ys = zip(*points, strict=True)
        width, height = max(xs) - min(xs), max(ys) - min(ys)
        if min(width, height) <= _THICKEST_RULE:
            middle = [((max(xs) + min(xs)) / 2, y) for y in (min(ys), max(ys))]
            points = middle if width < height else [(x, (max(ys) + min(ys)) / 2) for x in (min(xs), max(xs))]
        elif not is_stroked.value and not (fill.value and _shows((colour, min(xs), min(ys), max(xs), max(ys)), areas)):
            continue
        elif is_curved:
            layout.drawings += points[::3]
            continue
        for (x0, y0), (x1, y1) in itertools.pairwise(points):
            if abs(y1 - y0) < 1:
                layout.across.append(Rule(y0, min(x0, x1), max(x0, x1)))
            elif abs(x1 - x0) < 1:
                layout.down.append(Rule(x0, min(y0, y1), max(y0, y1)))
            else:
                layout.drawings.append(((x0 + x1) / 2, (y0 + y1) / 2))


def _shows(area: _Area, drawn: list[_Area]) -> bool:
    """Whether an area differs in colour from what it is drawn on. Adds it to those `drawn`."""
    colour, left, top, right, bottom = area
    under = (
        c
        for c, a, b, x, y in reversed(drawn[-200:])
        if a - 1 <= left and b - 1 <= top and right <= x + 1 and bottom <= y + 1
    )
    differs = math.dist(colour, next(under, (255, 255, 255))) > 5
    drawn.append(area)
    return differs


def _outlines(path: Any, upright: Callable[[float, float], Point]) -> list[tuple[list[Point], bool]]:
    """The points of each part of a path, and whether it has curves."""
    matrix, holder = path.get_matrix(), path.container
    while holder is not None:
        matrix, holder = matrix.multiply(holder.get_matrix()), holder.container
    outlines: list[tuple[list[Point], bool]] = []
    x, y = ctypes.c_float(), ctypes.c_float()
    for index in range(min(raw.FPDFPath_CountSegments(path.raw), _MOST_PATHS)):
        segment = raw.FPDFPath_GetPathSegment(path.raw, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        kind, point = raw.FPDFPathSegment_GetType(segment), upright(*matrix.on_point(x.value, y.value))
        points, is_curved = ([], False) if kind == raw.FPDF_SEGMENT_MOVETO or not outlines else outlines.pop()
        points += [point, *points[:1]] if raw.FPDFPathSegment_GetClose(segment) else [point]
        outlines.append((points, is_curved or kind == raw.FPDF_SEGMENT_BEZIERTO))
    return outlines


def filled_fields(page: pypdfium2.PdfPage) -> list[str]:
    """A line for each form field that has a value, and for each text that was typed onto the page."""
    lines, form = [], page.pdf.formenv
    for index in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        note = raw.FPDFPage_GetAnnot(page.raw, index)
        kind = raw.FPDFAnnot_GetSubtype(note)
        if kind == raw.FPDF_ANNOT_FREETEXT:
            lines.append(_string(raw.FPDFAnnot_GetStringValue, note, b"Contents"))
        elif (
            kind == raw.FPDF_ANNOT_WIDGET
            and form
            and (value := _string(raw.FPDFAnnot_GetFormFieldValue, form.raw, note))
        ):
            names = (
                _string(get, form.raw, note)
                for get in (raw.FPDFAnnot_GetFormFieldAlternateName, raw.FPDFAnnot_GetFormFieldName)
            )
            lines.append(f"{' / '.join(dict.fromkeys(filter(None, names)))}: {value}")
        raw.FPDFPage_CloseAnnot(note)
    return list(dict.fromkeys(filter(None, lines)))


def _string(get: Callable[..., int], *arguments: object) -> str:
    length = get(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(length)
    get(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), length)
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0").strip()


def is_scan(page: pypdfium2.PdfPage, text: str) -> bool:
    """Whether it has something drawn on it but no text, or only a stamp such as its number over a large picture."""
    if not text:
        return any(page.get_objects())
    boxes = [one.get_bounds() for one in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])] if len(text) < 100 else []
    return bool(
        sum((right - left) * (top - bottom) for left, bottom, right, top in boxes) > math.prod(page.get_size()) / 2
    )
