"""Routes that look things up. They give what the same commands print with --json."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from chatbot.models import Cluster, CorrectionReport, DeadLetter, Lesson, Run, RunSummary
from chatbot.ui.web.routes import InPath, TheWorker
from chatbot.ui.web.routes.starting import output_of
from chatbot.ui.web.sessions import Generated, SessionId

router = APIRouter(tags=["records"])
_Limit = Annotated[int, Query(ge=1, le=100_000)]


class Execution(BaseModel):
    at: datetime
    success: bool
    code: str | None
    output: str
    run: Run


class History(BaseModel):
    session_id: str
    files: list[str]
    executions: list[Execution]
    generated: list[Generated]


@router.get("/history/{session_id}")
def history(session_id: InPath, worker: TheWorker) -> History:
    """A session's runs, and the scripts that were generated in it, oldest first."""
    session = worker.sessions.get(session_id)
    executions = [
        Execution(
            at=run.started_at,
            success=run.status == "succeeded",
            code="\n\n".join(
                task.final_code for task in run.tasks if task.final_code and not (task.reused_from or task.checks)
            )
            or None,
            output=output_of(run),
            run=run,
        )
        for run in worker.runs([entry.run_id for entry in session.entries])
    ]
    return History(session_id=session_id, files=session.files, executions=executions, generated=session.generated)


@router.delete("/sessions/{session_id}", status_code=204)
def delete_session(session_id: InPath, worker: TheWorker) -> None:
    """Deletes a conversation and its uploads. Its runs stay in the history until they are pruned."""
    worker.check_idle(session_id)
    worker.sessions.delete(session_id)


@router.get("/runs")
def runs(
    worker: TheWorker, limit: _Limit = 50, search: str = "", session_id: SessionId | None = None
) -> list[RunSummary]:
    """A session's runs or all runs, the terminal's too, newest first.

    Each word of `search` must be in a run's question, answer, name, id or the names of its files.
    """
    if session_id is None:
        return worker.bot.history(limit, search=search)
    own = {entry.run_id for entry in worker.sessions.get(session_id).entries}
    return [run for run in worker.bot.history(search=search) if run.run_id in own][:limit]


@router.get("/runs/{run_id}")
def run(run_id: str, worker: TheWorker) -> Run:
    return worker.bot.show(run_id)


@router.get("/dead-letters")
def dead_letters(worker: TheWorker) -> list[DeadLetter]:
    return worker.bot.dead_letters()


@router.post("/runs/{run_id}/drop")
def drop(run_id: str, worker: TheWorker, task_id: str | None = None) -> Run:
    """Takes a run's dead letters, or one of them, off the queue."""
    return worker.bot.drop(run_id, task_id)


@router.get("/corrections")
def corrections(worker: TheWorker, limit: _Limit = 50) -> CorrectionReport:
    return worker.bot.corrections(limit)


@router.get("/lessons")
def lessons(worker: TheWorker) -> list[Lesson]:
    return worker.bot.lessons()


@router.delete("/lessons/{lesson_id}")
def forget(lesson_id: int, worker: TheWorker) -> list[Lesson]:
    """Deletes a lesson with the fixes that it holds, and gives what was deleted."""
    return worker.bot.forget([lesson_id])


@router.get("/ray/status")
def ray_status(worker: TheWorker) -> Cluster:
    return worker.bot.cluster()
