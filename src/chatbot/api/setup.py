"""Setting up: the choice of a model at first use, and starting and stopping the local model."""

from collections.abc import Mapping
from typing import Any

from chatbot.api import doctor
from chatbot.api.listeners import combine_listeners
from chatbot.common.config import load_settings, remember_model
from chatbot.common.text import size
from chatbot.decomposition.planner import passes_trial
from chatbot.events import Listener
from chatbot.llm import choose
from chatbot.llm.local import catalog, compiler
from chatbot.llm.local.process import ServerProcess
from chatbot.runtime.sandbox.prefetch import installing_common_packages

DOWNLOAD = (
    f"{catalog.PREFERRED.name}, {size(catalog.PREFERRED.download_bytes)}; if that cannot be had or does not work "
    f"here, {catalog.SECOND_CHOICE.name}, {size(catalog.SECOND_CHOICE.download_bytes)}"
)


def is_first_use(options: Mapping[str, Any]) -> bool:
    """Whether nothing names a model, and none has been downloaded."""
    settings = load_settings(options)
    return not settings.model and choose.will_download(settings)


def model_name(options: Mapping[str, Any]) -> str:
    """The name of the model that these options select. Raises UsageError if it cannot be used."""
    return choose.open_model(load_settings(options), combine_listeners(None), None, passes_trial).name


def isolation(options: Mapping[str, Any]) -> str:
    """A description of how scripts are isolated from the user's files."""
    settings = load_settings(options)
    if settings.no_sandbox:
        return "none. Scripts can reach all your files and the network."
    check = doctor.outcome(doctor.check_sandbox, settings)
    if not check.ok:
        return f"{check.detail} You will be asked before any script runs."
    network = "can use the network" if settings.allow_network else "have no network"
    return f"{check.detail}. Scripts see only their own folder and the files that you attach, and {network}."


def download_local_model(options: Mapping[str, Any], listener: Listener) -> None:
    settings = load_settings(options)
    with installing_common_packages(settings):
        choose.open_local(settings, combine_listeners(listener), None, passes_trial).fetch()
    remember_model(settings.home, {"model": "local"})  # So that no folder's key takes its place unasked.


def get_model_ready(options: Mapping[str, Any]) -> None:
    """Has a local model start, and read its instructions, while the user thinks of a question. It downloads nothing."""
    settings = load_settings(options)
    if choose.is_local(settings):
        choose.open_local(settings, combine_listeners(None), None, passes_trial).start_ahead()


def choose_server(options: Mapping[str, Any], choice: Mapping[str, str]) -> str:
    """Stores a key, a server or a model, provided that it answers. Returns the path of the file that it is kept in."""
    settings = load_settings({**options, **choice})
    doctor.check_model(settings)
    return str(remember_model(settings.home, choice))


def stop_local_model() -> bool:
    """Stops the local model's servers, and any compilation of one. Returns whether anything was running."""
    cache = load_settings({}).cache
    return any([compiler.stop(cache), *(server.stop() for server in ServerProcess.all(cache))])
