"""What only our own page asks for. These routes may change."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from chatbot.api.chatbot import scripts_of_lessons
from chatbot.api.export.attempts import STRATEGIES
from chatbot.checkpoint.archive import Stored
from chatbot.common.errors import UsageError
from chatbot.ui.web.advice import doubted_settings
from chatbot.ui.web.guard import LARGEST_TEXT
from chatbot.ui.web.routes import InPath, TheWorker
from chatbot.ui.web.routes.code import Prompt, Written, written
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


@router.get("/version")
async def version(worker: TheWorker) -> str:
    """It differs whenever anything may have been changed through this server."""
    return worker.version


@router.get("/sessions/{session_id}")
def session(session_id: InPath, worker: TheWorker, turns: Annotated[int, Query(ge=1)] = _TURNS_AT_FIRST) -> View:
    """A session, with only its last `turns`, so that a long one opens as quickly as a short one."""
    # These come first, so that a change or the end of a run that happens meanwhile is still noticed.
    version, watch = worker.version, worker.progress_of(session_id)
    live = watch and watch.state()
    stored = worker.sessions.get(session_id)
    scripts = [entry.run_id for entry in stored.entries if entry.kind == "script"]

    def view(run: Stored) -> View:
        return run_view(run) | {"is_read_otherwise": run[0].reads_otherwise(stored.reading)}

    return {
        "turns": [view(run) for run in worker.stored(stored.turns[-turns:])],
        "earlier_turns": max(len(stored.turns) - turns, 0),
        "script": next(map(view, worker.stored(scripts[-1:])), None),
        "run_ids": [entry.run_id for entry in stored.entries],
        "script_ids": scripts,
        "replaced": {entry.run_id: entry.replaced_by for entry in stored.entries if entry.replaced_by},
        "generated": stored.generated[-1] if stored.generated else None,
        "files": stored.files,
        "reading": worker.reading(stored),
        "live": live,
        "version": version,
    }


@router.get("/sessions/{session_id}/preview")
def preview(session_id: InPath, filename: str, worker: TheWorker, sheet: str | None = None) -> View:
    session = worker.sessions.get(session_id)
    files = worker.files(session)
    if filename not in files:
        raise UsageError(f"{filename} is not attached.")
    with worker.reader(session) as bot:
        read = bot.preview(files[filename], sheet)
    return preview_view(read, filename).model_dump(mode="json") | {"doubted_settings": doubted_settings(*read.notes)}


@router.get("/sessions/{session_id}/events")
def events(session_id: InPath, worker: TheWorker) -> Response:
    return stream_of(worker.progress_of(session_id))


@router.post("/generate")
async def generate(body: Prompt, worker: TheWorker) -> Written:
    return await written(body, worker, has_page=True)


@router.get("/lessons")
def lessons(worker: TheWorker) -> list[View]:
    scripts = scripts_of_lessons(worker.bot)
    return [one.model_dump(mode="json") | {"scripts": scripts.get(one.id, [])} for one in worker.bot.lessons()]
