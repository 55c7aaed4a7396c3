"""The routes. All but those under /page are public, and are described by /openapi.json."""

import secrets
from typing import Annotated

from fastapi import Depends, Path, Request
from pydantic import BaseModel, ConfigDict, Field, field_validator

from chatbot.common.text import well_formed
from chatbot.ui.web.sessions import SESSION_ID, SessionId
from chatbot.ui.web.worker import Worker

AS_DOWNLOAD = {"content-security-policy": "sandbox; default-src 'none'"}
"""The headers of a file that holds the user's data or a script's output, which must never run as a page of ours."""


def _worker(request: Request) -> Worker:
    worker: Worker = request.app.state.worker
    return worker


def new_session_id() -> str:
    return secrets.token_hex(6)


TheWorker = Annotated[Worker, Depends(_worker)]
InPath = Annotated[str, Path(pattern=SESSION_ID)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @field_validator("*")
    @classmethod
    def _well_formed(cls, value: object) -> object:
        return well_formed(value) if isinstance(value, str) else value


class InSession(Body):
    session_id: SessionId = Field(default_factory=new_session_id, description="Any id; by default a new one.")
