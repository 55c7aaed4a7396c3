"""What only our own page asks for. These routes may change."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from chatbot.api.export.attempts import STRATEGIES
from chatbot.common.errors import UsageError
from chatbot.common.tabular import tables_in
from chatbot.common.text import as_text, one_line
from chatbot.models import Preview
from chatbot.ui.web.guard import LARGEST_TEXT
from chatbot.ui.web.routes import InPath, TheWorker, new_session_id
from chatbot.ui.web.routes.code import Prompt, Written, written
from chatbot.ui.web.sessions import Entry
from chatbot.ui.web.stream import stream_of
from chatbot.ui.web.views import View, preview_view, run_view

router = APIRouter(prefix="/page", include_in_schema=False)
_MOST_SESSIONS, _TURNS_AT_FIRST = 100, 20


@router.get("/start")
def start(worker: TheWorker) -> View:
    sessions = [s for s in worker.sessions.all() if s.title or s.files][:_MOST_SESSIONS]
    return {
        "sessions": [{"id": s.session_id, "title": s.title or s.files[0]} for s in sessions],
        "runner": worker.settings.runner,
        "largest_upload": worker.settings.max_upload_mb * 10**6,
        "largest_text": LARGEST_TEXT,
        "strategies": STRATEGIES,
    }


@router.get("/sessions/{session_id}")
def session(session_id: InPath, worker: TheWorker, turns: Annotated[int, Query(ge=1)] = _TURNS_AT_FIRST) -> View:
    """A session, with only its last `turns`, so that a long one opens as quickly as a short one."""
    watch = worker.progress_of(session_id)
    live = watch and watch.state()  # First, so that a run which ends meanwhile is still followed to its end.
    stored = worker.sessions.get(session_id)
    latest = worker.runs([entry.run_id for entry in stored.entries if entry.kind == "script"][-1:])
    return {
        "turns": [run_view(run) for run in worker.runs(stored.turns[-turns:])],
        "earlier_turns": max(len(stored.turns) - turns, 0),
        "script": run_view(latest[0]) if latest else None,
        "run_ids": [entry.run_id for entry in stored.entries],
        "replaced": {entry.run_id: entry.replaced_by for entry in stored.entries if entry.replaced_by},
        "generated": stored.generated[-1] if stored.generated else None,
        "files": stored.files,
        "live": live,
    }


@router.get("/sessions/{session_id}/preview")
def preview(session_id: InPath, filename: str, worker: TheWorker, sheet: str | None = None) -> Preview:
    files = worker.files(worker.sessions.get(session_id))
    if filename not in files:
        raise UsageError(f"{filename} is not attached.")
    return preview_view(worker.bot.preview(files[filename], sheet), filename)


@router.get("/sessions/{session_id}/events")
def events(session_id: InPath, worker: TheWorker) -> Response:
    return stream_of(worker.progress_of(session_id))


@router.post("/generate")
async def generate(body: Prompt, worker: TheWorker) -> Written:
    return await written(body, worker, has_page=True)


@router.get("/runs/{run_id}")
def run(run_id: str, worker: TheWorker) -> View:
    return run_view(worker.bot.show(run_id))


@router.get("/runs/{run_id}/tasks/{place}/result")
def result(run_id: str, place: int, worker: TheWorker) -> Response:
    """In full: a table as CSV, and anything else as text."""
    value: Any = next((task.result for task in worker.bot.show(run_id).tasks[place : place + 1]), None)
    text = "\n".join(table.as_csv() for table in tables_in(value)) or as_text(value)
    return Response(text.encode(errors="replace"), media_type="application/octet-stream")


@router.post("/runs/{run_id}/follow")
def follow(run_id: str, worker: TheWorker) -> View:
    """A new session that goes on from any run."""
    conversation = worker.bot.conversation(run_id)
    with worker.sessions.changing(new_session_id()) as new:
        turns = conversation.history()
        new.entries = [Entry(run_id=turn.run_id, kind="turn") for turn in turns]
        new.title, new.files = one_line(turns[0].question or turns[0].title or "A script", 80), list(conversation.files)
    return {"session_id": new.session_id}
