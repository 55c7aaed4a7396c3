"""One attempt at a search: the results, and where their snippets are not enough, passages from the best pages."""

import functools
import logging
import threading

from chatbot.agent.environment import Brief, Environment
from chatbot.common import passages
from chatbot.common.errors import TaskError
from chatbot.models.attempt import Outcome
from chatbot.models.evidence import EvidenceState
from chatbot.runtime import http
from chatbot.tools.resolve_input import resolving
from chatbot.tools.scrape import read_url
from chatbot.tools.search.engines import Hit, look_up
from chatbot.tools.search.rate_limit import RateLimiter, RecentSearches

log = logging.getLogger(__name__)
_GAP_FOR_DDGS, _GAP_FOR_SEARXNG = 0.7, 0.02
_PAGES_READ = 3
_PAGE_SECONDS = 8.0
_ROOM_PER_PAGE = 2000


class Search(Environment):
    def given(self) -> str | None:
        return None if self.attempt.needs or self.task.repairs.is_due else self.task.input

    def briefs(self) -> list[Brief]:
        return [resolving(self, "search")]

    def finish(self, query: str) -> Outcome:
        context = self.context
        if query != self.task.input:
            context.tell(self.attempt, f"searching for {query}")
        recent = context.shared("searches", lambda: RecentSearches(context.settings.home / "searches"))
        hits = recent.get(self._engine, query, lambda: self._search(query))
        outcome = Outcome(result=hits, evidence=EvidenceState.from_server([hit["url"] for hit in hits]))
        if not any(_gives_a_figure(hit, query) for hit in hits[:_PAGES_READ]):
            context.tell(self.attempt, "reading the best results")
            outcome.output.passages = self._read(hits[:_PAGES_READ], f"{query} {context.head.question or ''}")
        return outcome

    @property
    def _engine(self) -> str:
        return self.context.settings.searxng_url or "ddgs"

    def _search(self, query: str) -> list[Hit]:
        settings, limiter = self.context.settings, _limiter_of(self._engine)
        limiter.take_turn()
        try:
            return look_up(query, settings, min(settings.timeout, http.LONGEST_FETCH))
        except TaskError as error:
            if error.kind == "transient":
                limiter.hold(error.retry_after or settings.backoff)
            raise

    def _read(self, hits: list[Hit], query: str) -> dict[str, str]:
        """Reads passages from the best results' pages. A page that cannot be read is skipped."""
        pages, seconds = {}, min(self.context.settings.timeout, _PAGE_SECONDS)

        def read(url: str) -> None:
            try:
                pages[url] = passages.relevant(
                    read_url(self.context.browser, url, seconds)[0]["text"], query, _ROOM_PER_PAGE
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


def _gives_a_figure(hit: Hit, query: str) -> bool:
    """Whether a snippet is enough: it is whole, has most of the query's terms, and adds a number to them."""
    snippet, asked = hit["snippet"], set(passages.terms_of(query))
    in_title, in_snippet = set(passages.terms_of(hit["title"])), set(passages.terms_of(snippet))
    adds_a_number = any(term[0].isdigit() for term in in_snippet - in_title - asked)
    covers_the_query = len(asked & (in_title | in_snippet)) >= 0.75 * len(asked)
    return adds_a_number and covers_the_query and not snippet.endswith(("...", "…"))
