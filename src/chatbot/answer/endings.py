"""What an answer must own up to. It is written by rule, so that a model cannot leave it out."""

from collections.abc import Sequence

from chatbot import previews
from chatbot.answer.prose import as_code, escaped
from chatbot.state import TaskState
from chatbot.text import as_text, one_line

MOST_LISTED = 10


def missing(failed: Sequence[TaskState]) -> str:
    return _section("Missing", [f"Task {t.id} ({_code(previews.goal_of(t))}): {_code(t.error or '')}" for t in failed])


def assumed(done: Sequence[TaskState]) -> str:
    return _section("Note", [escaped(note) for note in _notes(done)])


def unverified(last: Sequence[TaskState]) -> str:
    """With what the last scripts really gave."""
    scripts = [task for task in last if task.tool == "python" and task.result is not None][:MOST_LISTED]
    gave = "".join(f" Task {escaped(task.id)} gave {_code(as_text(task.result))}." for task in scripts)
    return f"*An unverified figure is in no task's result.*{gave}"


def as_notes(failed: Sequence[TaskState], done: Sequence[TaskState], figures: Sequence[str]) -> list[str]:
    """The same, for an answer that is JSON."""
    return [
        *(f"Missing: task {task.id} ({previews.goal_of(task)}): {one_line(task.error or '', 300)}" for task in failed),
        *([f"Unverified, since no task's result has them: {', '.join(figures[:MOST_LISTED])}"] if figures else []),
        *_notes(done),
    ]


def _notes(done: Sequence[TaskState]) -> list[str]:
    return list(dict.fromkeys(one_line(note, 400) for task in done for note in task.notes))


def _section(title: str, items: list[str]) -> str:
    more = [f"and {len(items) - MOST_LISTED} more"] if len(items) > MOST_LISTED else []
    return "\n".join([f"**{title}:**", "", *(f"- {item}" for item in [*items[:MOST_LISTED], *more])]) if items else ""


def _code(text: str) -> str:
    return as_code(one_line(text, 300))
