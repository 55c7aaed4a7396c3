"""The interface of a language model: a request goes in, and a reply comes out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypedDict

from chatbot.llm.model_profile import CHARACTERS_PER_TOKEN, ModelProfile

_TOKENS_PER_PICTURE = 1500
RequestRole = Literal["plan", "code", "check", "think", "answer", "other"]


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
    data. `pictures` are data URLs, sent with the last message. Unless it `may_shrink`, a prompt that is too long fails.
    `role` is what the reply is for. It is sent as the header X-Ask-Role, for proxies and logs.

    If the next request is likely to begin with this one, `additions` is not None. It has the lines that were added to
    the last message since the first such request, one text for each step, so that a server can cache up to each.
    """

    key: str
    messages: list[Message]
    schema: Schema | None = None
    opening: str = ""
    stop: str | None = None
    temperature: float = 0.0
    grammar: str | None = None
    fixed_messages: int = 0
    pictures: Sequence[str] = ()
    may_shrink: bool = True
    role: RequestRole = "other"
    additions: Sequence[str] | None = None

    @property
    def estimated_tokens(self) -> int:
        characters = sum(len(message["content"]) for message in self.messages)
        return characters // CHARACTERS_PER_TOKEN + len(self.pictures) * _TOKENS_PER_PICTURE


@dataclass(frozen=True)
class Reply:
    """A whole reply, without any reasoning. `cost` is None where the price is unknown."""

    text: str
    model: str
    input_tokens: int
    output_tokens: int
    cost: float | None = None
    cached_tokens: int = 0
    seconds: float = 0


OnText = Callable[[str], None]
"""Called with the reply so far, whenever the server sends anything. It may raise to end the call."""


class LLM(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def profile(self) -> ModelProfile:
        """The first use of this may ask the model's server about it."""

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        """Makes one attempt, with no retries. Raises ModelError, ReplyCut or Deferred."""


@dataclass(frozen=True, eq=False)
class Wrapper:
    """The base of an LLM that passes its calls on to another, whose name and profile it has."""

    inner: LLM

    @property
    def name(self) -> str:
        return self.inner.name

    @property
    def profile(self) -> ModelProfile:
        return self.inner.profile
