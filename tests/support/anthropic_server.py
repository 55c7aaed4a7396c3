"""Anthropic's Messages API as its documentation describes it, with a prompt cache. A token is four characters."""

import json
import secrets

from tests.support.http import Response, Server

FIELDS = {"model", "max_tokens", "system", "messages", "stream", "output_config", "thinking"}
MOST_MARKS, LOOKBACK = 4, 20


def sse(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


def failure(status, kind, message, **headers):
    return Response(status, json.dumps({"type": "error", "error": {"type": kind, "message": message}}), headers)


def events(text, usage, stop_reason="end_turn"):
    yield sse("message_start", message={"model": "claude-sonnet-5-6", "content": [], "usage": usage})
    yield sse("content_block_start", index=0, content_block={"type": "thinking", "thinking": ""})
    yield sse("content_block_delta", index=0, delta={"type": "thinking_delta", "thinking": "Let me see."})
    yield sse("content_block_delta", index=0, delta={"type": "signature_delta", "signature": "abc"})
    yield sse("content_block_stop", index=0)
    yield sse("ping")
    yield sse("content_block_start", index=1, content_block={"type": "text", "text": ""})
    for start in range(0, len(text), 8):
        yield sse("content_block_delta", index=1, delta={"type": "text_delta", "text": text[start : start + 8]})
    yield sse("content_block_stop", index=1)
    yield sse("message_delta", delta={"stop_reason": stop_reason}, usage={"input_tokens": None, "output_tokens": 50})
    yield sse("message_stop")


def streamed(pieces):
    return Response(body=iter(pieces), content_type="text/event-stream")


class AnthropicServer(Server):
    """`reply` is text, a Response, or a function of the request's body."""

    def __init__(self):
        super().__init__(self._answer)
        self.base_url = f"{self.url}/{secrets.token_hex(4)}"  # Ports are reused, and clients remember servers.
        self.reply = "Hello"
        self.bodies, self.usages = [], []
        self._cache = set()

    def _answer(self, request):
        if not request.path.endswith("/v1/messages") or "anthropic-version" not in request.headers:
            return failure(404, "not_found_error", "Not found")
        self.bodies.append(body := json.loads(request.body))
        blocks = [*body.get("system", []), *(block for message in body["messages"] for block in message["content"])]
        marks = [end for end, block in enumerate(blocks, 1) if "cache_control" in block]
        is_blank = any(not block.get("text", "picture").strip() for block in blocks)
        has_roles = {message["role"] for message in body["messages"]} <= {"user", "assistant"}
        if set(body) - FIELDS or "max_tokens" not in body or len(marks) > MOST_MARKS or is_blank or not has_roles:
            return failure(400, "invalid_request_error", "The request breaks the API's rules.")
        reply = self.reply(body) if callable(self.reply) else self.reply
        return reply if isinstance(reply, Response) else streamed(events(reply, self._usage(blocks, marks)))

    def _usage(self, blocks, marks):
        """A prefix is stored at each mark, and looked for at the ends of the blocks up to each mark."""
        texts = tuple(block.get("text") or block["source"]["data"] for block in blocks)
        ends = [end for mark in marks for end in range(max(mark - LOOKBACK, 0) + 1, mark + 1)]
        found = max((end for end in ends if texts[:end] in self._cache), default=0)
        self._cache.update(texts[:mark] for mark in marks)
        read, marked, whole = (len("".join(texts[:end])) // 4 for end in (found, max(marks, default=0), len(texts)))
        self.usages.append(
            {
                "input_tokens": whole - marked,
                "cache_creation_input_tokens": marked - read,
                "cache_read_input_tokens": read,
                "output_tokens": 1,
            }
        )
        return self.usages[-1]
