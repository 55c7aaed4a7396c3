"""The commands. Each returns its exit status, and imports what it needs only when it runs."""

import importlib.util
import json
import os
from pathlib import Path
from typing import Annotated

import typer

import chatbot
from chatbot.common.errors import UsageError, lacking_extra
from chatbot.common.trust import UntrustedFolder
from chatbot.ui.cli.options import (
    APP,
    AS_A_TOOL,
    MODEL,
    READING,
    RERUNNING,
    RUNNING,
    STARTING,
    SYSTEM,
    Files,
    Json,
    Options,
    RunId,
    SchemaFile,
    taking,
)
from chatbot.ui.cli.ray_commands import RAY

QUESTION = typer.Typer(**APP)
COMMANDS = typer.Typer(**APP)
_DLQ = typer.Typer(**APP)
COMMANDS.add_typer(_DLQ, name="dlq")
_LESSONS = typer.Typer(**APP)
COMMANDS.add_typer(_LESSONS, name="lessons")
COMMANDS.add_typer(RAY, name="ray")

_DeadRun = Annotated[str, typer.Argument(metavar="RUN", help="A run's id, or its start.")]
_DeadTask = Annotated[str | None, typer.Argument(metavar="[TASK]", help="By default, all of the run's dead tasks.")]


@QUESTION.command()
@taking(STARTING)
def question(
    options: Options,
    words: Annotated[list[str] | None, typer.Argument(metavar="QUESTION", help="What you want to know.")] = None,
    file: Files = None,
    continues: Annotated[
        bool, typer.Option("--continue", "-c", help="Go on from this folder's last conversation.")
    ] = False,
    schema: SchemaFile = None,
    remember: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Add a standing definition to ASK.md, and show them all.")
    ] = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    as_json: Json = False,
) -> int:
    """Answers a question by planning tasks and running them in parallel. Piped input is attached to it.

    With no question, it starts a conversation.

    Other commands, each with its own `--help`:

    * `ask plan QUESTION`, `ask run PLAN.json|SCRIPT.py`: read a plan, and run one
    * `ask preview FILE`: how a file is read
    * `ask history`, `ask show [RUN]`, `ask name-run NAME [RUN]`: past runs
    * `ask rerun [RUN] -f FILE`: the same scripts on new data, with no model
    * `ask resume [RUN]`, `ask dlq`: finish what stopped or failed
    * `ask corrections`, `ask lessons`: what was healed, and what was learned
    * `ask serve`: the workbench, in a browser
    * `ask mcp [FOLDER]...`: a tool for editors and assistants
    * `ask ray status|write|submit`: a Ray cluster, and programs for it
    * `ask models`: the models that you can use
    * `ask doctor`, `ask stop`, `ask prune`: check the set-up, stop the local model, delete old runs
    * `ask trust`: let this folder's `.env` choose a server or a store
    * `ask completion`: a completion script for your shell
    """
    if version:
        print(json.dumps({"version": chatbot.__version__}) if as_json else f"ask {chatbot.__version__}")
        return 0
    from chatbot.ui.cli import output, piped, reports
    from chatbot.ui.cli.session import TerminalSession

    if remember is not None:
        with chatbot.Chatbot(**options) as bot:
            definitions = bot.remember(remember) if remember.strip() else bot.definitions()
        if words is None:
            return output.report(definitions, reports.definitions, as_json)
    if words is None:
        from chatbot.ui.cli.repl.loop import converse

        return converse(options, file or [], continues=continues, schema=schema, as_json=as_json)
    text = " ".join(words)
    is_asked = bool(text.strip())
    with (
        TerminalSession(options, as_json=as_json, asks=is_asked) as session,
        piped.attached(file or [], options, unasked=is_asked) as files,
    ):
        conversation = session.conversation(continues=continues)
        return session.watch(lambda: conversation.ask(text, files, schema=schema), has_schema=schema is not None)


