"""What the routes that start a run have in common: their request, their reply, and waiting for the run."""

import asyncio
from typing import Any

from pydantic import BaseModel, Field

from chatbot.common.text import as_text
from chatbot.models import Run
from chatbot.ui.web.routes import InSession
from chatbot.ui.web.worker import Work, Worker


class Starting(InSession):
    wait: bool = Field(
        default=True, description="If false, it returns once the run has begun, and the session's events tell the rest."
    )


class Started(BaseModel):
    """Only the ids are filled in unless it was waited for."""

    session_id: str
    run_id: str
    success: bool | None = None
    output: str | None = Field(
        default=None, description="The answer; or what the last task printed and gave, or its error."
    )
    run: Run | None = None


async def started(worker: Worker, body: Starting, work: Work[Run], runner: str | None = None) -> Started:
    """Starts the work. Even without `wait`, an error that keeps the run from starting is returned by this request."""
    begun, outcome = worker.start(body.session_id, work, runner, has_page=not body.wait)
    ended = asyncio.wrap_future(outcome)
    if not body.wait:
        either: list[asyncio.Future[Any]] = [asyncio.wrap_future(begun), ended]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if begun.done():
            ended.cancel()  # This cancels only the wait, not the run.
            return Started(session_id=body.session_id, run_id=begun.result())
    run = await ended
    success = run.status == "succeeded"
    return Started(session_id=body.session_id, run_id=run.run_id, success=success, output=output_of(run), run=run)


def output_of(run: Run) -> str:
    if run.answer is not None or not run.tasks:
        return as_text(run.answer if run.answer is not None else run.error or "")
    last = [task for task in run.tasks if not task.checks][-1]
    result = "" if last.result is None else as_text(last.result)
    ending = last.error or run.error or ("" if result == last.stdout.strip() else result)
    return "\n".join(filter(None, [last.stdout.rstrip(), ending]))
