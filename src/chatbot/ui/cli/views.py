"""Progress on standard error: redrawn in place on a terminal, and line by line anywhere else."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.segment import SegmentLines
from rich.spinner import Spinner
from rich.table import Table

from chatbot import events
from chatbot.api.progress import RunProgress, outcome, progress
from chatbot.common.text import one_line, size
from chatbot.models import Failure, TaskRun
from chatbot.ui.cli import output, widgets

_MOST_TASKS_AT_END = 20


class PlainView:
    """A listener that prints one line for each thing worth knowing."""

    def __init__(self, console: Console) -> None:
        self.console = console
        self.ended: events.RunEnded | None = None
        self.is_over = False
        self._tenths = -1
        self._item_tenths: dict[str, int] = {}
        self._failures_shown: dict[str, int] = {}

    def __call__(self, event: events.Event) -> None:
        if isinstance(event, events.RunEnded):
            self.ended = event
        elif isinstance(event, events.Notice):
            output.say(self.console, event.text, "dim")
        elif isinstance(event, events.TaskOutput):
            output.say(self.console, event.text.removesuffix("\n"))
        else:
            if isinstance(event, events.RunStarted):
                self._failures_shown = {task.id: len(task.error_history) for task in event.run.tasks}
            elif isinstance(event, events.TaskChanged):
                for failure in event.task.error_history[self._failures_shown.get(event.task.id, 0) :]:
                    self._show_failure(event.task, failure)
                self._failures_shown[event.task.id] = len(event.task.error_history)
            self._show(event)

    @contextmanager
    def showing(self) -> Iterator[None]:
        try:
            yield
        finally:
            self.is_over = True

    @contextmanager
    def paused(self) -> Iterator[None]:
        yield

    def _show(self, event: events.Event) -> None:
        match event:
            case events.PhaseChanged("planning", plan_round) if plan_round > 1:
                output.say(self.console, f"Planning round {plan_round}, from the results so far.")
            case events.TaskChanged(task) if task.status == "running" and (items := task.items):
                tenths = (items.succeeded + items.missing) * 10 // (items.total or 1)
                if self._item_tenths.get(task.id) != tenths < 10:
                    self._item_tenths[task.id] = tenths
                    self._line(task.id, progress(items))
            case events.TaskChanged(task) if task.status == "running" and task.steps:
                step = task.steps[-1]
                self._line(
                    task.id, f"step {len(task.steps)}: {one_line(step.code, 100)} -> {one_line(step.output, 100)}"
                )
            case events.TaskChanged(task) if task.status == "running" and not task.error:
                self._line(task.id, f"{widgets.tool(task)} is running: {widgets.goal(task)}")
            case events.TaskChanged(task) if task.reused:
                self._line(task.id, f"is reused: {outcome(task)}")
            case events.TaskChanged(task) if task.status not in ("pending", "running"):
                timing = f" ({widgets.timing(task)})" if task.ended_at else ""
                self._line(task.id, f"{task.status}{timing}: {outcome(task)}".removesuffix(": "))
            case events.TaskActivity(task_id, text) if text.startswith(("installing", "downloading", "waiting")):
                self._line(task_id, text)
            case events.Progress(label, done, total) if (tenths := done * 10 // total) != self._tenths:
                self._tenths = tenths
                output.say(self.console, f"{label}: {tenths * 10}% of {size(total)}")

    def _show_failure(self, task: TaskRun, failure: Failure) -> None:
        if task.status != "dead":
            self._line(task.id, f"failed, and will be tried again: {one_line(failure.message, 300)}")

    def _line(self, task_id: str, text: str) -> None:
        output.say(self.console, f"[{one_line(task_id)}] {text}")


class LiveView(PlainView):
    """A listener that draws the graph, and the answer as it is written."""

    def __init__(self, console: Console) -> None:
        super().__init__(console)
        self._progress = RunProgress()
        self._spinner = Spinner("line" if console.options.ascii_only else "dots", style="cyan")
        self._switch = threading.Lock()
        self._live = Live(console=console, get_renderable=self._draw, transient=True, refresh_per_second=8)

    @contextmanager
    def showing(self) -> Iterator[None]:
        self._live.start()
        try:
            yield
        finally:
            with self._switch:
                self.is_over = True
                self._live.stop()
            if self.ended and (tasks := self.ended.run.tasks):
                self.console.print(widgets.graph(tasks, {}, _MOST_TASKS_AT_END, plain=self.console.options.ascii_only))
                self.console.print()

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._live.stop()
        try:
            yield
        finally:
            with self._switch:
                if not self.is_over:
                    self._live = Live(console=self.console, get_renderable=self._draw, transient=True)
                    self._live.start()

    def _show(self, event: events.Event) -> None:
        self._progress.update(event)

    def _show_failure(self, task: TaskRun, failure: Failure) -> None:
        """The graph shows it."""

    def _draw(self) -> RenderableType:
        height = self.console.height - 3
        parts: list[RenderableType] = []
        if tasks := list(self._progress.tasks.values()):
            lines_each = 3 if any(task.plan_round > 1 for task in tasks) else 2  # A round has a heading.
            most = max(1, height // (lines_each * (3 if self._progress.draft else 1)) - 1)
            parts += [
                widgets.graph(tasks, dict(self._progress.activities), most, plain=self.console.options.ascii_only),
                "",
            ]
        if self._progress.draft:
            lines = self.console.render_lines(output.markdown(self._progress.draft), pad=False)
            parts.append(SegmentLines(lines[-max(1, height // 2) :], new_lines=True))
        return Group(*parts, self._status())

    def _status(self) -> RenderableType:
        if got := self._progress.download:
            row = Table.grid(padding=(0, 1))
            bar = ProgressBar(got.total, got.done, width=max(5, self.console.width // 4))
            row.add_row(output.text(got.label), bar, f"{size(got.done)} of {size(got.total)}")
            return row
        self._spinner.update(text=output.text(f"{self._progress.phase}  {self._progress.model}", "dim"))
        return self._spinner


def open_view() -> PlainView:
    console = output.console(stderr=True)
    return LiveView(console) if console.is_terminal and not console.is_dumb_terminal else PlainView(console)
