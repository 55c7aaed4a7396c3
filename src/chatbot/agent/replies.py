"""Model calls that are no step of a task, such as the plan, the answer, and closed decisions."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from chatbot.common import schemas
from chatbot.common.errors import ReplyCut
from chatbot.common.text import clip
from chatbot.llm import prompts
from chatbot.llm.base import Reply, Request, Schema

T = TypeVar("T")
TRIES = 3
Complete = Callable[[Request], Reply]
_LONGEST_TEXT = 600


class Rejected(Exception):
    """A reply cannot be used. The message says why, for the model."""


@dataclass(frozen=True)
class Try:
    """One try at a reply. `problem` is why the one before was rejected."""

    number: int
    problem: str

    @property
    def temperature(self) -> float:
        return 0.3 * self.number


def until_accepted(ask: Callable[[Try], T], on_rejected: Callable[[str], None] = lambda problem: None) -> T:
    """Calls `ask` until it does not raise Rejected. After the last try, that is raised."""
    problem = ""
    for number in range(TRIES):
        try:
            return ask(Try(number, problem))
        except ReplyCut:
            problem = "it was too long"
        except Rejected as rejection:
            problem = str(rejection)
        on_rejected(problem)
    raise Rejected(problem)


def decide(complete: Complete, name: str, **texts: str) -> str:
    """Has a model make the closed decision that the prompt `name` sets out, and returns its choice.

    A small model is mostly right at these, in any language. A reply that is no choice counts as the prompt's first,
    which is the one that does least harm.
    """
    prompt, choices = prompts.load(name), prompts.read(name)["choices"]
    messages = prompt.messages(prompt.part("case", **{key: clip(text, _LONGEST_TEXT) for key, text in texts.items()}))
    key = f"{name}:{hashlib.sha256(repr(messages).encode(errors='replace')).hexdigest()[:16]}"
    schema = Schema(name, schemas.object_of(kind={"type": "string", "enum": choices}))
    try:
        reply = schemas.value_in(complete(prompt.request(key, messages, schema=schema)).text)
    except ReplyCut:
        reply = None
    choice = reply.get("kind") if isinstance(reply, dict) else None
    return str(choice if choice in choices else choices[0])
