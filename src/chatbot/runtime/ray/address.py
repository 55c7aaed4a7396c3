"""Parses a cluster's address, and checks that it is reachable."""

import importlib.util
import socket
from urllib.parse import urlsplit

from chatbot.common.errors import UsageError, lacking_extra

_PATIENCE = 1.0


def check_installed() -> None:
    if importlib.util.find_spec("ray") is None:
        raise UsageError(lacking_extra("Ray", "ray"))


def check_reachable(address: str) -> None:
    """Fails quickly if nothing answers at the address. Ray itself would keep trying for minutes."""
    if address != "auto" and not answers(*host_and_port(address)):
        raise UsageError(f"Nothing answers at RAY_ADDRESS ({address}). Start the cluster, or correct the address.")


def is_client(address: str) -> bool:
    return address.startswith("ray://")


def host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if parts.scheme in ("", "ray") and parts.hostname and parts.port:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise UsageError(f"RAY_ADDRESS has a bad value ({address}): it must be HOST:PORT, ray://HOST:PORT or auto.")


def answers(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), _PATIENCE).close()
    except OSError:
        return False
    return True


def dashboard_url(reported: str | None, address: str) -> str | None:
    """The dashboard's URL as seen from here, since the head may report its own loopback address."""
    if not reported:
        return None
    host, port = host_and_port(reported.removeprefix("http://"))
    head = host_and_port(address)[0]
    if host in ("127.0.0.1", "localhost", "0.0.0.0", "::1", "::"):
        host = "127.0.0.1" if _is_this_machine(head) else head
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _is_this_machine(host: str) -> bool:
    try:
        socket.create_server((host, 0)).close()
    except OSError:
        return False
    return True
