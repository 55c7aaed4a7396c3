"""A scripted model: a real HTTP server that answers by what it is asked, so the real client is always in the path."""

import json
import secrets
import threading
from dataclasses import dataclass, field

from chatbot.llm import prompts
from tests.support.http import Response, Server

KINDS = ("plan", "code", "think", "resolve_input", "lesson", "arguments", "structured", "answer")


@dataclass
class Asked:
    body: dict
    headers: dict = field(default_factory=dict)

    @property
    def text(self):
        return self.body["messages"][-1]["content"]

    @property
    def kind(self):
        system = self.body["messages"][0]["content"]
        kinds = {kind: kind for kind in KINDS} | {"analyst": "code", "tables": "code"}
        return next(
            (kinds[name] for name in kinds if system.startswith(prompts.load(name).system.strip().partition("{")[0])),
            "answer",
        )


def event(payload):
    return f"data: {json.dumps(payload)}\n\n".encode()


def delta(text, finish=None):
    return event({"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": finish}]})


def stream(*pieces):
    return Response(body=iter(pieces), content_type="text/event-stream")


def whole_stream(pieces, finish="stop"):
    for piece in pieces:
        yield delta(piece)
    yield delta("", finish)
    yield event({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10}})
    yield b"data: [DONE]\n\n"


def error(status, message="it went wrong", code=None, headers=None, **fields):
    return Response(status, json.dumps({"error": {"message": message, "code": code, **fields}}), headers or {})


def plan(*tasks):
    return json.dumps({"tasks": list(tasks)})


def task(task_id, tool="python", text="", needs=(), **fields):
    return {"id": task_id, "tool": tool, "input": text, "needs": list(needs), **fields}


def script(task_id, code, needs=()):
    return task(task_id, code=code, needs=needs)


def fenced(code):
    return f"```python\n{code}\n```"


def in_turn(*replies):
    """For calls that cannot overlap: each reply once, and then the last for ever."""
    remaining = list(replies)
    return lambda asked: remaining.pop(0) if len(remaining) > 1 else remaining[0]


class ModelServer(Server):
    """`on(kind, reply)` scripts it. A reply is text, pieces of text, a Response, or a function of what was asked."""

    def __init__(self):
        super().__init__(self._answer)
        self.base_url = f"{self.url}/{secrets.token_hex(4)}/v1"  # Ports are reused, and clients remember servers.
        self.asked = []
        self._lock = threading.Lock()
        self._rules = [("answer", "", lambda asked: f"From: {asked.text.partition('Question:')[0].strip()}")]

    def on(self, kind, reply, when=""):
        """Later rules win. `kind` None matches every request; `when` must occur in its last message."""
        self._rules.insert(0, (kind, when, reply))

    def calls(self, kind):
        return [asked for asked in self.asked if asked.kind == kind]

    def _answer(self, request):
        asked = Asked(json.loads(request.body), request.headers)
        with self._lock:
            self.asked.append(asked)
        for kind, when, reply in self._rules:
            if kind in (None, asked.kind) and when in asked.text:
                while callable(reply):
                    reply = reply(asked)
                if isinstance(reply, Response):
                    return reply
                if reply is not None:
                    pieces = [reply[i : i + 16] for i in range(0, len(reply), 16)] if isinstance(reply, str) else reply
                    return Response(body=whole_stream(pieces), content_type="text/event-stream")
        return error(400, f"nothing is scripted for this {asked.kind} request: {asked.text}")
