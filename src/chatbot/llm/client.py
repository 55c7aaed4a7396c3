"""The client for OpenAI and every server that speaks its protocol.

It never repeats a failed call: retries belong to `RetryPolicy`. It does send a *different* request at once where the
server has said what is wrong: without a refused parameter, or with a shorter prompt.
"""

import logging
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx2
import openai

from chatbot.common import schemas, tls
from chatbot.common.addresses import is_loopback
from chatbot.common.errors import ModelError, ReplyCut
from chatbot.common.providers import AZURE, OPENAI
from chatbot.common.redaction import redact
from chatbot.common.text import clip, one_line
from chatbot.events import Listener, Notice
from chatbot.llm import faults, response, server_memory, shrink
from chatbot.llm.address import ModelAddress
from chatbot.llm.base import Message, OnText, Reply, Request
from chatbot.llm.model_profile import CHARACTERS_PER_TOKEN, ModelProfile
from chatbot.llm.parameters import Parameters
from chatbot.llm.server_memory import ServerMemory

log = logging.getLogger(__name__)

_MOST_SHRINKS = 5
_LONGEST_REPLY = 200_000  # Characters. Some servers ignore every token limit, and some models loop for ever.
_REPLY_TOKENS = 1024
_PAUSE_AFTER_RATE_LIMIT = 1.0
_ROLE_HEADER = "X-Ask-Role"
_SDK_HEADERS = ("host", "accept", "content-", "user-agent", "x-stainless-", _ROLE_HEADER.lower())


@dataclass(frozen=True)
class Endpoint:
    """A model on a server. `cost` takes the model's name in the reply, and the tokens read, written and cached."""

    address: ModelAddress
    profile: ModelProfile
    timeout: float
    context_tokens: int | None
    cost: Callable[[str, int, int, int], float | None]
    is_own: bool = False
    """Whether this is our own llama.cpp server, which continues an opened reply and may be restarted."""


