"""The real MCP client against a loopback server that speaks the protocol's older, session-based version."""

import base64
import io
import json
from pathlib import Path

import pytest
from PIL import Image

from chatbot import Chatbot
from tests.support.http import Response
from tests.support.model_server import plan, task

TOOL = {"name": "look", "inputSchema": {"type": "object", "properties": {"anything": True}}}


class OldServer:
    def __init__(self):
        self.content, self.sessions, self.expired = [{"type": "text", "text": "seen"}], 0, set()

    def __call__(self, request):
        message = json.loads(request.body or "{}")
        method, headers = message.get("method"), {}
        if "id" not in message:
            return Response(202 if message else 405)
        if method == "tools/call" and request.headers.get("mcp-session-id") in self.expired:
            return Response(404)
        if method == "initialize":
            self.sessions += 1
            headers["mcp-session-id"] = str(self.sessions)
        about = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "old", "version": "1"}}
        results = {"initialize": about, "tools/list": {"tools": [TOOL]}, "tools/call": {"content": self.content}}
        body = {"result": results[method]} if method in results else {"error": {"code": -32601, "message": "Unknown"}}
        return Response(200, json.dumps({"jsonrpc": "2.0", "id": message["id"], **body}), headers)


@pytest.fixture
def server(site, model, monkeypatch):
    site.pages["/mcp"] = old = OldServer()
    Path("mcp.json").write_text(json.dumps({"mcpServers": {"old": {"url": f"{site.url}/mcp"}}}))
    monkeypatch.setenv("CHATBOT_MCP_CONFIG", "mcp.json")
    model.on("plan", plan(task("a", "look", {"anything": 1})))
    return old


def test_pictures_resources_and_links_are_kept_and_the_model_sees_the_picture(server, model):
    Image.new("RGB", (30, 20)).save(png := io.BytesIO(), "png")
    server.content = [
        {"type": "image", "mimeType": "image/png", "data": base64.b64encode(png.getvalue()).decode()},
        {"type": "resource", "resource": {"uri": "file:///a", "text": "Its text"}},
        {"type": "resource", "resource": {"uri": "file:///b", "mimeType": "text/csv", "blob": "bgoxCg=="}},
        {"type": "resource_link", "name": "More", "uri": "https://example.org/more"},
    ]
    with Chatbot() as bot:
        (done,) = bot.ask("What is there?").tasks
    assert done.result == "Its text\nMore: https://example.org/more"
    assert [Path(path).read_bytes() for path in done.artifacts] == [png.getvalue(), b"n\n1\n"]
    assert model.calls("answer")[0].pictures[0].size == (30, 20) and "anything (value)" in model.calls("plan")[0].text


def test_an_expired_session_is_replaced(server):
    server.expired.add("1")
    with Chatbot() as bot:
        assert (bot.ask("What is there?").tasks[0].result, server.sessions) == ("seen", 2)
