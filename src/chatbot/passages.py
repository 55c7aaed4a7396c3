"""Picks from a long text the passages that bear on a query."""

import math
import re
from collections import Counter

_PASSAGE = 400
_GAP = "\n[…]\n"
_COMMON = """
a about according after all also an and any are as at be been but by can could did do does file find for from give had
has have how i in into is it its me my of on or our page please result say says should so tell than that the their them
then there these they this to was we were what when where which who whom whose why will with would you your
"""
_COMMON_WORDS = frozenset(_COMMON.split())
_WHOLE = re.compile(
    r"\b(summar|overview|outline|gist|main (point|idea|theme)|key (point|finding)|every|list all)", re.I
)


def terms_of(text: str) -> list[str]:
    """The words that carry meaning, cut to a rough stem. Scripts without spaces go by single characters."""
    words = re.findall(r"[\u3040-\u9fff]|\d+(?:[.,]\d+)*|[^\W\d_\u3040-\u9fff]+", text.lower())
    return [_stem(word) for word in words if word not in _COMMON_WORDS]


def is_about_the_whole(query: str) -> bool:
    return bool(_WHOLE.search(query))


def split(text: str, length: int) -> list[str]:
    """Into pieces of at most this length, at the largest break that is near."""
    pieces, start = [], 0
    while start < len(text):
        end = start + length
        if end < len(text):
            breaks = (text.rfind(mark, start + length // 2, end) for mark in ("\n\n", "\n", ". ", " "))
            end = next((place + 1 for place in breaks if place > 0), end)
        pieces.append(text[start:end])
        start = end
    return pieces


def relevant(text: str, query: str, room: int) -> str:
    """The text if it fits. Else its best passages by BM25, or with nothing to go by, passages from all over it."""
    if len(text) <= room:
        return text
    pieces = split(text, max(min(_PASSAGE, room // 2), 40))
    scores = [0.0] * len(pieces) if is_about_the_whole(query) else _scores(pieces, query)
    if any(scores):
        # A passage's neighbours often finish its thought.
        padded = [0.0, *scores, 0.0]
        ranks = [score + 0.3 * max(padded[place], padded[place + 2]) for place, score in enumerate(scores)]
        order = [place for place in sorted(range(len(pieces)), key=lambda place: -ranks[place]) if ranks[place]]
    else:
        wanted = max(1, room // (len(pieces[0]) + len(_GAP)))
        order = list(dict.fromkeys(place * (len(pieces) - 1) // max(wanted - 1, 1) for place in range(wanted)))
    chosen: list[int] = []
    for place in order:
        if (room := room - len(pieces[place]) - len(_GAP)) < 0 and chosen:
            break
        chosen.append(place)
    shown = "".join(("" if not place or place - 1 in chosen else _GAP) + pieces[place] for place in sorted(chosen))
    return (shown + ("" if len(pieces) - 1 in chosen else _GAP)).strip()


def _stem(word: str) -> str:
    return re.sub(r"(?<=\w{3})(?:ing|ed|es|s|e)$", "", word)[:6] if word.isalpha() else word.replace(",", "")


def _scores(pieces: list[str], query: str) -> list[float]:
    wanted = set(terms_of(query))
    if not wanted:
        return [0.0] * len(pieces)
    # Looking for the few terms is far quicker than stemming every word of a long text.
    finder = re.compile(
        "|".join(rf"(?<![a-z0-9]){re.escape(term)}" + (r"(?!\d)" if term.isdigit() else "") for term in wanted)
    )
    counts = [Counter(finder.findall(piece.lower())) for piece in pieces]
    spread = Counter(term for found in counts for term in found)
    weights = {term: math.log(1 + (len(pieces) - n + 0.5) / (n + 0.5)) for term, n in spread.items()}
    return [sum(weights[term] * n * 2.2 / (n + 1.2) for term, n in found.items()) for found in counts]
