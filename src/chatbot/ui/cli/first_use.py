"""The choice of a model at first use."""

import getpass

from chatbot.api import setup
from chatbot.common.errors import ChatbotError, UsageError
from chatbot.ui.cli import output
from chatbot.ui.cli.options import Options
from chatbot.ui.cli.user import has_user, read_line
from chatbot.ui.cli.views import open_view

_OLLAMA = "http://localhost:11434/v1"
_MENU = f"""ask needs a language model. Which one?

  1  Download a local model ({setup.DOWNLOAD}). Free and private, but slower.
  2  Paste an OpenAI key.
  3  Name an OpenAI-compatible server, such as Ollama.
"""


def choose_model(options: Options) -> None:
    """At first use, lets the user choose until a choice works."""
    if not has_user() or options.get("yes") or not setup.is_first_use(options):
        return
    view = open_view()
    view.console.print(_MENU)
    while (choice := _require("Your choice", "1")) != "1":
        if choice in ("2", "3"):
            try:
                path = setup.choose_server(options, _ask_for_key() if choice == "2" else _ask_for_server())
            except ChatbotError as error:
                output.say(view.console, str(error), "red")
            else:
                output.say(view.console, f"That works. It is remembered in {path}.", "dim")
                return
    with view.showing():
        setup.download_local_model(options, view)


def _ask_for_key() -> dict[str, str]:
    if not (key := _read_hidden("OpenAI key (hidden): ")):
        raise UsageError("No key was given.")
    return {"api_key": key}


def _ask_for_server() -> dict[str, str]:
    choice = {"base_url": _require("Its address", _OLLAMA), "model": _require("The model's name")}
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
