"""Reads a web page."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from chatbot.agent.context import RunContext
from chatbot.agent.environment import Brief, Environment
from chatbot.common.addresses import host_of
from chatbot.common.errors import FailureKind, TaskError, UsageError
from chatbot.common.text import as_text, find_urls
from chatbot.data.file_set import FileSet
from chatbot.data.profile import describe
from chatbot.data.readers.records import table_of
from chatbot.models.attempt import Outcome
from chatbot.models.evidence import EvidenceState
from chatbot.runtime import http
from chatbot.runtime.http import Browser
from chatbot.tools.given_addresses import has_users_data, was_given
from chatbot.tools.resolve_input import resolving

_BARE_ADDRESS = re.compile(r"[\w-]+(\.[\w-]+)*\.[a-z]{2,}(:\d+)?(/\S*)?", re.IGNORECASE)


class Scrape(Environment):
    def given(self) -> str | None:
        """The input, if it has an address or nothing to take one from; or a need's result that is just an address."""
        needs = self.attempt.needs
        if _url_in(self.task.input) or not needs:
            return self.task.input
        result = needs[0].result if len(needs) == 1 else None
        is_address = isinstance(result, str) and find_urls(result) == [result.strip()]
        return result if is_address else None

    def briefs(self) -> list[Brief]:
        return [resolving(self, "scrape")]

    def finish(self, text: str) -> Outcome:
        context, url = self.context, _url_in(text)
        if url is None:
            kind: FailureKind = "repairable" if self.attempt.needs else "permanent"
            raise TaskError(kind, "BadUrl", f"There is no http or https address for {self.task.input!r}.")
        if context.head.origin == "model" or url != _url_in(self.task.input):
            self._check_origin(url)
        context.tell(self.attempt, f"reading {url}")
        page, is_table = read_url(context.browser, url, min(context.settings.timeout, http.LONGEST_FETCH))
        outcome = Outcome(result=page, evidence=EvidenceState.from_server([page["url"]]))
        if is_table and any(page["tables"]):
            room = context.llm.profile.room // 2 // len(page["tables"])
            profiles = [describe(table_of(rows), context.head.question or "", room) for rows in page["tables"]]
            outcome.output.profile = "\n".join(profiles)
        return outcome

    def _check_origin(self, url: str) -> None:
        """Refuses an address that a model made up while it had the user's data, which it may have put there.

        A page or a file can talk a model into that.
        """
        context, head = self.context, self.context.head
        if not has_users_data(context) or host_of(url) in head.named_hosts or was_given(context, url):
            return
        site = re.escape(host_of(url).removeprefix("www."))
        is_in_question = re.search(rf"(?i)(?<![\w.-])(www\.)?{site}(?!\.?[\w-])", head.question or "")
        if not is_in_question and not any(url in text for text in self._given(context.file_set())):
            message = (
                f"{host_of(url)} was not read. Beside your own data, an address is read only if a search, a page or an "
                "attached file gave it, or if your question names its site."
            )
            raise TaskError("permanent", "UnknownAddress", message)

    def _given(self, file_set: FileSet) -> Iterator[str]:
        """The texts whose addresses no model chose."""
        tasks = [*self.context.finished(), *self.context.history.results.values()]
        yield from (as_text(task.result) for task in tasks if task.spec.reads_web)
        for name in file_set.given:
            with suppress(UsageError):
                reading = file_set.read(name)
                yield reading.text or ""
                columns = [column for table in reading.tables for column in table.columns if column.kind == "text"]
                yield from (str(value) for column in columns for value in column.counts)


def read_web_page(context: RunContext, url: str, seconds: float = http.LONGEST_FETCH) -> dict[str, Any]:
    """A page's `url`, `title`, `date` (YYYY-MM-DD or None), `text`, `tables` and `links`. Raises TaskError.

    The caller answers for where the address came from.
    """
    return read_url(context.browser, url, min(context.settings.timeout, seconds))[0]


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
