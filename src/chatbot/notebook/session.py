"""A conversation whose runs are drawn in the notebook."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from chatbot.api import setup
from chatbot.api.chatbot import Schema, change_settings, connect
from chatbot.api.validation import Files
from chatbot.events import Event, RunEnded
from chatbot.models import Plan, Run
from chatbot.notebook.user import NotebookUser, choose_model
from chatbot.notebook.view import View


class Notebook:
    """A conversation in a notebook. It takes the settings of `Chatbot`; `bot` is that Chatbot, and `last` the latest
    run.

    Its methods return None, so that a cell shows only the drawing.
    """

    def __init__(self, **settings: Any) -> None:
        self._settings = settings = choose_model(settings) | settings
        self.bot = connect(self._on_event, NotebookUser(), **settings)
        self.last: Run | None = None
        self._view: View | None = None
        self._conversation = self.bot.conversation()
        print(f"Model: {setup.model_name(settings)}\nIsolation: {setup.isolation(settings)}")

    def ask(self, question: str, files: Files = (), *, schema: Schema = None) -> None:
        """Asks a question, which can use the results and files of earlier ones."""
        self._watch(lambda: self._conversation.ask(question, files, schema=schema), {})

    def run(self, plan: Plan | Mapping[str, Any] | str | Path, files: Files = (), **settings: Any) -> None:
        """Runs a plan or a script. `settings` apply to this run only."""
        self._watch(lambda: self.bot.run(plan, files), settings)

    def resume(self, run_id: str | None = None, **settings: Any) -> None:
        """Continues a run, by default the latest unfinished one. `settings` can raise the limit that stopped it."""
        self._watch(lambda: self.bot.resume(run_id), settings)

    def new(self) -> None:
        """Starts a new conversation, with no files."""
        self._conversation = self.bot.conversation()

    def _watch(self, action: Callable[[], Run], settings: Mapping[str, Any]) -> None:
        change_settings(self.bot, **settings)
        self._view = View()
        try:
            with suppress(KeyboardInterrupt):  # The stop button. The run is stored, and drawn as interrupted.
                action()
        finally:
            self._view = None
            change_settings(self.bot, **{name: self._settings.get(name) for name in settings})

    def _on_event(self, event: Event) -> None:
        if isinstance(event, RunEnded):
            self.last = event.run
        if self._view:
            self._view(event)
