"""The correction log: each execution, each error, and what became of it."""

import sqlite3
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from chatbot.checkpoint.database import Database
from chatbot.common.redaction import redact
from chatbot.common.text import one_line
from chatbot.llm import previews
from chatbot.models import Correction, CorrectionDay, CorrectionReport, CorrectionStats, CorrectionStatus, ErrorPattern
from chatbot.models.repairs import FailureState
from chatbot.models.state import TaskState

_MOST_PATTERNS = 20


class CorrectionLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def report(self, limit: int) -> CorrectionReport:
        """The totals, the recurring errors, and the latest `limit` events."""
        with self._database.reading() as db:
            rows = db.execute("SELECT data FROM corrections ORDER BY at DESC LIMIT ?", (limit,))
            events = [Correction.model_validate_json(data) for (data,) in rows]
            return CorrectionReport(stats=_stats(db), patterns=_patterns(db), events=events)

    def delete(self, run_ids: Iterable[str]) -> None:
        rows = [(run_id,) for run_id in run_ids]
        with self._database.writing() as db:
            for table in ("executions", "corrections"):
                db.executemany(f"DELETE FROM {table} WHERE run_id = ?", rows)


def record_executions(db: sqlite3.Connection, run_id: str, task: TaskState) -> int:
    """Logs a task's attempts. Returns how many of them were already logged."""
    rows = [(failure.at, failure.clues.tool or task.tool, failure.clues.signature) for failure in task.error_history]
    last = [(task.ended_at or datetime.now(UTC), task.tool, None)] if task.status == "succeeded" else []
    numbered = [(run_id, task.id, n, at.isoformat(), *rest) for n, (at, *rest) in enumerate([*rows, *last])]
    added = db.executemany("INSERT OR IGNORE INTO executions VALUES (?, ?, ?, ?, ?, ?)", numbered).rowcount
    return len(numbered) - added


def record(db: sqlite3.Connection, step: str, event: Correction) -> None:
    """Logs an event. `step` identifies it within its task, and logging the same step again replaces it."""
    keys = (event.run_id, event.task_id or "", step, event.at.isoformat(), event.error_type)
    row = (*keys, event.strategy, event.status, event.model_dump_json())
    db.execute("INSERT OR REPLACE INTO corrections VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)


def corrections_of(run_id: str, task: TaskState) -> Iterator[tuple[str, Correction]]:
    if not task.error_history and not task.provided:
        return
    ending = previews.result_text(task) if task.status == "succeeded" else task.error or ""
    outcome = redact(one_line(f"{task.status}: {ending}")).removesuffix(":")
    shared = {"run_id": run_id, "task_id": task.id, "intent": redact(previews.goal_of(task)), "outcome": outcome}
    if task.provided:
        install = {"error": f"No module named {', '.join(map(repr, task.provided))}", "packages": task.installed}
        status = "success" if task.status == "succeeded" else "partial"
        how = {"source": "python", "error_type": "ModuleNotFoundError", "strategy": "install", "status": status}
        yield "install", Correction.model_validate(shared | install | how | {"at": task.started_at})
    for number, failure in enumerate(task.error_history):
        source = "model" if failure.source == "model" else failure.clues.tool or task.tool
        error = {"at": failure.at, "error": redact(one_line(failure.message, 300)), "error_type": failure.type}
        how = {"source": source, "status": status_of(task, failure)}
        yield str(number), Correction.model_validate(shared | error | how | {"strategy": failure.strategy})


def status_of(task: TaskState, failure: FailureState) -> CorrectionStatus:
    """How the attempt after this failure went."""
    later = task.error_history[task.error_history.index(failure) + 1 :]
    following = next((other for other in later if other.source == failure.source), None)
    if following is None:
        return "success" if task.status == "succeeded" or (later and failure.source == "model") else "failed"
    return "failed" if following.clues.signature == failure.clues.signature else "partial"


def _stats(db: sqlite3.Connection) -> CorrectionStats:
    counts = dict(db.execute("SELECT status, count(*) FROM corrections GROUP BY status"))
    by_model = "SELECT count(*), total(status = 'success') FROM corrections WHERE strategy IN ('model', 'afresh')"
    repairs, fixed = db.execute(by_model).fetchone()
    per_task = "SELECT count(strategy) AS n FROM corrections WHERE step != 'install' GROUP BY run_id, task_id"
    installs = "SELECT DISTINCT value FROM corrections, json_each(data, '$.packages') WHERE step = 'install' ORDER BY 1"
    daily = "SELECT date(at), count(*), sum(status = 'success') FROM corrections GROUP BY 1 ORDER BY 1 DESC LIMIT 30"
    days = [CorrectionDay(day=day, total=errors, success=healed) for day, errors, healed in db.execute(daily)]
    total = sum(counts.values())
    return CorrectionStats(
        total=total,
        **{status: counts.get(status, 0) for status in ("success", "partial", "failed")},
        success_rate=round(counts.get("success", 0) / (total or 1), 3),
        average_retries=round(db.execute(f"SELECT avg(n) FROM ({per_task})").fetchone()[0] or 0, 2),
        model_repairs=repairs,
        model_fix_rate=round(fixed / (repairs or 1), 3),
        packages_installed=[package for (package,) in db.execute(installs)],
        executions=db.execute("SELECT count(*) FROM executions").fetchone()[0],
        by_day=days[::-1],
    )


def _patterns(db: sqlite3.Connection) -> list[ErrorPattern]:
    query = """SELECT error_type, count(*), sum(status = 'success'), max(at) FROM corrections
        GROUP BY error_type ORDER BY 2 DESC, 4 DESC LIMIT ?"""
    rows = db.execute(query, (_MOST_PATTERNS,))
    return [ErrorPattern(**dict(zip(ErrorPattern.model_fields, row, strict=True))) for row in rows]
