"""The choice of a model at first use."""

import functools
import getpass
from collections.abc import Callable

from chatbot.api import setup
from chatbot.api.model_list import at_providers
from chatbot.common.config import load_settings
from chatbot.common.errors import ChatbotError, UsageError
from chatbot.ui.cli import output
from chatbot.ui.cli.options import Options
from chatbot.ui.cli.user import has_user, read_line
from chatbot.ui.cli.views import open_view

_MOST_OFFERED = 6
_DOWNLOAD = f"Download a local model ({setup.DOWNLOAD}). Free and private, but slower."


def choose_model(options: Options) -> None:
    """At first use, lets the user choose until a choice works."""
    if not has_user() or options.get("yes") or not setup.is_first_use(options):
        return None
    found = [model for model in at_providers(load_settings(options)) if model.ready][:_MOST_OFFERED]
    choices: list[tuple[str, Callable[[], dict[str, str]] | None]] = [
        *((f"{one.name} at {one.provider} ({one.detail}).", functools.partial(_named, one.name)) for one in found),
        (_DOWNLOAD, None),
        ("Paste an OpenAI key.", _ask_for_key),
        ("Name an OpenAI-compatible server.", _ask_for_server),
    ]
    menu, view = {str(number): choice for number, choice in enumerate(choices, 1)}, open_view()
    lines = "".join(f"  {number}  {words}\n" for number, (words, _) in menu.items())
    intro = "ask needs a language model, which will see your questions and parts of your files. Which one?"
    view.console.print(output.text(f"{intro}\n\n{lines}"))
    while True:
        number = _require("Your choice", "1")
        if number not in menu:
            continue
        ask = menu[number][1]
        if ask is None:
            with view.showing():
                return setup.download_local_model(options, view)
        try:
            path = setup.choose_server(options, ask())
        except ChatbotError as error:
            output.say(view.console, str(error), "red")
        else:
            return output.say(view.console, f"That works. It is remembered in {path}.", "dim")


def _named(name: str) -> dict[str, str]:
    provider, _, model = name.partition(":")
    return {"model": f"{provider}:{_require('The name of your deployment')}" if model == "NAME" else name}


def _ask_for_key() -> dict[str, str]:
    key = _read_hidden("OpenAI key (hidden): ")
    if not key:
        raise UsageError("No key was given.")
    return {"api_key": key}


def _ask_for_server() -> dict[str, str]:
    choice = {"base_url": _require("Its address"), "model": _require("The model's name")}
    key = _read_hidden("Its key, if it has one (hidden): ")
    return choice | ({"api_key": key} if key else {})


def _require(label: str, default: str = "") -> str:
    while (reply := read_line(f"{label} [{default}]: " if default else f"{label}: ")) is not None:
        if reply.strip() or default:
            return reply.strip() or default
    raise KeyboardInterrupt


def _read_hidden(prompt: str) -> str:
    try:
        return getpass.getpass(prompt).strip()
    except EOFError:
        raise KeyboardInterrupt from None