@COMMANDS.command()
@taking(MODEL | READING | SYSTEM)
def plan(
    options: Options,
    text: Annotated[str, typer.Argument(metavar="QUESTION")],
    file: Files = None,
    as_json: Json = False,
) -> int:
    """Prints a question's plan as JSON, for `ask run`, and runs nothing."""
    from chatbot.ui.cli import output, piped
    from chatbot.ui.cli.session import TerminalSession

    is_asked = bool(text.strip())
    with (
        TerminalSession(options, asks=is_asked) as session,
        piped.attached(file or [], options, unasked=is_asked) as files,
        session.showing(),
    ):
        planned = session.bot.plan(text, files)
    output.print_json(planned.model_dump(exclude_none=True, exclude=None if planned.continues else {"continues"}))
    return 0


@COMMANDS.command()
@taking(STARTING)
def run(
    options: Options,
    path: Annotated[str, typer.Argument(metavar="PLAN.json|SCRIPT.py")],
    file: Files = None,
    schema: SchemaFile = None,
    as_json: Json = False,
) -> int:
    """Runs a plan or a script, with the same healing and checkpoints as a question."""
    from chatbot.ui.cli import piped
    from chatbot.ui.cli.session import TerminalSession

    with (
        TerminalSession(options, as_json=as_json) as session,
        piped.attached(file or [], options, unasked=False) as files,
    ):
        return session.watch(lambda: session.bot.run(path, files, schema=schema), has_schema=schema is not None)


@COMMANDS.command()
@taking(RUNNING)
def resume(options: Options, run_id: RunId = None, as_json: Json = False) -> int:
    """Continues a run; by default the latest unfinished one. Nothing that finished runs again."""
    from chatbot.ui.cli.session import TerminalSession

    with TerminalSession(options, as_json=as_json) as session:
        return session.watch(lambda: session.bot.resume(run_id))


@COMMANDS.command()
@taking(RERUNNING)
def rerun(
    options: Options,
    run_id: RunId = None,
    file: Annotated[
        list[str] | None,
        typer.Option("--file", "-f", metavar="[NAME=]PATH", help="A file or folder in place of an earlier one."),
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Reuse no result, even where nothing has changed.")] = False,
    with_model: Annotated[bool, typer.Option("--with-model", help="Also run the steps that need a model.")] = False,
    accept_changes: Annotated[
        bool,
        typer.Option("--accept-changes", help="Go on even if formats, joins or filters differ from the first run's."),
    ] = False,
    as_json: Json = False,
) -> int:
    """Runs a run's final scripts again, on its files as they are now, and calls no model."""
    from chatbot.ui.cli import piped
    from chatbot.ui.cli.session import TerminalSession

    with (
        TerminalSession(options, as_json=as_json) as session,
        piped.attached(file or [], options, unasked=False) as files,
    ):
        choices = {"fresh": fresh, "with_model": with_model, "accept_changes": accept_changes}
        return session.watch(lambda: session.bot.rerun(run_id, files, **choices))


@COMMANDS.command("name-run")
def name_run(name: Annotated[str, typer.Argument(metavar="NAME")], run_id: RunId = None, as_json: Json = False) -> int:
    """Names a run; by default the latest. The name can be used in place of its id, and keeps it from being pruned."""
    from chatbot.ui.cli import output

    with chatbot.Chatbot() as bot:
        return output.report(bot.name(name, run_id), lambda run: [f"Run {run.run_id} is named {name}."], as_json)


@COMMANDS.command()
@taking(READING)
def preview(
    options: Options,
    path: Annotated[str, typer.Argument(metavar="FILE")],
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="By default, the first that holds a table.")] = None,
    as_json: Json = False,
) -> int:
    """Shows how a file is read: its columns, their types, its first rows, and what was assumed."""
    from chatbot.events import Event, Notice
    from chatbot.ui.cli import output, preview

    def tell(event: Event) -> None:
        if isinstance(event, Notice):
            typer.echo(event.text, err=True)

    with chatbot.Chatbot(on_event=tell, **options) as bot:
        return output.report(bot.preview(path, sheet), preview.preview, as_json)


@COMMANDS.command()
def history(
    limit: Annotated[
        int | None, typer.Option("--limit", "-n", min=1, metavar="N", help="How many (20; with --json, all).")
    ] = None,
    as_json: Json = False,
) -> int:
    """Lists past runs, newest first."""
    from chatbot.ui.cli import output, reports

    with chatbot.Chatbot() as bot:
        return output.report(bot.history(limit or (None if as_json else 20)), reports.history, as_json)


