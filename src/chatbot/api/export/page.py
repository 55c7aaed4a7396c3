"""A run as one HTML page: its answer, and all the evidence for it."""

from collections.abc import Iterator
from html import escape
from pathlib import Path

from chatbot.api.export import html
from chatbot.api.export.svg import as_svg
from chatbot.api.progress import checked, looks, progress, remarks, spending
from chatbot.common.text import as_text, clip, one_line, printable
from chatbot.data.writers.page import whole_page
from chatbot.models import Run, TaskRun
from chatbot.models.results import beside_answer

_MOST_ROWS, _MOST_FILES, _LONGEST_SHOWN = 500, 30, 20_000


def as_page(run: Run) -> str:
    title = one_line(run.question or f"Run {run.run_id}", 500)
    facts = [f"{run.started_at:%Y-%m-%d %H:%M} UTC", run.status, checked(run), run.model, *spending(run.usage)]
    files = [Path(path) for task in run.tasks for path in task.artifacts][:_MOST_FILES]
    parts = [
        _tag("h1", title),
        _tag("p", ", ".join(filter(None, [*facts, f"run {run.run_id}"])), "muted"),
        html.markdown(run.answer) if isinstance(run.answer, str) else _value(run.answer),
        *(html.table(task.result, _MOST_ROWS) for task in beside_answer(run)),
        *(html.file(path, shown_as=path.name) for path in files),
        *(_tag("p", note) for note in filter(None, [*run.notes, run.error])),
        html.account(run),
        *(["<h2>Every step</h2>", as_svg(run.tasks, {})] if run.tasks else []),
        *(part for task in run.tasks for part in _task(task)),
    ]
    return whole_page(printable(title), "\n".join(filter(None, parts)))


def _task(task: TaskRun) -> Iterator[str]:
    yield _tag("h3", f"{task.id}: {f'check of {task.checks}' if task.checks else task.tool}, {task.status}")
    yield _tag("p", task.input)
    for step in looks(task):
        yield from (_tag("pre", step.code), _tag("pre", step.output, "muted"))
    for failure in task.error_history:
        yield from (_tag("pre", failure.code or "", "muted"), _tag("p", f"Failed: {failure.message}", "muted"))
    yield from (_tag("pre", task.final_code or ""), _tag("pre", task.stdout, "muted"))
    yield from (
        _tag("p", line, "muted") for line in [*task.trail, *remarks(task), task.items and progress(task.items)] if line
    )
    yield _value(task.result)


def _value(value: object) -> str:
    return "" if value is None else html.table(value, _MOST_ROWS) or _tag("pre", as_text(value))


def _tag(name: str, text: str, kind: str = "") -> str:
    attribute = f' class="{kind}"' if kind else ""
    return text.strip() and f"<{name}{attribute}>{escape(printable(clip(text, _LONGEST_SHOWN)))}</{name}>"
