"""A run as Markdown, and its graph as Mermaid. Whatever text it holds stays text."""

import re
from pathlib import Path
from urllib.parse import quote

from chatbot.api.progress import checked, looks, spending
from chatbot.common.prose import escaped, harmless
from chatbot.common.text import as_text, clip, one_line, printable
from chatbot.models import Run, TaskRun
from chatbot.models.results import account, beside_answer, shown_tables

_LONGEST_SHOWN, _MOST_ROWS = 5000, 100
FILLS = {"succeeded": "#d7f2dd", "dead": "#fad9d7", "blocked": "#fcefc7", "running": "#d6e9fb", "pending": "#eeeeee"}


def as_mermaid(run: Run) -> str:
    nodes = {task.id: f"n{number}" for number, task in enumerate(run.tasks)}
    lines = ["flowchart LR"]
    for task in run.tasks:
        label = "<br>".join(map(_label, [f"{task.id}: {task.tool}", task.input or task.final_code or ""]))
        lines.append(f'    {nodes[task.id]}["{label}"]:::{task.status}')
    lines += [f"    {nodes[need]} --> {nodes[task.id]}" for task in run.tasks for need in task.needs]
    used = {task.status for task in run.tasks}
    return "\n".join(
        [*lines, *(f"    classDef {name} fill:{fill},color:#111" for name, fill in FILLS.items() if name in used)]
    )


def as_markdown(run: Run) -> str:
    usage = ", ".join(spending(run.usage))
    status = ", ".join(filter(None, [run.status, checked(run)]))
    parts = [
        f"# {escaped(one_line(run.question or f'Run {run.run_id}', 2000))}",
        f"Run {run.run_id}, {status}, {run.started_at:%Y-%m-%d %H:%M} UTC. {escaped(run.model)}, {usage}.",
        escaped(one_line(run.error or "", 1000)),
    ]
    if run.answer is not None:
        parts += [
            "## Answer",
            harmless(run.answer) if isinstance(run.answer, str) else _fenced(as_text(run.answer), "json"),
        ]
    parts += [table.as_markdown(_MOST_ROWS) for task in beside_answer(run) for table in shown_tables(task)]
    parts += [*map(escaped, run.notes), account_as_markdown(run)]
    if run.tasks:
        parts += [
            "## Tasks",
            _fenced(as_mermaid(run), "mermaid"),
            *(part for task in run.tasks for part in _task(task)),
        ]
    return printable("\n\n".join(filter(None, parts)))


def account_as_markdown(run: Run) -> str:
    lines = "\n".join(f"- {escaped(line)}" for line in account(run))
    return lines and f"**How it was got:**\n\n{lines}"


def _task(task: TaskRun) -> list[str]:
    parts = [f"### {escaped(one_line(task.id))}: {task.tool}, {task.status}", escaped(one_line(task.input, 2000))]
    parts += [f"- Failed: {escaped(one_line(failure.message, 500))}" for failure in task.error_history]
    for number, step in enumerate(looks(task), 1):
        parts += [f"Step {number}:", _fenced(step.code, "python"), _fenced(clip(step.output, _LONGEST_SHOWN))]
    parts += [_fenced(task.final_code, "python")] if task.final_code else []
    parts += ["Printed:", _fenced(clip(task.stdout.rstrip(), _LONGEST_SHOWN))] if task.stdout.strip() else []
    if task.result is not None:
        tables = [table.as_markdown(_MOST_ROWS) for table in shown_tables(task)]
        parts += ["Result:", *(tables or [_fenced(clip(as_text(task.result), _LONGEST_SHOWN))])]
    return parts + [
        f"{'!' * path.endswith('.png')}[{escaped(Path(path).name)}]({quote(path)})" for path in task.artifacts
    ]


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _label(text: str) -> str:
    return re.sub(r"[^\w .,:?/+=-]", lambda sign: f"#{ord(sign[0])};", one_line(text, 60))
