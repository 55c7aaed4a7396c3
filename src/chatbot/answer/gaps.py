"""Finds out whether a model's answer says that it could not do what was asked."""

from dataclasses import dataclass

from chatbot.common.prose import escaped
from chatbot.common.text import one_line
from chatbot.models import Answered

MARK = "MISSING:"


@dataclass(frozen=True)
class Gap:
    """What the model says the results lack."""

    text: str


def gap_in(reply: str) -> Gap | None:
    return Gap(one_line(reply.removeprefix(MARK)).rstrip(".")) if reply.startswith(MARK) else None


def as_answer(reply: str) -> tuple[str, Answered]:
    """A reply as it is shown, and how much it answers. A capable model marks what it lacks, in a first line."""
    if not reply.startswith(MARK):
        return reply, "yes"
    first, _, rest = reply.removeprefix(MARK).strip().partition("\n")
    missing = f"**Missing:**\n\n- {escaped(one_line(first, 1000))}"
    if rest.strip():
        return f"{rest.strip()}\n\n{missing}", "partly"
    return f"There is no answer.\n\n{missing}", "no"
