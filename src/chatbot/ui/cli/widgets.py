"""The pieces that live views and reports share."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from chatbot.api.progress import checked, most_urgent, outcome, progress, spending
from chatbot.common.tabular import LONGEST_CELL, MOST_COLUMNS, MOST_ROWS, Tabular
from chatbot.common.text import count, one_line, printable
from chatbot.models import Items, Run, RunSummary, TaskRun, results
from chatbot.ui.cli.output import text

COLOURS = {
    "pending": "dim",
    "running": "cyan",
    "succeeded": "green",
    "dead": "red",
    "blocked": "yellow",
    "partial": "yellow",
    "failed": "red",
    "interrupted": "yellow",
}
_MARKS = {"pending": "○", "running": "●", "succeeded": "✓", "dead": "✗", "blocked": "⊘"}
_PLAIN_MARKS = {"pending": ".", "running": "*", "succeeded": "+", "dead": "x", "blocked": "-"}
_BAR = 16


def duration(seconds: float) -> str:
    return f"{seconds:.1f}s" if seconds < 60 else f"{int(seconds // 60)}m{int(seconds % 60):02}s"


def goal(task: TaskRun) -> str:
    return one_line(task.input or task.original_code or "")


def tool(task: TaskRun) -> str:
    if task.checks:
        return f"check of {one_line(task.checks, 30)}"
    return f"{task.tool} for each of {one_line(task.for_each, 30)}" if task.for_each else task.tool


def timing(task: TaskRun) -> str:
    """How long it took, and how many retries."""
    if task.reused:
        return "reused"
    parts = []
    if task.started_at and (task.ended_at or task.status == "running"):
        parts.append(duration(((task.ended_at or datetime.now(UTC)) - task.started_at).total_seconds()))
    if len(task.steps) > 1:
        parts.append(count(len(task.steps), "step"))
    if task.retry_count:
        parts.append(f"{task.retry_count} {'retry' if task.retry_count == 1 else 'retries'}")
    return ", ".join(parts)


def footer(run: RunSummary) -> str:
    parts = [duration(run.seconds), *spending(run.usage)]
    return " | ".join(filter(None, [checked(run), *parts, run.model, f"run {run.run_id}"]))


def code(source: str) -> RenderableType:
    from rich.syntax import Syntax

    return Syntax(printable(source.rstrip()), "python", theme="ansi_dark", line_numbers=True, word_wrap=True)


def plan(tasks: Sequence[TaskRun]) -> Iterator[RenderableType]:
    """A plan, with each task's input in full."""
    grid = Table.grid(padding=(0, 1))
    grid.add_column(max_width=14, overflow="fold")
    grid.add_column(overflow="fold")
    for task in tasks:
        needs = f"(after {', '.join(task.needs)}) " if task.needs else ""
        words = Text.assemble(text(f"{tool(task)} ", "cyan"), text(needs, "magenta"), text(task.input or goal(task)))
        grid.add_row(text(task.id, "bold"), words)
    yield grid if tasks else "It needed no tasks."


def graph(tasks: Sequence[TaskRun], notes: Mapping[str, str], most: int, *, plain: bool = False) -> Table:
    """Draws two lines for each task. If there are more than `most`, running and failed ones come first."""
    table = Table.grid(padding=(0, 1), expand=True)
    table.add_column(no_wrap=True, max_width=14)
    table.add_column(no_wrap=True, ratio=1, overflow="crop" if plain else "ellipsis")
    table.add_column(no_wrap=True, justify="right", style="dim")
    has_rounds, plan_round = any(task.plan_round > 1 for task in tasks), 0
    for task in most_urgent(tasks, most):
        if has_rounds and task.plan_round != plan_round:
            plan_round = task.plan_round
            table.add_row(text(f"Round {plan_round}", "dim"), "", "")
        mark = text((_PLAIN_MARKS if plain else _MARKS)[task.status], COLOURS[task.status])
        needs = one_line(f"{'<-' if plain else '←'} {', '.join(task.needs)}", 20) + " " if task.needs else ""
        title = Text.assemble(text(f"{tool(task)} ", "cyan"), text(needs, "magenta"), text(goal(task)))
        table.add_row(Text.assemble(mark, " ", text(one_line(task.id), "bold")), title, timing(task))
        if task.items and task.status in ("running", "pending"):
            table.add_row("", _bar(task.items, notes.get(task.id), plain=plain), "")
        elif task.status == "running" and task.steps and not task.error:
            seen = f"step {len(task.steps)} showed: {task.steps[-1].output}"
            table.add_row("", text(one_line(", ".join(filter(None, [notes.get(task.id), seen]))), "dim"), "")
        elif note := notes.get(task.id) or outcome(task):
            table.add_row("", text(one_line(note), "red" if task.status == "dead" else "dim"), "")
    if len(tasks) > most:
        done = sum(task.status == "succeeded" for task in tasks)
        table.add_row("", text(f"and {len(tasks) - most:,} more; {done:,} of {len(tasks):,} are done", "dim"), "")
    return table


def _bar(items: Items, activity: str | None, *, plain: bool) -> Text:
    filled = _BAR * (items.succeeded + items.missing) // (items.total or 1)
    done, left = ("#", "-") if plain else ("━", "─")
    words = ", ".join(filter(None, [progress(items), activity]))
    return Text.assemble((done * filled, "cyan"), (left * (_BAR - filled), "dim"), text(f" {one_line(words)}", "dim"))


def result_table(table: Tabular, most_rows: int = MOST_ROWS) -> RenderableType:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="bold")
    for place, name in enumerate(table.names[:MOST_COLUMNS]):
        is_numeric = table.is_numeric(place)
        grid.add_column(text(name), justify="right" if is_numeric else "left", overflow="fold")
    for row in table.texts(most_rows, MOST_COLUMNS):
        grid.add_row(*(text(one_line(cell, LONGEST_CELL)) for cell in row))
    more = table.left_out(most_rows)
    return Group(*[text(table.title, "bold")] * bool(table.title), grid, *[text(f"and {more}", "dim")] * bool(more))


def account(run: Run) -> list[RenderableType]:
    lines = [text(f"  {line}", "dim") for line in results.account(run)]
    return ["", text("How it was got", "bold dim"), *lines] if lines else []
