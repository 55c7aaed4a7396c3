"""Puts the routes, the page and the guard together."""

import mimetypes
from collections.abc import AsyncIterator, Collection
from pathlib import Path

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from chatbot.agent.lessons.store import NoSuchLesson
from chatbot.checkpoint.archive import NoSuchRun
from chatbot.checkpoint.base import RunBusy
from chatbot.common.errors import ChatbotError, UsageError
from chatbot.common.redaction import redact
from chatbot.common.text import well_formed
from chatbot.ui.web.advice import without_flags
from chatbot.ui.web.guard import Guard
from chatbot.ui.web.routes import answers, code, definitions, files, page, page_runs, records, running
from chatbot.ui.web.worker import SessionBusy, Worker

_STATIC = Path(__file__).with_name("static")
_STATUSES = {NoSuchRun: 404, NoSuchLesson: 404, RunBusy: 409, SessionBusy: 409, UsageError: 400, ChatbotError: 503}


def create_app(worker: Worker, token: str, names: Collection[str]) -> ASGIApp:
    """Builds the web app. `names` are the host names that it answers to, besides localhost."""
    mimetypes.add_type("text/javascript", ".js")  # Some systems' tables disagree, and modules then do not load.
    # FastAPI's own pages of documentation load from a CDN.
    app = FastAPI(title="ask", version="1", docs_url=None, redoc_url=None)
    app.state.worker = worker
    # The guard checks the token. `HTTPBearer` only says so in the OpenAPI document.
    for_all = [Depends(HTTPBearer(auto_error=False)), Depends(_noting_changes)]
    for module in (running, answers, code, files, records, definitions, page, page_runs):
        app.include_router(module.router, dependencies=for_all)
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.get("/", include_in_schema=False)(lambda: FileResponse(_STATIC / "index.html"))
    app.exception_handler(ChatbotError)(_refusal)
    app.exception_handler(RequestValidationError)(_bad_request)
    return Guard(app, token, names, worker.settings.max_upload_mb * 10**6)


async def _noting_changes(request: Request) -> AsyncIterator[None]:
    yield
    if request.method != "GET":
        request.app.state.worker.note_change()


def _refusal(request: Request, error: ChatbotError) -> JSONResponse:
    status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return JSONResponse({"detail": well_formed(without_flags(redact(str(error))))}, status)


def _bad_request(request: Request, error: RequestValidationError) -> JSONResponse:
    problems = [f"{'.'.join(map(str, one['loc'][1:])) or one['loc'][0]}: {one['msg']}" for one in error.errors()]
    return JSONResponse({"detail": well_formed(f"Bad request. {'; '.join(problems)}.")}, 422)
