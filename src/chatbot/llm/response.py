"""Reads a Chat Completions response from its raw bytes.

The SDK's own stream reader hides keep-alive comments, yields nothing for a plain JSON reply, and takes an early end
for a whole one. Reading the bytes tells all of these apart.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from chatbot.common.text import well_formed
from chatbot.llm.model_profile import CHARACTERS_PER_TOKEN, Tokens

_LONGEST_LINE = 8 * 2**20
_REASONING_END = re.compile(r"(?:\A\s*<think>.*?|\A.*?(?<![`'\"]))</think>\s*", re.DOTALL)


class Garbled(Exception):
    """The bytes are not a model's response."""


def read_objects(body: Iterable[bytes]) -> Iterator[dict[str, Any] | None]:
    """Yields each JSON object of an event stream or a plain body, and None after each read from the network."""
    unfinished = b""
    plain: list[bytes] = []
    streamed = False
    for chunk in body:
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        for line in lines:
            if not line.startswith((b"data:", b"error:")):
                plain += [] if streamed or line.startswith(b":") else [line]
                continue
            streamed = True
            name, _, payload = line.partition(b":")
            if payload.strip() == b"[DONE]":
                return
            if payload.strip():
                yield _parse(payload) if name == b"data" else {"error": _parse(payload)}
        if len(unfinished) + sum(map(len, plain)) > _LONGEST_LINE:
            raise Garbled("an endless body")
        yield None
    if unfinished.startswith(b"data:"):
        yield from read_objects([unfinished + b"\n"])
    elif not streamed:
        yield _parse(b"\n".join([*plain, unfinished]))


def _parse(payload: bytes) -> dict[str, Any]:
    try:
        value = json.loads(payload)
    except ValueError:
        raise Garbled("a web page" if payload.lstrip().startswith(b"<") else "broken JSON") from None
    if not isinstance(value, dict):
        raise Garbled("JSON of the wrong shape")
    return value


@dataclass
class PartialReply:
    """A reply that is still streaming."""

    content: str = ""
    reasoning: str = ""
    model: str = ""
    finish_reason: str | None = None
    usage: dict[str, Any] = field(default_factory=dict)

    @property
    def text(self) -> str:
        """The content without reasoning, which may lack its opening tag."""
        if "</think>" in self.content and (reasoning := _REASONING_END.match(self.content)):
            return well_formed(self.content[reasoning.end() :])
        return "" if self.content.lstrip().startswith("<think>") else well_formed(self.content)

    @property
    def length(self) -> int:
        return len(self.content) + len(self.reasoning)

    def add(self, chunk: dict[str, Any]) -> None:
        try:
            # Groq reports a stream's usage in a field of its own.
            self.usage = {**self.usage, **(chunk.get("usage") or (chunk.get("x_groq") or {}).get("usage") or {})}
            self.model = str(chunk.get("model") or self.model)
            for choice in (chunk.get("choices") or [])[:1]:
                part = choice.get("delta") or choice.get("message") or {}
                content = part.get("content") or part.get("refusal") or ""
                for block in content if isinstance(content, list) else [{"type": "text", "text": content}]:
                    self.content += block["text"] if block.get("type") == "text" else ""
                    self.reasoning += "".join(inner.get("text", "") for inner in _blocks(block.get("thinking")))
                self.reasoning += part.get("reasoning") or part.get("reasoning_content") or ""
                self.finish_reason = choice.get("finish_reason") or self.finish_reason
        except (AttributeError, TypeError, KeyError):
            raise Garbled("JSON of the wrong shape") from None

    def tokens(self, prompt_estimate: int) -> Tokens:
        """What the server does not report is estimated."""
        details = self.usage.get("prompt_tokens_details")
        reported = {name: n for name, n in (self.usage | (details or {})).items() if isinstance(n, int)}
        given = reported.get("prompt_tokens", prompt_estimate)
        written = reported.get("completion_tokens", -(-self.length // CHARACTERS_PER_TOKEN))
        cached = reported.get("cached_tokens") or reported.get("prompt_cache_hit_tokens", 0)
        # Gemini counts reasoning only in the total.
        return Tokens(given, max(written, reported.get("total_tokens", 0) - given), min(cached, given))


def _blocks(content: Any) -> list[Any]:
    return [{"text": content}] if isinstance(content, str) else content or []
