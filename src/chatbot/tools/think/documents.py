"""Fits documents into prompts: whole, as their differences, or in parts."""

import functools
import math
import re
from dataclasses import dataclass

from chatbot.agent.policies import Policy
from chatbot.common import passages
from chatbot.common.text import clip
from chatbot.llm import previews, prompts
from chatbot.tools.think.alignment import differences
from chatbot.tools.think.material import named


@dataclass(frozen=True)
class Parts:
    """Long texts, by name, to be read in `total` parts. One prompt has the same part of each, in `room` characters."""

    texts: dict[str, str]
    goal: str
    total: int
    room: int

    @property
    def notes(self) -> list[str]:
        share = self.total * self.room / sum(map(len, self.texts.values()))
        return (
            [f"The text is long, so the model read about {share:.0%} of it, from all its parts."] if share < 1 else []
        )

    def name(self, number: int) -> str:
        return f"READ: part {number} of {self.total}"

    @staticmethod
    def is_step(code: str) -> bool:
        """Whether a step was the reading of a part."""
        return bool(re.fullmatch(r"READ: part \d+ of \d+", code))

    def part(self, number: int) -> list[str]:
        stretches = [passages.stretch(text, number, self.total) for text in self.texts.values()]
        allowed = previews.shares(list(map(len, stretches)), self.room)
        return [
            _say("part", number=number, of=self.total, name=name, text=passages.relevant(text, self.goal, most))
            for name, text, most in zip(self.texts, stretches, allowed, strict=True)
        ]

    def summary(self, findings: list[str]) -> list[str]:
        allowed = previews.shares(list(map(len, findings)), self.room)
        clipped = map(clip, findings, allowed)
        return [_say("finding", number=number, text=text) for number, text in enumerate(clipped, 1)]


class Documents:
    """Texts by name, and the room that a prompt has for them when it also holds `beside`."""

    def __init__(self, texts: dict[str, str], beside: str, policy: Policy) -> None:
        self._texts = texts
        self._beside = beside
        self._length = sum(map(len, texts.values()))
        self._room_when_whole = policy.document_room - len(beside)
        self._largest_part = policy.room
        self.fit = self._length <= self._room_when_whole
        # If they seem to fit, excerpts are wanted only because the server found them too long.
        self._room = min(self._length // 2 if self.fit else self._room_when_whole, policy.room - len(beside))

    def whole(self) -> list[str]:
        texts = [named(name, passages.with_page_numbers(text)) for name, text in self._texts.items()]
        has_room_for_changes = self._length + len(self._changes) <= self._room_when_whole
        return [*texts, self._changes] if has_room_for_changes else texts

    @property
    def beside_excerpts(self) -> str:
        return f"{self._changes}\n{self._beside}" if self._do_changes_fit else self._beside

    @property
    def room_for_excerpts(self) -> int:
        return self._room - len(self._changes) if self._do_changes_fit else self._room

    def parts(self, goal: str, most: int) -> Parts | None:
        """How to read them in parts. None if the goal is about a few places in each, or their differences fit."""
        share = self._room // len(self._texts)
        if self._do_changes_fit or all(passages.is_focused(text, goal, share) for text in self._texts.values()):
            return None
        chosen = {self._title: self._differences} if self._differences else self._texts
        texts = {name: passages.with_page_numbers(text) for name, text in chosen.items()}
        room = min(self._largest_part, self._room * 3 // 2)
        needed = math.ceil(sum(map(len, texts.values())) * 1.25 / room)  # Parts overlap.
        return Parts(texts, goal, min(needed, most), room)

    @functools.cached_property
    def _differences(self) -> str | None:
        return differences(self._texts)

    @property
    def _title(self) -> str:
        return _say("differences", first=min(self._texts), second=max(self._texts))

    @property
    def _changes(self) -> str:
        """If they are two versions of one text, every difference between them."""
        return named(self._title, self._differences) if self._differences else ""

    @property
    def _do_changes_fit(self) -> bool:
        return 0 < len(self._changes) <= self._room * 3 // 4


def _say(part: str, **values: object) -> str:
    return prompts.load("think").part(part, **values)
