"""Finds the sentence that some words of a text stand in."""

import re

from chatbot.common.passages import terms_of

_END = re.compile(r"(?<!\b[A-Z]\.)(?<!\b[A-Z][a-z]\.)(?<=[.!?])\s+(?=[^a-z\d])|(?<=。)|\n+")


def sentences_of(text: str) -> list[str]:
    return [sentence.strip() for sentence in _END.split(text) if sentence.strip()]


def sentence_with(text: str, words: str, query: str, longest: int = 300) -> str:
    """Of the sentences that have these words, the one that bears most on the query. A long one is cut around them."""
    wanted = set(terms_of(query))
    whole = re.compile(rf"(?<![\d.,]){re.escape(words)}(?![.,]?\d)")
    having = [sentence for sentence in sentences_of(text) if whole.search(sentence)]
    best = max(having, key=lambda sentence: len(wanted.intersection(terms_of(sentence))), default=words)
    if len(best) <= longest:
        return best
    start = max(min(best.index(words) - (longest - len(words)) // 2, len(best) - longest), 0)
    cut = best[start : start + max(longest, len(words))]
    before, _, after = cut.partition(words)
    before = before.partition(" ")[2] if start else before
    return before + words + (after.rpartition(" ")[0] if start + longest < len(best) else after)