@COMMANDS.command()
def show(
    run_id: RunId = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print it as a Markdown document.")] = False,
    mermaid: Annotated[bool, typer.Option("--mermaid", help="Print its graph in Mermaid.")] = False,
    html: Annotated[bool, typer.Option("--html", help="Print it as one page, with all its evidence.")] = False,
    notebook: Annotated[bool, typer.Option("--notebook", help="Print it as a Jupyter notebook that runs.")] = False,
    as_json: Json = False,
) -> int:
    """Shows one run in full; by default the latest."""
    from chatbot.ui.cli import output, reports

    flags = {"markdown": markdown, "mermaid": mermaid, "html": html, "notebook": notebook}
    chosen = [name for name, is_set in flags.items() if is_set]
    if len(chosen) + as_json > 1:
        raise UsageError("Choose one of --markdown, --mermaid, --html, --notebook and --json.")
    with chatbot.Chatbot() as bot:
        if not chosen:
            return output.report(bot.show(run_id), reports.run_in_full, as_json)
        from chatbot.api.export.formats import export_format

        print(export_format(chosen[0]).write(bot, run_id, None).removesuffix("\n"))
    return 0


@_DLQ.callback(invoke_without_command=True)
def dlq(context: typer.Context, as_json: Json = False) -> int:
    """Dead letters: tasks that have used all their attempts."""
    return 0 if context.invoked_subcommand else dlq_list(as_json)


@_DLQ.command("list")
def dlq_list(as_json: Json = False) -> int:
    """Lists the dead letters of all runs."""
    from chatbot.ui.cli import output, reports

    with chatbot.Chatbot() as bot:
        return output.report(bot.dead_letters(), reports.dead_letters, as_json)


@_DLQ.command("retry")
@taking(RUNNING)
def dlq_retry(options: Options, run_id: _DeadRun, task_id: _DeadTask = None, as_json: Json = False) -> int:
    """Tries dead tasks again, then runs what they blocked and completes the answer."""
    from chatbot.ui.cli.session import TerminalSession

    with TerminalSession(options, as_json=as_json) as session:
        return session.watch(lambda: session.bot.retry(run_id, task_id))


@_DLQ.command("drop")
def dlq_drop(run_id: _DeadRun, task_id: _DeadTask = None, as_json: Json = False) -> int:
    """Takes dead tasks off the queue. Their history stays in the run."""
    from chatbot.ui.cli import output

    with chatbot.Chatbot() as bot:
        return output.report(bot.drop(run_id, task_id), lambda run: [f"Dropped from run {run.run_id}."], as_json)


@COMMANDS.command()
def corrections(
    limit: Annotated[
        int | None, typer.Option("--limit", "-n", min=1, metavar="N", help="Events (8; with --json, 1000).")
    ] = None,
    as_json: Json = False,
) -> int:
    """Shows what went wrong in past runs, and how it was healed."""
    from chatbot.ui.cli import corrections, output

    with chatbot.Chatbot() as bot:
        return output.report(bot.corrections(limit or (1000 if as_json else 8)), corrections.dashboard, as_json)


@_LESSONS.callback(invoke_without_command=True)
def lessons(context: typer.Context, as_json: Json = False) -> int:
    """Lessons: what worked after earlier failures."""
    return 0 if context.invoked_subcommand else lessons_list(as_json)


@_LESSONS.command("list")
def lessons_list(as_json: Json = False) -> int:
    """Lists the lessons, the most trusted first."""
    from chatbot.ui.cli import corrections, output

    with chatbot.Chatbot() as bot:
        return output.report(bot.lessons(), corrections.lessons, as_json)


@_LESSONS.command("forget")
def lessons_forget(
    ids: Annotated[list[int] | None, typer.Argument(metavar="[ID]...", help="As `ask lessons` lists them.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Forget every lesson.")] = False,
    as_json: Json = False,
) -> int:
    """Deletes lessons, with the fixes that they hold."""
    from chatbot.ui.cli import corrections, output

    if bool(ids) == every:
        raise UsageError("Give the ids of the lessons to forget, or --all.")
    with chatbot.Chatbot() as bot:
        return output.report(bot.forget(ids or None), corrections.forgotten, as_json)


