"""Reads stored records. One of an older format is upgraded as it is read, and stored anew only when it changes."""

import ast
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from chatbot.common.passages import mentions
from chatbot.common.source import parse, replaced, text_of
from chatbot.models import Shape
from chatbot.models.repairs import FailureState
from chatbot.models.state import RunHead, StepState, TaskState

_RECORD = TypeAdapter(dict[str, Any])
_SORTS = ("sort", "nlargest", "nsmallest", "order by", "most_common")
_PAGES = (".html", ".htm", ".xhtml")


def read_head(data: str | bytes) -> RunHead:
    head = RunHead.model_validate_json(data)
    if "answered" not in head.model_fields_set and head.status in ("succeeded", "partial"):
        head.answered = "yes" if head.status == "succeeded" else "partly"
    return head


def read_tasks(head: RunHead, stored: Iterable[str | bytes]) -> list[TaskState]:
    """A run's tasks and items, by position. Raises ValidationError if one is damaged."""
    tasks = []
    for record in map(_RECORD.validate_json, stored):
        if "format" not in record:
            record = _from_format_1(_Task1.model_validate(record), head)
        tasks.append(TaskState.model_validate(record))
    return sorted(tasks, key=lambda task: task.position)


class _Suggestion1(BaseModel):
    advice: str


class _Failure1(FailureState):
    suggestions: list[_Suggestion1] = Field(default_factory=list)


class _Task1(BaseModel):
    """The fields of a task of format 1 that format 2 keeps in another place, or that its upgrade goes by."""

    model_config = ConfigDict(extra="allow")

    tool: str
    status: str = "pending"
    result: Any = None
    item: Any = None
    artifacts: list[str] = Field(default_factory=list)
    error_history: list[_Failure1] = Field(default_factory=list)
    steps: list[StepState] = Field(default_factory=list)
    cells: list[str] = Field(default_factory=list)
    final_code: str | None = None
    given_code: str | None = None
    unedited_code: str | None = None

    result_type: str | None = None
    is_cut: bool = False
    value_file: str | None = None
    files: dict[str, str] = Field(default_factory=dict)
    profile: str | None = None
    pages: dict[str, str] = Field(default_factory=dict)
    matches: dict[str, Any] = Field(default_factory=dict)
    proof: Any = None

    needs_repair: bool = False
    remedy: Any = None
    retries_used: int = 0
    model_retries_used: int = 0
    remedies_used: int = 0
    model_changed_it: bool = False


def _from_format_1(old: _Task1, head: RunHead) -> dict[str, Any]:
    """Format 1 recorded little evidence, so most of that stays empty."""
    for step, kept in zip(old.steps, old.cells, strict=False):
        step.kept = kept
    for failure in old.error_history:
        advice = [f"Worked before: {one.advice}" for one in failure.suggestions]
        failure.detail = "\n".join(filter(None, [failure.detail, *advice]))
    record = old.model_dump()
    record["output"] = old.model_dump(include={"is_cut", "value_file", "files", "profile"})
    record["output"] |= {"type": old.result_type, "passages": old.pages, "is_ordered": _is_ordered(old)}
    record["shape"] = _shape_of(old)
    record["evidence"] = old.model_dump(include={"matches", "proof"})
    counts = {"retries_used", "model_retries_used", "remedies_used"}
    record["repairs"] = old.model_dump(include={"remedy", "model_changed_it", *counts}) | {"is_due": old.needs_repair}
    record["final_code"] = old.final_code and _loading_first_tables(old.final_code, head)
    if old.given_code is not None:
        text = _loading_first_tables(old.given_code, head)
        record["given"] = {"text": text, "author": "user" if head.origin == "file" else "planner"}
    if old.unedited_code is not None:
        edit = old.error_history[0].code if old.error_history else record["final_code"]
        record["edit"] = {"text": edit or "", "before": _loading_first_tables(old.unedited_code, head)}
    # A user's own tool could have one of these names, and was then the only one to give anything but a table.
    if old.tool in ("sql", "label") and old.status == "succeeded" and not old.item and old.result_type != "DataFrame":
        record["tool"] = f"my_{old.tool}"
    return record


def _is_ordered(old: _Task1) -> bool:
    """Verdicts are worked out whenever a run is read. So this and the shape are guessed just as format 1's were."""
    return any(word in (old.final_code or "").casefold() for word in _SORTS)


def _shape_of(old: _Task1) -> Shape | None:
    code = (old.final_code or "").casefold()
    if any(path.endswith(".png") for path in old.artifacts) and "result" not in code:
        return "file"  # Its result is only the values that it plotted.
    if isinstance(old.result, dict) and old.result and old.result_type:
        return "record" if any(mentions(code, key) for key in old.result) else "table"
    return None


def _loading_first_tables(code: str, head: RunHead) -> str:
    """In format 1, `load` gave a web page's first table, or its text if it had none. Now that takes `sheet=0`."""
    has_pages = any(name.lower().endswith(_PAGES) for name in head.attachments)
    changes = []
    for node in ast.walk(parse(code) or ast.Pass()):
        match node:
            case ast.Call(func=ast.Name(id="load"), args=[ast.Constant(value=str(name)) as file], keywords=[]):
                if name.lower().endswith(_PAGES):
                    changes.append((node, f"load({text_of(code, file)}, sheet=0)"))
            case ast.Call(func=ast.Name(id="load"), args=[file], keywords=[]) if has_pages:
                name = text_of(code, file)
                is_page = f"str({name}).lower().endswith({_PAGES})"
                changes.append((node, f"load({name}, sheet=0 if {is_page} else None)"))
    return replaced(code, changes)
