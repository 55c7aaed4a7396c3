"""Which network addresses may be reached. Pure functions: nothing here opens a socket."""

import ipaddress
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import urlsplit

_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_loopback(host: str) -> bool:
    """Whether a host is this machine, by its spelling alone. A DNS query would leave the machine."""
    with suppress(ValueError):
        return _address(host).is_loopback
    return host.lower().rstrip(".") == "localhost"


def is_public(address: str) -> bool:
    """Whether an IP address is on the open internet, rather than private, loopback, link-local or reserved."""
    ip = _address(address)
    return ip.is_global and not ip.is_multicast


def host_of(url: str) -> str:
    with suppress(ValueError):
        return (urlsplit(url).hostname or "").rstrip(".")
    return ""


def hosts_of(urls: Iterable[str]) -> list[str]:
    return sorted({host for url in urls if (host := host_of(url))})


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    ip = ipaddress.ip_address(text)
    if isinstance(ip, ipaddress.IPv6Address):
        if ip in _NAT64:
            return ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF)
        return ip.ipv4_mapped or ip.sixtofour or ip
    return ip
