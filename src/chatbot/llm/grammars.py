"""Pieces of the grammars (llama.cpp's GBNF) that hold the local model to a form of reply."""

import json
import re
from collections.abc import Iterable

_WORD = re.compile(r"[\u3040-\u9fff]|[$€£¥₹]?[^\W\u3040-\u9fff]+(?:[.,:'’/][^\W\u3040-\u9fff]+)*(?: ?[%€])?")


def any_of(texts: Iterable[str]) -> str:
    choices = [json.dumps(text, ensure_ascii=False) for text in dict.fromkeys(texts)]
    return f"({' | '.join(choices)})"


def words_of(question: str) -> list[str]:
    """A question's words, without the punctuation around them."""
    return list(filter(None, (word.strip("?¿.,!;:") for word in question.split())))


def span_rules(text: str) -> str:
    """The rule `span`, which is any run of whole words within one line of the text, and all that it refers to."""
    words, rules = list(_WORD.finditer(text)), []
    for number, (word, following) in enumerate(zip(words, [*words[1:], None], strict=False)):
        gap = text[word.end() : following.start()] if following else "\n"
        rest = "" if "\n" in gap or "|" in gap else f" ({any_of([gap])} word{number + 1})?"
        rules.append(f"word{number} ::= {any_of([word[0]])}{rest}\n")
    starts = " | ".join(f"word{number}" for number in range(len(words))) or any_of([text])
    return f"span ::= {starts}\n{''.join(rules)}"
