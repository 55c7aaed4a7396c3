"""Model calls that are no step of a task, such as the plan, the answer, and closed decisions."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from chatbot.common import schemas
from chatbot.common.errors import ModelError, ReplyCut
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
    choices = prompts.read(name)["choices"]
    case = prompts.load(name).part("case", **{key: clip(text, _LONGEST_TEXT) for key, text in texts.items()})
    reply = fields_from(complete, name, case, kind={"type": "string", "enum": choices})
    return str(reply["kind"] if reply else choices[0])


def fields_from(complete: Complete, name: str, case: str, **fields: dict[str, Any]) -> dict[str, Any] | None:
    """Has a model fill in these fields, as the prompt `name` sets out. None if its one reply does not fit them."""
    schema = schemas.object_of(**fields)
    try:
        reply = schemas.value_in(complete(_request_for(name, case, schema=Schema(name, schema))).text)
    except ReplyCut:
        return None
    return reply if isinstance(reply, dict) and not schemas.schema_error(reply, schema) else None


def opinion(complete: Complete, name: str, case: str, **fields: dict[str, Any]) -> dict[str, Any] | None:
    """As `fields_from`, for a call that the run can do without. So a model that cannot be reached gives None too."""
    try:
        return fields_from(complete, name, case, **fields)
    except ModelError:
        return None


def lines_from(complete: Complete, name: str, case: str, grammar: str) -> list[str]:
    """The lines of a small model's reply under a grammar, for a call that the run can do without. Empty if it fails."""
    try:
        reply = complete(_request_for(name, case, grammar=grammar))
    except (ModelError, ReplyCut):
        return []
    return [line.strip() for line in reply.text.splitlines() if line.strip()]


def _request_for(name: str, case: str, **options: Any) -> Request:
    """A request under the prompt `name`. Its key comes from its text, so a resumed run finds the stored reply."""
    prompt = prompts.load(name)
    messages = prompt.messages(case)
    key = f"{name}:{hashlib.sha256(repr(messages).encode(errors='replace')).hexdigest()[:16]}"
    return prompt.request(key, messages, **options)
