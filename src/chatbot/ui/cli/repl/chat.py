"""The state of a REPL: its session, and its conversation."""

from chatbot.api import setup
from chatbot.common.errors import UsageError
from chatbot.models import Run
from chatbot.ui.cli.options import Options
from chatbot.ui.cli.session import TerminalSession


class Chat:
    def __init__(self, options: Options, *, continues: bool, schema: str | None, as_json: bool) -> None:
        self._schema = schema
        self.session = TerminalSession(options, as_json=as_json, asks=True, hint="/retry")
        self.conversation = self.session.conversation(continues=continues)

    def ask(self, question: str) -> None:
        self.session.watch(lambda: self.conversation.ask(question, schema=self._schema), has_schema=bool(self._schema))

    def latest(self) -> Run:
        if self.conversation.run_id is None:
            raise UsageError("Nothing has been asked yet.")
        return self.session.bot.show(self.conversation.run_id)

    def change(self, **options: object) -> None:
        """Changes settings. If the new ones are invalid, nothing changes."""
        setup.model_name(self.session.options | options)
        self.session.change(options)
