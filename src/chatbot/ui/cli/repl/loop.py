"""Reads a line, acts on it, and reads the next."""

import re

from chatbot.api import setup
from chatbot.common.config import load_settings
from chatbot.common.errors import ChatbotError
from chatbot.common.redaction import redact
from chatbot.common.text import count, one_line
from chatbot.ui.cli import output, signals
from chatbot.ui.cli.options import Options
from chatbot.ui.cli.repl import prompt, slash
from chatbot.ui.cli.repl.chat import Chat
from chatbot.ui.cli.user import has_user
from chatbot.ui.unexpected import report_unexpected

_LEAVING = ("quit", "exit", "q")
_COMMAND = re.compile(r"/[a-z]+(?: |$)")  # A question may begin with a path.


def converse(options: Options, files: list[str], *, continues: bool, schema: str | None, as_json: bool) -> int:
    chat, console = Chat(options, continues=continues, schema=schema, as_json=as_json), output.console(stderr=True)
    try:
        chat.conversation.attach(files)
        if has_user():
            console.print(output.text(_greeting(chat), "dim"))
            setup.get_model_ready(chat.session.options)
        read = prompt.reader(chat, load_settings(options).home)
        while not signals.must_leave.is_set():
            try:
                line = read().strip()
                if line.lower().removeprefix("/") in _LEAVING:
                    return 0
                _act_on(chat, line)
            except EOFError:
                return 0
            except KeyboardInterrupt:
                if not has_user():
                    raise
            except ChatbotError as error:
                console.print(output.text(one_line(redact(str(error)), 1000), "red"))
            except BrokenPipeError:
                raise
            except Exception as error:  # A fault in one turn should not cost the conversation.
                console.print(output.text(report_unexpected(error), "red"))
        raise KeyboardInterrupt
    finally:
        chat.session.bot.close()


def _act_on(chat: Chat, line: str) -> None:
    if _COMMAND.match(line) or line == "help":
        slash.carry_out(chat, f"/{line.removeprefix('/')}")
    elif line:
        chat.ask(line)
    if line and has_user():
        output.console(stderr=True).print()


def _greeting(chat: Chat) -> str:
    lines = [f"ask, with {setup.model_name(chat.session.options)}. /help lists the commands; quit leaves."]
    if turns := chat.conversation.history():
        lines.append(
            f"Going on after {count(len(turns), 'turn')}; the last was: {one_line(turns[-1].question or '', 100)}"
        )
    if files := chat.conversation.files:
        lines.append(f"Attached: {one_line(', '.join(files))}")
    return "\n".join(lines)
