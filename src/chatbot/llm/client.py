"""The client for OpenAI and every server that speaks its protocol."""

from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx2
import openai

from chatbot.common import schemas, tls
from chatbot.common.addresses import is_loopback
from chatbot.common.providers import AZURE, OPENAI
from chatbot.events import Listener
from chatbot.llm.address import ModelAddress
from chatbot.llm.base import Message, OnText, Request
from chatbot.llm.endpoint import REPLY_TOKENS, ROLE_HEADER, Endpoint, EndpointClient
from chatbot.llm.parameters import Choices, name_of_schema
from chatbot.llm.response import PartialReply
from chatbot.llm.server_memory import ServerMemory

_SDK_HEADERS = ("host", "accept", "content-", "user-agent", "x-stainless-", ROLE_HEADER.lower())


class OpenAIClient(EndpointClient):
    def __init__(self, endpoint: Endpoint, emit: Listener, memory: ServerMemory) -> None:
        super().__init__(endpoint, emit, memory)
        self._sdk = _sdk_for(endpoint.address, endpoint.timeout)

    def _choices(self, request: Request, reply_tokens: int | None) -> Choices:
        provider, effort = self._address.provider, self._endpoint.reasoning_effort
        limits = dict.fromkeys([provider.reply_limit if provider else "max_tokens", "max_completion_tokens"])
        return {
            "format": _formats(request, takes_schemas=provider is None or provider.takes_schemas),
            "temperature": {"temperature": {"temperature": request.temperature}},
            "usage": {"stream_options": {"stream_options": {"include_usage": True}}},
            "reasoning": {f"reasoning {effort}": {"reasoning_effort": effort}} if effort else {},
            "length": {f"{name} {reply_tokens}": {name: reply_tokens} for name in limits if reply_tokens},
        }

    def _own_options(self, request: Request) -> dict[str, Any]:
        if not self._endpoint.is_own:
            return {}
        extra: dict[str, Any] = {"chat_template_kwargs": {"enable_thinking": False}}
        extra |= {"grammar": request.grammar} if request.grammar else {}
        return {"max_tokens": REPLY_TOKENS, "stop": [request.stop] if request.stop else [], "extra_body": extra}

    def _opening(self, request: Request) -> str:
        return request.opening if self._endpoint.is_own else ""

    def _send(self, request: Request, options: dict[str, Any], on_text: OnText | None) -> PartialReply:
        messages, opening = request.messages, self._opening(request)
        sent: Any = [*messages, Message(role="assistant", content=opening)] if opening else list(messages)
        if request.pictures:
            parts = [{"type": "image_url", "image_url": {"url": url}} for url in request.pictures]
            sent[-1] = {"role": "user", "content": [*parts, {"type": "text", "text": messages[-1]["content"]}]}
        try:
            with self._sdk.chat.completions.with_streaming_response.create(
                model=self._address.model,
                messages=sent,
                stream=True,
                extra_headers={ROLE_HEADER: request.role},
                **options | self._own_options(request),
            ) as received:
                return self._read(received.iter_bytes(), PartialReply(), on_text)
        except openai.APIStatusError as error:
            raise self._fault(error.status_code, error.body, error.response.headers) from None
        except openai.APIConnectionError as error:
            raise self._connection_fault(error) from None

    def _text_of(self, draft: PartialReply, request: Request) -> str:
        opening = self._opening(request)
        text = draft.text if draft.text.startswith(opening) else opening + draft.text
        if request.schema and not text.strip() and isinstance(schemas.value_in(draft.reasoning), dict):
            return draft.reasoning  # LM Studio holds a reasoning model to the schema from its first word.
        return text


def _formats(request: Request, *, takes_schemas: bool) -> dict[str, dict[str, Any]]:
    """The ways to ask for JSON, the most exact first."""
    schema = request.schema
    if schema is None:
        return {}
    formats: dict[str, dict[str, Any]] = {}
    if takes_schemas:
        exact = {"name": schema.name, "schema": schema.json, "strict": schema.is_strict}
        formats[name_of_schema(exact)] = {"response_format": {"type": "json_schema", "json_schema": exact}}
    # Servers allow this mode only if the prompt asks for JSON too.
    if any("JSON" in message["content"] for message in request.messages):
        formats["json_object"] = {"response_format": {"type": "json_object"}}
    return formats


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
