"""What only our own page asks about a run. These routes may change."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Response

from chatbot.api.chatbot import stored_run
from chatbot.api.export import html
from chatbot.api.export.items import with_named_items
from chatbot.common.source import load_patterns
from chatbot.common.tabular import Tabular
from chatbot.common.text import as_text, one_line
from chatbot.models import TaskRun
from chatbot.ui.web import layout, tables
from chatbot.ui.web.routes import TheWorker, new_session_id
from chatbot.ui.web.sessions import Entry
from chatbot.ui.web.views import View, run_view

router = APIRouter(prefix="/page/runs/{run_id}", include_in_schema=False)
_Place = Annotated[int, Path(ge=0)]


def _task(run_id: str, place: _Place, worker: TheWorker) -> TaskRun:
    tasks = with_named_items(stored_run(worker.bot, run_id)).tasks
    if place >= len(tasks):
        raise HTTPException(404, "There is no such task.")
    return tasks[place]


_Task = Annotated[TaskRun, Depends(_task)]


def _table(task: _Task, number: _Place) -> Tabular:
    found = tables.tables_of(task)
    if number >= len(found):
        raise HTTPException(404, "There is no such table.")
    return found[number]


_Table = Annotated[Tabular, Depends(_table)]


@router.get("")
def run(run_id: str, worker: TheWorker) -> View:
    return run_view(stored_run(worker.bot, run_id))


@router.get("/copy")
def copy(run_id: str, worker: TheWorker) -> View:
    text = layout.as_copied(with_named_items(stored_run(worker.bot, run_id)))
    return {"text": text, "html": html.markdown(text)}


@router.get("/files")
def files(run_id: str, worker: TheWorker) -> View:
    """The names of a run's files, and whether its scripts take them as a set, by a pattern."""
    head, tasks = stored_run(worker.bot, run_id)
    is_set = any((task.for_each and not task.source) or load_patterns(task.final_code or "") for task in tasks)
    return {"names": head.attachments, "is_set": is_set}


@router.get("/tasks/{place}/result")
def result(task: _Task) -> Response:
    return _download(as_text(task.result))


@router.get("/tasks/{place}/tables/{number}")
def sorted_table(table: _Table, sort: Annotated[int, Query(ge=0)], descending: bool = False) -> View:
    if sort >= len(table.names):
        raise HTTPException(404, "There is no such column.")
    return tables.table_view(tables.sorted_by(table, sort, descending=descending))


@router.get("/tasks/{place}/tables/{number}/csv")
def table_in_full(table: _Table) -> Response:
    return _download(tables.as_download(table))


@router.post("/follow")
def follow(run_id: str, worker: TheWorker) -> View:
    """A new session that goes on from any run, with its files, read as it read them."""
    conversation, (head, _) = worker.bot.conversation(run_id), stored_run(worker.bot, run_id)
    with worker.sessions.changing(new_session_id()) as new:
        turns = conversation.history()
        new.entries = [Entry(run_id=turn.run_id, kind="turn") for turn in turns]
        new.title = one_line(turns[0].question or turns[0].title or "A script", 80)
        new.files, new.reading = list(conversation.files), head.reading
    return {"session_id": new.session_id}


def _download(text: str) -> Response:
    return Response(text.encode(errors="replace"), media_type="application/octet-stream")
