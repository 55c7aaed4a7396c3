"""Fits a prompt into a context window."""

from chatbot.common.text import clip
from chatbot.llm.base import Message

_SHORTEST_MESSAGE = 400


def length(messages: list[Message]) -> int:
    return sum(len(message["content"]) for message in messages)


def shrink(messages: list[Message], characters: int) -> list[Message]:
    """Cuts the middle out of the last message, where the data is; if that is not enough, drops the examples."""
    *earlier, last = messages
    spare = max(characters - length(earlier), min(characters // 2, len(last["content"])), _SHORTEST_MESSAGE)
    last = Message(role=last["role"], content=clip(last["content"], spare))
    while len(earlier) > 2 and length([*earlier, last]) > characters + 50:
        del earlier[1:3]
    return [*earlier, last]
