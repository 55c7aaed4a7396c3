"""The JSON schemas that a plan is asked for in. The less a small model may write, the less it gets wrong."""

from collections.abc import Sequence
from typing import Any

Shape = dict[str, Any]
_TEXT = {"type": "string"}


def any_plan(tools: Sequence[str]) -> Shape:
    return _object(tasks={"type": "array", "items": _task(tools, for_each={"type": ["string", "null"]})})


def short_plan(tools: Sequence[str], fewest: int, most: int) -> Shape:
    return _object(tasks={"type": "array", "items": _task(tools), "minItems": fewest, "maxItems": most})


def for_each_file(tools: Sequence[str], pattern: str) -> Shape:
    """One task for each file, and at most one more that needs it."""
    tool = {"enum": list(tools)}
    each = _object(id={"const": "a"}, tool=tool, for_each={"const": pattern}, input=_TEXT, needs={"const": []})
    return _one_of([each], [each, _object(id={"const": "b"}, tool=tool, input=_TEXT, needs={"const": ["a"]})])


def _task(tools: Sequence[str], **more: Shape) -> Shape:
    needs = {"type": "array", "items": _TEXT}
    return _object(id=_TEXT, tool=_TEXT | {"enum": list(tools)}, input=_TEXT, needs=needs, **more)


def _one_of(*plans: list[Shape]) -> Shape:
    return _object(tasks={"anyOf": [{"type": "array", "prefixItems": plan} for plan in plans]})


def _object(**properties: Any) -> Shape:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
