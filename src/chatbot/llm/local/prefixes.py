"""Saves the server's cache of each prompt's fixed prefix to disk, so that a restarted server need not read it again.

Only our own instructions and examples are saved, never a user's words.
"""

import hashlib
import json
import logging
from pathlib import Path
from typing import Any

from chatbot.llm.base import Message
from chatbot.llm.local.instance import Address

log = logging.getLogger(__name__)

FOLDER = "prefixes"
_SHORTEST = 700  # Characters. Less is read again in a few seconds.
_MOST_KEPT = 20


class Prefixes:
    """The saved prefixes of one server, whose folder is `folder`."""

    def __init__(self, folder: Path, model: Path, address: Address) -> None:
        self._folder = folder / FOLDER
        self._version = hashlib.sha256(f"{model.stat().st_size} {model.stat().st_mtime_ns}".encode()).hexdigest()[:8]
        self._address = address

    def is_unsaved(self, messages: list[Message]) -> bool:
        return sum(len(message["content"]) for message in messages) >= _SHORTEST and not self._path(messages).exists()

    def save(self, messages: list[Message], timeout: float) -> None:
        """Has the server read these messages, and saves its cache, which the next call also reuses."""
        asked = {"messages": [*messages, Message(role="user", content="")], "max_tokens": 1}
        asked |= {"chat_template_kwargs": {"enable_thinking": False}}
        draft = self._folder / "draft"
        if self._post("/v1/chat/completions", asked, timeout) and self._slot("save", draft) and draft.exists():
            draft.replace(self._path(messages))
        for old in sorted(self._folder.iterdir(), key=lambda path: path.stat().st_mtime)[:-_MOST_KEPT]:
            old.unlink(missing_ok=True)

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
        return self._post(f"/slots/0?action={action}", {"filename": path.name})

    def _post(self, route: str, body: dict[str, Any], timeout: float = 60) -> bool:
        """Posts to the server. A failure only costs time later, so it is logged and not raised."""
        import httpx2

        try:
            self._address.post(route, body, timeout)
        except httpx2.HTTPError as error:
            log.warning("The prompt cache's request to %s failed: %s", route, error)
            return False
        return True
