"""What the clients of all protocols share: fitting a prompt, reading the reply, and classifying failures.

A client never repeats a failed call: retries belong to `RetryPolicy`. It does send a *different* request at once where
the server has said what is wrong: without a refused parameter, or with a shorter prompt or reply.
"""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import httpx2

from chatbot.common.errors import ModelError, ReplyCut
from chatbot.common.redaction import redact
from chatbot.common.text import clip, one_line
from chatbot.events import Listener, Notice
from chatbot.llm import faults, response, server_memory, shrink
from chatbot.llm.address import ModelAddress
from chatbot.llm.base import Message, OnText, Reply, Request
from chatbot.llm.model_profile import CHARACTERS_PER_TOKEN, ModelProfile, Tokens
from chatbot.llm.parameters import Choices, Parameters
from chatbot.llm.server_memory import ServerMemory

log = logging.getLogger(__name__)

ROLE_HEADER = "X-Ask-Role"
REPLY_TOKENS = 1024
"""The least room that is kept for a reply."""
_MOST_SHRINKS = 5
_LONGEST_REPLY = 200_000  # Characters. Some servers ignore every token limit, and some models loop for ever.
_MOST_CHARACTERS_PER_TOKEN = 6
_PAUSE_AFTER_RATE_LIMIT = 1.0


@dataclass(frozen=True)
class Endpoint:
    """A model on a server. `cost` takes the model's name in the reply, and the call's tokens."""

    address: ModelAddress
    profile: ModelProfile
    timeout: float
    context_tokens: int | None
    cost: Callable[[str, Tokens], float | None]
    is_own: bool = False
    """Whether this is our own llama.cpp server, which continues an opened reply and may be restarted."""
    reply_tokens: int | None = None
    """The most that a reply may have, with its reasoning. None leaves that to the server."""
    reasoning_effort: str | None = None


class EndpointClient(ABC):
    """An LLM on one endpoint. A subclass speaks its protocol."""

    def __init__(self, endpoint: Endpoint, emit: Listener, memory: ServerMemory) -> None:
        self._address = address = endpoint.address
        self.name, self.profile = address.name, endpoint.profile
        self._endpoint = endpoint
        self._emit = emit
        self._memory = memory
        self._server = "The local model" if endpoint.is_own else address.server
        self._has_answered = False
        context = endpoint.context_tokens
        self._longest_prompt = (context - min(REPLY_TOKENS, context // 4)) * CHARACTERS_PER_TOKEN if context else None
        self._longest_reply = max(_LONGEST_REPLY, (endpoint.reply_tokens or 0) * _MOST_CHARACTERS_PER_TOKEN)

    @abstractmethod
    def _choices(self, request: Request, reply_tokens: int | None) -> Choices:
        """The request's optional parameters."""

    @abstractmethod
    def _send(self, request: Request, options: dict[str, Any], on_text: OnText | None) -> response.PartialReply:
        """Sends the request, and gives what `_read` makes of the response."""

    def _text_of(self, draft: response.PartialReply, request: Request) -> str:
        return draft.text

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        server_memory.check_not_paused(self._address.url)
        messages, reply_tokens = self._fitted(request, self._longest_prompt), self._endpoint.reply_tokens
        parameters = Parameters(self._choices(request, reply_tokens), self._memory.refused)
        shrinks = 0
        while True:
            try:
                reply = self._call(replace(request, messages=messages), parameters.to_send(), on_text)
            except faults.PromptTooLong as error:
                messages, shrinks = self._shorter(request, messages, shrinks, error), shrinks + 1
            except faults.OverMinuteLimit as limit:
                reply_tokens, shrinks = (reply_tokens or 0) - limit.excess, shrinks + 1
                if reply_tokens < REPLY_TOKENS or shrinks > _MOST_SHRINKS:
                    raise
                parameters = Parameters(self._choices(request, reply_tokens), parameters.refused)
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

    def _shorter(self, request: Request, refused: list[Message], shrinks: int, error: ModelError) -> list[Message]:
        """A shorter prompt than the one that was refused. Raises the `error` if there is none to try."""
        if request.may_shrink and shrinks < _MOST_SHRINKS:
            shorter = self._fitted(request, shrink.length(refused) * 6 // 10)
            if shrink.length(shorter) < shrink.length(refused):
                return shorter
        raise error

    def _fitted(self, request: Request, characters: int | None) -> list[Message]:
        if characters is None or shrink.length(request.messages) <= characters:
            return request.messages
        if not request.may_shrink:
            raise faults.PromptTooLong(f"its context has {self._endpoint.context_tokens:,} tokens")
        self._emit(Notice("A prompt was too long for the model, so its middle was left out."))
        return shrink.shrink(request.messages, characters)

    def _call(self, request: Request, options: dict[str, Any], on_text: OnText | None) -> Reply:
        began = time.monotonic()
        log.info("Asking %s for %s", self.name, request.key)
        log.debug("The prompt ends:\n%s", clip(request.messages[-1]["content"], _LONGEST_REPLY))
        try:
            draft = self._send(request, options, on_text)
        except httpx2.HTTPError as error:
            raise self._connection_fault(error) from None
        except response.Garbled as garbled:
            remedy = "" if self._has_answered else f" Check that {self._address.url_variable} is the API's address."
            raise faults.transient("BadReply", f"{self._server} sent {garbled} in place of a reply.{remedy}") from None
        self._has_answered = True
        text = self._text_of(draft, request)
        log.info("The reply to %s has %d characters (%s)", request.key, len(text), draft.finish_reason)
        log.debug("%s", text)
        self._check_whole(draft, text)
        tokens = draft.tokens(request.estimated_tokens)
        billed = draft.usage.get("cost")  # OpenRouter says what it has charged.
        cost = billed if isinstance(billed, int | float) else self._endpoint.cost(draft.model, tokens)
        return Reply(
            text, self.name, tokens.given, tokens.written, cost, tokens.cached, round(time.monotonic() - began, 3)
        )

    def _read(
        self, body: Iterable[bytes], draft: response.PartialReply, on_text: OnText | None
    ) -> response.PartialReply:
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
            if draft.length > self._longest_reply:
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
        cause = error if isinstance(error, httpx2.HTTPError) else error.__cause__  # An SDK wraps the real error.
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
