"""One run in a cell's output, redrawn as it goes."""

import time
from html import escape
from pathlib import Path

from IPython.display import HTML, display

from chatbot import events
from chatbot.api.export import html
from chatbot.api.export.svg import as_svg
from chatbot.api.progress import RunProgress, checked, looks, spending
from chatbot.common.text import as_text, count, one_line, size
from chatbot.models import Run, TaskRun
from chatbot.models.results import beside_answer, last_results

_SECONDS_BETWEEN_DRAFTS = 0.15
_MOST_NOTICES = 6
_MOST_FILES = 20
# Colab and Jupyter would otherwise set what lies between two dollar signs as mathematics.
_FRAME = '<div class="tex2jax_ignore mathjax_ignore">{}</div>'


class View:
    def __init__(self) -> None:
        self._progress = RunProgress()
        self._notices: list[str] = []
        self._drawn_at = 0.0
        self._handle = display(HTML(""), display_id=True)

    def __call__(self, event: events.Event) -> None:
        progress = self._progress
        progress.update(event)
        if isinstance(event, events.Notice):
            self._notices.append(event.text)
        is_frequent = isinstance(event, events.AnswerDraft | events.Progress) or len(progress.tasks) > 20
        is_frequent |= isinstance(event, events.TaskChanged) and bool(event.task.items)
        if isinstance(event, events.RunEnded):
            self._draw(_ending(event.run), event.run.tasks)
        elif not is_frequent or time.monotonic() - self._drawn_at > _SECONDS_BETWEEN_DRAFTS:
            got = progress.download
            status = f"{got.label}: {size(got.done)} of {size(got.total)}" if got else f"{progress.phase}…"
            self._draw([html.markdown(progress.draft), _aside(status)], list(progress.tasks.values()))

    def _draw(self, parts: list[str], tasks: list[TaskRun]) -> None:
        self._drawn_at = time.monotonic()
        graph = as_svg(tasks, self._progress.activities) if tasks else ""
        if self._handle:
            self._handle.update(
                HTML(_FRAME.format("".join([*map(_aside, self._notices[-_MOST_NOTICES:]), graph, *parts])))
            )


def _ending(run: Run) -> list[str]:
    own = [task for task in run.tasks if not task.reused_from]
    last = [task for task in last_results(run.tasks) if not task.reused_from]
    if isinstance(run.answer, str):
        answer = [html.markdown(run.answer), *(html.table(task.result) for task in beside_answer(run))]
    else:
        values = [task.result for task in last] if run.answer is None else [run.answer]
        answer = [html.table(value) or f"<pre>{escape(as_text(value)[:5000])}</pre>" for value in values]
    usage = f"{run.seconds:.1f} s, {', '.join(spending(run.usage))}, {run.model}, run {run.run_id}: {run.status}"
    return [
        *answer,
        *(html.file(Path(path)) for task in own for path in task.artifacts[:_MOST_FILES]),
        html.account(run),
        *(_steps(task) for task in own if looks(task)),
        *(
            _aside(f"Task {t.id}: {one_line(f.message)} → {f.fix or f.strategy or 'dead'}")
            for t in own
            for f in t.error_history
        ),
        *map(_aside, filter(None, [*run.notes, run.error, ", ".join(filter(None, [checked(run), usage]))])),
    ]


def _steps(task: TaskRun) -> str:
    cells = "".join(f"<pre><b>{escape(one.code)}</b>\n{escape(one.output[:5000])}</pre>" for one in task.steps)
    return f"<details><summary>Task {escape(task.id)}: {count(len(task.steps), 'step')}</summary>{cells}</details>"


def _aside(text: str) -> str:
    return f'<p style="opacity:.7;font-size:.9em;margin:.3em 0">{escape(one_line(text, 1000))}</p>'
