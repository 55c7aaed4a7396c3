"""The interface of a language model: a request goes in, and a reply comes out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypedDict

from chatbot.llm.model_profile import ModelProfile

CHARACTERS_PER_TOKEN = 3
"""A low estimate, since prompts hold code, numbers and JSON."""
_LARGEST_ROOM = 400_000


def room_for(context_tokens: int) -> int:
    """The characters of data that a prompt may carry: half the context, with a cap on what one call can cost."""
    return min(context_tokens * CHARACTERS_PER_TOKEN // 2, _LARGEST_ROOM)


class Message(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Schema:
    """A JSON schema for a reply. A user's schema is not strict, since servers accept only some as strict."""

    name: str
    json: dict[str, Any]
    is_strict: bool = True


@dataclass(frozen=True)
class Request:
    """One call to a model.

    `key` names the call within its run: a stored reply with that key is reused. `opening` is how the reply should
    begin, `stop` is where it should end, and `grammar` (GBNF) constrains all of it. Only the local model follows these
    three, and its reply includes the opening. The first `fixed_messages` are the same in every run, and hold no user
    data.
    """

    key: str
    messages: list[Message]
    schema: Schema | None = None
    opening: str = ""
    stop: str | None = None
    temperature: float = 0.0
    grammar: str | None = None
    fixed_messages: int = 0

    @property
    def estimated_tokens(self) -> int:
        return sum(len(message["content"]) for message in self.messages) // CHARACTERS_PER_TOKEN


@dataclass(frozen=True)
class Reply:
    """A whole reply, without any reasoning. `cost` is None where the price is unknown."""

    text: str
    model: str
    input_tokens: int
    output_tokens: int
    cost: float | None = None


OnText = Callable[[str], None]
"""Called with the reply so far, whenever the server sends anything. It may raise to end the call."""


class LLM(Protocol):
    @property
    def profile(self) -> ModelProfile: ...

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        """Makes one attempt, with no retries. Raises ModelError, ReplyCut or Deferred."""
