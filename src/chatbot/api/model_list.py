"""The models that the user could use: at providers whose keys are set, on servers that run here, and local ones."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from chatbot.api import setup
from chatbot.api.listeners import combine_listeners
from chatbot.common.config import VARIABLES, Settings, load_settings
from chatbot.common.errors import UsageError
from chatbot.common.providers import PROVIDERS, Provider
from chatbot.common.text import size
from chatbot.llm.address import address_of, at_provider
from chatbot.llm.local import catalog
from chatbot.llm.local.library import Library
from chatbot.llm.model_info import ServerQueries
from chatbot.llm.price_list import listed_info

_MOST_OF_A_SERVER = 30


@dataclass
class ListedModel:
    """`name` is what `--model` takes. Unless it is `ready`, `detail` says what it needs."""

    name: str
    provider: str
    ready: bool
    detail: str = ""
    in_use: bool = False


def list_models(options: Mapping[str, Any]) -> list[ListedModel]:
    """Lists the models, those that are ready first. No hosted provider is contacted."""
    settings = load_settings(options)
    listed = [*(_on_own_server(settings) if settings.base_url else at_providers(settings)), *_local(settings)]
    try:
        current = setup.model_name(options)
    except UsageError:
        current = "local"
    for model in listed:
        model.in_use = current in (model.name, model.name.removeprefix("openai:"))
    if current != "local" and not any(model.in_use for model in listed):
        listed.insert(0, ListedModel(current, "your settings", True, in_use=True))
    return sorted(listed, key=lambda model: not model.ready)


def at_providers(settings: Settings) -> Iterator[ListedModel]:
    """Each hosted provider's default model, and the models of Ollama and LM Studio."""
    for provider in PROVIDERS.values():
        name = f"{provider.name}:{provider.model or 'NAME'}"
        try:
            address = at_provider(provider, provider.model, settings)
        except UsageError as error:
            is_unset = provider.key_setting and not getattr(settings, provider.key_setting)
            needs = f"needs {VARIABLES[provider.key_setting]}" if is_unset else str(error)
            yield ListedModel(name, provider.title, False, needs)
            continue
        if provider.key_setting:
            yield ListedModel(name, provider.title, True, _about(provider))
        elif names := ServerQueries(address).names()[:_MOST_OF_A_SERVER]:
            yield from (ListedModel(f"{provider.name}:{one}", provider.title, True, "free") for one in names)
        else:
            yield ListedModel(name, provider.title, False, "is not running, or has no model")


def _about(provider: Provider) -> str:
    if not provider.model:
        return "NAME is that of your deployment"
    info = listed_info(provider, provider.model)
    facts = [f"{info.context_tokens:,} tokens" if info.context_tokens else "", str(info.prices or "")]
    return "; ".join(filter(None, [*facts, "sees pictures" if info.sees_images else ""]))


def _on_own_server(settings: Settings) -> Iterator[ListedModel]:
    address = address_of(settings)
    for name in ServerQueries(address).names()[:_MOST_OF_A_SERVER]:
        yield ListedModel(name, address.server, True)
    yield ListedModel("PROVIDER:NAME", "other providers", False, "cannot be chosen while a server's address is set")


def _local(settings: Settings) -> Iterator[ListedModel]:
    library = Library(settings.cache, combine_listeners(None), None)
    for model in catalog.MODELS:
        is_here = library.find(model.name) is not None
        if is_here or model in (catalog.PREFERRED, catalog.SECOND_CHOICE):
            detail = "free" if is_here else f"needs a download of {size(model.download_bytes)}"
            yield ListedModel(f"local:{model.name}", "this machine", is_here, detail)
