"""Keeps the local model's replies by request, so that only a changed prompt costs time."""

import dataclasses
import hashlib
import json

from chatbot.llm.base import Reply
from chatbot.llm.local.model import LocalModel


class ReplyCache:
    """`saved_seconds` is what the replies that it has handed out took when they were written.

    `calls` has each call's role, the tokens that it read and wrote, and its seconds.
    """

    def __init__(self, folder):
        self.saved_seconds, self.calls = 0.0, []
        self._folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        complete = LocalModel.complete
        LocalModel.complete = lambda model, *arguments: self._complete(complete, model, *arguments)

    def _complete(self, complete, model, request, on_text=None):
        seen = {name: value for name, value in dataclasses.asdict(request).items() if name != "role"} | {"key": ""}
        asked = json.dumps([model.name, seen], sort_keys=True)
        path = self._folder / f"{hashlib.sha256(asked.encode()).hexdigest()}.json"
        if path.exists():
            reply = Reply(**json.loads(path.read_text()))
            self.saved_seconds += reply.seconds
        else:
            reply = complete(model, request, on_text)
            path.write_text(json.dumps(vars(reply)))
        read = reply.input_tokens - reply.cached_tokens
        self.calls.append((_role_of(request), read, reply.output_tokens, round(reply.seconds, 2)))
        return reply


def _role_of(request):
    name = request.key.partition(":")[0]
    return getattr(request, "role", name) if name == "task" else name
