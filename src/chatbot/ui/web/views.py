"""Runs as the page draws them. Only fields that end in `html` are markup, and in those all text has been escaped."""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from chatbot.api.export import attempts, html
from chatbot.api.export.items import with_named_items
from chatbot.api.progress import checked, looks, outcome, progress, remarks, spending
from chatbot.checkpoint.archive import Stored
from chatbot.common.tabular import is_truncated
from chatbot.common.text import as_text, clip, one_line, printable
from chatbot.models import Preview, TaskRun
from chatbot.models.results import account
from chatbot.models.state import TaskState, is_from_earlier_turn
from chatbot.ui.web import layout, tables
from chatbot.ui.web.advice import doubted_settings, without_flags
from chatbot.verify import agreement

View = dict[str, Any]
_LONGEST_RESULT = 20_000
_MOST_FILES = 200
_PICTURES = (".png", ".jpg", ".jpeg", ".gif")


def preview_view(preview: Preview, name: str) -> Preview:
    """A preview under the name that the user knows, whose notes name the page's controls and not flags."""
    return preview.model_copy(update={"file": name, "notes": list(map(without_flags, preview.notes))})


def run_view(stored: Stored) -> View:
    head, states = stored
    run = with_named_items(stored)
    scripts = {task.id: task.code_to_run_again for task in states if not (task.checks or task.item)}
    dissents = {} if run.checked == "agreed" else _dissents(states)
    notes = [note for task in run.tasks if not task.checks for note in remarks(task)]
    return run.model_dump(mode="json", exclude={"tasks", "answer", "sources", "claims"}) | {
        "error": _worded(run.error),
        "notes": list(map(without_flags, run.notes)),
        "parts": list(map(_part, layout.parts_of(run))),
        "checked_text": checked(run),
        "account": list(map(printable, account(run))),
        "usage_text": " · ".join([*spending(run.usage), run.model]) if run.usage.calls else "",
        "reading": head.reading,
        "doubted_settings": doubted_settings(layout.answer_as_markdown(run), *run.notes, *notes),
        "tasks": [
            task_view(task, run.run_id, place)
            | {"code_to_edit": scripts.get(task.id), "dissent": dissents.get(task.id)}
            for place, task in enumerate(run.tasks)
        ],
    }


def _dissents(tasks: list[TaskState]) -> dict[str, str]:
    """A word for each check that ran to its end and yet confirms nothing."""
    return {
        check.id: "differs" if agreement.has_a_vote(one.task, check) else "unusable"
        for one in agreement.verdicts([task for task in tasks if not task.item])
        for check in one.checks
        if check.status == "succeeded" and not agreement.confirms(one.task, check)
    }


def _part(part: str | layout.ShownResult) -> View:
    if isinstance(part, str):
        return {"html": html.markdown(without_flags(part))}
    return {"task": part.task.id, "table": part.table}


def task_view(task: TaskRun, run_id: str, place: int) -> View:
    plain = {"id", "tool", "input", "needs", "status", "retry_count", "installed", "checks", "for_each", "items"}
    plain.add("plan_round")
    ended = task.ended_at or (datetime.now(UTC) if task.status == "running" else None)
    address = f"/runs/{run_id}/tasks/{place}"
    shown = _table_views(task, f"/page{address}")
    return task.model_dump(mode="json", include=plain) | {
        "goal": one_line(task.input or task.original_code or ""),
        "outcome": without_flags(outcome(task)),
        "progress": task.items and progress(task.items),
        "seconds": (ended - task.started_at).total_seconds() if ended and task.started_at else None,
        "is_reused": task.reused,
        "is_from_earlier_turn": is_from_earlier_turn(task),
        # One that is too large to store is among its files.
        "result_url": None if is_truncated(task.result) else f"/page{address}/result",
        "code": task.final_code,
        "original_code": task.original_code,
        "notes": list(map(without_flags, remarks(task))),
        "steps": [{"code": step.code, "output": printable(step.output)} for step in looks(task)],
        "attempts": [_attempt(step) for step in attempts.steps(task)],
        "stdout": printable(task.stdout),
        "stderr": printable(task.stderr),
        "result": "" if task.result is None or shown else printable(clip(as_text(task.result), _LONGEST_RESULT)),
        "tables": shown,
        "error": _worded(task.error),
        "files": _files(task, address, offered={table["file_name"] for table in shown if table["is_whole"]}),
        "more_files": max(len(task.artifacts) - _MOST_FILES, 0),
    }


def _table_views(task: TaskRun, address: str) -> list[View]:
    views = []
    for number, table in enumerate(tables.tables_of(task)):
        stem = re.sub(r"[^\w-]", "_", "-".join(filter(None, ["result", task.id, table.title[:60]])))
        views.append(tables.table_view(table) | {"url": f"{address}/tables/{number}", "file_name": f"{stem}.csv"})
    return views


def _files(task: TaskRun, address: str, offered: set[str]) -> list[View]:
    """The files that a task made. A long table is saved too, but its own download has `offered` that already."""
    return [
        {"name": path.name, "url": f"{address}/files/{number}", "is_picture": path.suffix.lower() in _PICTURES}
        for number, path in enumerate(map(Path, task.artifacts[:_MOST_FILES]))
        if path.name not in offered
    ]


def _attempt(step: attempts.AttemptSummary) -> View:
    failure = step.failure and {
        "message": _worded(step.failure.message),
        "detail": printable(step.failure.detail),
        "then": step.then,
    }
    return {"code": step.code, "diff": step.diff, "failure": failure}


def _worded(error: str | None) -> str | None:
    return error and without_flags(printable(error))
