"""Fetches URLs, with limits on hosts, size and time. `Browser` adds robots.txt and a limit for each host."""

import socket
import threading
import urllib.request
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from chatbot.common import addresses, tls
from chatbot.common.errors import TaskError
from chatbot.common.headers import retry_after
from chatbot.common.text import one_line, size
from chatbot.runtime.deadline import within

if TYPE_CHECKING:
    import httpx2
from collections import defaultdict
from urllib.parse import urljoin

from protego import Protego

from chatbot.common.addresses import host_of

LONGEST_FETCH = 30.0
LONGEST_PAUSE = 120.0
USER_AGENT = "ask/0.1 (fault-tolerant-chatbot)"
_LARGEST_BODY = 20_000_000
_MOST_REDIRECTS = 10
_AT_ONCE_FOR_A_HOST = 4
_ROBOTS_SECONDS = 10.0
_LONGEST_ROBOTS = 500_000
_guard = threading.Lock()
_slots: defaultdict[str, threading.Semaphore] = defaultdict(lambda: threading.Semaphore(_AT_ONCE_FOR_A_HOST))


@dataclass(frozen=True)
class WebPolicy:
    """Where requests may go. A private address is reached only under a host name that the user wrote."""

    is_on: bool
    named_hosts: Collection[str]

    def check_host(self, host: str) -> None:
        if not self.is_on and not addresses.is_loopback(host):
            raise TaskError(
                "permanent", "WebOff", f"The web is switched off (CHATBOT_WEB=off), so {host} was not read."
            )

    def check_address(self, host: str, address: str) -> None:
        if host not in self.named_hosts and not addresses.is_public(address):
            message = f"{host} is a private address, which is fetched only if you name it yourself."
            raise TaskError("permanent", "PrivateAddress", message)


@dataclass(frozen=True)
class Fetched:
    url: str
    content_type: str
    charset: str | None
    body: bytes
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    links: list[dict[str, str]] = field(default_factory=list)
    """Those of its Link header."""


def as_sent(url: str) -> str:
    """An address as its server gets it: with a path, with no fragment, and with odd characters escaped."""
    import httpx2

    with suppress(httpx2.InvalidURL, UnicodeError):
        parsed = httpx2.URL(url.strip().partition("#")[0])
        return str(parsed.copy_with(raw_path=parsed.raw_path) if parsed.host else parsed)
    return url


def is_passing(status: int) -> bool:
    """Whether a status is an error that may be gone at the next try."""
    return status in (408, 425, 429) or status >= 500


def fetch(
    url: str,
    policy: WebPolicy,
    seconds: float,
    vet: Callable[[str], None] = lambda url: None,
    *,
    any_status: bool = False,
) -> Fetched:
    """Fetches a URL, following redirects. `vet` is called with each URL on the way, and may raise to refuse it.

    An error status raises TaskError, unless `any_status` is set.
    """
    given_up = threading.Event()
    try:
        return within(seconds, f"Fetching {url}", lambda: _follow(url, policy, seconds, vet, given_up, any_status))
    finally:
        given_up.set()


def _follow(
    url: str, policy: WebPolicy, seconds: float, vet: Callable[[str], None], given_up: threading.Event, any_status: bool
) -> Fetched:
    import httpx2

    cookies = httpx2.Cookies()
    try:
        for _ in range(_MOST_REDIRECTS + 1):
            proxy, extensions = _route(httpx2.URL(url), policy)
            vet(url)
            client = httpx2.Client(
                proxy=proxy, verify=tls.context(), trust_env=False, timeout=seconds, cookies=cookies.jar
            )
            headers = {"User-Agent": USER_AGENT}
            with client, client.stream("GET", url, headers=headers, extensions=extensions) as response:
                if response.next_request is None:
                    if not any_status:
                        _check_status(response)
                    return _read(response, given_up)
                url = str(response.next_request.url)
    except (httpx2.InvalidURL, UnicodeError) as error:
        raise TaskError("permanent", "BadUrl", f"{one_line(url)} is not a valid URL: {error}") from error
    except socket.gaierror as error:
        message = f"Cannot find {addresses.host_of(url)}: it does not exist, or there is no network."
        raise TaskError("permanent", "HostNotFound", message) from error
    except (httpx2.HTTPError, OSError) as error:
        raise TaskError("transient", "ConnectionError", f"Cannot fetch {url}: {one_line(str(error))}") from error
    raise TaskError("permanent", "TooManyRedirects", f"{url} redirects more than {_MOST_REDIRECTS} times.")


