"""A web server on loopback, for one test."""

import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    path: str
    headers: dict
    body: bytes


@dataclass
class Response:
    """`body` is text, bytes, or an iterator of bytes. Status 0 hangs up without a word."""

    status: int = 200
    body: object = b""
    headers: dict = field(default_factory=dict)
    content_type: str = "application/json"


def html(body, **headers):
    return Response(200, body, headers, "text/html")


def unused_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class _Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        self.server.owner.requests.append(request)
        response = self.server.owner.respond(request)
        if response.status == 0:
            return
        body = response.body.encode() if isinstance(response.body, str) else response.body
        length = {"Content-Length": len(body)} if isinstance(body, bytes) else {}
        with suppress(OSError):
            self.send_response(response.status)
            for name, value in {"Content-Type": response.content_type, **length, **response.headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            for piece in [] if self.command == "HEAD" else [body] if length else body:
                self.wfile.write(piece)

    do_GET = do_POST = do_HEAD = handle_any  # noqa: N815

    def log_message(self, *arguments):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Tests kill clients in the middle of requests."""


class Server:
    """Answers from `pages` (a Response, or a function of the request, by path) unless it is given `respond`."""

    def __init__(self, respond=None):
        self.pages = {}
        self.requests = []
        self.respond = respond or self._from_pages
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def paths(self):
        return [request.path for request in self.requests if request.path != "/robots.txt"]

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _from_pages(self, request):
        page = self.pages.get(request.path.partition("?")[0], Response(404))
        return page(request) if callable(page) else page
