"""The JSON schemas of plans. The fewer a small model's choices, the fewer its mistakes."""

from collections.abc import Sequence
from typing import Any

from chatbot.common.schemas import object_of

PlanSchema = dict[str, Any]
_TEXT = {"type": "string"}


def any_plan(tools: Sequence[str], *, may_answer: bool = False) -> PlanSchema:
    tasks = {"type": "array", "items": _task(tools, for_each={"anyOf": [_TEXT, {"type": "null"}]})}
    return object_of(tasks=tasks, **{"continue": {"type": "boolean"}}, **{"answer": _TEXT} if may_answer else {})


def short_plan(tools: Sequence[str], fewest: int, most: int) -> PlanSchema:
    return object_of(tasks={"type": "array", "items": _task(tools), "minItems": fewest, "maxItems": most})


def for_each_file(tools: Sequence[str], pattern: str) -> PlanSchema:
    """One task for each file, and at most one more that needs it."""
    tool = {"enum": list(tools)}
    each = object_of(id={"const": "a"}, tool=tool, for_each={"const": pattern}, input=_TEXT, needs={"const": []})
    return _one_of([each], [each, object_of(id={"const": "b"}, tool=tool, input=_TEXT, needs={"const": ["a"]})])


def query_first(tools: Sequence[str]) -> PlanSchema:
    """A query of the database, and at most one more task that needs it."""
    query = object_of(id={"const": "a"}, tool={"const": "sql"}, input=_TEXT, needs={"const": []})
    others = {"enum": [tool for tool in tools if tool != "sql"]}
    return _one_of([query], [query, object_of(id={"const": "b"}, tool=others, input=_TEXT, needs={"const": ["a"]})])


def _task(tools: Sequence[str], **more: PlanSchema) -> PlanSchema:
    needs = {"type": "array", "items": _TEXT}
    return object_of(id=_TEXT, tool=_TEXT | {"enum": list(tools)}, input=_TEXT, needs=needs, **more)


def _one_of(*plans: list[PlanSchema]) -> PlanSchema:
    return object_of(tasks={"anyOf": [{"type": "array", "prefixItems": plan} for plan in plans]})
