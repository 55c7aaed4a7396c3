"""Prints a finished run: its results on standard output, and its status on standard error."""

import os
import shlex
import sys
from pathlib import Path

from rich.console import Console

from chatbot.api.export.documents import account_as_markdown
from chatbot.api.progress import progress, remarks
from chatbot.common.errors import NOT_IN_DATA
from chatbot.common.text import as_text, one_line
from chatbot.models import Run, TaskRun
from chatbot.models.results import MOST_ROWS_WITHOUT_ANSWER, account, beside_answer, last_results, shown_tables
from chatbot.ui.cli import output, pictures, widgets
from chatbot.ui.cli.options import RISKS, Options

_MOST_FILES = 20


def print_results(console: Console, run: Run, *, has_schema: bool) -> None:
    is_json = has_schema or not isinstance(run.answer, str | None)
    if is_json and (run.answer is not None or run.status == "succeeded"):
        output.print_json(run.answer)
    elif run.answer:
        _print_answer(console, run)
    elif run.status != "interrupted" and not is_json:
        _print_last_results(console, run)
    if files := [path for task in run.tasks if not task.reused_from for path in task.artifacts]:
        target = output.console(stderr=True) if is_json else console  # JSON is for a program to read.
        output.say(target, "")
        for path in files[:_MOST_FILES]:
            pictures.show_file(target, Path(path))
        if len(files) > _MOST_FILES:
            output.say(target, f"and {len(files) - _MOST_FILES:,} more in {os.path.commonpath(files)}")


def with_tables(run: Run) -> str:
    """The answer and the tables below it, as Markdown; or as JSON, if it is that."""
    tables = [table.as_markdown() for task in beside_answer(run) for table in shown_tables(task)]
    return "\n\n".join([as_text(run.answer), *tables])


def _print_answer(console: Console, run: Run) -> None:
    """Prints the answer, its tables and how it was got: drawn on a terminal, and otherwise as Markdown."""
    if not console.is_terminal:
        output.say(console, "\n\n".join(filter(None, [with_tables(run), account_as_markdown(run)])))
        return
    tables = [table for task in beside_answer(run) for table in shown_tables(task)]
    console.print(output.markdown(run.answer))
    for part in [*(part for table in tables for part in ("", widgets.result_table(table))), *widgets.account(run)]:
        console.print(part)


def print_status(console: Console, run: Run, options: Options, hint: str | None) -> None:
    program = f"python {shlex.quote(sys.argv[0])}" if sys.argv[0].endswith("ask.py") else "ask"
    flags = "".join(f" --{name.replace('_', '-')}" for name in RISKS if options.get(name))
    flags += f" --mcp-config {shlex.quote(str(options['mcp_config']))}" if "mcp_config" in options else ""
    resume = f"To carry on: {hint or f'{program} resume {run.run_id}{flags}'}"
    of_tasks = [note for task in run.tasks if not task.checks for note in remarks(task)] if run.answer is None else []
    for note in dict.fromkeys([*run.notes, *of_tasks]):
        output.say(console, note, "yellow")
    for line in [] if isinstance(run.answer, str) else account(run):
        output.say(console, line, "dim")
    if run.tasks or not run.error:
        output.say(console, ("\n" if console.is_terminal else "") + widgets.footer(run), "dim")
    if run.error:
        output.say(console, f"ask: {one_line(run.error, 1000)} {resume if run.resumable else ''}".strip(), "red")
    elif run.resumable:
        output.say(console, f"{'Interrupted' if run.status == 'interrupted' else 'Unfinished'}. {resume}", "yellow")
    elif dead := [t for t in run.tasks if not t.checks and (_has_failed(t) or (t.items and t.items.missing))]:
        if run.answer is None and not run.notes:
            output.say(console, f"ask: {one_line(_problem(dead[0]), 1000)}", "red")
        output.say(
            console, f"To try the failed tasks again: {hint or f'{program} dlq retry {run.run_id}{flags}'}", "yellow"
        )


def _has_failed(task: TaskRun) -> bool:
    """A task that found the data lacking has said so in the answer, and would only do so again."""
    return task.status == "dead" and task.error_history[-1].type != NOT_IN_DATA


def _problem(task: TaskRun) -> str:
    if task.status == "dead" or task.items is None:
        return f"Task {task.id} failed: {task.error}"
    return f"Task {task.id} has {progress(task.items)}. {''.join(task.items.problems[:1])}"


def _print_last_results(console: Console, run: Run) -> None:
    """Prints the results that no other task used, for a run that has no answer."""
    for task in last_results(run.tasks):
        tables = shown_tables(task) if console.is_terminal else []
        result = "" if task.result is None or tables else as_text(task.result)
        printed = task.stdout.rstrip()
        if shown := "\n".join(filter(None, [printed, "" if result == printed.strip() else result])):
            output.say(console, shown if sum(not one.checks for one in run.tasks) == 1 else f"{task.id}: {shown}")
        for table in tables:
            console.print(widgets.result_table(table, MOST_ROWS_WITHOUT_ANSWER))
