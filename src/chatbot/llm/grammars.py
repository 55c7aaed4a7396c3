"""Pieces of the grammars (llama.cpp's GBNF) that hold the local model to a form of reply."""

import json
from collections.abc import Iterable


def any_of(texts: Iterable[str]) -> str:
    choices = [json.dumps(text, ensure_ascii=False) for text in dict.fromkeys(texts)]
    return f"({' | '.join(choices)})"


def words_of(question: str) -> list[str]:
    """A question's words, without the punctuation around them."""
    return list(filter(None, (word.strip("?¿.,!;:") for word in question.split())))
