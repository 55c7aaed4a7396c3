"""Has the model decide which columns of which table are read, and which are added."""

import itertools
import json
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from chatbot.agent.context import RunContext
from chatbot.agent.environment import Brief
from chatbot.common import schemas
from chatbot.common.errors import TaskError
from chatbot.common.tabular import is_truncated
from chatbot.common.text import one_line
from chatbot.data import profile
from chatbot.data.readers.base import Table
from chatbot.data.readers.records import table_of
from chatbot.llm import prompts
from chatbot.llm.base import Schema
from chatbot.models.attempt import Attempt

_TEXT = {"type": "string"}
_TYPES = {"text": "string", "number": "number", "boolean": "boolean"}
_LARGEST_PROFILE = 12_000


class NewColumn(BaseModel):
    name: str = Field(min_length=1)
    type: Literal["choice", "text", "number", "boolean"]
    choices: list[str] = []
    meaning: str = ""

    @property
    def schema_of_value(self) -> dict[str, Any]:
        if self.type == "choice":
            return _TEXT | {"enum": self.choices}
        own = {"type": _TYPES[self.type]}
        return own if self.type == "boolean" else {"anyOf": [own, {"type": "null"}]}


class Job(BaseModel):
    """What is to be labelled. The table is a need's result, or else a sheet of a file."""

    need: str | None = None
    file: str | None = None
    sheet: str | None = None
    read: list[str] = Field(min_length=1)
    add: list[NewColumn] = Field(min_length=1)


@dataclass(frozen=True)
class _Source:
    table: Table
    place: dict[str, str | None]


def design(context: RunContext, attempt: Attempt, *, is_brief: bool) -> Brief:
    """Asks for a `Job`, whose JSON is the step. Unless it `is_brief`, each new column also gets its meaning."""
    task, prompt, question = attempt.task, prompts.load("label_design"), context.head.question
    sources = _sources(context, attempt)
    if not sources:
        message = "There is no table to label. Attach one, or need a task that gives one."
        raise TaskError("permanent", "NoTable", message)
    room = min(context.policy.room // 2, _LARGEST_PROFILE) // len(sources)
    profiles = {name: profile.describe(one.table, task.input, room, is_brief=is_brief) for name, one in sources.items()}
    sections = [
        *(prompt.part("table", name=name, profile=text) for name, text in profiles.items()),
        "" if is_brief else prompt.part("meaning"),
        prompt.part("question", question=question) if question and question != task.input else "",
        prompt.part("task", goal=task.input),
    ]
    return Brief(
        prompt,
        sections,
        read=lambda reply: _checked(schemas.value_in(reply), sources).model_dump_json(),
        options={"schema": Schema("columns", _schema(sources, with_meaning=not is_brief))},
    )


def _sources(context: RunContext, attempt: Attempt) -> dict[str, _Source]:
    """The tables that the needs give; or if they give none, those of the files."""
    given = {}
    for need in (need for need in attempt.needs if isinstance(need.result, list) and need.result):
        are_rows = all(isinstance(row, dict) for row in need.result)
        rows = need.result if are_rows else [{"value": value} for value in need.result]
        given[need.id] = _Source(table_of(rows), {"need": need.id})
    if any(is_truncated(need.result) for need in attempt.needs):
        raise TaskError("permanent", "TooManyRows", "The table is too large to pass on. Have it saved as a file.")
    return given or {
        f"{name}:{table.sheet}" if len(reading.tables) > 1 else name: _Source(
            table, {"file": name, "sheet": table.sheet}
        )
        for name, reading in context.file_set(attempt.needs).readings(attempt.task.input).items()
        for table in reading.tables
    }


def _schema(sources: dict[str, _Source], *, with_meaning: bool) -> dict[str, Any]:
    columns = dict.fromkeys(column.name for one in sources.values() for column in one.table.columns)
    kinds, meaning = _TEXT | {"enum": ["choice", *_TYPES]}, {"meaning": _TEXT} if with_meaning else {}
    column = schemas.object_of(name=_TEXT, type=kinds, choices={"type": "array", "items": _TEXT}, **meaning)
    return schemas.object_of(
        table=_TEXT | {"enum": list(sources)},
        read={"type": "array", "items": _TEXT | {"enum": list(columns)}},
        add={"type": "array", "items": column},
    )


def _checked(reply: Any, sources: dict[str, _Source]) -> Job:
    if not isinstance(reply, dict):
        raise _rejected("it is no JSON object")
    source = sources.get(str(reply.get("table")) if len(sources) > 1 else next(iter(sources)))
    if source is None:
        raise _rejected(f"the tables are {json.dumps(list(sources))}")
    try:
        job = Job.model_validate({"read": reply.get("read"), "add": reply.get("add")} | source.place)
    except ValidationError as error:
        raise _rejected(one_line(f"{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}")) from None
    job.read, taken = list(dict.fromkeys(job.read)), {column.name for column in source.table.columns}
    if unknown := set(job.read) - taken:
        raise _rejected(f"there is no column {min(unknown)!r}")
    for column in job.add:
        column.choices = list(dict.fromkeys(column.choices))
        if column.type == "choice" and len(column.choices) < 2:
            raise _rejected(f"{column.name!r} needs at least two choices")
        names = itertools.chain([column.name], (f"{column.name}_{number}" for number in itertools.count(2)))
        column.name = next(name for name in names if name not in taken and name != "id")
        taken.add(column.name)
    return job


def _rejected(reason: str) -> TaskError:
    return TaskError("repairable", "BadColumns", f"The model did not say what to label: {reason}.")
