"""What happens around a run at the terminal: getting ready, watching it, and printing how it ended."""

import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rich.console import Console

from chatbot import api
from chatbot.cli import dialogue, drawing, logfile, output, piped
from chatbot.cli.options import RISKS, Options
from chatbot.cli.views import PlainView, open_view
from chatbot.errors import UsageError
from chatbot.models import Run
from chatbot.text import as_text, one_line

_EXIT_STATUS = {"succeeded": 0, "failed": 1, "partial": 3, "interrupted": 130}


@contextmanager
def preparing(question: str, files: list[str] | None, options: Options) -> Iterator[list[str | Path]]:
    """Makes sure that there is a model for a question, and yields its files."""
    if question.strip():
        dialogue.choose_model(options)
    with piped.attached(files or [], unasked=bool(question.strip())) as attached:
        yield attached


@contextmanager
def watching(options: Options, view: PlainView | None = None) -> Iterator[api.Chatbot]:
    view = view or open_view()
    logfile.start()
    with api.connect(view, dialogue.confirmer(view), **options) as bot, view.showing():
        yield bot


def watch_run(action: Callable[[api.Chatbot], Run], options: Options, as_json: bool) -> int:
    view = open_view()
    with suppress(KeyboardInterrupt), watching(options, view) as bot:
        action(bot)
    if view.ended is None:
        raise KeyboardInterrupt
    run = view.ended.run
    if as_json:
        output.print_json(run)
    else:
        _print_results(output.console(), run)
    _print_ending(view.console, run, options)
    return 2 if run.status == "failed" and isinstance(view.ended.cause, UsageError) else _EXIT_STATUS[run.status]


def _print_results(console: Console, run: Run) -> None:
    if run.answer and console.is_terminal:
        console.print(output.markdown(run.answer))
    elif run.answer:
        output.say(console, run.answer)
    elif run.status != "interrupted":
        _print_last_results(console, run)
    if files := [path for task in run.tasks for path in task.artifacts]:
        output.say(console, "\n" + "\n".join(f"Saved {path}" for path in files), "green")


def _print_last_results(console: Console, run: Run) -> None:
    """With no answer, what matters is the results that no other finished task has used."""
    done = [task for task in run.tasks if task.status == "succeeded"]
    used = {need for task in done for need in task.needs}
    for task in (task for task in done if task.id not in used):
        result = "" if task.result is None else as_text(task.result)
        printed = task.stdout.rstrip()
        if shown := "\n".join(filter(None, [printed, "" if result == printed.strip() else result])):
            output.say(console, shown if len(run.tasks) == 1 else f"{task.id}: {shown}")


def _print_ending(console: Console, run: Run, options: Options) -> None:
    program = f"python {shlex.quote(sys.argv[0])}" if sys.argv[0].endswith("ask.py") else "ask"
    risks = "".join(f" --{name.replace('_', '-')}" for name in RISKS if options.get(name))
    resume = f"To carry on: {program} resume {run.run_id}{risks}"
    for note in [] if run.answer else dict.fromkeys(note for task in run.tasks for note in task.notes):
        output.say(console, note, "yellow")
    if run.tasks or not run.error:
        output.say(console, ("\n" if console.is_terminal else "") + drawing.footer(run), "dim")
    if run.error:
        output.say(console, f"ask: {one_line(run.error, 1000)} {resume if run.resumable else ''}".strip(), "red")
    elif run.resumable:
        output.say(console, f"{'Interrupted' if run.status == 'interrupted' else 'Unfinished'}. {resume}", "yellow")
    elif dead := [task for task in run.tasks if task.status == "dead"]:
        if not run.answer:
            output.say(console, f"ask: Task {dead[0].id} failed: {one_line(dead[0].error or '', 1000)}", "red")
        output.say(console, f"To try the failed tasks again: {program} dlq retry {run.run_id}{risks}", "yellow")
