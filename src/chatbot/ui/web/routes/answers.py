"""Routes that hand an answer on: exporting it, naming it, and running it again on new files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from chatbot.api.chatbot import Chatbot
from chatbot.api.export.formats import FORMATS, export_format
from chatbot.common.errors import UsageError
from chatbot.models import Run, RunSummary
from chatbot.ui.web.routes import AS_DOWNLOAD, Body, TheWorker
from chatbot.ui.web.routes.starting import Started, Starting, started
from chatbot.ui.web.worker import Kind, Work

router = APIRouter(tags=["answers"])
_Format = Annotated[str, Query(description=f"One of {', '.join(one.name for one in FORMATS)}; or its extension.")]


class Name(Body):
    name: str


class Rerun(Starting):
    files: list[str] | None = Field(
        default=None,
        description="The session's uploads to use, each as UPLOAD or as OLD=UPLOAD. By default, all that are new.",
    )
    only_uploads: bool = Field(
        default=False, description="For a run over a set of files: the session's uploads are the whole new set."
    )
    fresh: bool = False
    with_model: bool = False
    accept_changes: bool = False


@router.get("/runs/{run_id}/export", response_class=Response)
def export(run_id: str, worker: TheWorker, format: _Format = "html", task_id: str | None = None) -> Response:
    """A run as a file, as `ask show` and `/save` write it. A script is that of `task_id`, or else the last."""
    chosen, run_id = export_format(format), worker.bot.show(run_id).run_id
    content = chosen.write(worker.bot, run_id, task_id).encode(errors="replace")
    name = {"content-disposition": f'attachment; filename="ask-{run_id}.{chosen.extension}"'}
    return Response(content, headers=AS_DOWNLOAD | name, media_type=chosen.media_type)


@router.post("/runs/{run_id}/name")
def name(run_id: str, body: Name, worker: TheWorker) -> RunSummary:
    """Names a run. The name can be given in place of its id, and keeps it from being pruned."""
    return worker.bot.name(body.name, run_id)


@router.post("/runs/{run_id}/rerun")
async def rerun(run_id: str, worker: TheWorker, body: Rerun | None = None) -> Started:
    """Runs a run's final scripts again, as `ask rerun` does. In a session with no turn yet, it becomes the first."""
    wanted = body or Rerun()

    def act(bot: Chatbot) -> Run:
        uploads = worker.sessions.uploads(worker.sessions.get(wanted.session_id))
        files = _files_for(wanted, uploads, bot.conversation(run_id).files)
        return bot.rerun(run_id, files, **wanted.model_dump(include={"fresh", "with_model", "accept_changes"}))

    kind: Kind = "script" if worker.sessions.get(wanted.session_id).turns else "turn"
    return await started(worker, wanted, Work(kind, "", act))


def _files_for(wanted: Rerun, uploads: Mapping[str, Path], earlier: Mapping[str, Path]) -> list[str]:
    """The files as `ask rerun -f` takes them. Only uploads can be named, and no other path of this machine."""
    if wanted.only_uploads:
        if wanted.files is not None or not uploads:
            raise UsageError("only_uploads needs a session with uploads, and no `files`.")
        return list({str(path.parent) for path in uploads.values()})
    if wanted.files is None:
        read = {path.resolve() for path in earlier.values()}
        return [str(path) for path in uploads.values() if path.resolve() not in read]
    return [_file(given, uploads) for given in wanted.files]


def _file(given: str, uploads: Mapping[str, Path]) -> str:
    if given in uploads:
        return str(uploads[given])
    old, _, upload = given.partition("=")
    if upload not in uploads:
        raise UsageError(f"{upload or given} has not been uploaded to this session.")
    return f"{old}={uploads[upload]}"
