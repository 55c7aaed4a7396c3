"""The correction log and the lessons, drawn for people."""

import math
from datetime import datetime

from rich.padding import Padding
from rich.rule import Rule
from rich.text import Text

from chatbot.api.export.attempts import STRATEGIES
from chatbot.common.text import count, one_line
from chatbot.models import Correction, CorrectionReport, CorrectionStats, Lesson
from chatbot.ui.cli import output
from chatbot.ui.cli.output import text
from chatbot.ui.cli.reports import Parts, table

_COLOURS = {"success": "green", "partial": "yellow", "failed": "red"}
_MOST_PATTERNS = 8
_WIDTH_WITHOUT_BARS = 52


def dashboard(report: CorrectionReport) -> Parts:
    if not report.stats.total:
        yield f"Nothing has needed correcting, in {count(report.stats.executions, 'execution')}."
        return
    yield from _totals(report.stats)
    yield from ("", Rule("Recurring errors", align="left", style="dim"))
    console = output.console()
    room = min(console.width - _WIDTH_WITHOUT_BARS, 20)
    grid = table("Error", "Seen", "Healed", "Last seen")
    for pattern in report.patterns[:_MOST_PATTERNS]:
        bar = ("#" if console.options.ascii_only else "█") * math.ceil(room * pattern.count / report.patterns[0].count)
        seen = Text.assemble(f"{pattern.count:<4}", text(bar, "cyan"))
        grid.add_row(text(one_line(pattern.error_type, 24)), seen, str(pattern.corrected), _when(pattern.last_seen))
    yield from (grid, "", Rule("Recent corrections", align="left", style="dim"))
    for event in report.events:
        yield from _event(event)


def _totals(stats: CorrectionStats) -> Parts:
    grid = table("", "")
    grid.show_header = False
    by_status = ", ".join(f"{getattr(stats, status):,} {status}" for status in _COLOURS)
    rows = {
        "Corrections": f"{stats.total:,} in {count(stats.executions, 'execution')}: {by_status}",
        "Success rate": f"{stats.success_rate:.0%}",
        "Average retries": f"{stats.average_retries:g} for a task that failed",
        "Model's fix rate": f"{stats.model_fix_rate:.0%} of {stats.model_repairs:,}"
        if stats.model_repairs
        else "none yet",
        "Installed": ", ".join(stats.packages_installed) or "nothing",
    }
    for label, value in rows.items():
        grid.add_row(text(label, "bold"), text(value))
    yield grid


def _event(event: Correction) -> Parts:
    place = f"{_when(event.at)}  run {event.run_id}  {event.source} {one_line(event.task_id or '', 20)}"
    yield Text.assemble(text(f"{event.status:8}", _COLOURS[event.status]), text(place, "dim"))
    tried = STRATEGIES[event.strategy] if event.strategy else "no attempts were left"
    lines = {
        "Goal": event.intent,
        "Error": event.error,
        "Then": " ".join([tried, *event.packages]),
        "End": event.outcome,
    }
    for label, value in lines.items():
        line = Text.assemble((f"{label:6}", "bold"), text(value), no_wrap=True, overflow="ellipsis")
        yield Padding(line, (0, 0, 0, 2), expand=False)


def lessons(learned: list[Lesson]) -> Parts:
    if not learned:
        yield "There are no lessons yet. They come from failures that were healed, and from your edits."
        return
    grid = table("Id", "Trust", "Worked", "Lesson")
    for lesson in learned:
        failure = " in ".join(filter(None, [f"{lesson.tool}: {lesson.signature}", lesson.context]))
        trust = "retired" if lesson.retired else f"{lesson.confidence:.0%}"
        worked = f"{lesson.successes} of {lesson.successes + lesson.failures}"
        words = Text.assemble(text(failure, "dim"), "\n", text(lesson.advice))
        grid.add_row(str(lesson.id), trust, worked, words, style="dim" if lesson.retired else "")
    yield grid
    yield text("ask lessons forget ID, ask lessons forget --all", "dim")


def forgotten(gone: list[Lesson]) -> Parts:
    yield f"Forgot {count(len(gone), 'lesson')}."


def _when(moment: datetime) -> str:
    return f"{moment.astimezone():%m-%d %H:%M}"
