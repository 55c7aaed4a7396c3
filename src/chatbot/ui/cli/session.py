"""A Chatbot at the terminal, which shows each run's progress and prints its result."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Self

from chatbot.api.chatbot import change_settings, connect, last_run_here
from chatbot.api.conversation import Conversation
from chatbot.common.config import load_settings
from chatbot.common.errors import UsageError
from chatbot.models import Run
from chatbot.ui.cli import first_use, logfile, output, results
from chatbot.ui.cli.options import Options
from chatbot.ui.cli.user import TerminalUser, has_user
from chatbot.ui.cli.views import open_view

_EXIT_STATUS = {"succeeded": 0, "failed": 1, "partial": 3, "interrupted": 130}


class TerminalSession:
    """With `asks`, a first-time user is first asked to choose a model. `hint` says how to finish a stopped run."""

    def __init__(self, options: Options, *, as_json: bool = False, asks: bool = False, hint: str | None = None) -> None:
        if asks:
            first_use.choose_model(options)
        logfile.start(is_full=load_settings(options).log == "full")
        self.options = options
        self._as_json = as_json
        self._hint = hint
        self._view = open_view()
        user = TerminalUser(lambda: self._view) if has_user() else None
        self.bot = connect(lambda event: self._view(event), user, **options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.bot.close()

    def change(self, options: Options) -> None:
        change_settings(self.bot, **options)
        self.options = self.options | options

    def conversation(self, *, continues: bool) -> Conversation:
        latest = last_run_here(self.bot) if continues else None
        if continues and not latest:
            output.say(self._view.console, "There is no conversation to continue here, so this is a new one.", "dim")
        return self.bot.conversation(latest)

    @contextmanager
    def showing(self) -> Iterator[None]:
        self._view = open_view()
        with self._view.showing():
            yield

    def watch(self, action: Callable[[], Run], *, has_schema: bool = False) -> int:
        """Runs an action while showing its progress, and returns the exit status."""
        with suppress(KeyboardInterrupt), self.showing():
            action()
        ended = self._view.ended
        if ended is None:
            raise KeyboardInterrupt
        if self._as_json:
            output.print_json(ended.run)
        else:
            results.print_results(output.console(), ended.run, has_schema=has_schema)
        results.print_status(self._view.console, ended.run, self.options, self._hint)
        is_bad_usage = ended.run.status == "failed" and isinstance(ended.cause, UsageError)
        return 2 if is_bad_usage else _EXIT_STATUS[ended.run.status]
