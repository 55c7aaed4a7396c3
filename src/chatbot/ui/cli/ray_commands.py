"""`ask ray`: the cluster's status, and programs that use Ray themselves."""

from pathlib import Path
from typing import Annotated

import typer

import chatbot
from chatbot.ui.cli.options import APP, MODEL, READING, RUNNING, Files, Json, Options, taking

RAY = typer.Typer(**APP)


@RAY.callback(invoke_without_command=True)
def ray(context: typer.Context, as_json: Json = False) -> int:
    """Ray clusters and jobs. To run a question's scripts on Ray, pass `--runner ray`."""
    return 0 if context.invoked_subcommand else status(as_json)


@RAY.command()
def status(as_json: Json = False) -> int:
    """Shows the cluster at RAY_ADDRESS: its version, nodes, resources and dashboard."""
    from chatbot.ui.cli import output, reports

    with chatbot.Chatbot() as bot:
        cluster = bot.cluster()
        output.report(cluster, reports.cluster, as_json)
    return 0 if cluster.connected else 1


@RAY.command()
@taking(MODEL | READING)
def write(options: Options, goal: Annotated[str, typer.Argument(metavar="GOAL")], file: Files = None) -> int:
    """Prints a program that uses Ray, for you to read, edit and submit. It runs nothing."""
    from chatbot.ui.cli import output
    from chatbot.ui.cli.session import TerminalSession

    with TerminalSession(options, asks=bool(goal.strip())) as session, session.showing():
        code = session.bot.write(goal, file or [], for_ray=True)
    output.say(output.console(), code)
    return 0


@RAY.command()
@taking({name: RUNNING[name] for name in ("timeout", "no_sandbox")})
def submit(
    options: Options,
    path: Annotated[Path, typer.Argument(metavar="PROGRAM.py")],
    file: Files = None,
    as_json: Json = False,
) -> int:
    """Runs a program as a Ray job, with its files. It cannot be sandboxed, so it needs your yes, or `--no-sandbox`."""
    from chatbot.data.readers.plain import read_text
    from chatbot.ui.cli.session import TerminalSession

    plan = {"tasks": [{"id": "job", "tool": "ray_job", "code": read_text(path)}]}
    with TerminalSession(options, as_json=as_json) as session:
        return session.watch(lambda: session.bot.run(plan, file or []))
