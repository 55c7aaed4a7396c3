"""The REPL's commands. Each is a function of the chat and of what follows its name; its docstring is its help."""

import difflib
import os
import shlex
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from chatbot.api import setup
from chatbot.api.export.formats import FORMATS, export_format
from chatbot.api.progress import spending
from chatbot.common import system, temporary
from chatbot.common.errors import UsageError
from chatbot.common.text import count
from chatbot.models import Run, TaskRun
from chatbot.models.state import is_from_earlier_turn
from chatbot.ui.cli import clipboard, output, reports, results, widgets
from chatbot.ui.cli.output import text
from chatbot.ui.cli.repl.chat import Chat
from chatbot.ui.cli.reports import Parts
from chatbot.ui.cli.user import has_user, read_line

Action = Callable[[Chat, str], Parts]


@dataclass(frozen=True)
class Command:
    action: Action
    arguments: str

    @property
    def help(self) -> str:
        return self.action.__doc__ or ""


COMMANDS: dict[str, Command] = {}


def carry_out(chat: Chat, line: str) -> None:
    name, _, rest = line[1:].partition(" ")
    if name not in COMMANDS:
        near = "".join(f" Did you mean /{other}?" for other in difflib.get_close_matches(name, COMMANDS, 1))
        raise UsageError(f"There is no command /{name}.{near or ' See /help.'}")
    output.report(rest.strip(), lambda argument: COMMANDS[name].action(chat, argument), as_json=False)


def _command(name: str, arguments: str = "") -> Callable[[Action], Action]:
    return lambda action: COMMANDS.setdefault(name, Command(action, arguments)).action


@_command("help")
def _help(chat: Chat, rest: str) -> Parts:
    """List these commands"""
    grid = reports.table("", "")
    grid.show_header = False
    is_narrow = output.console().width < 60
    for name, command in COMMANDS.items():
        grid.add_row(text(f"/{name}" if is_narrow else f"/{name} {command.arguments}", "bold"), command.help)
    yield grid
    yield text("Alt-Enter starts a new line. Ctrl-C stops a run. quit or Ctrl-D leaves.", "dim")


@_command("attach", "[PATH]")
def _attach(chat: Chat, rest: str) -> Parts:
    """Attach a file, folder or glob; or list the files"""
    chat.conversation.attach(_words(rest))
    yield _attached(chat)


@_command("detach", "[NAME]")
def _detach(chat: Chat, rest: str) -> Parts:
    """Detach a file, or all"""
    files = chat.conversation.files
    for name in [rest] if rest in files else _words(rest) or files:
        chat.conversation.detach(name if name in files else Path(name).name)
    yield _attached(chat)


@_command("plan")
def _plan(chat: Chat, rest: str) -> Parts:
    """Show the last plan"""
    yield from widgets.plan(chat.latest().tasks)


@_command("code", "[TASK]")
def _code(chat: Chat, rest: str) -> Parts:
    """Show the last scripts"""
    for task in _scripts(chat.latest(), rest):
        yield from (text(f"Task {task.id}", "bold"), widgets.code(task.final_code or ""))


@_command("edit", "[TASK]")
def _edit(chat: Chat, rest: str) -> Parts:
    """Edit a script in $EDITOR, and run it again"""
    task = _scripts(chat.latest(), rest)[-1]
    code = _in_editor(task.final_code or "")
    if code.strip() in ("", (task.final_code or "").strip()):
        yield "Nothing was changed."
    else:
        chat.session.watch(lambda: chat.conversation.edit(code, task.id))


@_command("reset", "[TASK]")
def _reset(chat: Chat, rest: str) -> Parts:
    """Undo your edits, and run it again"""
    chat.session.watch(lambda: chat.conversation.reset(rest or None))
    yield from ()


@_command("copy", "[code]")
def _copy(chat: Chat, rest: str) -> Parts:
    """Copy the last answer with its tables, or its scripts"""
    run = chat.latest()
    if rest not in ("", "code"):
        raise UsageError("Type /copy for the answer, or /copy code for its scripts.")
    if not rest and run.answer is None:
        raise UsageError("The last run has no answer.")
    copied = "\n\n".join(task.final_code or "" for task in _scripts(run, "")) if rest else results.with_tables(run)
    what = "the code" if rest else "the answer"
    if clipboard.copy(copied):
        yield f"Copied {what}."
    else:
        yield f"Sent {what} to your terminal's clipboard. If it is not there, allow OSC 52 in the terminal and in tmux."


