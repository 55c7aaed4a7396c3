"""The client for Anthropic's Messages API, which caches a prompt only up to the blocks that are marked."""

from typing import Any
from urllib.parse import parse_qsl, urlsplit

import anthropic
import httpx2

from chatbot.common import tls
from chatbot.common.addresses import is_loopback
from chatbot.common.text import well_formed
from chatbot.events import Listener
from chatbot.llm.address import ModelAddress
from chatbot.llm.base import OnText, Request
from chatbot.llm.endpoint import ROLE_HEADER, Endpoint, EndpointClient
from chatbot.llm.model_profile import CHARACTERS_PER_TOKEN, Tokens
from chatbot.llm.parameters import Choices, name_of_schema
from chatbot.llm.response import Garbled, PartialReply
from chatbot.llm.server_memory import ServerMemory

Block = dict[str, Any]
_CACHE_MARK = {"cache_control": {"type": "ephemeral"}}
_FINISH_REASONS = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "content_filter",
    "pause_turn": "error",
    "schema_enforcement_failed": "error",
}


class AnthropicClient(EndpointClient):
    """It sends no temperature, which the API no longer takes."""

    def __init__(self, endpoint: Endpoint, emit: Listener, memory: ServerMemory) -> None:
        super().__init__(endpoint, emit, memory)
        self._sdk = _sdk_for(endpoint.address, endpoint.timeout)

    def _choices(self, request: Request, reply_tokens: int | None) -> Choices:
        choices: Choices = {}
        if request.schema and request.schema.is_strict:
            schema = anthropic.transform_schema(request.schema.json)
            choices["format"] = {name_of_schema(schema): {"format": {"type": "json_schema", "schema": schema}}}
        if effort := self._endpoint.reasoning_effort:
            way: dict[str, Any] = {"thinking": {"type": "disabled"}} if effort == "none" else {"effort": effort}
            choices["reasoning"] = {f"reasoning {effort}": way}
        return choices

    def _send(self, request: Request, options: dict[str, Any], on_text: OnText | None) -> PartialReply:
        system, messages = _prompt(request)
        output_config = {name: options[name] for name in ("format", "effort") if name in options}
        body: dict[str, Any] = {
            "model": self._address.model,
            "max_tokens": self._endpoint.reply_tokens,
            "system": system,
            "messages": messages,
            "output_config": output_config,
            "thinking": options.get("thinking"),
        }
        try:
            with self._sdk.messages.with_streaming_response.create(
                stream=True,
                extra_headers={ROLE_HEADER: request.role},
                **{name: value for name, value in body.items() if value},
            ) as received:
                return self._read(received.iter_bytes(), _PartialMessage(), on_text)
        except anthropic.APIStatusError as error:
            raise self._fault(error.status_code, error.body, error.response.headers) from None
        except anthropic.APIConnectionError as error:
            raise self._connection_fault(error) from None


def _prompt(request: Request) -> tuple[list[Block], list[dict[str, Any]]]:
    """The system text and the messages. Storing costs extra, so only what is likely to be sent again is marked."""
    contents = [[_text(message["content"])] for message in request.messages[:-1]]
    contents.append([*map(_picture, request.pictures), *map(_text, _last_message_in_parts(request))])
    fixed = min(max(request.fixed_messages, 1), len(contents) - 1)
    if fixed:
        contents[fixed - 1][-1] |= _CACHE_MARK
    if request.additions is not None:
        contents[-1][-1] |= _CACHE_MARK
    turns = [(message["role"], content) for message, content in zip(request.messages, contents, strict=True)]
    system = [block for role, content in turns if role == "system" for block in content]
    return system, [{"role": role, "content": content} for role, content in turns if role != "system"]


def _last_message_in_parts(request: Request) -> list[str]:
    """The cache is searched only at the ends of blocks, so one must end where the last step's request did."""
    text = request.messages[-1]["content"]
    added = [f"\n{addition}" for addition in request.additions or ()]
    if not text.endswith("".join(added)):  # It has been shortened.
        return [text]
    return [text.removesuffix("".join(added)), *added]


def _text(text: str) -> Block:
    return {"type": "text", "text": text if text.strip() else "(nothing)"}  # A blank block is refused.


def _picture(data_url: str) -> Block:
    media_type, _, data = data_url.removeprefix("data:").partition(";base64,")
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}


class _PartialMessage(PartialReply):
    """A reply that is built from the API's events, or from one whole message."""

    @property
    def text(self) -> str:
        return well_formed(self.content)

    def add(self, chunk: dict[str, Any]) -> None:
        try:
            message, delta = chunk.get("message") or chunk, chunk.get("delta") or {}
            self.model = str(message.get("model") or self.model)
            # The counts are totals so far, and null where they are not repeated.
            self.usage |= {name: n for name, n in (message.get("usage") or {}).items() if isinstance(n, int)}
            for block in [*message.get("content", []), chunk.get("content_block") or delta]:
                self.content += block.get("text", "")
                self.reasoning += block.get("thinking", "")
            if reason := delta.get("stop_reason") or message.get("stop_reason"):
                self.finish_reason = _FINISH_REASONS.get(reason, "stop")
        except (AttributeError, TypeError):
            raise Garbled("JSON of the wrong shape") from None

    def tokens(self, prompt_estimate: int) -> Tokens:
        """The API's `input_tokens` leaves out those that were read from the cache, or stored in it."""
        cached, stored = self.usage.get("cache_read_input_tokens", 0), self.usage.get("cache_creation_input_tokens", 0)
        given = self.usage.get("input_tokens", prompt_estimate) + cached + stored
        return Tokens(given, self.usage.get("output_tokens", self.length // CHARACTERS_PER_TOKEN), cached, stored)


def _sdk_for(address: ModelAddress, timeout: float) -> anthropic.Anthropic:
    return anthropic.Anthropic(
        base_url=address.url.removesuffix("/v1"),
        api_key=address.key or "none",  # Given none, the SDK would look for other credentials.
        max_retries=0,
        timeout=httpx2.Timeout(timeout, connect=min(10, timeout)),
        default_query=dict(parse_qsl(address.query)),
        open_telemetry=False,
        http_client=anthropic.DefaultHttpxClient(
            trust_env=not is_loopback(urlsplit(address.url).hostname or ""),  # A proxy cannot reach our loopback.
            verify=tls.context(),
            follow_redirects=False,  # The key would follow a redirect to any host.
        ),
    )