def _route(url: "httpx2.URL", policy: WebPolicy) -> tuple[str | None, dict[str, Any]]:
    """Checks a URL before anything is sent. Gives its proxy, or else a hook that checks the address connected to."""
    host = addresses.host_of(str(url)) if url.raw_host.decode() == url.host else url.host
    if url.scheme not in ("http", "https") or not host:
        raise TaskError("permanent", "BadUrl", f"{one_line(str(url))} is not a web address.")
    policy.check_host(host)
    is_direct = addresses.is_loopback(host) or urllib.request.proxy_bypass(host)
    proxy = None if is_direct else urllib.request.getproxies().get(url.scheme)
    try:
        found = socket.getaddrinfo(url.raw_host.decode(), None, type=socket.SOCK_STREAM)
    except socket.gaierror:
        if proxy is None:
            raise
        found = []  # Behind a proxy, only the proxy may know outside names.
    for *_, address in found:
        policy.check_address(host, str(address[0]))

    def check_peer(event: str, info: dict[str, Any]) -> None:
        # A name may resolve to another address the second time.
        if event == "connection.connect_tcp.complete":
            policy.check_address(host, info["return_value"].get_extra_info("server_addr")[0])

    return proxy, {} if proxy else {"trace": check_peer}


def _check_status(response: "httpx2.Response") -> None:
    url, status = str(response.url), response.status_code
    if not response.is_success:
        wait = retry_after(response.headers)
        kind: Any = "transient" if is_passing(status) and (wait or 0) <= LONGEST_PAUSE else "permanent"
        raise TaskError(kind, "HttpError", f"{url} answered {status} {response.reason_phrase}.", retry_after=wait)


def _read(response: "httpx2.Response", given_up: threading.Event) -> Fetched:
    url, body = str(response.url), bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > _LARGEST_BODY or given_up.is_set():
            raise TaskError("permanent", "TooLarge", f"{url} is larger than the limit of {size(_LARGEST_BODY)}.")
    content_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    headers = {name: value for name, value in response.headers.items() if name != "set-cookie"}
    return Fetched(
        url, content_type, response.charset_encoding, bytes(body), response.status_code, headers, _links_of(response)
    )


def _links_of(response: "httpx2.Response") -> list[dict[str, str]]:
    links = []
    for link in response.links.values():
        with suppress(ValueError):
            target = urljoin(str(response.url), link["url"])
            links.append({"url": target, "text": link.get("title", ""), "rel": link.get("rel", "").lower()})
    return links


class Browser:
    """Fetches pages, a few at a time from each host. It obeys robots.txt, except for URLs that the user wrote."""

    def __init__(self, policy: WebPolicy, named_urls: Collection[str]) -> None:
        self._policy = policy
        self._named = set(map(_plain, named_urls))
        self._robots: dict[str, Protego] = {}
        self._fetching: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def get(self, url: str, seconds: float, *, any_status: bool = False) -> Fetched:
        with _guard:
            slot = _slots[host_of(url)]
        with slot:
            if _plain(url) in self._named:
                return fetch(url, self._policy, seconds, any_status=any_status)
            return fetch(url, self._policy, seconds, self._check_robots, any_status=any_status)

    def _check_robots(self, url: str) -> None:
        address = urljoin(url, "/robots.txt")
        with _guard:
            turn = self._fetching[address]
        with turn:
            if address not in self._robots:
                self._robots[address] = Protego.parse(self._read_robots(address))
        if not self._robots[address].can_fetch(url, USER_AGENT.partition("/")[0]):
            raise TaskError(
                "permanent", "Robots", f"The site's robots.txt forbids {url}. To read it anyway, name it yourself."
            )

    def _read_robots(self, address: str) -> str:
        """Reads a site's robots.txt. If there is none, everything is allowed; if the site is down, nothing is yet."""
        try:
            return fetch(address, self._policy, _ROBOTS_SECONDS).body[:_LONGEST_ROBOTS].decode("utf-8-sig", "replace")
        except TaskError as error:
            if error.kind == "transient":
                raise
            return ""


def _plain(url: str) -> str:
    return as_sent(url).partition("://")[2].rstrip("/")
