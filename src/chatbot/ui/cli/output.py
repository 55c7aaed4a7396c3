"""Standard output and standard error. Text is printed as `Text` or `Markdown`, never as markup or control codes."""

import json
import sys
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from pydantic_core import to_jsonable_python
from rich.console import Console, RenderableType
from rich.text import Text

from chatbot.common.text import printable

T = TypeVar("T")


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Ignores a closed progress stream, so that the run continues."""
        self.quiet = True
        if not self.stderr:
            raise BrokenPipeError


def console(*, stderr: bool = False) -> Console:
    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return _Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=None if is_terminal else 160)


def text(content: str, style: str = "") -> Text:
    return Text(printable(content), style)


def say(target: Console, content: str, style: str = "") -> None:
    """Prints without wrapping, so that paths and commands can be copied."""
    if target.is_terminal:
        target.print(text(content, style), soft_wrap=True)
    elif not target.quiet:
        try:
            print(printable(content), file=target.file, flush=True)
        except BrokenPipeError:
            target.on_broken_pipe()


def markdown(content: str) -> RenderableType:
    from rich.markdown import Markdown

    return Markdown(printable(content), hyperlinks=False)  # So that a link cannot hide where it leads.


def print_json(value: Any) -> None:
    print(json.dumps(to_jsonable_python(value, inf_nan_mode="null"), indent=2))


def report(value: T, draw: Callable[[T], Iterable[RenderableType]], as_json: bool) -> int:
    if as_json:
        print_json(value)
        return 0
    target = console()
    for part in draw(value):
        if isinstance(part, str):
            say(target, part)
        elif target.is_terminal:
            target.print(part)
        else:
            with target.capture() as drawn:
                target.print(part)
            say(target, "\n".join(line.rstrip() for line in drawn.get().splitlines()))
    return 0
