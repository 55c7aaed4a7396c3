"""Formats stored runs and dead letters for the terminal. Each function returns the parts to print."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from chatbot.api.export import attempts
from chatbot.api.progress import looks, progress, remarks
from chatbot.common.tabular import tables_to_show
from chatbot.common.text import as_text, clip, count, one_line, size
from chatbot.models import Cluster, DeadLetter, Run, RunSummary, TaskRun
from chatbot.models.results import beside_answer, shown_tables
from chatbot.models.tools import spec_of
from chatbot.ui.cli import output, widgets
from chatbot.ui.cli.output import markdown, text

if TYPE_CHECKING:
    from chatbot.api.doctor import Check
    from chatbot.api.model_list import ListedModel

Parts = Iterator[RenderableType]
_LONGEST_SHOWN, _MOST_ROWS = 3000, 100
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "dim"}
_WIDTH_FOR_TIMES = 60


def table(*headings: str) -> Table:
    """A table whose last column takes the remaining width."""
    grid = Table(box=None, pad_edge=False, header_style="bold", expand=True)
    for heading in headings[:-1]:
        grid.add_column(heading, no_wrap=True)
    grid.add_column(headings[-1], ratio=1, overflow="fold")
    return grid


def history(runs: list[RunSummary]) -> Parts:
    if not runs:
        yield "There are no runs yet."
        return
    has_room = output.console().width >= _WIDTH_FOR_TIMES
    grid = table("Run", "Started", "Status", "Time", "Question") if has_room else table("Run", "Status", "Question")
    for run in runs:
        question = text(one_line(run.title or run.question or "(a plan or a script)", 100))
        question = (
            text("Rerun: " * bool(run.rerun_of), "dim") + text(f"[{run.name}] " * bool(run.name), "cyan") + question
        )
        status = text(run.status, widgets.COLOURS[run.status])
        started = f"{run.started_at.astimezone():%Y-%m-%d %H:%M}"
        middle = [started, status, widgets.duration(run.seconds)] if has_room else [status]
        grid.add_row(run.run_id, *middle, question)
    yield grid


def run_in_full(run: Run) -> Parts:
    started = f", started {run.started_at.astimezone():%Y-%m-%d %H:%M:%S}"
    yield Text.assemble(f"Run {run.run_id} ", text(run.status, widgets.COLOURS[run.status]), started)
    if run.question:
        yield text(run.question, "bold")
    for task in run.tasks:
        yield ""
        yield from _task_in_full(task)
    if run.answer is not None:
        answer = markdown(run.answer) if isinstance(run.answer, str) else text(as_text(run.answer))
        yield from ("", Rule("Answer", align="left", style="dim"), answer)
        for table in (table for task in beside_answer(run) for table in shown_tables(task)):
            yield from ("", widgets.result_table(table))
    yield from (text(note, "yellow") for note in run.notes)
    yield from widgets.account(run)
    if run.error:
        yield from ("", text(run.error, "red"))
    yield from ("", text(widgets.footer(run), "dim"))


def _task_in_full(task: TaskRun) -> Parts:
    facts = [widgets.tool(task), f"needs {', '.join(task.needs)}" if task.needs else "", widgets.timing(task)]
    title = Text.assemble(text(f"{task.id} ", "bold"), text(task.status, widgets.COLOURS[task.status]))
    yield Rule(title + text(f" ({', '.join(filter(None, facts))})"), align="left", style="dim")
    if task.input:
        yield text(task.input)
    if task.installed:
        yield text(f"Installed {', '.join(task.installed)}", "dim")
    for number, step in enumerate(looks(task), 1):
        yield from (
            text(f"Step {number}", "bold"),
            widgets.code(step.code),
            text(clip(step.output, _LONGEST_SHOWN), "dim"),
        )
    yield from [text("The whole script", "bold")] if looks(task) and task.final_code else []
    yield from _attempts(task)
    if task.items:
        yield text(f"Items: {progress(task.items)}", "bold")
        yield from (text(problem, "red") for problem in task.items.problems)
    yield from (text(line, "dim") for line in task.trail)
    tables = tables_to_show(task.result) if spec_of(task.tool).calculates or task.tool == "label" else []
    result = "" if task.result is None or tables else as_text(task.result)
    outputs = {"Printed": task.stdout.rstrip(), "Standard error": task.stderr.rstrip(), "Result": result}
    for label, content in outputs.items():
        if content:
            yield Text.assemble((f"{label}: ", "bold"), text(clip(content, _LONGEST_SHOWN)))
    yield from (widgets.result_table(one, _MOST_ROWS) for one in tables)
    yield from (text(note, "yellow") for note in remarks(task))
    if task.status == "blocked":
        yield text(task.error or "", "yellow")
    yield from (f"Saved {path}" for path in task.artifacts)


def _attempts(task: TaskRun) -> Parts:
    for step in attempts.steps(task):
        yield from [widgets.code(step.code)] if step.code else []
        yield from (text(line, _DIFF_COLOURS.get(line[:1], "")) for line in step.diff)
        if failure := step.failure:
            yield text(f"Failed ({failure.kind}): {failure.message}", "red")
            yield from (text(f"  {line}", "dim") for line in failure.detail.splitlines())
            yield from [text(step.then, "bold")] if step.then else []


def dead_letters(letters: list[DeadLetter]) -> Parts:
    if not letters:
        yield "There are no dead letters."
        return
    grid = table("Run", "Task", "Tool", "Attempts", "Blocks", "Last error")
    for letter in letters:
        cells = [one_line(letter.task_id, 20), letter.tool, str(len(letter.error_history))]
        item = "" if letter.item is None else f"{one_line(as_text(letter.item), 60)}: "
        cells += [one_line(", ".join(letter.blocks), 16), item + one_line(letter.error or "")]
        grid.add_row(letter.run_id, *map(text, cells))
    yield grid
    yield text("ask show RUN, ask dlq retry RUN [TASK], ask dlq drop RUN [TASK]", "dim")


def definitions(texts: list[str]) -> Parts:
    yield "Every question here is given these, from ASK.md:" if texts else "There are no standing definitions yet."
    yield from (text(f"- {one}") for one in texts)


def pruned(runs: list[RunSummary]) -> Parts:
    yield f"Deleted {count(len(runs), 'run')}."


def checks(results: dict[str, "Check"]) -> Parts:
    grid = table("", "", "")
    grid.show_header = False
    for name, check in results.items():
        for label, one in {name: check, **{f"  {trial}": found for trial, found in check.trials.items()}}.items():
            grid.add_row(
                text(label, "bold"), text("ok", "green") if one.ok else text("problem", "red"), text(one.detail)
            )
    yield grid


def models(listed: list["ListedModel"]) -> Parts:
    grid = table("", "Model", "")
    for model in listed:
        about = text(": ".join(filter(None, [model.provider, model.detail])))
        grid.add_row("*" * model.in_use, text(one_line(model.name, 60)), about, style="" if model.ready else "dim")
    yield grid
    yield text("Choose one with --model or CHATBOT_MODEL. A provider's other models are PROVIDER:NAME.", "dim")


def cluster(found: Cluster) -> Parts:
    state = text("connected", "green") if found.connected else text("not connected", "red")
    yield Text.assemble(
        text(f"Ray {found.version or ''}".strip() + ": "), state, text(f" ({found.address})" if found.address else "")
    )
    if found.nodes:
        grid = table("Node", "State", "Resources")
        for node in found.nodes:
            grid.add_row(text(node.address), "alive" if node.alive else text("dead", "red"), _resources(node.resources))
        grid.add_row(text("all", "bold"), "", _resources(found.resources))
        yield grid
    yield from [f"Dashboard: {found.dashboard_url}"] if found.dashboard_url else []
    yield from [text(found.detail, "yellow")] if found.detail else []


def _resources(amounts: dict[str, float]) -> Text:
    return text(", ".join(f"{size(n) if 'memory' in name else f'{n:g}'} {name}" for name, n in amounts.items()))
