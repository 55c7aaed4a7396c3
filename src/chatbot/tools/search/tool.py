"""One attempt at a search: the results, and where their snippets are not enough, passages from the best pages."""

import functools
import logging
import re
import threading

from chatbot.common import passages
from chatbot.common.errors import TaskError
from chatbot.models.attempt import Attempt, Outcome
from chatbot.runtime import http
from chatbot.tools.base import RunContext
from chatbot.tools.resolve_input import resolve_input
from chatbot.tools.scrape import read_url
from chatbot.tools.search.engines import Hit, look_up
from chatbot.tools.search.rate_limit import RateLimiter, RecentSearches

log = logging.getLogger(__name__)
_GAP_FOR_DDGS, _GAP_FOR_SEARXNG = 0.7, 0.02
_PAGES_READ = 3
_PAGE_SECONDS = 8.0
_ROOM_PER_PAGE = 2000
_WANTS_A_NUMBER = re.compile(
    r"\b(how (many|much|long|tall|high|deep|far|old|big|large)|when|year|date"
    r"|population|height|depth|length|price|cost)\b",
    re.IGNORECASE,
)


class Search:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._recent = RecentSearches(context.settings.home / "searches")
        self._engine = context.settings.searxng_url or "ddgs"

    def run(self, attempt: Attempt) -> Outcome:
        query = attempt.task.input
        if attempt.needs or attempt.task.needs_repair:
            query = resolve_input(self._context, attempt, "search")
            self._context.tell(attempt, f"searching for {query}")
        hits = self._recent.get(self._engine, query, lambda: self._search(query))
        if any(_answers(hit, query) for hit in hits[:_PAGES_READ]):
            return Outcome(result=hits)
        self._context.tell(attempt, "reading the best results")
        return Outcome(
            result=hits, pages=self._read(hits[:_PAGES_READ], f"{query} {self._context.head.question or ''}")
        )

    def _search(self, query: str) -> list[Hit]:
        settings, limiter = self._context.settings, _limiter_of(self._engine)
        limiter.take_turn()
        try:
            return look_up(query, settings, min(settings.timeout, http.LONGEST_FETCH))
        except TaskError as error:
            if error.kind == "transient":
                limiter.hold(error.retry_after or settings.backoff)
            raise

    def _read(self, hits: list[Hit], query: str) -> dict[str, str]:
        """Reads passages from the best results' pages. A page that cannot be read is skipped."""
        pages, seconds = {}, min(self._context.settings.timeout, _PAGE_SECONDS)

        def read(url: str) -> None:
            try:
                pages[url] = passages.relevant(
                    read_url(self._context.browser, url, seconds)[0]["text"], query, _ROOM_PER_PAGE
                )
            except Exception as error:
                log.debug("The search result %s was not read: %s", url, error)

        readers = [threading.Thread(target=read, args=(hit["url"],), daemon=True) for hit in hits]
        for reader in readers:
            reader.start()
        for reader in readers:
            reader.join()
        return pages


@functools.cache
def _limiter_of(engine: str) -> RateLimiter:
    return RateLimiter(_GAP_FOR_DDGS if engine == "ddgs" else _GAP_FOR_SEARXNG)


def _answers(hit: Hit, query: str) -> bool:
    """Whether a snippet is enough: complete, with all the query's terms, and with a name or a number besides."""
    snippet, asked = hit["snippet"], set(passages.terms_of(query))
    known = asked | set(passages.terms_of(hit["title"]))
    covered = asked & set(passages.terms_of(f"{hit['title']} {snippet}"))
    pattern = r"\d[\d.,]*" if _WANTS_A_NUMBER.search(query) else r"\d[\d.,]*|(?<=[a-z,] )[A-Z]\w+"
    adds = set(passages.terms_of(" ".join(re.findall(pattern, snippet)))) - known
    return bool(adds) and len(covered) >= 0.75 * len(asked) and not snippet.endswith(("...", "…"))
