"""Finds out whether a model's answer says that it could not do what was asked."""

from dataclasses import dataclass

from chatbot.agent.policies import MISSING
from chatbot.common.text import one_line


@dataclass(frozen=True)
class Gap:
    """What the model says the results lack."""

    text: str


def gap_in(reply: str) -> Gap | None:
    """A reply that goes on below its mark has given up on the rest, and is the answer."""
    is_only_a_gap = reply.startswith(MISSING) and "\n" not in reply.removeprefix(MISSING).strip()
    return Gap(one_line(reply.removeprefix(MISSING)).rstrip(".")) if is_only_a_gap else None


def split(reply: str) -> tuple[str, str]:
    """A reply without its mark, and what the mark says is lacking. A capable model gives that in a first line."""
    if not reply.startswith(MISSING):
        return reply, ""
    first, _, rest = reply.removeprefix(MISSING).strip().partition("\n")
    return rest.strip(), one_line(first, 1000) or "part of what was asked"
