"""A model on someone else's server."""

import re
import threading
from dataclasses import replace

from chatbot.common.config import Settings
from chatbot.common.providers import ANTHROPIC
from chatbot.events import Listener
from chatbot.llm import price_list
from chatbot.llm.address import ModelAddress
from chatbot.llm.base import LLM, OnText, Reply, Request
from chatbot.llm.model_info import DEFAULT_LOCAL_CONTEXT, ModelInfo, ServerQueries
from chatbot.llm.model_profile import FREE, LARGEST_SMALL, ModelProfile, Prices, Tokens, profile_for
from chatbot.llm.server_memory import ServerMemory

# Assumed where nothing tells. A prompt that turns out too long is shrunk and sent again.
_CONTEXT_AT_A_PROVIDER, _CONTEXT_ELSEWHERE, _CONTEXT_OF_SMALL = 128_000, 32_000, 16_000
_SMALL_NAME = re.compile(r"(?<![\d.])(?<!-a)(?:[0-4](?:\.\d+)?b|\d{3}m)\b|smollm", re.IGNORECASE)


class RemoteModel:
    """An LLM whose server is first contacted when its profile is needed.

    The settings' prices override the known ones, unless they are only a `last_resort`.
    """

    def __init__(self, address: ModelAddress, settings: Settings, emit: Listener, *, last_resort: bool) -> None:
        self.name = address.name
        self._address = address
        self._settings = settings
        self._emit = emit
        self._last_resort = last_resort
        self._memory = ServerMemory(settings.cache, address.url, address.model)
        self._profile: ModelProfile | None = None
        self._context_tokens: int | None = None
        self._flat_prices: Prices | None = None
        self._client: LLM | None = None
        self._lock = threading.RLock()

    @property
    def profile(self) -> ModelProfile:
        with self._lock:
            self._profile = self._profile or self._describe()
        is_blind = "images" in self._memory.refused and self._settings.model_images is None
        return replace(self._profile, sees_images=False) if is_blind else self._profile

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        with self._lock:
            self._client = self._client or self._connect()
        return self._client.complete(request, on_text)

    def _describe(self) -> ModelProfile:
        """The profile, from the settings, then the server's own word, then the price list, then assumptions."""
        settings, provider = self._settings, self._address.provider
        told, listed = self._memory.info(self._look_up)
        if settings.model_size or told.parameters:
            is_small = (
                settings.model_size == "small" if settings.model_size else (told.parameters or 0) <= LARGEST_SMALL
            )
        else:
            is_small = bool(_SMALL_NAME.search(self._address.model))
        self._context_tokens = settings.context_tokens or told.context_tokens or listed.context_tokens
        assumed = _CONTEXT_OF_SMALL if is_small else _CONTEXT_AT_A_PROVIDER if provider else _CONTEXT_ELSEWHERE
        self._flat_prices = told.prices
        if settings.input_price is not None and not (self._last_resort and (told.prices or listed.prices)):
            self._flat_prices = Prices(settings.input_price, settings.output_price or 0, settings.input_price)
        sight = [settings.model_images and settings.model_images == "on", told.sees_images, listed.sees_images]
        return replace(
            profile_for(self._context_tokens or assumed, is_small=is_small),
            prices=self._flat_prices or listed.prices,
            sees_images=next(
                (bool(one) for one in sight if one is not None), provider.sees_images if provider else None
            ),
            calls_at_once=1 if told.prices == FREE else settings.workers,
        )

    def _look_up(self) -> tuple[ModelInfo, ModelInfo]:
        provider, told = self._address.provider, ServerQueries(self._address).info()
        if provider and not provider.key_setting and told == ModelInfo():
            # Ollama silently drops the front of a prompt that is too long, so it must never get one.
            told = ModelInfo(context_tokens=DEFAULT_LOCAL_CONTEXT, prices=FREE)
        return told, ModelInfo() if told.prices == FREE else price_list.listed_info(provider, self._address.model)

    def _cost(self, replied_as: str, tokens: Tokens) -> float | None:
        if self._flat_prices:
            return self._flat_prices.cost(tokens.given, tokens.written, tokens.cached)
        provider = self._address.provider
        # At Azure the user names a deployment, and only the reply says which model is behind it.
        names = [replied_as, self._address.model] if provider or self.profile.prices else []
        costs = (price_list.listed_cost(provider, name, tokens) for name in names if name)
        return next((cost for cost in costs if cost is not None), None)

    def _connect(self) -> LLM:
        # Each SDK takes most of a second to load.
        from chatbot.llm.endpoint import Endpoint

        settings, provider, profile = self._settings, self._address.provider, self.profile
        endpoint = Endpoint(
            self._address,
            profile,
            settings.model_timeout,
            self._context_tokens,
            self._cost,
            reply_tokens=settings.reply_tokens or (provider.reply_tokens if provider else None),
            reasoning_effort=settings.reasoning_effort or (provider.reasoning_effort if provider else None),
        )
        if provider is ANTHROPIC:
            from chatbot.llm.anthropic_client import AnthropicClient

            return AnthropicClient(endpoint, self._emit, self._memory)
        from chatbot.llm.client import OpenAIClient

        return OpenAIClient(endpoint, self._emit, self._memory)
