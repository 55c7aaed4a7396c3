"""What an answer must own up to. It is written by rule, so that a model cannot leave it out."""

from collections.abc import Sequence

from chatbot import previews
from chatbot.answer.prose import as_code, escaped
from chatbot.state import TaskState
from chatbot.text import as_text, count, one_line

MOST_LISTED = 10
_MOST_ITEMS = 5


def missing(failed: Sequence[TaskState]) -> str:
    lines = []
    for task in failed:
        problem = _how_many(task) or _code(task.error or "")
        items = task.items.problems[:_MOST_ITEMS] if task.items and task.status == "succeeded" else []
        lines.append(f"Task {task.id} ({_code(previews.goal_of(task))}): {problem}")
        lines[-1] += "".join(f"\n  - {_code(item)}" for item in items)
    return _section("Missing", lines)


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
        *(
            f"Missing: task {t.id} ({previews.goal_of(t)}): {_how_many(t) or one_line(t.error or '', 300)}"
            for t in failed
        ),
        *([f"Unverified, since no task's result has them: {', '.join(figures[:MOST_LISTED])}"] if figures else []),
        *_notes(done),
    ]


def _how_many(task: TaskState) -> str:
    if task.items is None or task.status != "succeeded":
        return ""
    verb = "is" if task.items.missing == 1 else "are"
    return f"{task.items.missing:,} of {count(task.items.total, 'item')} {verb} missing from the results."


def _notes(done: Sequence[TaskState]) -> list[str]:
    return list(dict.fromkeys(one_line(note, 400) for task in done for note in task.notes))


def _section(title: str, items: list[str]) -> str:
    more = [f"and {len(items) - MOST_LISTED} more"] if len(items) > MOST_LISTED else []
    return "\n".join([f"**{title}:**", "", *(f"- {item}" for item in [*items[:MOST_LISTED], *more])]) if items else ""


def _code(text: str) -> str:
    return as_code(one_line(text, 300))
