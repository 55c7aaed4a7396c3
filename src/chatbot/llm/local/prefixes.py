"""Saves the server's cache of each prompt's fixed prefix to disk, so that a restarted server need not read it again.

Only our own instructions and examples are saved, never a user's words.
"""

import hashlib
import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from chatbot.llm import prompts
from chatbot.llm.base import Message
from chatbot.llm.local.instance import Address
from chatbot.models.tools import USUAL_TOOLS

log = logging.getLogger(__name__)

FOLDER = "prefixes"
_SHORTEST = 700  # Characters. Less is read again in a few seconds.
_MOST_KEPT = 30
_LONGEST_READING = 900
_PIECE = 120  # Characters, which take about a second.
_FOR_TABLES = ("delivery", "parts", "sketch", "ties", "tables")
_FOR_THE_REST = ("code", "follow_up", "stand_in", "holds", "sources", "extract", "facts", "look_up", "fits", "restate")


def usual_prefixes() -> list[list[Message]]:
    """Those that a small model needs for everyday questions, the likeliest first."""
    usual = [*map(prompts.load, _FOR_TABLES), prompts.for_planning(USUAL_TOOLS), *map(prompts.load, _FOR_THE_REST)]
    return [prompt.fixed for prompt in usual]


class Prefixes:
    """The saved prefixes of one server, whose folder is `folder`."""

    def __init__(self, folder: Path, model: Path, address: Address) -> None:
        self._folder = folder / FOLDER
        self._version = hashlib.sha256(f"{model.stat().st_size} {model.stat().st_mtime_ns}".encode()).hexdigest()[:8]
        self._address = address

    def is_unsaved(self, messages: list[Message]) -> bool:
        return sum(len(message["content"]) for message in messages) >= _SHORTEST and not self._path(messages).exists()

    def save(self, messages: list[Message]) -> None:
        """Has the server read these messages, and saves its cache, which the next call also reuses."""
        draft = self._folder / "draft"
        was_read = self._post("/v1/chat/completions", _call_with(messages), _LONGEST_READING)
        if was_read and self._slot("save", draft) and draft.exists():
            draft.replace(self._path(messages))
        for old in sorted(self._folder.iterdir(), key=lambda path: path.stat().st_mtime)[:-_MOST_KEPT]:
            old.unlink(missing_ok=True)

    def read_ahead(self) -> Iterator[bool]:
        """Saves the usual prefixes. It yields true after each short piece, so that a user's call can come between."""
        for messages in filter(self.is_unsaved, usual_prefixes()):
            yield from self._save_in_steps(messages)

    def _save_in_steps(self, messages: list[Message]) -> Iterator[bool]:
        prompt = self._post("/apply-template", _call_with(messages)).get("prompt", "")
        for end in range(_PIECE, len(prompt), _PIECE):
            if not self.is_unsaved(messages):
                return
            self._post("/completion", {"prompt": prompt[:end], "n_predict": 1}, _LONGEST_READING)
            yield True
        if prompt and self.is_unsaved(messages):
            self.save(messages)

    def restore(self) -> None:
        """Loads each saved prefix into the server's slot, from which a dummy prompt moves it to its memory."""
        for path in self._folder.glob(f"{self._version}-*"):
            if self._slot("restore", path):
                self._post("/completion", {"prompt": ".", "n_predict": 1})
            else:
                path.unlink()

    def _path(self, messages: list[Message]) -> Path:
        return self._folder / f"{self._version}-{hashlib.sha256(json.dumps(messages).encode()).hexdigest()[:16]}"

    def _slot(self, action: str, path: Path) -> bool:
        return bool(self._post(f"/slots/0?action={action}", {"filename": path.name}))

    def _post(self, route: str, body: dict[str, Any], timeout: float = 60) -> dict[str, Any]:
        """The server's reply. A failure only costs time later, so it is logged, and gives an empty one."""
        import httpx2

        try:
            return dict(self._address.post(route, body, timeout))
        except httpx2.HTTPError as error:
            log.warning("The prompt cache's request to %s failed: %s", route, error)
            return {}


def _call_with(fixed: list[Message]) -> dict[str, Any]:
    messages = [*fixed, Message(role="user", content="")]
    return {"messages": messages, "max_tokens": 1, "chat_template_kwargs": {"enable_thinking": False}}
