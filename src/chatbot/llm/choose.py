"""Turns settings into a model. Imports are late because the SDK takes most of a second to load."""

import re
import threading
from collections.abc import Callable
from urllib.parse import urlsplit

from chatbot.common.config import HOSTED_MODEL, Settings
from chatbot.common.errors import UsageError
from chatbot.events import Listener
from chatbot.llm.base import LLM, OnText, Reply, Request, room_for
from chatbot.llm.failover import Failover
from chatbot.llm.local.library import Library
from chatbot.llm.local.model import LocalModel
from chatbot.llm.model_profile import profile_for
from chatbot.models.user import Confirm

OPENAI_URL = "https://api.openai.com/v1"
_OLLAMA_PORT, _OLLAMA_CONTEXT = 11434, 4096
# Assumed where the settings give none. A prompt that turns out too long is shrunk and sent again.
_CONTEXT_AT_OPENAI, _CONTEXT_ELSEWHERE, _CONTEXT_OF_SMALL = 128_000, 32_000, 16_000
_SMALL_NAME = re.compile(r"(?<![\d.])(?<!-a)(?:[0-4](?:\.\d+)?b|\d{3}m)\b|smollm", re.IGNORECASE)

Trial = Callable[[LLM], bool]


def is_local(settings: Settings) -> bool:
    if settings.model:
        return _names_local(settings.model)
    return settings.api_key is None and settings.base_url is None


def open_model(settings: Settings, emit: Listener, confirm: Confirm | None, trial: Trial) -> LLM:
    """The model that the settings name, with its fallback. Nothing is loaded or downloaded until it is needed."""
    first = _open(settings, emit, confirm, trial)
    if settings.fallback_model is None:
        return first
    changes: dict[str, object] = {"model": settings.fallback_model, "context_tokens": None, "model_size": None}
    if settings.fallback_base_url or settings.fallback_api_key:
        changes |= {"base_url": settings.fallback_base_url, "api_key": settings.fallback_api_key}
    second = _open(settings.model_copy(update=changes), emit, confirm, trial)
    return Failover(first, second, emit)


def open_local(settings: Settings, emit: Listener, confirm: Confirm | None, trial: Trial) -> LocalModel:
    wanted = (settings.model or "").partition(":")[2]
    library = Library(settings.cache, emit, None if settings.yes else confirm)
    return LocalModel(wanted, library, settings, emit, trial)


def _names_local(model: str) -> bool:
    return model == "local" or model.startswith("local:")


def _open(settings: Settings, emit: Listener, confirm: Confirm | None, trial: Trial) -> LLM:
    if is_local(settings):
        return open_local(settings, emit, confirm, trial)
    if settings.api_key is None and settings.base_url is None:
        raise UsageError(
            f"The model {settings.model!r} needs OPENAI_API_KEY or OPENAI_BASE_URL. Set one, or use --model local."
        )
    return _Remote(settings, emit)


class _Remote:
    """An LLM on someone else's server, connected at its first call."""

    def __init__(self, settings: Settings, emit: Listener) -> None:
        self._settings = settings
        self._emit = emit
        self._url = settings.base_url or OPENAI_URL
        # Ollama silently drops the front of a prompt that is too long, so it must never get one.
        is_ollama = urlsplit(self._url).port == _OLLAMA_PORT
        self._context = settings.context_tokens or (_OLLAMA_CONTEXT if is_ollama else None)
        name = settings.model or HOSTED_MODEL
        small = settings.model_size == "small" if settings.model_size else bool(_SMALL_NAME.search(name))
        assumed = _CONTEXT_OF_SMALL if small else _CONTEXT_AT_OPENAI if self._url == OPENAI_URL else _CONTEXT_ELSEWHERE
        self.profile = profile_for(
            name, room_for(self._context or assumed), is_small=small, priced=settings.input_price is not None
        )
        self._client: LLM | None = None
        self._lock = threading.Lock()

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        with self._lock:
            self._client = self._client or self._connect()
        return self._client.complete(request, on_text)

    def _connect(self) -> LLM:
        from chatbot.llm.client import Endpoint, OpenAIClient

        settings = self._settings
        key = settings.api_key.get_secret_value() if settings.api_key else "none"  # The SDK insists on one.
        prices = (settings.input_price or 0, settings.output_price or 0) if self.profile.priced else None
        endpoint = Endpoint(self._url, key, self.profile, settings.model_timeout, self._context, prices)
        return OpenAIClient(endpoint, self._emit, settings.cache)
