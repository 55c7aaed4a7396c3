"""Turns settings into models. Nothing is loaded, downloaded or contacted until it is needed."""

from collections.abc import Callable
from dataclasses import replace

from chatbot.common.config import Settings
from chatbot.common.errors import UsageError
from chatbot.common.providers import PROVIDERS, provider_in
from chatbot.events import Listener
from chatbot.llm.address import ModelAddress, address_of
from chatbot.llm.base import LLM
from chatbot.llm.failover import Failover
from chatbot.llm.local.library import Library
from chatbot.llm.local.model import LocalModel
from chatbot.llm.model_info import ServerQueries
from chatbot.llm.remote import RemoteModel
from chatbot.models.user import Confirm

Trial = Callable[[LLM], bool]


def is_local(settings: Settings) -> bool:
    if settings.model:
        return settings.model.partition(":")[0] == "local"
    return settings.api_key is None and settings.base_url is None


def will_download(settings: Settings) -> bool:
    """Whether the settings name a local model that has yet to be fetched."""
    return is_local(settings) and not open_local(settings, lambda event: None, None, bool).is_fetched


def open_model(settings: Settings, emit: Listener, confirm: Confirm | None, trial: Trial) -> LLM:
    """The model that the settings name, with its fallback."""
    first = _open(settings, emit, confirm, trial, last_resort=False)
    if settings.fallback_model is None:
        return first
    server = {"base_url": settings.fallback_base_url, "api_key": settings.fallback_api_key}
    if any(server.values()):
        spare = _with_model(settings, settings.fallback_model).model_copy(update=server)
    else:
        spare = _with_model(settings, _beside(settings, settings.fallback_model))
    return Failover(first, _open(spare, emit, confirm, trial, last_resort=not is_local(settings)), emit)


def open_cheap_model(settings: Settings, emit: Listener, confirm: Confirm | None, trial: Trial) -> LLM | None:
    if settings.cheap_model is None:
        return None
    cheap = _with_model(settings, _beside(settings, settings.cheap_model))
    return _open(cheap, emit, confirm, trial, last_resort=True)


def open_local(settings: Settings, emit: Listener, confirm: Confirm | None, trial: Trial) -> LocalModel:
    wanted = (settings.model or "").partition(":")[2]
    keyed = [one for one in PROVIDERS.values() if getattr(settings, one.key_setting, None) and not settings.model]
    hint = "".join(f" To use your {one.title} key instead, pass --model {one.name}." for one in keyed)
    library = Library(settings.cache, emit, None if settings.yes else confirm, hint)
    return LocalModel(wanted, library, settings, emit, trial)


def _beside(settings: Settings, model: str) -> str:
    """A second model's full name. Unless it names a provider, it is at the main model's, and so at no other."""
    provider = provider_in(settings.model) if settings.base_url is None else None
    is_plain = provider_in(model) is None and model.partition(":")[0] != "local"
    return f"{provider.name}:{model}" if provider and is_plain else model


def _with_model(settings: Settings, model: str) -> Settings:
    """The settings for a second model, without those that describe the main one."""
    of_the_main = ("context_tokens", "reply_tokens", "reasoning_effort", "model_size", "model_images")
    return settings.model_copy(update=dict.fromkeys(of_the_main) | {"model": model})


def _open(settings: Settings, emit: Listener, confirm: Confirm | None, trial: Trial, *, last_resort: bool) -> LLM:
    if is_local(settings):
        return open_local(settings, emit, confirm, trial)
    return RemoteModel(_with_a_name(address_of(settings)), settings, emit, last_resort=last_resort)


def _with_a_name(address: ModelAddress) -> ModelAddress:
    """The address, with the server's first model if the user named only the provider."""
    if address.model or address.provider is None:
        return address
    if address.provider.key_setting:
        raise UsageError(f"Name your deployment at {address.server}, as in: --model {address.name}:NAME")
    names = ServerQueries(address).names()
    if not names:
        raise UsageError(f"{address.server} is not running at {address.url}, or has no model. See `ask models`.")
    return replace(address, model=names[0])
