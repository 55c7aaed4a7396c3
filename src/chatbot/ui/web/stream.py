"""A session's work as server-sent events. Each is the whole state, and the last has `is_over`."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable

from fastapi.responses import StreamingResponse

from chatbot.ui.web.progress import WorkProgress
from chatbot.ui.web.views import View

_LOOK_EVERY = 0.1
_LOOKS_BETWEEN_SIGNS_OF_LIFE = 150
_IDLE: View = {"is_over": True, "run_id": None, "phase": None, "prompt": None, "problem": None, "tasks": []}


def stream_of(watch: WorkProgress | None, shape: Callable[[View], View] = dict) -> StreamingResponse:
    async def states() -> AsyncIterator[str]:
        version, looks = -1, 0
        while True:
            if watch is None or watch.version != version:
                version, state = (watch.version, await asyncio.to_thread(watch.state)) if watch else (0, _IDLE)
                yield f"data: {json.dumps(shape(state))}\n\n"
                if state["is_over"]:
                    return
            elif (looks := looks + 1) % _LOOKS_BETWEEN_SIGNS_OF_LIFE == 0:
                yield ":\n\n"
            await asyncio.sleep(_LOOK_EVERY)

    return StreamingResponse(states(), media_type="text/event-stream")


def for_programs(state: View) -> View:
    return {name: state[name] for name in _IDLE} | {
        "tasks": [{"id": t["id"], "status": t["status"]} for t in state["tasks"]]
    }
