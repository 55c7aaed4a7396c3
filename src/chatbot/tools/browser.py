"""Reads pages as a polite visitor does: a few at a time from each host, and as robots.txt allows."""

import threading
from collections import defaultdict
from collections.abc import Collection
from urllib.parse import urldefrag, urljoin

from protego import Protego

from chatbot.addresses import host_of
from chatbot.errors import TaskError
from chatbot.tools import web

_AT_ONCE_FOR_A_HOST = 4
_ROBOTS_SECONDS = 10.0
_LONGEST_ROBOTS = 500_000
_guard = threading.Lock()
_slots: defaultdict[str, threading.Semaphore] = defaultdict(lambda: threading.Semaphore(_AT_ONCE_FOR_A_HOST))


class Browser:
    """A page in `named_urls` is the user's own visit, which robots.txt does not govern."""

    def __init__(self, policy: web.WebPolicy, named_urls: Collection[str]) -> None:
        self._policy = policy
        self._named = set(map(_plain, named_urls))
        self._robots: dict[str, Protego] = {}
        self._fetching: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def get(self, url: str, seconds: float) -> web.Fetched:
        with _guard:
            slot = _slots[host_of(url)]
        with slot:
            if _plain(url) in self._named:
                return web.fetch(url, self._policy, seconds)
            return web.fetch(url, self._policy, seconds, self._check_robots)

    def _check_robots(self, url: str) -> None:
        address = urljoin(url, "/robots.txt")
        with _guard:
            turn = self._fetching[address]
        with turn:
            if address not in self._robots:
                self._robots[address] = Protego.parse(self._read_robots(address))
        if not self._robots[address].can_fetch(url, web.USER_AGENT.partition("/")[0]):
            raise TaskError(
                "permanent", "Robots", f"The site's robots.txt forbids {url}. To read it anyway, name it yourself."
            )

    def _read_robots(self, address: str) -> str:
        """A site that has none allows all. One that is down for now has allowed nothing yet."""
        try:
            return (
                web.fetch(address, self._policy, _ROBOTS_SECONDS).body[:_LONGEST_ROBOTS].decode("utf-8-sig", "replace")
            )
        except TaskError as error:
            if error.kind == "transient":
                raise
            return ""


def _plain(url: str) -> str:
    return urldefrag(url).url.partition("://")[2].rstrip("/")
