"""Searches within the engine's rate limit, and reads the pages that it finds."""

import logging
import threading
from dataclasses import dataclass

from chatbot.agent.context import RunContext
from chatbot.common.errors import TaskError
from chatbot.runtime import http
from chatbot.tools.scrape import read_web_page
from chatbot.tools.search.engines import Hit, look_up
from chatbot.tools.search.rate_limit import RecentSearches, limiter_of

log = logging.getLogger(__name__)
_PAGE_SECONDS = 8.0


@dataclass(frozen=True)
class Page:
    text: str
    date: str | None


def hits_for(context: RunContext, query: str) -> list[Hit]:
    """As `search_now`, but a search of the last few minutes is not made again."""
    recent = context.shared("searches", lambda: RecentSearches(context.settings.home / "searches"))
    return recent.get(context.settings.searxng_url or "ddgs", query, lambda: search_now(context, query))


def search_now(context: RunContext, query: str) -> list[Hit]:
    """Raises Deferred if the engine's next turn is far off."""
    settings = context.settings
    limiter = limiter_of(settings.searxng_url or "ddgs")
    limiter.take_turn()
    try:
        return look_up(query, settings, min(settings.timeout, http.LONGEST_FETCH))
    except TaskError as error:
        if error.kind == "transient":
            limiter.hold(error.retry_after or settings.backoff)
        raise


def pages_of(context: RunContext, hits: list[Hit]) -> dict[str, Page]:
    """Reads the results' pages at once, and gives them by URL. One that cannot be read is left out."""
    pages = {}

    def read(url: str) -> None:
        try:
            page = read_web_page(context, url, _PAGE_SECONDS)
            pages[url] = Page(page["text"], page["date"])
        except Exception as error:
            log.debug("The search result %s was not read: %s", url, error)

    readers = [threading.Thread(target=read, args=(hit["url"],), daemon=True) for hit in hits]
    for reader in readers:
        reader.start()
    for reader in readers:
        reader.join()
    return {hit["url"]: pages[hit["url"]] for hit in hits if hit["url"] in pages and pages[hit["url"]].text}
