"""Gets a page's words from PDFium, each with the way that it is turned, and with its raised marks."""

import ctypes
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pypdfium2 import raw

from chatbot.data.pages.layout import MARK_END, MARK_START, Text
from chatbot.data.readers.marks import part_of_word

Point = tuple[float, float]
_LEADER = re.compile(r"[._…·]{4,}")
_LINE_BREAKS = (10, 13)
_LONGEST_MARK = 8
_LEAST_RISE = 0.15
"""How far above the baseline a mark stands at least, as a share of the text's height."""


class Word(NamedTuple):
    """A word that is turned clockwise by `turn` quarters. Its `text` is placed on the page turned to read it."""

    turn: int
    text: Text
    baseline: float
    is_after_space: bool
    is_bold_number: bool


def upright(x: float, y: float, turn: int) -> Point:
    """Where a point of the PDF lies once the page is turned so that text with this turn is upright."""
    return ((x, -y), (-y, -x), (-x, y), (y, x))[turn]


def seen_from(word: Word, turn: int) -> Text:
    """Where a word lies once the page is turned for text with another turn."""
    if word.turn == turn:
        return word.text
    # Each turn is its own inverse.
    x0, y0 = upright(*upright(word.text.left, word.text.top, word.turn), turn)
    x1, y1 = upright(*upright(word.text.right, word.text.bottom, word.turn), turn)
    return Text(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1), word.text.text)


def words_of(page: Any) -> list[Word]:
    """The words of a text page, in the order in which they are drawn."""
    words: list[Word] = []
    for word in _pieces(page):
        whole = _joined(words[-1], word) if words else None
        if whole:
            words[-1] = words[-1]._replace(text=whole)
        else:
            words.append(word)
    return words


def _pieces(page: Any) -> Iterator[Word]:
    """Runs of letters that stand close together on one baseline."""
    box, handle = raw.FS_RECTF(), page.raw
    letters, edges, turn, baseline = "", (0.0, 0.0, 0.0, 0.0), 0, 0.0
    is_after_space = True
    for index in range(page.count_chars() + 1):
        code = raw.FPDFText_GetUnicode(handle, index)
        letter = "-" if code in (2, 0xFFFE) else chr(code) if 32 < code < 0x110000 else " "
        is_space = letter.isspace()
        if not is_space:
            raw.FPDFText_GetLooseCharBox(handle, index, box)
        if letters and not is_space:
            left, top, right, bottom = _edges(box, turn)
            height = max(bottom - top, edges[3] - edges[1])
            is_near = -height < left - edges[2] < 0.25 * height and edges[1] < (top + bottom) / 2 < edges[3]
            if is_near and (
                bottom == edges[3] or abs(_baseline(handle, index, turn) - baseline) < _LEAST_RISE * height
            ):
                letters += letter
                edges = min(edges[0], left), min(edges[1], top), max(edges[2], right), max(edges[3], bottom)
                continue
        text = _LEADER.sub("", letters)
        if text and edges[3] > edges[1]:
            placed = Text(*edges, text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
            yield Word(
                turn, placed, baseline, is_after_space, text.rstrip(")%")[-1:].isdigit() and _is_bold(handle, index - 1)
            )
        # PDFium puts a line break, and no space, where the baseline shifts.
        is_after_space = (is_after_space and not letters) or (is_space and code not in _LINE_BREAKS)
        letters = "" if is_space else letter
        if letters:
            turn = round(raw.FPDFText_GetCharAngle(handle, index) / (math.pi / 2)) % 4
            edges, baseline = _edges(box, turn), _baseline(handle, index, turn)


def _is_bold(handle: Any, index: int) -> bool:
    name = ctypes.create_string_buffer(128)
    raw.FPDFText_GetFontInfo(handle, index, name, len(name), None)
    return b"bold" in name.value.lower()


def _edges(box: Any, turn: int) -> tuple[float, float, float, float]:
    if turn == 0:
        return box.left, -box.top, box.right, -box.bottom
    (x0, y0), (x1, y1) = upright(box.left, box.top, turn), upright(box.right, box.bottom, turn)
    return min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)


def _baseline(handle: Any, index: int, turn: int) -> float:
    """A letter's box does not show it: in some fonts, the box grows with the letter's tail."""
    x, y = ctypes.c_double(), ctypes.c_double()
    raw.FPDFText_GetCharOrigin(handle, index, x, y)
    return upright(x.value, y.value, turn)[1]


def _is_mark(small: Word, base: Word) -> bool:
    height = base.text.height
    is_raised = _LEAST_RISE * height <= base.baseline - small.baseline < 0.7 * height
    return is_raised and small.text.height <= 1.02 * height and len(small.text.text) <= _LONGEST_MARK


def _joined(one: Word, following: Word) -> Text | None:
    """Two neighbours as one word, if one is raised or lowered beside the other, or goes on after such a part."""
    first, second = one.text, following.text
    gap = (second.left - first.right) / max(first.height, second.height)
    if one.turn != following.turn or not -0.2 < gap < 0.35 or abs(first.y - second.y) > first.height * 0.7:
        return None
    if _is_mark(following, one):
        raised = part_of_word(first.text, second.text) or f"{MARK_START}{second.text}{MARK_END}"
        return first._replace(right=second.right, text=first.text + raised)
    if second.text[0].isdigit() and _is_mark(one, following):
        return second._replace(left=first.left, text=f"{MARK_START}{first.text}{MARK_END}{second.text}")
    are_numbers = first.text[-1].isdigit() and second.text[0].isdigit()
    goes_on = not following.is_after_space and gap < 0.1 and not are_numbers and not _is_mark(one, following)
    if goes_on or (first.text.endswith(MARK_END) and not second.text.strip(".,;:)")):
        return first._replace(right=second.right, text=first.text + second.text)
    return None
