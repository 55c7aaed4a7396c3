"""Runs as the page draws them. Only fields that end in `_html` are markup, and in those all text has been escaped."""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from chatbot.api.export import attempts, html
from chatbot.api.progress import checked, looks, outcome, progress, remarks, spending
from chatbot.common.tabular import is_truncated
from chatbot.common.text import as_text, clip, one_line, printable
from chatbot.models import Preview, Run, TaskRun
from chatbot.models.results import account, beside_answer
from chatbot.models.state import is_from_earlier_turn

View = dict[str, Any]
_LONGEST_RESULT = 20_000
_MOST_FILES, _MOST_ROWS = 200, 500
_PICTURES = (".png", ".jpg", ".jpeg", ".gif")


def run_view(run: Run) -> View:
    used = {need for task in run.tasks if not task.checks for need in task.needs}
    beside = {task.id for task in beside_answer(run)}
    answer = run.answer if isinstance(run.answer, str | None) else f"```json\n{as_text(run.answer)}\n```"
    answer_html = html.markdown(answer or "")
    return run.model_dump(mode="json", exclude={"tasks", "answer", "sources", "claims"}) | {
        "answer_html": answer_html,
        "checked_text": checked(run),
        "account": list(map(printable, account(run))),
        "usage_text": " · ".join([*spending(run.usage), run.model]) if run.usage.calls else "",
        "tasks": [
            task_view(task, run.run_id, place)
            | {
                "is_last": task.is_leader or not (task.id in used or task.checks or task.is_outvoted),
                "is_in_answer": "<table" in answer_html and task.id not in beside,
            }
            for place, task in enumerate(run.tasks)
        ],
    }


def preview_view(preview: Preview, name: str) -> Preview:
    """A preview under the name that the user knows. The page has no flags, so its notes say where those go."""
    notes = [re.sub(r"pass (?=--)", "start ask serve with ", note) for note in preview.notes]
    return preview.model_copy(update={"file": name, "notes": notes})


def task_view(task: TaskRun, run_id: str, place: int) -> View:
    plain = {"id", "tool", "input", "needs", "status", "retry_count", "installed", "checks", "for_each", "items"}
    plain.add("plan_round")
    ended = task.ended_at or (datetime.now(UTC) if task.status == "running" else None)
    files = [
        {
            "name": Path(path).name,
            "url": f"/runs/{run_id}/tasks/{place}/files/{number}",
            "is_picture": path.lower().endswith(_PICTURES),
        }
        for number, path in enumerate(task.artifacts[:_MOST_FILES])
    ]
    return task.model_dump(mode="json", include=plain) | {
        "goal": one_line(task.input or task.original_code or ""),
        "outcome": outcome(task),
        "progress": task.items and progress(task.items),
        "seconds": (ended - task.started_at).total_seconds() if ended and task.started_at else None,
        "is_reused": task.reused,
        "is_from_earlier_turn": is_from_earlier_turn(task),
        # One that is too large to store is among its files.
        "result_url": None if is_truncated(task.result) else f"/page/runs/{run_id}/tasks/{place}/result",
        "code": task.final_code,
        "original_code": task.original_code,
        "notes": remarks(task),
        "steps": [{"code": step.code, "output": printable(step.output)} for step in looks(task)],
        "attempts": [_attempt(step) for step in attempts.steps(task)],
        "stdout": printable(task.stdout),
        "result": "" if task.result is None else printable(clip(as_text(task.result), _LONGEST_RESULT)),
        "table_html": "" if task.tool == "scrape" else html.table(task.result, _MOST_ROWS),
        "error": task.error and printable(task.error),
        "files": files,
        "more_files": len(task.artifacts) - len(files),
    }


def _attempt(step: attempts.AttemptSummary) -> View:
    failure = step.failure and {
        "message": printable(step.failure.message),
        "detail": printable(step.failure.detail),
        "then": step.then,
    }
    return {"code": step.code, "diff": step.diff, "failure": failure}
