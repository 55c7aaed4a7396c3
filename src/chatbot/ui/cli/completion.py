"""Completion scripts, written from the commands themselves. They start no Python, so a Tab is answered at once."""

import os
from collections.abc import Iterator
from pathlib import Path

import typer

from chatbot.common.errors import UsageError
from chatbot.ui.cli.routing import Command

_BASH = """_ask() {{
    local word="${{COMP_WORDS[COMP_CWORD]}}" before="${{COMP_WORDS[*]:1:COMP_CWORD-1}} " options commands
    case "$before" in
{cases}
    esac
    if [[ "$word" == -* ]]; then
        COMPREPLY=($(compgen -W "$options" -- "$word"))
    else
        COMPREPLY=($(compgen -W "$commands" -- "$word"))
    fi
}}
complete -o default -F _ask ask"""
_ZSH = "autoload -Uz compinit bashcompinit\n(( $+functions[compdef] )) || compinit\nbashcompinit\n"


def script_for(shell: str | None, question: typer.Typer, commands: typer.Typer) -> str:
    """Where nothing else fits, the shell completes paths."""
    shell = shell or Path(os.environ.get("SHELL", "")).name
    root: Command = typer.main.get_command(commands)
    # The longest paths come first, since the first match counts.
    entries = [*_entries(root, ()), ((), _options(typer.main.get_command(question)), list(root.commands))]
    if shell == "fish":
        return "\n".join(line for entry in entries for line in _for_fish(*entry))
    if shell not in ("bash", "zsh"):
        raise UsageError("Name a shell: ask completion bash, zsh or fish.")
    cases = []
    for path, options, words in entries:
        start, listed = f'"{" ".join(path)} "', f'options="{" ".join(options)}"'
        cases += [f'        {start}) {listed} commands="{" ".join(words)}" ;;'] if words else []
        cases.append(f"        {start if path else ''}*) {listed} ;;")
    return (_ZSH if shell == "zsh" else "") + _BASH.format(cases="\n".join(cases))


def _entries(group: Command, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], list[str], list[str]]]:
    for name, command in getattr(group, "commands", {}).items():
        yield from _entries(command, (*path, name))
        yield (*path, name), _options(command), list(getattr(command, "commands", ()))


def _options(command: Command) -> list[str]:
    options = [param for param in command.params if param.param_type_name == "option"]
    return [*(name for option in options for name in option.opts if name.startswith("--")), "--help"]


def _for_fish(path: tuple[str, ...], options: list[str], words: list[str]) -> Iterator[str]:
    when = "; and ".join(f"__fish_seen_subcommand_from {word}" for word in path) or "__fish_use_subcommand"
    yield from (f"complete -c ask -n '{when}' -l {option.removeprefix('--')}" for option in options)
    yield from [f"complete -c ask -n '{when}' -f -a '{' '.join(words)}'"] if words else []
