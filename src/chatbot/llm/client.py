"""The client for OpenAI and every server that speaks its protocol.

It never repeats a failed call: retries belong to `RetryPolicy`. It does send a *different* request at once where the
server has said what is wrong: without a refused parameter, or with a shorter prompt.
"""

import logging
import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai

from chatbot.common.addresses import is_loopback
from chatbot.common.errors import ModelError, ReplyCut
from chatbot.common.redaction import redact
from chatbot.common.text import one_line
from chatbot.events import Listener, Notice
from chatbot.llm import faults, response, server_memory, shrink
from chatbot.llm.base import CHARACTERS_PER_TOKEN, Message, OnText, Reply, Request
from chatbot.llm.model_profile import ModelProfile

log = logging.getLogger(__name__)

_MOST_SHRINKS = 5
_LONGEST_REPLY = 200_000  # Characters. Some servers ignore every token limit, and some models loop for ever.
_REPLY_TOKENS = 1024
_PAUSE_AFTER_RATE_LIMIT = 1.0
_OPTIONAL = {
    "temperature": "temperature",
    "stream_options": "stream_options|include_usage",
    "response_format": "response_format|json_schema|schema|structured output|grammar",
}


@dataclass(frozen=True)
class Endpoint:
    """A model on a server. `prices` are for a million input and a million output tokens."""

    url: str
    key: str = field(repr=False)
    profile: ModelProfile
    timeout: float
    context_tokens: int | None = None
    prices: tuple[float, float] | None = None
    is_own: bool = False
    """Whether this is our own llama.cpp server, which continues an opened reply and may be restarted."""


class OpenAIClient:
    """An LLM on one endpoint."""

    def __init__(self, endpoint: Endpoint, emit: Listener, cache: Path | None = None) -> None:
        self.profile = endpoint.profile
        self._endpoint = endpoint
        self._emit = emit
        self._server = "The local model" if endpoint.is_own else redact(endpoint.url)
        self._refused = server_memory.RefusedParameters(cache, endpoint.url, endpoint.profile.name)
        self._has_answered = False
        context = endpoint.context_tokens
        self._longest_prompt = (context - min(_REPLY_TOKENS, context // 4)) * CHARACTERS_PER_TOKEN if context else None
        local = is_loopback(urlsplit(endpoint.url).hostname or "")
        self._sdk = openai.OpenAI(
            base_url=endpoint.url,
            api_key=endpoint.key,
            max_retries=0,
            timeout=httpx2.Timeout(endpoint.timeout, connect=min(10, endpoint.timeout)),
            http_client=openai.DefaultHttpxClient(trust_env=not local),  # A proxy cannot reach our loopback.
        )

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        server_memory.check_not_paused(self._endpoint.url)
        messages = self._fitted(request.messages, self._longest_prompt)
        left_out = set(self._refused.names)
        shrinks = 0
        while True:
            options = {name: value for name, value in self._options(request).items() if name not in left_out}
            try:
                reply = self._call(request, messages, options, on_text)
            except faults.PromptTooLong:
                shorter = self._fitted(request.messages, shrink.length(messages) * 6 // 10)
                if (shrinks := shrinks + 1) > _MOST_SHRINKS or shrink.length(shorter) >= shrink.length(messages):
                    raise
                messages = shorter
            except faults.RequestRefused as refusal:
                optional = options.keys() & _OPTIONAL.keys()
                named = {name for name in optional if re.search(_OPTIONAL[name], refusal.complaint, re.IGNORECASE)}
                if not optional:
                    raise
                left_out |= named or optional
                log.info("%s Sending it again without %s", refusal, ", ".join(sorted(left_out)))
            else:
                self._refused.add(left_out)
                return reply

    def _fitted(self, messages: list[Message], characters: int | None) -> list[Message]:
        if characters is None or shrink.length(messages) <= characters:
            return messages
        self._emit(Notice("A prompt was too long for the model, so its middle was left out."))
        return shrink.shrink(messages, characters)

    def _options(self, request: Request) -> dict[str, Any]:
        options: dict[str, Any] = {"temperature": request.temperature, "stream_options": {"include_usage": True}}
        if request.schema:
            schema = {"name": request.schema.name, "schema": request.schema.json, "strict": request.schema.is_strict}
            options["response_format"] = {"type": "json_schema", "json_schema": schema}
        if self._endpoint.is_own:
            options["max_tokens"] = _REPLY_TOKENS
            options["stop"] = [request.stop] if request.stop else []
            options["extra_body"] = {"chat_template_kwargs": {"enable_thinking": False}}
            options["extra_body"] |= {"grammar": request.grammar} if request.grammar else {}
        return options

    def _call(
        self, request: Request, messages: list[Message], options: dict[str, Any], on_text: OnText | None
    ) -> Reply:
        opening = request.opening if self._endpoint.is_own else ""
        sent: Any = [*messages, Message(role="assistant", content=opening)] if opening else messages
        log.debug("Asking %s for %s:\n%s", self.profile.name, request.key, messages[-1]["content"])
        try:
            with self._sdk.chat.completions.with_streaming_response.create(
                model=self.profile.name, messages=sent, stream=True, **options
            ) as received:
                draft = self._read(received.iter_bytes(), on_text)
        except openai.APIStatusError as error:
            raise self._fault(error.status_code, error.body, error.response.headers) from None
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            raise self._connection_fault(error) from None
        except response.Garbled as garbled:
            remedy = "" if self._has_answered else " Check that OPENAI_BASE_URL is the API's address."
            raise faults.transient("BadReply", f"{self._server} sent {garbled} in place of a reply.{remedy}") from None
        self._has_answered = True
        text = draft.text if draft.text.startswith(opening) else opening + draft.text
        log.debug("Reply to %s (%s):\n%s", request.key, draft.finish_reason, text)
        self._check_whole(draft, text)
        return self._reply(text, draft, shrink.length(sent))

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

    def _reply(self, text: str, draft: response.PartialReply, prompt_length: int) -> Reply:
        def tokens(name: str, characters: int) -> int:
            reported = draft.usage.get(name)
            return reported if isinstance(reported, int) else -(-characters // CHARACTERS_PER_TOKEN)

        used = tokens("prompt_tokens", prompt_length), tokens("completion_tokens", draft.length)
        prices = self._endpoint.prices
        cost = (used[0] * prices[0] + used[1] * prices[1]) / 1e6 if prices else None
        return Reply(text, self.profile.name, *used, cost)

    def _fault(self, status: int, body: Any, headers: Mapping[str, str]) -> ModelError:
        error = faults.from_response(status, body, headers, self._server, self.profile.name)
        if error.kind == "transient" and (error.retry_after is not None or error.label == "RateLimit"):
            wait = _PAUSE_AFTER_RATE_LIMIT if error.retry_after is None else error.retry_after
            server_memory.pause(self._endpoint.url, wait)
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
            remedy = "Check that it is running, and check OPENAI_BASE_URL and your network."
            return ModelError("permanent", "Unreachable", f"{message} {remedy}")
        if isinstance(cause, httpx2.TimeoutException):
            return self._timeout()
        return faults.transient("ConnectionLost", f"The connection to {self._server} was lost ({reason}).")