@COMMANDS.command()
def prune(
    days: Annotated[float, typer.Option(min=0, max=36500, metavar="N", help="Delete runs older than this.")] = 30,
    unfinished: Annotated[
        bool, typer.Option("--unfinished", help="Even those that could be resumed or retried.")
    ] = False,
    as_json: Json = False,
) -> int:
    """Deletes old runs and their files. It never touches ./outputs."""
    from chatbot.ui.cli import output, reports

    with chatbot.Chatbot() as bot:
        return output.report(bot.prune(days, unfinished=unfinished), reports.pruned, as_json)


@COMMANDS.command()
@taking({name: MODEL[name] for name in ("model", "cheap_model")})
def doctor(options: Options, as_json: Json = False) -> int:
    """Tries the model (plans, streaming and images), the sandbox, the store and search."""
    from chatbot.api.doctor import examine
    from chatbot.ui.cli import output, reports

    checks = examine(options)
    output.report(checks, reports.checks, as_json)
    return 0 if all(one.ok for check in checks.values() for one in (check, *check.trials.values())) else 1


@COMMANDS.command()
def models(as_json: Json = False) -> int:
    """Lists the models that you can use, and what the others need."""
    from chatbot.api.model_list import list_models
    from chatbot.ui.cli import output, reports

    return output.report(list_models({}), reports.models, as_json)


@COMMANDS.command()
@taking(RUNNING)
def serve(
    options: Options,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="By default 8765, or any that is free.")
    ] = None,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
) -> int:
    """Opens the same engine and history in a browser."""
    from chatbot.api import setup
    from chatbot.common.config import load_settings
    from chatbot.ui.cli import first_use, logfile
    from chatbot.ui.web import server

    first_use.choose_model(options)
    logfile.start(is_full=load_settings(options).log == "full")
    setup.get_model_ready(options)
    server.serve(host, port, options, lambda line: print(line, flush=True))
    return 0


@COMMANDS.command()
@taking(AS_A_TOOL)
def mcp(
    options: Options,
    folders: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FOLDER]...", help="All that it may read. It works in the first; by default, here."),
    ] = None,
) -> int:
    """Serves editors and assistants by the Model Context Protocol, on standard input and output."""
    from chatbot.common.config import load_settings
    from chatbot.ui.cli import logfile
    from chatbot.ui.mcp.folders import Folders

    if not importlib.util.find_spec("mcp"):
        raise UsageError(lacking_extra("ask mcp", "mcp"))
    allowed = Folders.named(folders or [])
    options = {
        name: value.expanduser().absolute() if isinstance(value, Path) else value for name, value in options.items()
    }
    os.chdir(allowed.first)
    try:
        logfile.start(is_full=load_settings(options).log == "full")
    except UntrustedFolder as refusal:  # Standard input is the client's, so nobody can be asked.
        raise UsageError(f"In {allowed.first}: {refusal}") from None
    from chatbot.ui.mcp.server import build

    build(allowed, options).run()
    return 0


@COMMANDS.command()
def stop(as_json: Json = False) -> int:
    """Stops the local model, and so frees its memory."""
    from chatbot.api import setup
    from chatbot.ui.cli import output

    was_running = setup.stop_local_model()
    said = "Stopped the local model." if was_running else "The local model is not running."
    return output.report({"stopped": was_running}, lambda _: [said], as_json)


@COMMANDS.command()
def trust(
    revoke: Annotated[bool, typer.Option("--revoke", help="Take the trust back.")] = False, as_json: Json = False
) -> int:
    """Lets every setting in this folder's `.env` take effect, until that file changes. Read the file first."""
    from chatbot.ui.cli import trusting

    return trusting.set_trust(is_trusted=not revoke, as_json=as_json)


@COMMANDS.command()
def completion(
    shell: Annotated[str | None, typer.Argument(metavar="[bash|zsh|fish]", help="By default, that of $SHELL.")] = None,
) -> int:
    """Prints a script that completes commands and options. In .bashrc or .zshrc: `eval "$(ask completion)"`."""
    from chatbot.ui.cli.completion import print_script

    return print_script(shell, QUESTION, COMMANDS)
