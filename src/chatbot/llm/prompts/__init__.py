"""Prompt text, as data. In each file the system text and the examples are fixed, so that servers can cache them."""

import functools
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from importlib import resources
from typing import Any, Final

from chatbot.llm.base import Message, Request
from chatbot.models.tools import ToolSpec

_ROLES: Final = ("user", "assistant")


@dataclass(frozen=True)
class Prompt:
    system: str
    examples: list[dict[str, str]]
    parts: dict[str, str]

    def part(self, name: str, /, **values: object) -> str:
        return self.parts[name].strip().format(**values)

    def filled(self, **values: str) -> "Prompt":
        """The prompt with these values in its system text."""
        return replace(self, system=self.system.format(**values))

    @property
    def turns(self) -> list[Message]:
        return [Message(role=role, content=one[role].strip()) for one in self.examples for role in _ROLES]

    @property
    def fixed(self) -> list[Message]:
        return [Message(role="system", content=self.system.strip()), *self.turns]

    def messages(self, *sections: str) -> list[Message]:
        """The fixed turns, and then one from the user with the sections that are not empty."""
        return [*self.fixed, Message(role="user", content="\n".join(filter(None, sections)))]

    def request(self, key: str, messages: list[Message], **options: Any) -> Request:
        """A request whose messages begin with this prompt's fixed ones."""
        return Request(key, messages, fixed_messages=len(self.fixed), **options)


def read(name: str) -> dict[str, Any]:
    return tomllib.loads(resources.files(__name__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))


@functools.cache
def load(name: str) -> Prompt:
    data = read(name)
    return Prompt(data.get("system", ""), data.get("examples", []), data.get("parts", {}))


def for_planning(tools: Iterable[ToolSpec]) -> Prompt:
    return load("plan").filled(tools="\n".join(f"{tool.name}: {tool.purpose}. Input: {tool.input}." for tool in tools))


def today(moment: datetime) -> str:
    """Tells a model the local date of this moment."""
    return load("answer").part("today", date=f"{moment.astimezone():%A, %Y-%m-%d}")
