"""Picks the passages of a long text that are relevant to a query."""

import itertools
import re
import sqlite3
from contextlib import closing

from chatbot.common.text import well_formed

PAGE_BREAK = "\f"
_MARK = re.compile(r"\[(?:page|part) \d+\]")
_PASSAGE = 400
_GAP = "\n[…]\n"
_UNSPACED = re.compile(r"[\u3040-\u9fff]")  # Chinese and Japanese, where each character counts as a word.
_COMMON = """
a about according after all also an and any are as at be been but by can could did do does file find for from give had
has have how i in into is it its me my of on or our page please result say says should so tell than that the their them
then there these they this to was we were what when where which who whom whose why will with would you your
"""
_COMMON_WORDS = frozenset(_COMMON.split())


def terms_of(text: str) -> list[str]:
    """The text's words, stemmed and without stop words. Chinese and Japanese are split into single characters."""
    words = re.findall(r"[\u3040-\u9fff]|\d+(?:[.,]\d+)*|[^\W\d_\u3040-\u9fff]+", text.replace("İ", "I").lower())
    return [_stem(word) for word in words if word not in _COMMON_WORDS]


def is_common(word: str) -> bool:
    """Whether a word in lower case is a stop word."""
    return word in _COMMON_WORDS


def mentions(text: str, name: str) -> bool:
    """Whether the text contains a column's name, in any case, and with spaces or underscores."""
    words = r"[\s_]+".join(map(re.escape, re.split(r"[\s_]+", name.strip())))
    return len(name.strip()) > 1 and bool(re.search(rf"(?<!\w){words}s?(?!\w)", text, re.IGNORECASE))


def is_focused(text: str, query: str, room: int) -> bool:
    """Whether the query points at a few passages, which fit the room, rather than at the whole text."""
    return _is_focused(_search(split(text, _PASSAGE), query), room // _PASSAGE)


def split(text: str, length: int) -> list[str]:
    """Splits a text into pieces of at most this length, at the largest break in each piece's second half."""
    pieces, start = [], 0
    while start < len(text):
        end = start + length
        if end < len(text):
            breaks = (text.rfind(mark, start + length // 2, end) for mark in ("\n\n", "\n", ". ", " "))
            end = next((place + 1 for place in breaks if place > 0), end)
        pieces.append(text[start:end])
        start = end
    return pieces


def numbered(sections: list[str], unit: str) -> str:
    """The sections as one text, with a mark such as `[page 3]` before each."""
    return "\n".join(f"[{unit} {number}]\n{section.strip()}" for number, section in enumerate(sections, 1))


def with_page_numbers(text: str) -> str:
    """The text with a mark before each page. Pages are separated by form feeds."""
    return numbered(text.split(PAGE_BREAK), "page") if PAGE_BREAK in text else text


def mark_before(text: str, place: int) -> str:
    """The mark of the page or part that this place of a numbered text is in, with a space after it; or ""."""
    start = max(text.rfind(f"[{unit} ", 0, place) for unit in ("page", "part"))
    return f"{found[0]} " if start >= 0 and (found := _MARK.match(text, start)) else ""


def stretch(text: str, number: int, total: int) -> str:
    """Part `number` of `total`, from 1. Parts overlap, so that what lies at a border is whole in one of them."""
    length = len(text) / total
    start, end = max(int((number - 1.1) * length), 0), int((number + 0.1) * length)
    return mark_before(text, start) + text[start:end]


def relevant(text: str, query: str, room: int, *, only_matches: bool = False) -> str:
    """The text if it fits in `room`; else its best passages by BM25, or if none stand out, some from all over."""
    text = with_page_numbers(text)
    if len(text) <= room:
        return text
    length = max(min(_PASSAGE, room // 2), 40)
    pieces = split(text, length)
    matches, fitting = _search(pieces, query), max(1, room // (len(pieces[0]) + len(_GAP)))
    scores = [sum(found) for found in matches]
    # A passage's neighbours often finish its thought.
    padded = [0.0, *scores, 0.0]
    ranks = [score + 0.3 * max(padded[place], padded[place + 2]) for place, score in enumerate(scores)]
    order = [place for place in sorted(range(len(pieces)), key=lambda place: -ranks[place]) if ranks[place]]
    if not only_matches and not _is_focused(matches, room // length):
        best = order[: (fitting + 1) // 2]
        wanted = fitting - len(best)
        spread = (place * (len(pieces) - 1) // max(wanted - 1, 1) for place in range(wanted))
        order = list(dict.fromkeys([*best, *spread]))
    chosen: set[int] = set()
    for place in order:
        room = room - len(pieces[place]) - len(_GAP)
        if room < 0 and chosen:
            break
        chosen.add(place)
    starts, has_marks = [0, *itertools.accumulate(map(len, pieces))], bool(_MARK.match(text))
    gaps = {p: _GAP + (mark_before(text, starts[p]) if has_marks else "") for p in chosen if p and p - 1 not in chosen}
    shown = "".join(gaps.get(place, "") + pieces[place] for place in sorted(chosen))
    return (shown + ("" if len(pieces) - 1 in chosen else _GAP)).strip() if chosen else ""


def _stem(word: str) -> str:
    return re.sub(r"(?<=\w{3})(?:ing|ed|es|s|e)$", "", word)[:6] if word.isalpha() else word.replace(",", "")


def _is_focused(matches: list[list[float]], fitting: int) -> bool:
    most = max(map(len, matches), default=0)
    return most > 1 and sum(len(found) == most for found in matches) <= max(fitting, 1)


def _search(pieces: list[str], query: str) -> list[list[float]]:
    """For each piece, the BM25 score of each term of the query that it holds."""
    matches: list[list[float]] = [[] for _ in pieces]
    terms = dict.fromkeys(terms_of(query))
    if not terms:
        return matches
    rows = enumerate(_UNSPACED.sub(r" \g<0> ", well_formed(piece)) for piece in pieces)
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE pieces USING fts5(text, content='')")
        index.executemany("INSERT INTO pieces (rowid, text) VALUES (?, ?)", rows)
        for term in terms:
            phrase = f'"{term}"*' if term.isalpha() else f'"{term}"'
            for place, score in index.execute("SELECT rowid, -rank FROM pieces WHERE pieces MATCH ?", [phrase]):
                matches[place].append(score)
    return matches
