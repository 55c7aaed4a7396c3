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
_LONGEST_MARK = 8


class Word(NamedTuple):
    """A word that is turned clockwise by `turn` quarters. Its `text` is placed on the page turned to read it."""

    turn: int
    text: Text
    is_bold_number: bool = False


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
        whole = _with_mark(words[-1].text, word.text) if words and words[-1].turn == word.turn else None
        if whole:
            words[-1] = words[-1]._replace(text=whole)
        else:
            words.append(word)
    return words


def _pieces(page: Any) -> Iterator[Word]:
    """Runs of letters that stand close together on one baseline."""
    box, handle = raw.FS_RECTF(), page.raw
    letters, edges, turn = "", (0.0, 0.0, 0.0, 0.0), 0
    for index in range(page.count_chars() + 1):
        code = raw.FPDFText_GetUnicode(handle, index)
        letter = "-" if code in (2, 0xFFFE) else chr(code) if 32 < code < 0x110000 else " "
        is_space = letter.isspace()
        if not is_space:
            raw.FPDFText_GetLooseCharBox(handle, index, box)
        if letters and not is_space:
            place = left, top, right, bottom = _edges(box, turn)
            height = max(bottom - top, edges[3] - edges[1])
            is_near = -height < left - edges[2] < 0.25 * height and edges[1] < (top + bottom) / 2 < edges[3]
            if is_near and (bottom == edges[3] or not (_is_raised(place, edges) or _is_raised(edges, place))):
                letters += letter
                edges = min(edges[0], left), min(edges[1], top), max(edges[2], right), max(edges[3], bottom)
                continue
        text = _LEADER.sub("", letters)
        if text and edges[3] > edges[1]:
            placed = Text(*edges, text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
            yield Word(turn, placed, text.rstrip(")%")[-1:].isdigit() and _is_bold(handle, index - 1))
        letters = "" if is_space else letter
        if letters:
            turn = round(raw.FPDFText_GetCharAngle(handle, index) / (math.pi / 2)) % 4
            edges = _edges(box, turn)


def _is_bold(handle: Any, index: int) -> bool:
    name = ctypes.create_string_buffer(128)
    raw.FPDFText_GetFontInfo(handle, index, name, len(name), None)
    return b"bold" in name.value.lower()


def _edges(box: Any, turn: int) -> tuple[float, float, float, float]:
    if turn == 0:
        return box.left, -box.top, box.right, -box.bottom
    (x0, y0), (x1, y1) = upright(box.left, box.top, turn), upright(box.right, box.bottom, turn)
    return min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)


def _is_raised(small: tuple[Any, ...], base: tuple[Any, ...]) -> bool:
    """Whether text stands above its neighbour's baseline. Each begins with its left, top, right and bottom."""
    height = base[3] - base[1]
    return bool(small[3] - small[1] <= 1.02 * height and 0.22 * height < base[3] - small[3] < 0.8 * height)


def _with_mark(first: Text, second: Text) -> Text | None:
    """Two neighbours as one word, if one is the other's raised mark, or the second is the stop after a mark."""
    if not -0.2 * first.height < second.left - first.right < 0.35 * max(first.height, second.height):
        return None
    if len(second.text) <= _LONGEST_MARK and _is_raised(second, first):
        raised = part_of_word(first.text, second.text) or f"{MARK_START}{second.text}{MARK_END}"
        return first._replace(right=second.right, text=first.text + raised)
    if len(first.text) <= _LONGEST_MARK and second.text[0].isdigit() and _is_raised(first, second):
        return second._replace(left=first.left, text=f"{MARK_START}{first.text}{MARK_END}{second.text}")
    if first.text.endswith(MARK_END) and second.text in (".", ",", ";", ":", ")"):
        return first._replace(right=second.right, text=first.text + second.text)
    return None
