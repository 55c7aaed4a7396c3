"""The usual cure for an error. A small model does not work it out from the message."""

import functools
import re
from dataclasses import dataclass, replace

from chatbot import prompts


@dataclass(frozen=True)
class Hint:
    when: str
    say: str
    earlier: bool = False


def hint_for(error: str) -> Hint | None:
    for hint in _hints():
        if found := re.search(hint.when, error):
            return replace(hint, say=hint.say.format(None, *found.groups()))
    return None


@functools.cache
def _hints() -> list[Hint]:
    return [Hint(**fields) for fields in prompts.read("hints")["hints"]]
