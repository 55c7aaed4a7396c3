"""Routes for a conversation's files, and for the files that runs have made."""

from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, UploadFile
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from chatbot.common.config import load_settings
from chatbot.models import Preview, Run
from chatbot.ui.web.advice import doubted_settings
from chatbot.ui.web.routes import AS_DOWNLOAD, Body, InPath, TheWorker, new_session_id
from chatbot.ui.web.sessions import SESSION_ID
from chatbot.ui.web.views import preview_view

router = APIRouter(tags=["files"])


class Attached(BaseModel):
    session_id: str
    filename: str
    preview: Preview
    doubted_settings: list[str] = Field(description="The settings for reading it that had to be guessed.")


class Reading(Body):
    """How files are read, as the options of the same names say. A field that is left out stays as it is."""

    date_order: Literal["auto", "dmy", "mdy"] = "auto"
    decimal: Literal["auto", "point", "comma"] = "auto"
    encoding: str | None = None
    header_row: int | None = None


class Removed(BaseModel):
    removed: list[str]


@router.post("/upload-csv")
def upload_csv(
    file: UploadFile, worker: TheWorker, session_id: Annotated[str | None, Form(pattern=SESSION_ID)] = None
) -> Attached:
    """Attaches a table or a document to a conversation, in place of any of that name, and says how it is read."""
    session_id = session_id or new_session_id()
    with worker.reader(worker.sessions.get(session_id)) as bot:
        name, preview = worker.sessions.upload(session_id, file.filename or "", file.file, bot.preview)
    shown, doubted = preview_view(preview, name), doubted_settings(*preview.notes)
    return Attached(session_id=session_id, filename=name, preview=shown, doubted_settings=doubted)


@router.post("/sessions/{session_id}/clear-csv")
def clear_csv(session_id: InPath, worker: TheWorker, filename: str | None = None) -> Removed:
    """Removes one of a conversation's files; by default all."""
    return Removed(removed=worker.sessions.remove(session_id, filename))


@router.post("/sessions/{session_id}/reading")
def set_reading(session_id: InPath, body: Reading, worker: TheWorker) -> Reading:
    """Changes how all of a conversation's files are read from now on, and gives the whole setting."""
    changes = body.model_dump(exclude_unset=True)
    load_settings(changes)  # It names what is wrong with a value.
    with worker.sessions.changing(session_id) as session:
        session.reading |= changes
    return Reading(**worker.reading(session))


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
    return FileResponse(path, headers=AS_DOWNLOAD, media_type="application/octet-stream", filename=path.name)


def _artifact(run: Run, task: int, file: int) -> Path | None:
    paths = (Path(path) for found in run.tasks[task : task + 1] for path in found.artifacts[file : file + 1])
    return next(filter(Path.is_file, paths), None)
