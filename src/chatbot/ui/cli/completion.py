"""Shell completion, by typer. The shell's script calls `ask` again at each Tab, with `VARIABLE` set."""

import os
from pathlib import Path

import typer
from typer.completion import completion_init, shell_complete  # type: ignore[attr-defined]

from chatbot.common.errors import UsageError
from chatbot.ui.cli.routing import Command

VARIABLE = "_ASK_COMPLETE"


def print_script(shell: str | None, question: typer.Typer, commands: typer.Typer) -> int:
    shell = shell or Path(os.environ.get("SHELL", "")).name
    if shell not in ("bash", "zsh", "fish"):
        raise UsageError("Name a shell: ask completion bash, zsh or fish.")
    return complete(f"source_{shell}", question, commands)


def complete(instruction: str, question: typer.Typer, commands: typer.Typer) -> int:
    root: Command = typer.main.get_command(commands)
    root.params = [param for param in typer.main.get_command(question).params if param.param_type_name == "option"]
    completion_init()
    return shell_complete(root, {}, "ask", VARIABLE, instruction)
