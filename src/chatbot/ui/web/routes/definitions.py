"""The user's standing definitions."""

from fastapi import APIRouter
from pydantic import BaseModel

from chatbot.ui.web.routes import TheWorker

router = APIRouter()


class Definition(BaseModel):
    text: str


@router.get("/definitions")
def definitions(worker: TheWorker) -> list[str]:
    """Those of ASK.md, in the settings folder and in the server's working folder."""
    return worker.bot.definitions()


@router.post("/definitions")
def remember(body: Definition, worker: TheWorker) -> list[str]:
    """Adds one to the working folder's ASK.md, and gives them all."""
    return worker.bot.remember(body.text)


@router.put("/definitions")
def set_definitions(body: list[str], worker: TheWorker) -> list[str]:
    """Makes these the definitions. Each is changed in, or removed from, the ASK.md that holds it."""
    return worker.bot.set_definitions(body)
