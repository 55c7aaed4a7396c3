"""An answer as a JSON value that fits the user's schema."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from chatbot.common import schemas
from chatbot.common.errors import AnswerError, ReplyCut
from chatbot.common.schemas import blank_fields, fitted
from chatbot.llm import prompts
from chatbot.llm.base import Message, Schema
from chatbot.models.state import TaskState
from chatbot.verify.figures import KnownFigures, mark_unverified

_TRIES = 3
Complete = Callable[[list[Message], Schema, float], str]


def from_result(schema: dict[str, Any], last: Sequence[TaskState], question: str) -> list[Any]:
    """The run's single last result, if it already fits the schema, so that no model has to copy it."""
    fields = schema.get("properties", {})
    if last and all(task.is_blank for task in last):  # The model would make a value up.
        if forms := [
            one for one in (last[0].result, dict.fromkeys(fields), None) if not schemas.schema_error(one, schema)
        ]:
            return forms[:1]
        names = ", ".join(last[0].result if isinstance(last[0].result, dict) else fields) or "its result"
        raise AnswerError(f"Task {last[0].id} gave NaN for {names}, which the schema does not allow.")
    if len(last) != 1 or last[0].result_kind != "python" or (value := last[0].result) is None or isinstance(value, str):
        return []
    if len(fields) == 1 and last[0].input == question and type(value) in (int, float):
        value = dict.fromkeys(fields, value)
    value = fitted(value, schema)
    has_the_fields = not isinstance(value, dict) or value.keys() == fields.keys()
    if blank := blank_fields(value, schema):  # The model would make a number up.
        value = {name: one for name, one in value.items() if name not in blank}
        if not value or set(blank) & set(schema.get("required", ())):
            raise AnswerError(f"Task {last[0].id} gave NaN for {', '.join(blank)}, which the schema does not allow.")
    return [value] if has_the_fields and "type" in schema and not schemas.schema_error(value, schema) else []


def fill(
    schema: dict[str, Any], material: list[str], evidence: KnownFigures, complete: Complete
) -> tuple[Any, list[str]]:
    """Has the model fill in the schema. Returns the value, and those of its figures that no result supports."""
    prompt, problem, fitting = prompts.load("structured"), "", None
    # Servers take only an object as the top of a schema.
    is_wrapped = schema.get("type") != "object"
    sent = _wrapped(schema) if is_wrapped else schema
    for number in range(_TRIES):
        asked = [
            *material,
            prompt.part("schema", schema=json.dumps(sent)),
            problem and prompt.part("rejected", reason=problem),
        ]
        try:
            value = schemas.value_in(
                complete(prompt.messages(*asked), Schema("answer", sent, is_strict=False), 0.3 * number)
            )
        except ReplyCut:
            problem = "it was too long"
            continue
        value = value["value"] if is_wrapped and isinstance(value, dict) and value.keys() == {"value"} else value
        if problem := schemas.schema_error(value, schema) or "":
            continue
        unverified = mark_unverified(_as_prose(value), evidence)[1]
        if not unverified or fitting:
            return value, unverified
        fitting, problem = (value, unverified), f"{', '.join(unverified[:5])} is in no result"
    if fitting:
        return fitting
    raise AnswerError(f"The model wrote no answer that fits the schema in {_TRIES} tries: {problem}.")


def _wrapped(schema: dict[str, Any]) -> dict[str, Any]:
    shared = {name: part for name, part in schema.items() if name in ("$defs", "definitions", "$schema")}
    inner = {name: part for name, part in schema.items() if name not in shared}
    return shared | schemas.object_of(value=inner)


def _as_prose(value: Any) -> str:
    if isinstance(value, dict | list):
        return "; ".join(map(_as_prose, value.values() if isinstance(value, dict) else value))
    return str(value)
