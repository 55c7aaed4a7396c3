"""Tells a command from a question: words are a command only when they parse as one."""

import difflib
from collections.abc import Iterator
from typing import Any

import typer

from chatbot.common.errors import UsageError

Command = Any  # typer does not export the base class of its commands.
_NEARLY = 0.75


def route(arguments: list[str], question_app: typer.Typer, commands_app: typer.Typer) -> tuple[Command, list[str]]:
    """The command to run, and its arguments."""
    arguments = ["completion", *arguments[1:]] if arguments[:1] == ["--show-completion"] else arguments
    question: Command = typer.main.get_command(question_app)
    commands: Command = typer.main.get_command(commands_app)
    for one in (question, *_walk(commands)):
        _hide_python_types(one, typer.Context(one, **question.context_settings))
    with_value = {name for command in (question, *_walk(commands)) for name in _options_with_value(command)}
    places = list(_word_places(arguments, with_value))
    words = [arguments[place] for place in places]

    command, depth = commands, 0
    while depth < len(words) and words[depth] in getattr(command, "commands", {}):
        command, depth = command.commands[words[depth]], depth + 1
    room = [len(words) if param.nargs < 0 else 1 for param in command.params if param.param_type_name == "argument"]
    if depth and len(words) - depth <= sum(room):
        rest = [argument for place, argument in enumerate(arguments) if place not in places[:depth]]
        return commands, [*words[:depth], *rest]
    if words[:1] == ["dlq"] and len(words) <= 4:
        raise UsageError("dlq takes `list`, `retry RUN [TASK]` or `drop RUN [TASK]`.")
    if len(words) == 1 and "--" not in arguments:
        if words == ["help"]:
            return question, ["--help"]
        near = difflib.get_close_matches(words[0].lower(), commands.commands, 1, _NEARLY)
        if near and " " not in words[0]:
            raise UsageError(f"Did you mean `ask {near[0]}`? To ask it as a question: ask -- {words[0]}")
    return question, arguments


def _hide_python_types(command: Command, context: typer.Context) -> None:
    """Otherwise the help shows <bool> after each flag, --help included."""
    for param in command.get_params(context):
        if param.param_type_name == "argument" or param.is_flag:
            param.display_type_rich = lambda ctx: None


def _walk(command: Command) -> Iterator[Command]:
    yield command
    for child in getattr(command, "commands", {}).values():
        yield from _walk(child)


def _options_with_value(command: Command) -> list[str]:
    options = [param for param in command.params if param.param_type_name == "option" and not param.is_flag]
    return [name for option in options for name in option.opts]


def _word_places(arguments: list[str], with_value: set[str]) -> Iterator[int]:
    """The positions of the arguments before any `--` that are neither options nor their values."""
    is_value = False
    for place, argument in enumerate(arguments):
        if argument == "--":
            return
        if not is_value and not argument.startswith("-"):
            yield place
        is_value = not is_value and argument in with_value
