"""Reads a web page."""

import re
from typing import Any

from chatbot.common.errors import TaskError, UsageError
from chatbot.common.text import find_urls
from chatbot.data.profile import describe
from chatbot.data.readers.records import table_of
from chatbot.models.attempt import Attempt, Outcome
from chatbot.tools import http
from chatbot.tools.base import RunContext
from chatbot.tools.http import Browser
from chatbot.tools.resolve_input import resolve_input

_BARE_ADDRESS = re.compile(r"[\w-]+(\.[\w-]+)*\.[a-z]{2,}(:\d+)?(/\S*)?", re.IGNORECASE)


class Scrape:
    def __init__(self, context: RunContext) -> None:
        self._context = context

    def run(self, attempt: Attempt) -> Outcome:
        url = _url_in(attempt.task.input)
        if url is None and attempt.needs:
            results = [need.result for need in attempt.needs]
            given = results[0] if len(results) == 1 and isinstance(results[0], str) else ""
            is_url = find_urls(given) == [given.strip()]
            url = given.strip() if is_url else _url_in(resolve_input(self._context, attempt, "scrape"))
        if url is None:
            kind: Any = "repairable" if attempt.needs else "permanent"
            raise TaskError(kind, "BadUrl", f"There is no http or https address for {attempt.task.input!r}.")
        self._context.tell(attempt, f"reading {url}")
        context = self._context
        page, is_table = read_url(context.browser, url, min(context.settings.timeout, http.LONGEST_FETCH))
        if not is_table or not any(page["tables"]):
            return Outcome(result=page)
        room = context.llm.profile.room // 2 // len(page["tables"])
        described = [describe(table_of(rows), context.head.question or "", room) for rows in page["tables"]]
        return Outcome(result=page, profile="\n".join(described))


def read_url(browser: Browser, url: str, seconds: float) -> tuple[dict[str, Any], bool]:
    """Returns the page, and whether it has only tables."""
    from chatbot.data.readers.download import read_download

    fetched = browser.get(url, seconds)
    try:
        return read_download(fetched.body, fetched.content_type, fetched.charset, fetched.url)
    except UsageError as error:
        raise TaskError("permanent", "NotReadable", str(error)) from error


def _url_in(text: str) -> str | None:
    text = text.strip()
    if re.fullmatch(r"https?://\S+", text, re.IGNORECASE):
        return text
    return f"https://{text}" if _BARE_ADDRESS.fullmatch(text) else next(iter(find_urls(text)), None)