@_command("save", "[FILE] [TASK]")
def _save(chat: Chat, rest: str) -> Parts:
    """Save a script that runs by itself; or .ipynb, .html, .md, .mmd or .json"""
    run = chat.latest()
    name, task_id, *_ = [*_words(rest), "", ""]
    path = Path(name or f"ask-{run.run_id}").expanduser()
    path = path / f"ask-{run.run_id}.py" if path.is_dir() else path if path.suffix else Path(f"{path}.py")
    chosen = next((one for one in FORMATS if path.suffix.lower() == f".{one.extension}"), export_format("script"))
    script = chosen.write(chat.session.bot, run.run_id, task_id or None)
    may_replace = chat.session.options.get("yes") or not path.exists()
    if not may_replace and not (has_user() and (read_line(f"Replace {path}? [y/N] ") or "").lower() in ("y", "yes")):
        raise UsageError(f"{path} exists, and was left as it is.")
    try:
        system.write_atomically(path, script.encode())
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from error
    yield f"Saved {path}"


@_command("remember", "[TEXT]")
def _remember(chat: Chat, rest: str) -> Parts:
    """Add a standing definition to ASK.md, or show them"""
    yield from reports.definitions(chat.session.bot.remember(rest) if rest else chat.session.bot.definitions())


@_command("name", "NAME")
def _name(chat: Chat, rest: str) -> Parts:
    """Name the last run, for ask rerun NAME"""
    yield text(f"Run {chat.session.bot.name(rest, chat.latest().run_id).run_id} is named {rest}.")


@_command("retry")
def _retry(chat: Chat, rest: str) -> Parts:
    """Finish the last run, or ask it again"""
    run = chat.latest()
    if run.resumable:
        chat.session.watch(chat.conversation.resume)
    elif run.has_dead_letters:
        chat.session.watch(chat.conversation.retry)
    else:
        chat.ask(run.question or "")
    yield from ()


@_command("history")
def _history(chat: Chat, rest: str) -> Parts:
    """List this conversation's turns"""
    yield from reports.history(chat.conversation.history())


@_command("model", "[NAME]")
def _model(chat: Chat, rest: str) -> Parts:
    """Show the model, or change it"""
    if rest:
        chat.change(model=rest)
    yield f"The model is {setup.model_name(chat.session.options)}."


@_command("approve")
def _approve(chat: Chat, rest: str) -> Parts:
    """Turn approval of plans and scripts on or off"""
    chat.change(approve=not chat.session.options.get("approve"))
    yield f"Approval is {'on' if chat.session.options['approve'] else 'off'}."


@_command("usage")
def _usage(chat: Chat, rest: str) -> Parts:
    """Show this conversation's calls, tokens and cost"""
    usages = [run.usage for run in chat.conversation.history()]
    yield text(f"{count(len(usages), 'turn')}: {', '.join(spending(*usages))}")


@_command("new")
def _new(chat: Chat, rest: str) -> Parts:
    """Start a new conversation"""
    chat.conversation = chat.session.bot.conversation()
    yield text("This is a new conversation, with no files.")


def _attached(chat: Chat) -> str:
    names = list(chat.conversation.files)
    return f"Attached: {', '.join(names[:20])}{', …' * (len(names) > 20)}" if names else "No files are attached."


def _words(rest: str) -> list[str]:
    """Splits a command's arguments. A path with spaces may be typed as it is, or quoted."""
    try:
        return [rest] if rest and os.path.lexists(Path(rest).expanduser()) else shlex.split(rest)
    except (ValueError, RuntimeError):
        return [rest]


def _scripts(run: Run, task_id: str) -> list[TaskRun]:
    scripts = [task for task in run.tasks if task.final_code and (task_id == task.id or not (task_id or task.checks))]
    own = [task for task in scripts if task_id or not is_from_earlier_turn(task)]
    if not own:
        raise UsageError(f"The last run has no script{f' in a task {task_id!r}' if task_id else ''}.")
    return own


def _in_editor(code: str) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with temporary.folder() as folder:
        path = Path(folder, "script.py")
        path.write_text(f"{code.rstrip()}\n", encoding="utf-8")
        try:
            subprocess.run([*shlex.split(editor), path], check=True)
            return path.read_text(encoding="utf-8-sig", errors="replace")
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            raise UsageError(f"The editor {editor!r} failed, so nothing was changed. Check $EDITOR.") from error
