"""The interface of a language model: a request goes in, and a reply comes out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypedDict

from chatbot.llm.model_profile import ModelProfile

CHARACTERS_PER_TOKEN = 3
"""On the low side, since prompts hold code, numbers and JSON."""
_LARGEST_ROOM = 400_000


def room_for(context_tokens: int) -> int:
    """The characters of data that a prompt may carry: half the context, with a cap on what one call can cost."""
    return min(context_tokens * CHARACTERS_PER_TOKEN // 2, _LARGEST_ROOM)


class Message(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Schema:
    """Servers take only schemas of a narrow kind as strict, so one from a user is not."""

    name: str
    json: dict[str, Any]
    is_strict: bool = True


@dataclass(frozen=True)
class Request:
    """`key` names the request within its run: a stored reply with that key is used in place of a call.

    `opening` is how the reply should begin and `stop` where it should end. Both are hints, which only the local model
    takes; the reply then includes the opening. So is `grammar`, in GBNF, which holds the whole reply to a form. The
    first `fixed_messages` are the same in every run, and hold nothing of the user's.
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
"""Gets the reply so far, whenever the server shows life. May raise to end the call."""


class LLM(Protocol):
    @property
    def profile(self) -> ModelProfile: ...

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        """Makes one try. Raises ModelError, ReplyCut or Deferred."""
