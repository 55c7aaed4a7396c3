"""Routes for the editor. None runs anything."""

import ast
import asyncio
from datetime import UTC, datetime
from pathlib import Path

from fastapi import APIRouter, UploadFile
from pydantic import BaseModel, Field

from chatbot.api.chatbot import Chatbot
from chatbot.common import temporary
from chatbot.common.errors import UsageError
from chatbot.common.source import imported_modules, text_of, tree_of
from chatbot.common.text import one_line
from chatbot.data.readers.plain import read_text
from chatbot.ui.web.routes import Body, InSession, TheWorker
from chatbot.ui.web.sessions import Generated, plain_name
from chatbot.ui.web.worker import Work, Worker

router = APIRouter(tags=["code"])
_MAY_REPEAT_OR_SKIP = (ast.For, ast.While, ast.If, ast.Try, ast.Match, ast.FunctionDef, ast.ClassDef, ast.Lambda)


class Prompt(InSession):
    prompt: str
    for_ray: bool = Field(default=False, description="A program that uses Ray itself, to be run as a Ray job.")


class Written(BaseModel):
    session_id: str
    code: str


class Source(Body):
    code: str


class Analysis(BaseModel):
    needs_input: bool = False
    prompts: list[str] = Field(default=[], description="The prompt of each call of input().")
    in_order: bool = Field(default=True, description="Whether each call happens once, in that order.")
    imports: list[str] = []
    syntax_error: str | None = None


class Uploaded(BaseModel):
    filename: str
    content: str


@router.post("/generate")
async def generate(body: Prompt, worker: TheWorker) -> Written:
    """Has the model write a script, with the session's files in view."""
    return await written(body, worker, has_page=False)


async def written(body: Prompt, worker: Worker, *, has_page: bool) -> Written:
    def act(bot: Chatbot) -> Written:
        code = bot.write(body.prompt, worker.files(worker.sessions.get(body.session_id)).values(), for_ray=body.for_ray)
        with worker.sessions.changing(body.session_id) as session:
            session.generated.append(Generated(at=datetime.now(UTC), prompt=body.prompt, code=code))
            session.title = session.title or one_line(body.prompt, 80)
        return Written(session_id=body.session_id, code=code)

    return await asyncio.wrap_future(worker.start(body.session_id, Work("writing", "", act), has_page=has_page)[1])


@router.post("/analyze")
def analyze(body: Source) -> Analysis:
    """Says what input and imports a script needs."""
    try:
        tree = tree_of(body.code)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return Analysis(syntax_error=str(error).replace("<unknown>, ", "") or "It is nested too deeply.")
    calls = sorted(_inputs(tree), key=lambda call: (call.end_lineno, call.end_col_offset))
    unsure = [node for node in ast.walk(tree) if isinstance(node, _MAY_REPEAT_OR_SKIP) or _is_conditional(node)]
    return Analysis(
        needs_input=bool(calls),
        prompts=[one_line(_prompt_of(call, body.code)) for call in calls],
        in_order=not any(map(_inputs, unsure)),
        imports=list(imported_modules(body.code)),
    )


@router.post("/upload")
def upload(file: UploadFile) -> Uploaded:
    """Gives the text of a .py or .txt file, in whatever encoding it was saved."""
    name = plain_name(file.filename or "")
    if Path(name).suffix.lower() not in (".py", ".txt"):
        raise UsageError(f"{name} is not a .py or .txt file. Attach data to the conversation instead.")
    with temporary.folder() as folder:
        path = Path(folder, name)
        path.write_bytes(file.file.read())
        try:
            return Uploaded(filename=name, content=read_text(path))
        except UsageError as error:
            raise UsageError(str(error).replace(str(path), name)) from error


def _inputs(tree: ast.AST) -> list[ast.Call]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "input"]


def _is_conditional(node: ast.AST) -> bool:
    return isinstance(node, ast.IfExp | ast.BoolOp) or hasattr(node, "generators")


def _prompt_of(call: ast.Call, code: str) -> str:
    if not call.args:
        return f"Line {call.lineno}"
    first = call.args[0]
    return str(first.value) if isinstance(first, ast.Constant) else text_of(code, first)
