"""The options that several commands share. Each is named after its setting."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

APP: dict[str, Any] = {
    "add_completion": False,
    "rich_markup_mode": "markdown",
    "context_settings": {"help_option_names": ["-h", "--help"]},
}
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Files = Annotated[
    list[str] | None,
    typer.Option(
        "--file", "-f", metavar="PATH", help="Attach a file, folder or glob; repeatable. `-` waits for standard input."
    ),
]
RunId = Annotated[
    str | None, typer.Argument(metavar="[RUN]", help="A run's name, its id, or the start of that.", show_default=False)
]
SchemaFile = Annotated[
    str | None, typer.Option("--schema", metavar="FILE", help="Give the answer as JSON that fits this JSON schema.")
]
Options = dict[str, Any]


def _option(kind: Any, panel: str | None, text: str, *names: str, metavar: str | None = None) -> Any:
    return Annotated[kind | None, typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel)]


MODEL = {
    "model": _option(
        str,
        None,
        "`PROVIDER:MODEL`, `local`, or your server's model; see `ask models`.",
        "--model",
        "-m",
        metavar="NAME",
    ),
    "cheap_model": _option(str, None, "A second model, for items and summaries.", metavar="NAME"),
    "yes": _option(bool, None, "Agree to downloads, to replacing files, and to large labelling jobs.", "--yes", "-y"),
    "db": _option(str, None, "A PostgreSQL or MySQL server to query, read-only.", "--db", metavar="URL"),
    "mcp_config": _option(
        Path, None, "A JSON file with `mcpServers`, whose tools the planner may use.", metavar="FILE"
    ),
}
READING = {
    "date_order": _option(str, "Tables", "How to read 03/04/2025.", metavar="dmy|mdy"),
    "decimal": _option(str, "Tables", "The decimal mark, where 1.234 could be either.", metavar="point|comma"),
    "encoding": _option(str, "Tables", "The code page of files that are not Unicode.", metavar="NAME"),
    "header_row": _option(int, "Tables", "The row with the columns' names; 0 for none.", metavar="N"),
}
RUNNING = (
    MODEL
    | READING
    | {
        "effort": _option(
            str, None, "How often a result is worked out again to check it (normal).", metavar="quick|normal|thorough"
        ),
        "approve": _option(bool, None, "Show each plan and script, and ask before it runs.", "--approve"),
        "out": _option(Path, None, "Where charts and results go (./outputs/RUN).", "--out", "-o", metavar="DIR"),
        "workers": _option(int, "Limits", "Tasks at once (8).", metavar="N"),
        "io_workers": _option(
            int, "Limits", "Pages, searches or files of a `for_each` task at once (32).", metavar="N"
        ),
        "runner": _option(str, None, "Where scripts run: here, or on a Ray cluster.", metavar="threads|ray"),
        "timeout": _option(float, "Limits", "Seconds for each run of a script (300).", metavar="S"),
        "retries": _option(int, "Limits", "Retries and repairs for each task (3).", metavar="N"),
        "max_steps": _option(int, "Limits", "Cells that a model may run for one task (20).", metavar="N"),
        "replans": _option(int, "Limits", "Times that the plan may be changed (2).", metavar="N"),
        "max_tasks": _option(int, "Limits", "Stop the run after this many tasks.", metavar="N"),
        "max_calls": _option(int, "Limits", "Stop the run after this many model calls.", metavar="N"),
        "max_tokens": _option(int, "Limits", "Stop the run at this many tokens.", metavar="N"),
        "max_seconds": _option(float, "Limits", "Stop the run after this long.", metavar="S"),
        "max_cost": _option(float, "Limits", "Stop the run at this cost, in dollars.", metavar="USD"),
        "allow_network": _option(bool, "Risks", "Let code use the network.", "--allow-network"),
        "allow_any_package": _option(bool, "Risks", "Install packages that are not well known.", "--allow-any-package"),
        "no_sandbox": _option(bool, "Risks", "Run code with access to all that you have.", "--no-sandbox"),
    }
)
SYSTEM = {
    "system": _option(str, None, "Instructions that hold for the whole conversation.", "--system", "-s", metavar="TEXT")
}
STARTING = (
    RUNNING
    | SYSTEM
    | {"name": _option(str, None, "A name for the run, to use in place of its id.", "--name", metavar="NAME")}
)
RERUNNING = {name: option for name, option in STARTING.items() if name not in ("effort", "replans", "system")}
AS_A_TOOL = SYSTEM | {name: option for name, option in RUNNING.items() if name not in ("approve", "no_sandbox")}
RISKS = ("allow_network", "allow_any_package", "no_sandbox")


def taking(shared: dict[str, Any]) -> Callable[[Callable[..., int]], Callable[..., int]]:
    """A decorator that adds these options to a command, which receives them together as its `options` argument."""

    def decorate(command: Callable[..., int]) -> Callable[..., int]:
        @functools.wraps(command)
        def gather(**arguments: Any) -> int:
            given = {name: arguments.pop(name) for name in shared}
            return command(options={name: value for name, value in given.items() if value is not None}, **arguments)

        own = [param for param in inspect.signature(command).parameters.values() if param.name != "options"]
        added = [inspect.Parameter(n, own[0].KEYWORD_ONLY, default=None, annotation=a) for n, a in shared.items()]
        gather.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        gather.__annotations__ = {param.name: param.annotation for param in [*own, *added]}
        return gather

    return decorate
