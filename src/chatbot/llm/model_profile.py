"""What is known of a model: its size, its context, its prices and its server's abilities."""

from dataclasses import dataclass
from typing import NamedTuple

LARGEST_SMALL = 5e9
"""The most parameters that a small model has."""
CHARACTERS_PER_TOKEN = 3
"""A low estimate, since prompts hold code, numbers and JSON."""
_LARGEST_ROOM = 400_000


class Tokens(NamedTuple):
    """The tokens of one call. Of those `given`, some were `cached`, and some were `stored` in the cache at a charge."""

    given: int
    written: int
    cached: int = 0
    stored: int = 0


class Prices(NamedTuple):
    """Dollars for a million tokens."""

    input: float
    output: float
    cached: float

    def cost(self, given: float, written: float, cached: float = 0) -> float:
        return ((given - cached) * self.input + cached * self.cached + written * self.output) / 1e6

    def __str__(self) -> str:
        return f"${self.input:.3g} in and ${self.output:.3g} out for a million tokens" if any(self) else "free"


FREE = Prices(0, 0, 0)


@dataclass(frozen=True)
class ModelProfile:
    context_tokens: int
    is_small: bool
    """Only `agent.policies.policy_for` may act on this."""
    room: int
    """How many characters of data a prompt should carry."""
    prices: Prices | None = None
    sees_images: bool | None = False
    """Whether it accepts pictures; None if only trying can tell."""
    calls_at_once: int = 1
    follows_grammars: bool = False
    """Whether its server holds a reply to a request's `grammar`."""


def profile_for(context_tokens: int, *, is_small: bool) -> ModelProfile:
    """The profile of a model with this context. Data fills half of it, up to a cap on what one call can cost."""
    return ModelProfile(context_tokens, is_small, room=min(context_tokens * CHARACTERS_PER_TOKEN // 2, _LARGEST_ROOM))
