"""`fetch`, `search` and `find`. The host carries them out, and decides what is allowed; see `../channel.py`."""

import functools
import json
import os
import socket
from typing import Any

_LONGEST_ARGUMENT = 8000
_channel = -1


class RequestError(Exception):
    """The host refused a call, or could not carry it out."""


class Response:
    """What a server sent. The host reads the page only when one of its parts is asked for."""

    def __init__(self, requested: str, head: dict[str, Any], content: bytes) -> None:
        self._requested = requested
        self._header_links: list[dict[str, str]] = head["links"]
        self.url: str = head["url"]
        self.status: int = head["status"]
        self.headers: dict[str, str] = head["headers"]
        self.content = content

    def __repr__(self) -> str:
        return f"<Response {self.status} from {self.url}, {len(self.content):,} bytes>"

    @functools.cached_property
    def text(self) -> str:
        return str(self._part("text"))

    @functools.cached_property
    def html(self) -> str:
        return str(self._part("html"))

    @functools.cached_property
    def date(self) -> str | None:
        return self._part("date") or None

    @functools.cached_property
    def tables(self) -> list[list[dict[str, Any]]]:
        return list(self._part("tables"))

    @functools.cached_property
    def links(self) -> list[dict[str, str]]:
        return [{"rel": ""} | link for link in [*self._header_links, *self._part("links")]]

    @property
    def next_url(self) -> str | None:
        return _next_in(self._header_links) or _next_in(self.links)

    def json(self) -> Any:
        try:
            return json.loads(self.content)
        except ValueError as error:
            raise ValueError(f"{self.url} answered {self.status}, and not with JSON: {self.content[:200]!r}") from error

    def _part(self, name: str) -> Any:
        return _call(name, self._requested)[0]


def connect() -> None:
    global _channel
    _channel = int(os.environ.pop("ASK_CHANNEL"))


def fetch(url: str) -> Response:
    return Response(url, *_call("fetch", url))


def search(query: str) -> list[dict[str, str]]:
    return list(_call("search", query)[0])


def find(query: str) -> list[dict[str, Any]]:
    return list(_call("find", query)[0])


def _next_in(links: list[dict[str, str]]) -> str | None:
    return next((link["url"] for link in links if "next" in link["rel"].split()), None)


def _call(name: str, argument: object) -> tuple[Any, bytes]:
    if not isinstance(argument, str):
        raise TypeError(f"{name}() takes a str, not {type(argument).__name__}")
    call = json.dumps([name, argument], ensure_ascii=False).encode(errors="replace")
    if len(argument.encode(errors="replace")) > _LONGEST_ARGUMENT:
        raise ValueError(f"{name}() takes at most {_LONGEST_ARGUMENT:,} bytes")
    with _socket(os.dup(_channel)) as channel:
        channel.sendall(b"?")
        (descriptor,) = socket.recv_fds(channel, 1, 1)[1]
    with _socket(descriptor) as connection, connection.makefile("rb") as stream:
        connection.sendall(call + b"\n")
        reply, content = json.loads(stream.readline()), stream.read()
    if "error" in reply:
        raise RequestError(reply["error"])
    return reply["value"], content


def _socket(descriptor: int) -> socket.socket:
    opened = socket.socket(fileno=descriptor)
    opened.setblocking(True)  # The script may have set a default timeout.
    return opened
