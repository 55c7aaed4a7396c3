"""What every request must pass before any route sees it, or its body is read."""

import ipaddress
import secrets
from collections.abc import Collection
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from chatbot.common.text import size

LARGEST_TEXT = 2_000_000
_FOR_THE_FORM = 10_000
_WITHOUT_DATA = ("/", "/openapi.json")
_HEADERS = {
    # The editor writes its own styles. The one frame is Ray's dashboard.
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' blob:; "
        "connect-src 'self'; frame-src http: https:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-store",
}


class Guard:
    """Checks each request's host and token. The token is no cookie, so other sites cannot have it sent."""

    def __init__(self, app: ASGIApp, token: str, names: Collection[str], largest_upload: int) -> None:
        self._app = app
        self._token = token.encode()
        self._names = {"localhost", *(name.lower() for name in names)}
        self._largest_upload = largest_upload

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        limit = self._largest_upload if scope["path"] == "/upload-csv" else LARGEST_TEXT
        remedy = " CHATBOT_MAX_UPLOAD_MB raises it." if scope["path"] == "/upload-csv" else ""
        too_large, received = HTTPException(413, f"That is larger than the limit of {size(limit)}.{remedy}"), 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit + _FOR_THE_FORM:
                raise too_large
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        headers = Headers(scope=scope)
        is_too_large = int(headers.get("content-length", 0)) > limit + _FOR_THE_FORM
        if refusal := self._refusal(scope["path"], headers) or (too_large if is_too_large else None):
            response = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            return await response(scope, receive, with_headers)
        return await self._app(scope, counted, with_headers)

    def _refusal(self, path: str, headers: Headers) -> HTTPException | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self._is_ours(host):
            return HTTPException(403, "This server does not answer to that host name. Use the link that it printed.")
        if origin is not None and origin.lower() not in (f"http://{host.lower()}", f"https://{host.lower()}"):
            return HTTPException(403, "Requests from other sites are refused.")
        if path in _WITHOUT_DATA or path.startswith("/static/"):
            return None
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and secrets.compare_digest(token.strip().encode(), self._token):
            return None
        problem = "The token is missing or wrong. Send `Authorization: Bearer TOKEN`, or open the printed link."
        return HTTPException(401, problem, {"www-authenticate": "Bearer"})

    def _is_ours(self, host: str) -> bool:
        """Whether a Host header is allowed. This stops DNS rebinding, which needs a name, not an IP address."""
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or bool(ipaddress.ip_address(name))
        return False
