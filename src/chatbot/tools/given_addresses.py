"""The addresses that the user, a page or a search result gave word for word.

No model or script chose those, so none of the user's data can be in them.
"""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

from chatbot.agent.context import RunContext
from chatbot.common.text import find_urls
from chatbot.llm import previews
from chatbot.models.state import TaskState
from chatbot.runtime.http import Fetched, as_sent
from chatbot.runtime.responses import ResponseStore, read_response

_QUOTED_ADDRESS = re.compile(r'"(?:https?:|\.{0,2}\\?/|\?)(?:[^"\\\n]|\\.){0,4000}+"')


def responses_of(context: RunContext) -> ResponseStore:
    return context.shared("responses", lambda: ResponseStore(context.workspace.folder / "responses"))


def was_given(context: RunContext, url: str) -> bool:
    return context.shared("given addresses", lambda: _GivenAddresses(context)).has(url)


class _GivenAddresses:
    """Reads a result or a response for its addresses once, and only when an address is not yet known."""

    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._lock = threading.Lock()
        self._sources_read: set[object] = set()
        questions = [context.head.question or "", *(turn.question for turn in context.history.turns)]
        words = [word.strip("\"'<>(),.;:!?") for question in questions for word in question.split()]
        without_scheme = [f"https://{word}" for word in words if "." in word and "://" not in word]
        self._known = set(map(as_sent, [*context.head.named_urls, *without_scheme]))

    def has(self, url: str) -> bool:
        url = as_sent(url)
        with self._lock:
            if url not in self._known:
                self._known.update(map(as_sent, self._new_addresses()))
            return url in self._known

    def _new_addresses(self) -> Iterator[str]:
        context = self._context
        for task in [*context.finished(), *context.history.results.values()]:
            if task.spec.reads_web and self._is_new((task.id, task.round)):
                for part in previews.parts_of(task):
                    yield from self._in_result(part)
        for path in responses_of(context).paths():
            if self._is_new(path) and (response := read_response(path)) and response.status < 400:
                yield from _in_response(response)

    def _in_result(self, task: TaskState) -> set[str]:
        texts = list(_texts_in([task.result, task.output.passages]))
        found = {url for text in texts for url in find_urls(text)}
        found |= {text for text in texts if text.startswith(("http://", "https://"))}
        may_be_made_up = task.result_kind == "scrape" and as_sent(task.input) not in self._known
        return found - {task.result["url"]} if may_be_made_up else found

    def _is_new(self, source: object) -> bool:
        is_new = source not in self._sources_read
        self._sources_read.add(source)
        return is_new


def _in_response(response: Fetched) -> Iterator[str]:
    """Its links, the addresses in its text, and those in its JSON, which may be relative or inside a page."""
    from chatbot.data.readers.download import read_part

    text = response.body.decode(errors="replace")
    links = read_part("links", response.body, response.content_type, response.charset, response.url)
    yield response.url
    yield from (link["url"] for link in [*response.links, *links])
    yield from find_urls(text)
    for quoted in _QUOTED_ADDRESS.findall(text):
        with suppress(ValueError):
            yield urljoin(response.url, json.loads(quoted))


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(part)


def has_users_data(context: RunContext) -> bool:
    return context.head.has_users_data or any(task.tool == "read_file" for task in context.finished())
