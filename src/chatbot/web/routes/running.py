"""Routes that start, follow and stop runs."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from chatbot.api import Chatbot
from chatbot.errors import UsageError
from chatbot.intake import checked_question
from chatbot.models import Run
from chatbot.text import as_text
from chatbot.web.desk import Desk, Work
from chatbot.web.routes import Body, InPath, InSession, TheDesk

router = APIRouter(tags=["running"])
_LOOK_EVERY = 0.1
_LOOKS_BETWEEN_SIGNS_OF_LIFE = 150


class Starting(InSession):
    wait: bool = Field(
        default=True, description="If false, it returns at once, and the session's events tell the rest."
    )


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


class Started(BaseModel):
    """Only `session_id` is filled in unless it was waited for."""

    session_id: str
    success: bool | None = None
    output: str | None = Field(
        default=None, description="The answer; or what the last task printed and gave, or its error."
    )
    run: Run | None = None


@router.post("/ask")
async def ask(body: Question, desk: TheDesk) -> Started:
    """Asks the next question of a conversation, with its files."""
    question = checked_question(body.question)

    def act(bot: Chatbot) -> Run:
        session = desk.sessions.get(body.session_id)
        return desk.conversation(bot, session).ask(question, desk.sessions.uploads(session).values())

    return await _started(desk, body, Work("turn", question, act), body.runner)


@router.post("/execute")
async def execute(body: Code, desk: TheDesk) -> Started:
    """Runs a script with the session's files, in the sandbox, and heals it if it fails."""
    is_job, session = body.runner == "ray_job", desk.sessions.get(body.session_id)
    if body.inputs and (body.runner or desk.settings.runner) != "threads":
        raise UsageError("A script on Ray cannot call input(). Run it on threads, or write the values into it.")
    if is_job and body.run_id:
        raise UsageError("A task of a run cannot become a Ray job.")

    def act(bot: Chatbot) -> Run:
        if body.run_id:
            return bot.conversation(body.run_id).edit(body.code, body.task_id)
        files = desk.conversation(bot, session).files | desk.sessions.uploads(session)
        task = {"id": "job" if is_job else "script", "tool": "ray_job" if is_job else "python", "code": body.code}
        return bot.run({"tasks": [task]}, files.values())

    kind: Literal["turn", "script"] = "turn" if body.run_id in session.turns[-1:] else "script"
    work = Work(kind, "" if kind == "turn" else "A script", act, body.run_id if kind == "turn" else None, body.inputs)
    return await _started(desk, body, work, None if is_job else body.runner)


@router.post("/runs/{run_id}/resume")
async def resume(run_id: str, desk: TheDesk, body: Starting | None = None) -> Started:
    """Continues a run that was stopped."""
    return await _started(desk, body or Starting(), Work(None, "", lambda bot: bot.resume(run_id)), None)


@router.post("/runs/{run_id}/retry")
async def retry(run_id: str, desk: TheDesk, body: Retry | None = None) -> Started:
    """Gives dead letters new attempts, and completes the run."""
    wanted = body or Retry()
    return await _started(desk, wanted, Work(None, "", lambda bot: bot.retry(run_id, wanted.task_id)), None)


@router.post("/sessions/{session_id}/stop", status_code=204)
def stop(session_id: InPath, desk: TheDesk) -> None:
    """Stops the session's run, which can then be resumed."""
    if watch := desk.watch_of(session_id):
        watch.cancel.cancel()


@router.post("/sessions/{session_id}/reply", status_code=204)
def reply(session_id: InPath, body: Answer, desk: TheDesk) -> None:
    """Answers the `prompt` of the latest event."""
    if (watch := desk.watch_of(session_id)) is None:
        raise UsageError("Nothing is waiting for a reply.")
    watch.answer(body.prompt_id, body.text)


@router.get("/sessions/{session_id}/events", response_class=StreamingResponse)
def events(session_id: InPath, desk: TheDesk) -> StreamingResponse:
    """Server-sent events. Each is the whole state, and the last has `is_over`.

    Programs may rely on `run_id`, `phase`, `prompt`, `problem`, and the `id` and `status` of each of its `tasks`.
    """
    watch = desk.watch_of(session_id)

    async def states() -> AsyncIterator[str]:
        version, looks = -1, 0
        while watch:
            if watch.version != version or watch.is_over:
                version, state = watch.version, await asyncio.to_thread(watch.state)
                yield f"data: {json.dumps(state)}\n\n"
                if state["is_over"]:
                    return
            elif (looks := looks + 1) % _LOOKS_BETWEEN_SIGNS_OF_LIFE == 0:
                yield ":\n\n"
            await asyncio.sleep(_LOOK_EVERY)
        yield 'data: {"is_over": true}\n\n'

    return StreamingResponse(states(), media_type="text/event-stream")


async def _started(desk: Desk, body: Starting, work: Work, runner: str | None) -> Started:
    outcome = desk.start(body.session_id, work, runner, has_page=not body.wait)
    if not body.wait:
        return Started(session_id=body.session_id)
    run = await asyncio.wrap_future(outcome)
    return Started(session_id=body.session_id, success=run.status == "succeeded", output=output_of(run), run=run)


def output_of(run: Run) -> str:
    if run.answer is not None or not run.tasks:
        return as_text(run.answer if run.answer is not None else run.error or "")
    last = run.tasks[-1]
    result = "" if last.result is None else as_text(last.result)
    ending = last.error or run.error or ("" if result == last.stdout.strip() else result)
    return "\n".join(filter(None, [last.stdout.rstrip(), ending]))
