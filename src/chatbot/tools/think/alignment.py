"""Aligns two versions of a document, sentence by sentence."""

import difflib
import re

from chatbot.common.passages import PAGE_BREAK
from chatbot.common.text import one_line

_SENTENCE = re.compile(r"\f|\S.*?(?:[.!?;](?=\s)|。|\n\s*\n|\Z)", re.DOTALL)
_LONGEST_SENTENCE = 1000
_LEAST_SHARED = 0.3
_MOST_SENTENCES = 50_000


def differences(documents: dict[str, str]) -> str | None:
    """Each place where two documents differ, with both wordings. None unless they are versions of one text."""
    if len(documents) != 2:
        return None
    located = [_sentences(text) for text in documents.values()]
    old, new = ([sentence for sentence, _ in side] for side in located)
    shared = set(old) & set(new)
    length = sum(map(len, [*old, *new]))
    is_version = sum(len(one) for one in [*old, *new] if one in shared) >= _LEAST_SHARED * length > 0
    if not is_version or max(len(old), len(new)) > _MOST_SENTENCES:
        return None
    changes = []
    for kind, *bounds in difflib.SequenceMatcher(None, old, new).get_opcodes():
        start, end, other_start, other_end = map(int, bounds)
        if kind == "equal" or old[start:end] == new[other_start:other_end]:
            continue
        lines = [f"After: {one_line(old[start - 1], 200)}" if start else "At the start:"]
        for name, side in zip(documents, (located[0][start:end], located[1][other_start:other_end]), strict=True):
            is_moved = bool(side) and all(sentence in shared for sentence, _ in side)
            where = (side[0][1] if side else "") + " (also elsewhere in the other)" * is_moved
            lines.append(f"{name}{where}: {' '.join(sentence for sentence, _ in side) or '(nothing)'}")
        changes.append("\n".join(lines))
    return "\n\n".join(changes) or "They have the same words."


def _sentences(text: str) -> list[tuple[str, str]]:
    """Each sentence, with single spaces so that other line breaks make no difference, and its page."""
    sentences, page, has_pages = [], 1, PAGE_BREAK in text
    for found in _SENTENCE.finditer(text):
        where = f", p. {page}" if has_pages else ""
        parts = found[0].splitlines() if len(found[0]) > _LONGEST_SENTENCE else [found[0]]
        sentences += [(" ".join(part.split()), where) for part in parts if part.strip()]
        page += found[0].count(PAGE_BREAK)
    return sentences
