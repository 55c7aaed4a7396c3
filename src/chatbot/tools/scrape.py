"""Reads a web page."""

import re
from typing import Any

from chatbot.errors import TaskError
from chatbot.readers.plain import decode
from chatbot.runners.base import Attempt, Outcome
from chatbot.text import find_urls
from chatbot.tools import web
from chatbot.tools.base import RunContext
from chatbot.tools.concrete import make_concrete

_BARE_ADDRESS = re.compile(r"[\w-]+(\.[\w-]+)*\.[a-z]{2,}(:\d+)?(/\S*)?", re.IGNORECASE)


class Scrape:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._policy = web.WebPolicy(context.settings.web == "on", context.head.named_hosts)

    def run(self, attempt: Attempt) -> Outcome:
        url = _url_in(attempt.task.input)
        if url is None and attempt.needs:
            results = [need.result for need in attempt.needs]
            given = results[0] if len(results) == 1 and isinstance(results[0], str) else ""
            is_url = find_urls(given) == [given.strip()]
            url = given.strip() if is_url else _url_in(make_concrete(self._context, attempt, "scrape"))
        if url is None:
            kind: Any = "repairable" if attempt.needs else "permanent"
            raise TaskError(kind, "BadUrl", f"There is no http or https address for {attempt.task.input!r}.")
        self._context.tell(attempt, f"reading {url}")
        return Outcome(
            result=_read(web.fetch(url, self._policy, min(self._context.settings.timeout, web.LONGEST_FETCH)))
        )


def _url_in(text: str) -> str | None:
    text = text.strip()
    if re.fullmatch(r"https?://\S+", text, re.IGNORECASE):
        return text
    return f"https://{text}" if _BARE_ADDRESS.fullmatch(text) else next(iter(find_urls(text)), None)


def _read(fetched: web.Fetched) -> dict[str, Any]:
    from chatbot.readers.page import read_page

    if "html" in fetched.content_type or re.match(rb"\s*<(!doctype )?html", fetched.body, re.IGNORECASE):
        return read_page(fetched.body, fetched.charset, fetched.url)
    if fetched.body.startswith(b"%PDF") or (text := decode(fetched.body)) is None:
        raise TaskError("permanent", "NotText", f"{fetched.url} is not a page or text ({fetched.content_type}).")
    return {"url": fetched.url, "title": "", "text": text, "tables": [], "links": []}
