"""Routes for a conversation's files, and for the files that runs have made."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, UploadFile
from fastapi.responses import FileResponse
from pydantic import BaseModel

from chatbot.models import Preview, Run
from chatbot.ui.web.routes import InPath, TheWorker, new_session_id
from chatbot.ui.web.sessions import SESSION_ID
from chatbot.ui.web.views import preview_view

router = APIRouter(tags=["files"])


class Attached(BaseModel):
    session_id: str
    filename: str
    preview: Preview


class Removed(BaseModel):
    removed: list[str]


@router.post("/upload-csv")
def upload_csv(
    file: UploadFile, worker: TheWorker, session_id: Annotated[str | None, Form(pattern=SESSION_ID)] = None
) -> Attached:
    """Attaches a table or a document to a conversation, in place of any of that name, and says how it is read."""
    session_id = session_id or new_session_id()
    name, preview = worker.sessions.upload(session_id, file.filename or "", file.file, worker.bot.preview)
    return Attached(session_id=session_id, filename=name, preview=preview_view(preview, name))


@router.post("/sessions/{session_id}/clear-csv")
def clear_csv(session_id: InPath, worker: TheWorker, filename: str | None = None) -> Removed:
    """Removes one of a conversation's files; by default all."""
    return Removed(removed=worker.sessions.remove(session_id, filename))


@router.get("/runs/{run_id}/tasks/{task}/files/{file}", response_class=FileResponse)
def download(run_id: str, task: int, file: int, worker: TheWorker) -> FileResponse:
    """One of a task's `artifacts`; both count from 0. It comes as a download, never as a page."""
    run = worker.bot.show(run_id)
    path = _artifact(run, task, file)
    if path is None and not run.resumable:
        path = _artifact(
            worker.bot.resume(run.run_id), task, file
        )  # For a finished run, that only puts its files back.
    if path is None:
        raise HTTPException(404, "There is no such file." + " Resuming the run may bring it back." * run.resumable)
    headers = {"content-security-policy": "sandbox; default-src 'none'"}
    return FileResponse(path, headers=headers, media_type="application/octet-stream", filename=path.name)


def _artifact(run: Run, task: int, file: int) -> Path | None:
    paths = (Path(path) for found in run.tasks[task : task + 1] for path in found.artifacts[file : file + 1])
    return next(filter(Path.is_file, paths), None)
