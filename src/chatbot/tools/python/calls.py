"""Carries out a script's calls of `fetch`, `search` and `find`, and records them.

All that it knows of a call is its name and its argument. What was fetched, and what may be, is the host's own record.
"""

import functools
import json
from collections.abc import Callable
from typing import Any

from chatbot.agent.context import RunContext
from chatbot.common.errors import Deferred, TaskError, UsageError
from chatbot.common.headers import retry_after
from chatbot.common.text import count, one_line
from chatbot.data.file_set import FileSet
from chatbot.models.attempt import Attempt
from chatbot.models.evidence import EvidenceState
from chatbot.runtime import http
from chatbot.runtime.http import Fetched, as_sent
from chatbot.runtime.sandbox.channel import Reply
from chatbot.runtime.sandbox.report import Crash
from chatbot.tools.given_addresses import has_users_data, responses_of, was_given
from chatbot.tools.search.pages import search_now

_PARTS_OF_A_PAGE = ("text", "html", "date", "tables", "links")
_MOST_PAUSES = 3
_BESIDE_DATA = "This conversation has the user's files or a database, so a script"


class HostCalls:
    """The calls of one attempt's script. `serve` is called from several threads."""

    def __init__(self, context: RunContext, attempt: Attempt, file_set: FileSet) -> None:
        self._context = context
        self._attempt = attempt
        self._file_set = file_set
        self._store = responses_of(context)
        self._seconds = min(context.settings.timeout, http.LONGEST_FETCH)
        self._pages: dict[str, None] = {}
        self._files: dict[str, None] = {}
        self._errors: dict[str, TaskError] = {}
        """The errors that were raised in the script, by their message."""
        self._failures: dict[str, str] = {}
        """Why each request failed, unless it later succeeded."""
        self._error_responses: dict[str, Fetched] = {}
        self.has_used_web = self.was_called = False

    def serve(self, name: str, argument: str) -> Reply:
        self.was_called = True
        if name != "find":
            self.has_used_web = True
        self._failures.pop(argument, None)
        try:
            return self._reply_to(name, argument)
        except TaskError as error:
            self._errors[str(error)] = error
            self._failures[argument] = str(error)
            raise

    def add_to(self, evidence: EvidenceState) -> None:
        evidence.files = list(dict.fromkeys([*evidence.files, *self._files.copy()]))
        evidence.pages = list(self._pages.copy())
        if self.has_used_web:
            evidence.uses, evidence.varies = sorted({*evidence.uses, "server"}), True

    def error_behind(self, crash: Crash | None) -> TaskError | None:
        """The error of the call that ended the script, if one did."""
        if crash is None or crash.type != "RequestError":
            return None
        return next((error for text, error in self._errors.copy().items() if text.startswith(crash.message)), None)

    def failures(self) -> str:
        """What the script asked for and did not get. A loop that stops there gives a result that looks whole."""
        failures = self._failures.copy()
        for url, response in self._error_responses.copy().items():
            # Counting up until a page is not found is a way to reach the last one.
            is_past_the_end = response.status == 404 and self._pages and not was_given(self._context, url)
            if not is_past_the_end:
                failures[url] = f"{url} answered {response.status}"
        if not failures:
            return ""
        first = one_line(next(iter(failures.values())), 300).removesuffix(".")
        return f"{count(len(failures), 'request')} failed, so the result may be incomplete ({first})"

    def forget_error_responses(self) -> None:
        for url in self._error_responses.copy():
            self._store.forget(f"fetch {url}")

    def _reply_to(self, name: str, argument: str) -> Reply:
        if name == "find":
            return Reply(self._find(argument))
        if name == "search":
            return Reply(self._search(argument))
        if name == "fetch":
            return _as_reply(self._fetch(as_sent(argument)))
        if name in _PARTS_OF_A_PAGE:
            return Reply(self._read(name, as_sent(argument)))
        raise TaskError("repairable", "BadCall", f"There is no call {one_line(name)!r}.")

    def _find(self, query: str) -> list[dict[str, Any]]:
        found = self._file_set.find(query)
        self._files |= dict.fromkeys(passage["file"] for passage in found)
        return found

    def _search(self, query: str) -> list[dict[str, str]]:
        if has_users_data(self._context):
            message = f"{_BESIDE_DATA} cannot search: its query could carry that data out. A search task can."
            raise TaskError("repairable", "SearchRefused", message)
        if not query.strip():
            raise TaskError("repairable", "BadCall", "search() needs a query.")
        response = self._stored_or(f"search {query}", functools.partial(self._ask_engine, query))
        hits: list[dict[str, str]] = json.loads(response.body)
        self._pages |= dict.fromkeys(hit["url"] for hit in hits)
        return hits

    def _ask_engine(self, query: str) -> Fetched:
        self._context.tell(self._attempt, f"searching for {one_line(query)}")
        hits = None
        while hits is None:
            try:
                hits = search_now(self._context, query)
            except Deferred as pause:
                self._context.cancel.sleep(pause.seconds)
            except TaskError as error:
                if error.label != "NoResults":
                    raise
                hits = []
        return Fetched("", "application/json", None, json.dumps(hits).encode())

    def _fetch(self, url: str) -> Fetched:
        if not url.lower().startswith(("http://", "https://")):
            raise TaskError("repairable", "BadUrl", f"fetch() needs a whole http or https address: {one_line(url)!r}.")
        if has_users_data(self._context) and not was_given(self._context, url):
            message = (
                f"{one_line(url)} was not fetched. {_BESIDE_DATA} can fetch only an address that the user, a page or "
                "a search result gave word for word. Start from such an address, and follow its links."
            )
            raise TaskError("repairable", "UnknownAddress", message)
        response = self._stored_or(f"fetch {url}", functools.partial(self._download, url))
        if response.status >= 400:
            self._error_responses[url] = response
        else:
            self._error_responses.pop(url, None)
            self._pages[response.url] = None
        return response

    def _download(self, url: str) -> Fetched:
        """Asks again if the server says how long to wait."""
        context = self._context
        context.tell(self._attempt, f"reading {one_line(url)}")
        response = context.browser.get(url, self._seconds, any_status=True)
        for _ in range(_MOST_PAUSES):
            pause = retry_after(response.headers)
            if not http.is_passing(response.status) or pause is None or pause > http.LONGEST_PAUSE:
                break
            context.tell(self._attempt, f"waiting {pause:.0f} s for a rate limit")
            context.cancel.sleep(pause)
            response = context.browser.get(url, self._seconds, any_status=True)
        return response

    def _read(self, part: str, url: str) -> Any:
        from chatbot.data.readers.download import read_part

        response = self._error_responses.get(url) or self._fetch(url)
        try:
            return read_part(part, response.body, response.content_type, response.charset, response.url)
        except UsageError as error:
            raise TaskError("repairable", "NotReadable", f"{error} Its bytes are in `content`.") from error

    def _stored_or(self, request: str, make: Callable[[], Fetched]) -> Fetched:
        """A passing failure, such as 503, is not stored, so that another try can succeed."""
        task, cancel = self._attempt.task, self._context.cancel
        account = f"{task.position}-{task.round}"
        with self._store.turn(request):
            if stored := self._store.get(request):
                return stored
            cancel.check()
            self._store.count_request(account)
            response = make()
            cancel.check()
            self._store.count_bytes(account, len(response.body))
            if not http.is_passing(response.status):
                self._store.put(request, response)
            return response


def _as_reply(response: Fetched) -> Reply:
    head = {"url": response.url, "status": response.status, "headers": response.headers, "links": response.links}
    return Reply(head, response.body)
