"""Reads what the user types: with history, completion and pasted lines on a terminal, and plainly from a pipe."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.output import create_output

from chatbot.ui.cli.repl.chat import Chat
from chatbot.ui.cli.repl.slash import COMMANDS
from chatbot.ui.cli.user import has_user


def reader(chat: Chat, home: Path) -> Callable[[], str]:
    """Returns a function that reads one line, and raises EOFError at the end of input."""
    if not has_user():
        return _from_pipe
    keys = KeyBindings()
    keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
    session: PromptSession[str] = PromptSession(
        [("bold", "ask> ")],
        history=_history(home / "prompts"),
        completer=_Completer(chat),
        complete_while_typing=False,
        key_bindings=keys,
        prompt_continuation="   | ",
        reserve_space_for_menu=4,
        output=create_output(sys.stderr),
    )
    return session.prompt


def _from_pipe() -> str:
    line = sys.stdin.buffer.readline() if sys.stdin else b""
    if not line:
        raise EOFError
    return line.decode(errors="replace")


def _history(path: Path) -> History:
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        path.touch(mode=0o600)
        return FileHistory(path)
    return InMemoryHistory()


class _Completer(Completer):
    """Commands at the start of a line, attached names after /detach, and paths anywhere else."""

    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._paths = PathCompleter(expanduser=True, file_filter=lambda name: not Path(name).name.startswith("."))

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor
        command, space, rest = typed.partition(" ")
        if command.startswith("/") and not space:
            for name in (name for name in COMMANDS if name.startswith(command[1:])):
                yield Completion(f"/{name}", -len(typed), display_meta=COMMANDS[name].help)
        elif command == "/detach":
            yield from (Completion(name, -len(rest)) for name in self._chat.conversation.files if name.startswith(rest))
        else:
            start = rest if command == "/attach" else typed.rpartition(" ")[2]
            for found in self._paths.get_completions(Document(start), complete_event):
                ending = "/" if found.display_text.endswith("/") else ""
                yield Completion(found.text + ending, found.start_position, found.display)