class OpenAIClient:
    """An LLM on one endpoint."""

    def __init__(self, endpoint: Endpoint, emit: Listener, memory: ServerMemory) -> None:
        self._address = address = endpoint.address
        self.name, self.profile = address.name, endpoint.profile
        self._endpoint = endpoint
        self._emit = emit
        self._memory = memory
        self._server = "The local model" if endpoint.is_own else address.server
        self._has_answered = False
        context = endpoint.context_tokens
        self._longest_prompt = (context - min(_REPLY_TOKENS, context // 4)) * CHARACTERS_PER_TOKEN if context else None
        self._sdk = _sdk_for(address, endpoint.timeout)

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        server_memory.check_not_paused(self._address.url)
        messages = self._fitted(request, self._longest_prompt)
        parameters = Parameters(request, self._address.provider, self._memory.refused)
        shrinks = 0
        while True:
            try:
                reply = self._call(request, messages, parameters.to_send() | self._own_options(request), on_text)
            except faults.PromptTooLong:
                if not request.may_shrink or (shrinks := shrinks + 1) > _MOST_SHRINKS:
                    raise
                shorter = self._fitted(request, shrink.length(messages) * 6 // 10)
                if shrink.length(shorter) >= shrink.length(messages):
                    raise
                messages = shorter
            except faults.PicturesRefused:
                self._memory.add_refused({"images"} if request.pictures else set())
                raise
            except faults.RequestRefused as refusal:
                if not parameters.give_up_one(refusal.complaint):
                    raise
                log.info("A request was refused. Sending it again with only %s", list(parameters.to_send()))
                log.debug("%s", refusal)
            else:
                self._memory.add_refused(parameters.refused)
                return reply

    def _fitted(self, request: Request, characters: int | None) -> list[Message]:
        if characters is None or shrink.length(request.messages) <= characters:
            return request.messages
        if not request.may_shrink:
            raise faults.PromptTooLong(f"its context has {self._endpoint.context_tokens:,} tokens")
        self._emit(Notice("A prompt was too long for the model, so its middle was left out."))
        return shrink.shrink(request.messages, characters)

    def _own_options(self, request: Request) -> dict[str, Any]:
        if not self._endpoint.is_own:
            return {}
        extra: dict[str, Any] = {"chat_template_kwargs": {"enable_thinking": False}}
        extra |= {"grammar": request.grammar} if request.grammar else {}
        return {"max_tokens": _REPLY_TOKENS, "stop": [request.stop] if request.stop else [], "extra_body": extra}

    def _call(
        self, request: Request, messages: list[Message], options: dict[str, Any], on_text: OnText | None
    ) -> Reply:
        opening, began = request.opening if self._endpoint.is_own else "", time.monotonic()
        sent: Any = [*messages, Message(role="assistant", content=opening)] if opening else list(messages)
        if request.pictures:
            parts = [{"type": "image_url", "image_url": {"url": url}} for url in request.pictures]
            sent[-1] = {"role": "user", "content": [*parts, {"type": "text", "text": messages[-1]["content"]}]}
        log.info("Asking %s for %s", self.name, request.key)
        log.debug("The prompt ends:\n%s", clip(messages[-1]["content"], _LONGEST_REPLY))
        try:
            with self._sdk.chat.completions.with_streaming_response.create(
                model=self._address.model,
                messages=sent,
                stream=True,
                extra_headers={_ROLE_HEADER: request.role},
                **options,
            ) as received:
                draft = self._read(received.iter_bytes(), on_text)
        except openai.APIStatusError as error:
            raise self._fault(error.status_code, error.body, error.response.headers) from None
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            raise self._connection_fault(error) from None
        except response.Garbled as garbled:
            remedy = "" if self._has_answered else f" Check that {self._address.url_variable} is the API's address."
            raise faults.transient("BadReply", f"{self._server} sent {garbled} in place of a reply.{remedy}") from None
        self._has_answered = True
        text = draft.text if draft.text.startswith(opening) else opening + draft.text
        if request.schema and not text.strip() and isinstance(schemas.value_in(draft.reasoning), dict):
            text = draft.reasoning  # LM Studio holds a reasoning model to the schema from its first word.
        log.info("The reply to %s has %d characters (%s)", request.key, len(text), draft.finish_reason)
        log.debug("%s", text)
        self._check_whole(draft, text)
        given, written, cached = draft.tokens(replace(request, messages=messages).estimated_tokens)
        billed = draft.usage.get("cost")  # OpenRouter says what it has charged.
        cost = billed if isinstance(billed, int | float) else self._endpoint.cost(draft.model, given, written, cached)
        return Reply(text, self.name, given, written, cost, cached, round(time.monotonic() - began, 3))

    def _read(self, body: Iterable[bytes], on_text: OnText | None) -> response.PartialReply:
        draft = response.PartialReply()
        last_length, last_progress = 0, time.monotonic()
        for chunk in response.read_objects(body):
            if chunk is not None:
                if chunk.get("error"):
                    raise self._fault(200, chunk, {})
                draft.add(chunk)
                continue
            if draft.length > last_length:
                last_length, last_progress = draft.length, time.monotonic()
            elif time.monotonic() - last_progress > self._endpoint.timeout:
                raise self._timeout()
            if len(draft.content) > _LONGEST_REPLY:
                raise ReplyCut(draft.text)
            if on_text:
                on_text(draft.text)
        return draft

    def _check_whole(self, draft: response.PartialReply, text: str) -> None:
        if draft.finish_reason in (None, "error"):
            raise faults.transient("ReplyBrokenOff", f"{self._server} broke off in the middle of a reply.")
        if draft.finish_reason == "length":
            raise ReplyCut(text)
        if draft.finish_reason == "content_filter":
            raise ModelError("permanent", "ContentFilter", f"{self._server} withheld the reply. Reword the question.")
        if not text.strip():
            raise faults.transient("EmptyReply", f"{self._server} sent an empty reply.")

    def _fault(self, status: int, body: Any, headers: Mapping[str, str]) -> ModelError:
        error = faults.from_response(status, body, headers, self._address, self._server)
        if error.kind == "transient" and (error.retry_after is not None or error.label == "RateLimit"):
            wait = _PAUSE_AFTER_RATE_LIMIT if error.retry_after is None else error.retry_after
            server_memory.pause(self._address.url, wait)
        return error

    def _timeout(self) -> ModelError:
        waited = f"{self._endpoint.timeout:g} s (CHATBOT_MODEL_TIMEOUT)"
        return faults.transient("Timeout", f"{self._server} wrote nothing for {waited}.")

    def _connection_fault(self, error: Exception) -> ModelError:
        cause = error.__cause__ if isinstance(error, openai.APIConnectionError) else error
        reason = one_line(str(cause or error), 100)
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
            message = redact(f"Cannot reach {self._server} ({reason}).")
            if self._has_answered or self._endpoint.is_own:
                return faults.transient("Unreachable", message)
            # A server that has never answered is more likely mistyped or off than about to come back.
            remedy = f"Check that it is running, and check {self._address.url_variable} and your network."
            return ModelError("permanent", "Unreachable", f"{message} {remedy}")
        if isinstance(cause, httpx2.TimeoutException):
            return self._timeout()
        return faults.transient("ConnectionLost", f"The connection to {self._server} was lost ({reason}).")


def _sdk_for(address: ModelAddress, timeout: float) -> openai.OpenAI:
    query, key = dict(parse_qsl(address.query)), address.key or "none"  # The SDK insists on a key.
    is_azure = address.provider is AZURE or "api-version" in query
    is_local = is_loopback(urlsplit(address.url).hostname or "")  # A proxy cannot reach our loopback.
    headers = {"api-key": key} if is_azure else {}

    def keep_own_headers(request: httpx2.Request) -> None:
        """Removes what the SDK takes from OPENAI_* variables, which is for OpenAI or OPENAI_BASE_URL alone."""
        for name in [name for name in request.headers if not name.startswith(_SDK_HEADERS)]:
            del request.headers[name]
        request.headers.update(headers | {"authorization": f"Bearer {key}"})

    is_other = address.is_prefixed and address.provider is not OPENAI
    return openai.OpenAI(
        base_url=address.url,
        api_key=key,
        max_retries=0,
        timeout=httpx2.Timeout(timeout, connect=min(10, timeout)),
        default_query=query,
        default_headers=headers,
        http_client=openai.DefaultHttpxClient(
            trust_env=not is_local,
            verify=tls.context(),
            follow_redirects=not (is_other or is_azure),  # These keys would follow a redirect to any host.
            event_hooks={"request": [keep_own_headers] if is_other else []},
        ),
    )
