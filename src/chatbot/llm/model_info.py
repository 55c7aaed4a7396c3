"""What a server says of its models: their context, size, price, and whether they accept pictures.

Each of these is optional, so a server that does not answer, or answers oddly, simply says nothing.
"""

import logging
import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from pydantic import BaseModel

from chatbot.common import tls
from chatbot.common.addresses import is_loopback
from chatbot.common.providers import LM_STUDIO, OLLAMA
from chatbot.llm.address import ModelAddress
from chatbot.llm.model_profile import FREE, Prices

log = logging.getLogger(__name__)

_SECONDS_TO_ANSWER, _SECONDS_TO_LOAD = 3, 120
DEFAULT_LOCAL_CONTEXT = 4096
"""What Ollama and LM Studio give a model unless they are told otherwise."""
_CONTEXT_FIELDS = ("context_window", "context_length", "max_context_length", "max_model_len")
_ODD_ANSWER = (AttributeError, LookupError, TypeError, ValueError)


class ModelInfo(BaseModel):
    context_tokens: int | None = None
    parameters: float | None = None
    sees_images: bool | None = None
    prices: Prices | None = None


class ServerQueries:
    """Asks one server about its models. No request holds anything of the user's but that server's own key."""

    def __init__(self, address: ModelAddress) -> None:
        self._address = address
        self._root = address.url.removesuffix("/v1")
        self.is_down = False

    def names(self) -> list[str]:
        """The server's chat models. Those in memory come first, where it says which they are."""
        with suppress(*_ODD_ANSWER):
            is_lm_studio = self._address.provider is LM_STUDIO
            listed = self._fetch(f"{self._root}/api/v0/models" if is_lm_studio else f"{self._address.url}/models")
            models = sorted(listed["data"], key=lambda model: model.get("state") != "loaded")
            return [str(one["id"]) for one in models if "embed" not in f"{one['id']} {one.get('type')}"]
        return []

    def info(self) -> ModelInfo:
        provider = self._address.provider
        if provider is None:
            sources = [
                self._from_list,
                *([self._from_ollama, self._from_lm_studio] * self._address.url.endswith("/v1")),
            ]
        else:
            own = {OLLAMA: self._from_ollama, LM_STUDIO: self._from_lm_studio}.get(provider)
            sources = [own] if own else [self._from_list] * provider.lists_models
        for source in sources:
            with suppress(*_ODD_ANSWER):
                found = source()
                if found != ModelInfo():
                    return found
        return ModelInfo()

    def _from_list(self) -> ModelInfo:
        """Groq, Mistral, OpenRouter, vLLM and llama.cpp each add fields of their own to OpenAI's list."""
        models = self._fetch(f"{self._address.url}/models")["data"]
        # llama.cpp answers to any name with its one model.
        model = models[0] if len(models) == 1 and "meta" in models[0] else self._own(models, "id")
        meta, pricing = model.get("meta") or {}, model.get("pricing") or {}
        inputs = (model.get("architecture") or {}).get("input_modalities")
        prices = FREE if model.get("owned_by") in ("vllm", "llamacpp") else None
        if float(pricing.get("prompt", -1)) >= 0:  # A router that picks the model for each call gives -1.
            cached = pricing.get("input_cache_read") or pricing["prompt"]
            prices = Prices(*(float(price) * 1e6 for price in (pricing["prompt"], pricing["completion"], cached)))
        return ModelInfo(
            context_tokens=next(filter(None, map(model.get, _CONTEXT_FIELDS)), meta.get("n_ctx")),
            parameters=meta.get("n_params"),
            sees_images="image" in inputs if inputs else (model.get("capabilities") or {}).get("vision"),
            prices=prices,
        )

    def _from_ollama(self) -> ModelInfo:
        size = self._own(self._fetch(f"{self._root}/api/tags")["models"], "name").get("details", {})
        shown = self._fetch(f"{self._root}/api/show", {"model": self._address.model}) or {}
        # The context is chosen by the machine's memory when a model is loaded, which our first call would do anyway.
        context = self._loaded_context()
        if not context:
            self._fetch(f"{self._root}/api/generate", {"model": self._address.model}, _SECONDS_TO_LOAD)
            context = self._loaded_context()
        count = re.fullmatch(r"([\d.]+)([MBT])", size.get("parameter_size", ""))
        return ModelInfo(
            context_tokens=context or DEFAULT_LOCAL_CONTEXT,
            parameters=float(count[1]) * {"M": 1e6, "B": 1e9, "T": 1e12}[count[2]] if count else None,
            sees_images="vision" in shown.get("capabilities", ()),
            prices=FREE,
        )

    def _loaded_context(self) -> int | None:
        with suppress(*_ODD_ANSWER):
            return int(self._own(self._fetch(f"{self._root}/api/ps")["models"], "name")["context_length"])
        return None

    def _from_lm_studio(self) -> ModelInfo:
        model = self._own(self._fetch(f"{self._root}/api/v0/models")["data"], "id")
        context = model.get("loaded_context_length") or DEFAULT_LOCAL_CONTEXT
        return ModelInfo(context_tokens=context, sees_images=model.get("type") == "vlm", prices=FREE)

    def _own(self, models: list[dict[str, Any]], field: str) -> dict[str, Any]:
        names = self._address.model, f"{self._address.model}:latest"
        return [one for one in models if one[field] in names or names[0] in (one.get("aliases") or ())].pop()

    def _fetch(self, url: str, body: dict[str, Any] | None = None, seconds: float = _SECONDS_TO_ANSWER) -> Any:
        """The JSON at a URL, or None. With a `body`, it is a POST."""
        import httpx2

        if self.is_down:
            return None
        key, query = self._address.key, self._address.query
        try:
            return (
                httpx2.request(
                    "GET" if body is None else "POST",
                    f"{url}?{query}" if query else url,
                    json=body,
                    verify=tls.context(),
                    headers={"Authorization": f"Bearer {key}"} if key else {},
                    timeout=seconds,
                    trust_env=not is_loopback(urlsplit(url).hostname or ""),
                )
                .raise_for_status()
                .json()
            )
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
            self.is_down = isinstance(error, httpx2.ConnectError | httpx2.TimeoutException)
            log.debug("%s tells nothing: %s", url, error)
            return None
