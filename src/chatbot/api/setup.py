"""Setting up and checking the installation: first use, `ask doctor`, and stopping the local model."""

import importlib.metadata
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

from chatbot.api.listeners import combine_listeners
from chatbot.checkpoint.archive import open_store
from chatbot.common.config import Settings, load_settings, remember_model
from chatbot.common.errors import ChatbotError, ReplyCut
from chatbot.common.redaction import redact
from chatbot.common.text import size
from chatbot.decomposition.planner import passes_trial
from chatbot.events import Listener
from chatbot.llm import choose
from chatbot.llm.base import Message, Request
from chatbot.llm.local import catalog
from chatbot.llm.local.process import ServerProcess
from chatbot.tools.sandbox.detect import NoWorkingSandbox, find_sandbox
from chatbot.tools.search.engines import check_searxng

_PATIENCE = 30.0
DOWNLOAD = (
    f"{catalog.PREFERRED.name}, {size(catalog.PREFERRED.download_bytes)}; if that cannot be had or does not work "
    f"here, {catalog.SECOND_CHOICE.name}, {size(catalog.SECOND_CHOICE.download_bytes)}"
)


@dataclass(frozen=True)
class Check:
    ok: bool
    detail: str


def is_first_use(options: Mapping[str, Any]) -> bool:
    """Whether nothing names a model, and none has been downloaded."""
    settings = load_settings(options)
    if settings.model or not choose.is_local(settings):
        return False
    return not choose.open_local(settings, combine_listeners(None), None, passes_trial).is_fetched


def model_name(options: Mapping[str, Any]) -> str:
    """The name of the model that these options select. Raises UsageError if it cannot be used."""
    return choose.open_model(load_settings(options), combine_listeners(None), None, passes_trial).profile.name


def isolation(options: Mapping[str, Any]) -> str:
    """A description of how scripts are isolated from the user's files."""
    settings = load_settings(options)
    if settings.no_sandbox:
        return "none. Scripts can reach all your files and the network."
    if not (check := _outcome(_check_sandbox, settings)).ok:
        return f"{check.detail} You will be asked before any script runs."
    network = "can use the network" if settings.allow_network else "have no network"
    return f"{check.detail}. Scripts see only their own folder and the files that you attach, and {network}."


def download_local_model(options: Mapping[str, Any], listener: Listener) -> None:
    choose.open_local(load_settings(options), combine_listeners(listener), None, passes_trial).fetch()


def choose_server(options: Mapping[str, Any], choice: Mapping[str, str]) -> str:
    """Stores a key or a server, provided that it answers. Returns the path of the file that it is kept in."""
    settings = load_settings({**options, **choice})
    _check_model(settings)
    return str(remember_model(settings.home, choice))


def stop_local_model() -> bool:
    """Stops the local model's servers. Returns whether any was running."""
    return sum(server.stop() for server in ServerProcess.all(load_settings({}).cache)) > 0


def examine(options: Mapping[str, Any]) -> dict[str, Check]:
    settings = load_settings(options)
    checks = {"model": _check_model, "sandbox": _check_sandbox, "store": _check_store, "search": _check_search}
    return {name: _outcome(check, settings) for name, check in checks.items()}


def _outcome(check: Callable[[Settings], str], settings: Settings) -> Check:
    try:
        return Check(True, check(settings))
    except ChatbotError as error:
        return Check(False, str(error))


def _check_model(settings: Settings) -> str:
    if choose.is_local(settings):
        local = choose.open_local(settings, combine_listeners(None), None, passes_trial)
        if not local.is_fetched:
            return f"{local.profile.name}, which will be downloaded at the first question"
        return f"{local.profile.name}, {'running' if local.is_running else 'which starts when it is needed'}"
    impatient = {"fallback_model": None, "model_timeout": min(settings.model_timeout, _PATIENCE)}
    llm = choose.open_model(settings.model_copy(update=impatient), combine_listeners(None), None, passes_trial)
    with suppress(ReplyCut):
        llm.complete(Request("check", [Message(role="user", content="Reply with one word: ready")]))
    return f"{llm.profile.name} answers at {redact(settings.base_url or choose.OPENAI_URL)}"


def _check_sandbox(settings: Settings) -> str:
    try:
        return find_sandbox(settings.sandbox).name
    except NoWorkingSandbox as reasons:
        raise ChatbotError(f"None works here ({reasons}). Install bubblewrap, or pass --no-sandbox.") from None


def _check_store(settings: Settings) -> str:
    with closing(open_store(settings)) as store:
        return store.describe()


def _check_search(settings: Settings) -> str:
    if settings.searxng_url:
        check_searxng(settings)
        return f"SearXNG answers at {redact(settings.searxng_url)}"
    if settings.web == "off":
        return "off (CHATBOT_WEB=off)"
    return f"ddgs {importlib.metadata.version('ddgs')}, which sends each query to several public engines (not tried)"
