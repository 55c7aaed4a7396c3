"""The entry point: picks the command, and turns every way of ending into an exit status."""

import io
import os
import sys
from typing import Any, NoReturn

import typer

from chatbot.common.errors import ChatbotError, UsageError
from chatbot.common.redaction import redact
from chatbot.common.text import one_line
from chatbot.common.trust import UntrustedFolder
from chatbot.ui.cli import signals
from chatbot.ui.unexpected import report_unexpected

_INTERRUPTED, _PIPE_CLOSED = 130, 141


def main() -> NoReturn:
    if sys.platform == "win32":
        sys.exit("ask runs on Linux and macOS. On Windows, run it inside WSL.")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    signals.listen()
    status = run(sys.argv[1:])
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    except OSError:
        status = status or _PIPE_CLOSED
    # All is stored by now. An ordinary exit would wait for the threads of libraries, such as a search in flight.
    os._exit(status)


def run(arguments: list[str]) -> int:
    from chatbot.ui.cli import commands, completion, routing

    if instruction := os.environ.get(completion.VARIABLE):
        return completion.complete(instruction, commands.QUESTION, commands.COMMANDS)
    try:
        command, arguments = routing.route(arguments, commands.QUESTION, commands.COMMANDS)
        return _invoke(command, arguments)
    except typer.Exit as done:
        return done.exit_code
    except (KeyboardInterrupt, typer.Abort):
        return _INTERRUPTED
    except BrokenPipeError:
        return _PIPE_CLOSED
    except typer.TyperException as error:
        return _fail(f"{error.format_message().rstrip('.')}. See `ask --help`.", 2)
    except ChatbotError as error:
        return _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except Exception as error:
        return _fail(report_unexpected(error), 1)


def _invoke(command: Any, arguments: list[str]) -> int:
    """Runs a command. It reads its settings before it does anything, so it can start again once they are trusted."""
    while True:
        try:
            with command.make_context("ask", list(arguments)) as context:
                return int(command.invoke(context) or 0)
        except UntrustedFolder as refusal:
            from chatbot.ui.cli.trusting import ask_for_trust

            if not ask_for_trust(refusal):
                raise


def _fail(message: str, status: int) -> int:
    print(f"ask: {one_line(redact(message), 1000)}", file=sys.stderr)
    return status
