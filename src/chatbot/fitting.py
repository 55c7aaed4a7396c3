"""Brings a script's result into the form that a schema asks for, where that changes nothing of its meaning."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from chatbot import schemas

_MOST_JOINED = 20
_SIMPLE = {"string", "number", "integer", "boolean", "null"}


def fitted(value: Any, schema: Any) -> Any:
    """Whatever cannot be made to fit is left as it is."""
    fields = schema.get("properties") if isinstance(schema, dict) else None  # A schema may be just true or false.
    if fields and isinstance(value, dict):
        names = {name: name if name in value else alike(name, value) for name in fields}
        if None not in names.values():
            return {name: fitted(value[given], fields[name]) for name, given in names.items()}
    if not takes_one_value(schema):
        return value
    return next((one for one in _forms(value, schema) if not schemas.misfit(one, schema)), value)


def blank_fields(value: Any, schema: dict[str, Any]) -> list[str]:
    """Those that are None, though they may not be. A script's NaN arrives as None."""
    fields = schema.get("properties", {}) if isinstance(value, dict) else {}
    blank = [name for name in fields if value.get(name, "") is None]
    return [name for name in blank if takes_one_value(fields[name]) and schemas.misfit(None, fields[name])]


def takes_one_value(schema: Any) -> bool:
    """Not a list or an object."""
    if not isinstance(schema, dict) or "$ref" in schema:
        return False
    kinds = schema.get("type", [])
    return set([kinds] if isinstance(kinds, str) else kinds) <= _SIMPLE if kinds else "enum" in schema


def _forms(value: Any, schema: dict[str, Any]) -> Iterator[Any]:
    """The value as it is comes first. It is respelled only to match one of the schema's own choices."""
    yield value
    labels = [one for one in schema.get("enum", ()) if isinstance(one, str)]
    if isinstance(value, str):
        yield alike(value, labels) or value
        if re.fullmatch(r"-?\d{1,100}(\.\d+)?", value):
            yield float(value) if "." in value else int(value)
    elif isinstance(value, bool):
        yield from (label for label in labels if label.lower() in (("true", "yes") if value else ("false", "no")))
    elif isinstance(value, int | float):
        yield str(value)
    elif isinstance(value, list) and len(value) == 1:
        yield from _forms(value[0], schema)
    elif isinstance(value, list) and 0 < len(value) <= _MOST_JOINED and all(isinstance(one, str) for one in value):
        yield ", ".join(value)


def alike(text: str, choices: Iterable[str]) -> str | None:
    """The one choice that has the same words, in whatever case and however they are joined."""
    found = {choice for choice in choices if _plain(choice) == _plain(text)}
    return found.pop() if len(found) == 1 else None


def _plain(text: str) -> str:
    return re.sub(r"[\s_]|(?<=[^\W\d])-(?=[^\W\d])", "", text).lower()
