"""An answer as a JSON value that fits the user's schema."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from chatbot.agent.replies import TRIES, Rejected, Try, until_accepted
from chatbot.common import schemas
from chatbot.common.errors import AnswerError
from chatbot.common.schemas import blank_fields, fitted
from chatbot.llm import prompts
from chatbot.llm.base import Message, Schema
from chatbot.models.state import TaskState
from chatbot.verify.figures import KnownFigures, mark_unverified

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


def fill(schema: dict[str, Any], material: list[str], known: KnownFigures, complete: Complete) -> tuple[Any, list[str]]:
    """Has the model fill in the schema. Returns the value, and those of its figures that no result supports."""
    prompt = prompts.load("structured")
    # Servers take only an object as the top of a schema.
    is_wrapped = schema.get("type") != "object"
    sent = _wrapped(schema) if is_wrapped else schema
    doubted: list[tuple[Any, list[str]]] = []

    def ask(this_try: Try) -> tuple[Any, list[str]]:
        rejected = prompt.part("rejected", reason=this_try.problem) if this_try.problem else ""
        messages = prompt.messages(*material, prompt.part("schema", schema=json.dumps(sent)), rejected)
        value = schemas.value_in(complete(messages, Schema("answer", sent, is_strict=False), this_try.temperature))
        if is_wrapped and isinstance(value, dict) and value.keys() == {"value"}:
            value = value["value"]
        if problem := schemas.schema_error(value, schema):
            raise Rejected(problem)
        unverified = mark_unverified(_as_prose(value), known)[1]
        if unverified and not doubted:  # As in a task, a doubt goes back once.
            doubted.append((value, unverified))
            raise Rejected(f"{', '.join(unverified[:5])} is in no result")
        return value, unverified

    try:
        return until_accepted(ask)
    except Rejected as problem:
        if doubted:
            return doubted[0]
        raise AnswerError(f"The model wrote no answer that fits the schema in {TRIES} tries: {problem}.") from None


def _wrapped(schema: dict[str, Any]) -> dict[str, Any]:
    shared = {name: part for name, part in schema.items() if name in ("$defs", "definitions", "$schema")}
    inner = {name: part for name, part in schema.items() if name not in shared}
    return shared | schemas.object_of(value=inner)


def _as_prose(value: Any) -> str:
    if isinstance(value, dict | list):
        return "; ".join(map(_as_prose, value.values() if isinstance(value, dict) else value))
    return str(value)
