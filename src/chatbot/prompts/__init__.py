"""Prompt text, as data. In each file the system text and the examples are fixed, so that servers can cache them."""

import functools
import tomllib
from dataclasses import dataclass
from importlib import resources
from typing import Any

from chatbot.llm.base import Message


@dataclass(frozen=True)
class Prompt:
    system: str
    examples: list[dict[str, str]]
    parts: dict[str, str]

    def part(self, name: str, /, **values: object) -> str:
        return self.parts[name].strip().format(**values)

    def messages(self, *sections: str) -> list[Message]:
        """The fixed turns, and then one from the user with the sections that are not empty."""
        turns = [Message(role="system", content=self.system.strip())]
        for example in self.examples:
            turns.append(Message(role="user", content=example["user"].strip()))
            turns.append(Message(role="assistant", content=example["assistant"].strip()))
        return [*turns, Message(role="user", content="\n".join(filter(None, sections)))]


def read(name: str) -> dict[str, Any]:
    return tomllib.loads(resources.files(__name__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))


@functools.cache
def load(name: str) -> Prompt:
    data = read(name)
    return Prompt(data["system"], data.get("examples", []), data.get("parts", {}))
