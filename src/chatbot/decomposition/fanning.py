"""When a small model's plan goes through the attached files one by one. Left to choose, it never does."""

import re
from collections import Counter
from pathlib import Path

from chatbot.readers.shelf import MOST_DESCRIBED, Shelf

_FEWEST = 3
_EACH = re.compile(r"\b(each|every|per) (of (the|my|these|those) )?(\S+ ){0,2}(file|document|csv|pdf|report)s?\b", re.I)


def files_to_go_through(question: str, files: Shelf) -> str | None:
    """Their pattern. Tables that are alike are otherwise loaded as one, so that a mean is no mean of means."""
    kinds = Counter(Path(name).suffix for name in files.given if Path(name).name not in question)
    suffix, number = next(iter(kinds.most_common(1)), ("", 0))
    if number < _FEWEST or any(Path(name).suffix == suffix and Path(name).name in question for name in files.given):
        return None
    is_wanted = _EACH.search(question) or (number > MOST_DESCRIBED and not files.stack())
    return f"*{suffix}" if is_wanted else None
