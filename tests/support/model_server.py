"""A scripted model: a real HTTP server that answers by what it is asked, so the real client is always in the path."""

import base64
import io
import json
import secrets
import threading
from dataclasses import dataclass, field

from PIL import Image

from chatbot.common.config import load_settings
from chatbot.llm import prompts
from chatbot.llm.base import Request
from chatbot.llm.choose import open_model
from tests.support.http import Response, Server

KINDS = ("sql", "plan", "code", "think", "resolve_input", "arguments", "structured", "answer")
KINDS += ("label", "label_design", "pictures", "pages", "look_up", "extract")
DECISIONS = ("follow_up", "each_file", "uses_results", "names")
OPINIONS = ("dispute", "review", "parts", "ties", "sketch", "stand_in", "holds")
OPINIONS += ("delivery", "facts", "sources", "condition", "fits", "compare", "restate", "columns")
KINDS += DECISIONS + OPINIONS


@dataclass
class Asked:
    body: dict
    headers: dict = field(default_factory=dict)

    @property
    def text(self):
        content = self.body["messages"][-1]["content"]
        return content if isinstance(content, str) else content[-1]["text"]

    @property
    def pictures(self):
        content = self.body["messages"][-1]["content"]
        urls = [] if isinstance(content, str) else [part["image_url"]["url"] for part in content[:-1]]
        return [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]

    @property
    def kind(self):
        system = str(self.body["messages"][0]["content"])
        kinds = {kind: kind for kind in KINDS} | {"analyst": "code", "tables": "code"}
        return next(
            (kinds[name] for name in kinds if system.startswith(prompts.load(name).system.strip().partition("{")[0])),
            "answer",
        )


def connect(**settings):
    return open_model(load_settings(settings), lambda event: None, None, lambda llm: True)


def request(text="Hi", **fields):
    return Request("key", [{"role": "system", "content": "Be brief."}, {"role": "user", "content": text}], **fields)


def event(payload):
    return f"data: {json.dumps(payload)}\n\n".encode()


def delta(text, finish=None):
    return event({"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": finish}]})


def stream(*pieces):
    return Response(body=iter(pieces), content_type="text/event-stream")


def whole_stream(pieces, finish="stop", **usage):
    for piece in pieces:
        yield delta(piece)
    yield delta("", finish)
    yield event({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10} | usage})
    yield b"data: [DONE]\n\n"


def error(status, message="it went wrong", code=None, headers=None, **fields):
    return Response(status, json.dumps({"error": {"message": message, "code": code, **fields}}), headers or {})


def plan(*tasks):
    return json.dumps({"tasks": list(tasks)})


def decided(choice):
    return json.dumps({"kind": choice})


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
        self.routes = {"/v1/models": {"data": [{"id": "scripted", "owned_by": "vllm", "max_model_len": 32_000}]}}
        """What it says about its models, by the end of the path."""
        self._lock = threading.Lock()
        self._rules = [("answer", "", lambda asked: f"From: {asked.text.partition('Question:')[0].strip()}")]
        self._rules += [(kind, "", "I cannot tell.") for kind in DECISIONS + OPINIONS]

    def on(self, kind, reply, when=""):
        """Later rules win. `kind` None matches every request; `when` must occur in its last message."""
        self._rules.insert(0, (kind, when, reply))

    def calls(self, kind):
        return [asked for asked in self.asked if asked.kind == kind]

    def _answer(self, request):
        path = request.path.partition("?")[0]
        if not path.endswith("/chat/completions"):
            found = [body for route, body in self.routes.items() if path.endswith(route) and "absent" not in path]
            return Response(200, json.dumps(found[0])) if found else Response(404)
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
