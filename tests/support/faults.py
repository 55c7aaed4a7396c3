"""The transient faults that real model servers have been seen to have."""

import json

from tests.support.http import Response, html
from tests.support.model_server import delta, error, event, stream

TRANSIENT = {
    "rate limit": lambda: error(429, "Rate limit reached", headers={"retry-after-ms": "20"}),
    "server error": lambda: error(500),
    "overloaded": lambda: error(503, headers={"Retry-After": "0"}),
    "gateway page": lambda: Response(502, "<html>Bad gateway</html>", content_type="text/html"),
    "hang-up": lambda: Response(0),
    "error in a 200": lambda: error(200, "upstream failed"),
    "page in a 200": lambda: html("<html>Sign in to the network</html>"),
    "broken JSON": lambda: Response(200, '{"choices": [{"mess'),
    "no choices": lambda: Response(200, json.dumps({"choices": None})),
    "stream ends early": lambda: stream(delta("half a rep")),
    "stream ends in a chunk": lambda: stream(delta("half"), b'data: {"choices": [{"del'),
    "broken chunk": lambda: stream(delta("half"), b"data: {oops\n\n", delta("rest", "stop")),
    "error in a stream": lambda: stream(delta("half"), event({"error": {"message": "provider down", "code": 502}})),
    "empty reply": lambda: stream(delta("", "stop")),
    "body cut short": lambda: Response(200, delta("half"), {"Content-Length": 9999}, "text/event-stream"),
}
