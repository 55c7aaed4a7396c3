"""Serves the workbench until the process is asked to stop."""

import ipaddress
import secrets
import socket
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any
from urllib.parse import quote

import uvicorn

from chatbot.common import redaction
from chatbot.common.errors import UsageError
from chatbot.ui.web.app import create_app
from chatbot.ui.web.worker import Worker

_USUAL_PORT = 8765


def serve(host: str, port: int | None, options: Mapping[str, Any], say: Callable[[str], None]) -> None:
    """Serves the workbench. With no `port`, it takes the usual one, or any that is free."""
    with closing(Worker(options)) as worker, _listening(host, port) as listener:
        given = worker.settings.token
        token = given.get_secret_value() if given else secrets.token_urlsafe(24)
        redaction.hide(token)
        address, port = ipaddress.ip_address(listener.getsockname()[0]), listener.getsockname()[1]
        name = "localhost" if address.is_unspecified else f"[{host}]" if ":" in host else host
        link = f"http://{name}:{port}/"
        say(
            f"The workbench is at {link}; it asks for CHATBOT_TOKEN."
            if given
            else f"The workbench is at {link}#token={quote(token)}"
        )
        if not address.is_loopback:
            say("Other machines can reach it, without encryption, and whoever has the token can run code here.")
        app = create_app(worker, token, [host, *([socket.gethostname()] if address.is_unspecified else [])])
        config = uvicorn.Config(app, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=1)
        uvicorn.Server(config).run([listener])


def _listening(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, _USUAL_PORT if port is None else port), family=family)
    except OSError as error:
        if port is None:
            return _listening(host, 0)
        reason = (error.strerror or str(error)).partition(" (while")[0]
        raise UsageError(f"Cannot listen on {host}, port {port}: {reason}. Choose another --port or --host.") from error
