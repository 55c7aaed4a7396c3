"""The forms in which a stored run can be handed on."""

from collections.abc import Callable
from dataclasses import dataclass

from chatbot.api.chatbot import Chatbot, stored_run
from chatbot.api.export.documents import as_markdown, as_mermaid
from chatbot.api.export.items import with_named_items
from chatbot.api.export.page import as_page
from chatbot.common.errors import UsageError
from chatbot.models import Run

Writer = Callable[[Chatbot, str | None, str | None], str]
"""It takes the ids of a run and, for a script, of a task. None means the last."""


@dataclass(frozen=True)
class ExportFormat:
    name: str
    extension: str
    media_type: str
    write: Writer


def _document(draw: Callable[[Run], str]) -> Writer:
    return lambda bot, run_id, task_id: draw(with_named_items(stored_run(bot, run_id)))


def _notebook(bot: Chatbot, run_id: str | None, task_id: str | None) -> str:
    return bot.notebook(run_id)


def _json(bot: Chatbot, run_id: str | None, task_id: str | None) -> str:
    return bot.show(run_id).model_dump_json(indent=2)


FORMATS = (
    ExportFormat("html", "html", "text/html", _document(as_page)),
    ExportFormat("markdown", "md", "text/markdown", _document(as_markdown)),
    ExportFormat("notebook", "ipynb", "application/x-ipynb+json", _notebook),
    ExportFormat("script", "py", "text/x-python", Chatbot.script),
    ExportFormat("mermaid", "mmd", "text/plain", _document(as_mermaid)),
    ExportFormat("json", "json", "application/json", _json),
)


def export_format(name: str) -> ExportFormat:
    """The format with this name or this extension."""
    for one in FORMATS:
        if name.lower() in (one.name, one.extension):
            return one
    raise UsageError(f"There is no format {name!r}. Choose one of {', '.join(one.name for one in FORMATS)}.")
