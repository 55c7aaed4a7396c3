"""Routes that start, follow and stop runs."""

import asyncio
from collections.abc import Callable
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import Field

from chatbot.api.chatbot import Chatbot
from chatbot.api.conversation import Conversation, answer_again
from chatbot.api.validation import checked_question
from chatbot.common.errors import UsageError
from chatbot.models import Run
from chatbot.ui.web.routes import Body, InPath, TheWorker
from chatbot.ui.web.routes.starting import Started, Starting, started
from chatbot.ui.web.stream import for_programs, stream_of
from chatbot.ui.web.worker import Work, Worker

router = APIRouter(tags=["running"])


class Question(Starting):
    question: str
    runner: Literal["threads", "ray"] | None = None


class Code(Starting):
    code: str = Field(min_length=1)
    runner: Literal["threads", "ray", "ray_job"] | None = Field(
        default=None, description="A Ray job is put to the user first."
    )
    inputs: list[str] = Field(default=[], description="A line for each call of input().")
    run_id: str | None = Field(default=None, description="Does that run again, with this code for the task `task_id`.")
    task_id: str | None = None


class Retry(Starting):
    task_id: str | None = Field(default=None, description="By default, all of the run's dead letters.")


class Answer(Body):
    prompt_id: int
    text: str | None = Field(description='A line for input(), "yes" to agree, or null for neither.')


@router.post("/ask")
async def ask(body: Question, worker: TheWorker) -> Started:
    """Asks the next question of a conversation, with its files."""
    question = checked_question(body.question)

    def act(bot: Chatbot) -> Run:
        session = worker.sessions.get(body.session_id)
        return worker.conversation(bot, session).ask(question, worker.sessions.uploads(session).values())

    return await started(worker, body, Work("turn", question, act), body.runner)


@router.post("/execute")
async def execute(body: Code, worker: TheWorker) -> Started:
    """Runs a script with the session's files, in the sandbox, and heals it if it fails."""
    is_job, session = body.runner == "ray_job", worker.sessions.get(body.session_id)
    if body.inputs and (body.runner or worker.settings.runner) != "threads":
        raise UsageError("A script on Ray cannot call input(). Run it on threads, or write the values into it.")
    if body.task_id and not body.run_id:
        raise UsageError("A task_id needs the run_id that it belongs to.")
    edited = body.run_id and (await asyncio.to_thread(worker.bot.show, body.run_id)).run_id
    if is_job and edited:
        raise UsageError("A task of a run cannot become a Ray job.")

    def act(bot: Chatbot) -> Run:
        session = worker.sessions.get(body.session_id)  # With any upload that was still being read.
        if edited:
            return worker.conversation_at(bot, session, edited).edit(body.code, body.task_id)
        task = {"id": "job" if is_job else "script", "tool": "ray_job" if is_job else "python", "code": body.code}
        return bot.run({"tasks": [task]}, worker.files(session).values())

    # Later turns were answered from an earlier one as it was, so only the last can be replaced.
    replaced = edited if edited in session.turns[-1:] else None
    is_anothers = bool(edited) and session.entry(edited) is None
    work = Work("turn" if replaced else "script", "", act, replaced, body.inputs, is_anothers)
    return await started(worker, body, work, None if is_job else body.runner)


@router.post("/runs/{run_id}/resume")
async def resume(run_id: str, worker: TheWorker, body: Starting | None = None) -> Started:
    """Continues a run that was stopped. If it is the session's, whose files have changed, a new run takes its place."""
    return await _finished(worker, body or Starting(), run_id, lambda bot: bot.resume(run_id), Conversation.resume)


@router.post("/runs/{run_id}/retry")
async def retry(run_id: str, worker: TheWorker, body: Retry | None = None) -> Started:
    """Gives dead letters new attempts, and completes the run; on the session's files, as `resume` does."""
    wanted = body or Retry()
    task_id = wanted.task_id
    return await _finished(worker, wanted, run_id, lambda bot: bot.retry(run_id, task_id), lambda to: to.retry(task_id))


@router.post("/runs/{run_id}/refresh")
async def refresh(run_id: str, body: Starting, worker: TheWorker) -> Started:
    """Does one of the session's runs anew, since its files, or the way in which they are read, have changed."""

    def refuse(bot: Chatbot) -> Run:
        raise UsageError(f"Run {run_id} is not one of this session's.")

    return await _finished(worker, body, run_id, refuse, answer_again)


@router.post("/sessions/{session_id}/stop", status_code=204)
def stop(session_id: InPath, worker: TheWorker) -> None:
    """Stops the session's run, which can then be resumed."""
    if watch := worker.progress_of(session_id):
        watch.cancel.cancel()


@router.post("/sessions/{session_id}/reply", status_code=204)
def reply(session_id: InPath, body: Answer, worker: TheWorker) -> None:
    """Answers the `prompt` of the latest event."""
    watch = worker.progress_of(session_id)
    if watch is None:
        raise UsageError("Nothing is waiting for a reply.")
    watch.answer(body.prompt_id, body.text)


@router.get("/sessions/{session_id}/events", response_class=StreamingResponse)
def events(session_id: InPath, worker: TheWorker) -> StreamingResponse:
    """Server-sent events, each with `run_id`, `phase`, `prompt`, `problem`, and the `id` and `status` of its `tasks`.

    The last has `is_over`. If nothing is under way, it is the only one.
    """
    return stream_of(worker.progress_of(session_id), for_programs)


async def _finished(
    worker: Worker,
    body: Starting,
    run_id: str,
    as_stored: Callable[[Chatbot], Run],
    in_session: Callable[[Conversation], Run],
) -> Started:
    """Goes on with a run: with the session's files if it is the session's, and otherwise with its own copies."""
    session = worker.sessions.get(body.session_id)
    run_id = (await asyncio.to_thread(worker.bot.show, run_id)).run_id
    if session.entry(run_id) is None:
        return await started(worker, body, Work("again", "", as_stored, is_anothers=True))
    work = Work("again", "", lambda bot: in_session(worker.conversation_at(bot, session, run_id)), run_id)
    return await started(worker, body, work)
