"""Finds out whether a model's answer says that it could not do what was asked."""

from collections.abc import Callable
from dataclasses import dataclass

from chatbot.common.prose import escaped
from chatbot.common.text import clip, one_line
from chatbot.llm import prompts
from chatbot.llm.base import Reply, Request
from chatbot.models import Answered

MARK = "MISSING:"
_LONGEST_JUDGED = 600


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


def admits_failure(question: str, answer: str, key: str, complete: Callable[[Request], Reply]) -> bool:
    """Asks a small model about its own answer. It keeps to no such mark, but it is good at one closed question."""
    prompt = prompts.load("answered")
    asked = prompt.part("pair", question=clip(question, _LONGEST_JUDGED), answer=clip(answer, _LONGEST_JUDGED))
    request = Request(key, prompt.messages(asked), grammar='root ::= "answered" | "not answered"')
    return complete(request).text.strip() == "not answered"
