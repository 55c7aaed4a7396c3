"""The routes. All but those of `page` are public, and are described by /openapi.json."""

import secrets
from typing import Annotated

from fastapi import Depends, Path, Request
from pydantic import BaseModel, ConfigDict, Field, field_validator

from chatbot.text import well_formed
from chatbot.web.desk import Desk
from chatbot.web.sessions import SESSION_ID, SessionId


def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


def new_session_id() -> str:
    return secrets.token_hex(6)


TheDesk = Annotated[Desk, Depends(_desk)]
InPath = Annotated[str, Path(pattern=SESSION_ID)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @field_validator("*")
    @classmethod
    def _well_formed(cls, value: object) -> object:
        return well_formed(value) if isinstance(value, str) else value


class InSession(Body):
    session_id: SessionId = Field(default_factory=new_session_id, description="Any id; by default a new one.")
