"""An answer as a JSON value that fits the user's schema."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from chatbot.agent.replies import TRIES, Rejected, Try, until_accepted
from chatbot.common import schemas
from chatbot.common.errors import AnswerError
from chatbot.common.schemas import blank_fields, fitted
from chatbot.llm import prompts
from chatbot.llm.base import Message, Schema
from chatbot.models.state import TaskState
from chatbot.verify.binding import bind
from chatbot.verify.bound import Bound
from chatbot.verify.figures import figures_in
from chatbot.verify.grounds import Grounds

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


def fill(schema: dict[str, Any], material: list[str], grounds: Grounds, complete: Complete) -> tuple[Any, Bound]:
    """Has the model fill in the schema. Returns the value, and what became of its figures."""
    prompt = prompts.load("structured")
    # Servers take only an object as the top of a schema.
    is_wrapped = schema.get("type") != "object"
    sent = _wrapped(schema) if is_wrapped else schema
    doubted: list[tuple[Any, Bound]] = []

    def ask(this_try: Try) -> tuple[Any, Bound]:
        rejected = prompt.part("rejected", reason=this_try.problem) if this_try.problem else ""
        messages = prompt.messages(*material, prompt.part("schema", schema=json.dumps(sent)), rejected)
        value = schemas.value_in(complete(messages, Schema("answer", sent, is_strict=False), this_try.temperature))
        if is_wrapped and isinstance(value, dict) and value.keys() == {"value"}:
            value = value["value"]
        if problem := schemas.schema_error(value, schema):
            raise Rejected(problem)
        bound = bind("\n".join(f"- {line}" for line in _as_lines(value)), grounds, has_formulas=False)
        if bound.faults and not doubted:  # As in a task, a doubt goes back once.
            doubted.append((value, bound))
            raise Rejected("; ".join(fault.reason for fault in bound.faults[:5]))
        # Leaving the doubted figures out would hide the doubt, and an emptied list would pass for the answer.
        has_lost_values = doubted and len(list(_as_lines(value))) < len(list(_as_lines(doubted[0][0])))
        return doubted[0] if has_lost_values else (value, bound)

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


def _as_lines(value: Any, path: str = "") -> Iterator[str]:
    """A JSON value as prose in which each number stands beside its field's name, and the texts of its object."""
    if isinstance(value, list):
        yield from (line for part in value for line in _as_lines(part, path))
    elif isinstance(value, dict):
        labels = " ".join(part for part in value.values() if isinstance(part, str) and not figures_in(part))
        for name, part in value.items():
            yield from _as_lines(part, f"{path} {'' if isinstance(part, str) else labels} {name}".strip())
    else:
        yield f"{path}: {value}"
