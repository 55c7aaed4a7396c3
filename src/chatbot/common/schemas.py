"""Validates values against JSON schemas, and converts them to fit where that keeps their meaning."""

import functools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from chatbot.common.errors import UsageError
from chatbot.common.numbers import plain_number
from chatbot.common.text import one_line

_MOST_JOINED = 20
_SIMPLE = {"string", "number", "integer", "boolean", "null"}


def check_schema(schema: Any, where: str) -> dict[str, Any]:
    from jsonschema import SchemaError, validators

    if not isinstance(schema, dict):
        raise UsageError(f"{where} must be a JSON object.")
    try:
        validators.validator_for(schema).check_schema(schema)
    except SchemaError as error:
        raise UsageError(f"{where} is not a valid JSON schema: {one_line(error.message)}.") from None
    if outside := re.search(r'"\$ref": "([^#"][^"]*)"', json.dumps(schema)):
        raise UsageError(f"{where} refers to {outside[1]}; it may refer only to its own parts.")
    return schema


def schema_error(value: Any, schema: dict[str, Any]) -> str | None:
    """Why the value does not fit the schema, or None if it fits."""
    from jsonschema import exceptions

    if error := exceptions.best_match(_validator(json.dumps(schema)).iter_errors(value)):
        return one_line(f"{error.message} (at {error.json_path})" if error.path else error.message, 300)
    return None


@functools.lru_cache
def _validator(text: str) -> Any:
    from jsonschema import validators
    from referencing import Registry

    # With a registry of its own, it fetches no reference from the web.
    schema = json.loads(text)
    return validators.validator_for(schema)(schema, registry=Registry())


def value_in(reply: str) -> Any:
    """The JSON in a model's reply, which may have a fence or words around it. Failing that, the reply as text."""
    decoder = json.JSONDecoder(strict=False, parse_constant=lambda name: None)
    text = re.sub(r"(?s)\A.*?```(?:json)?\s*(.*?)```.*", r"\1", reply).strip()
    for start in [0, *(found.start() for found in re.finditer(r"[{\[]", text))][:10]:
        try:
            value, end = decoder.raw_decode(text, start)
        except ValueError:
            continue
        if isinstance(value, dict | list) or end == len(text):
            return value
    return text


def fitted(value: Any, schema: Any) -> Any:
    """The value converted to the schema's types. Whatever cannot be converted is left as it is."""
    fields = schema.get("properties") if isinstance(schema, dict) else None  # A schema may be just true or false.
    if fields and isinstance(value, dict):
        names = {name: name if name in value else alike(name, value) for name in fields}
        if None not in names.values():
            return {name: fitted(value[given], fields[name]) for name, given in names.items()}
    if not takes_one_value(schema):
        return value
    return next((one for one in _forms(value, schema) if not schema_error(one, schema)), value)


def blank_fields(value: Any, schema: dict[str, Any]) -> list[str]:
    """The fields that are None although the schema forbids it. A script's NaN arrives as None."""
    fields = schema.get("properties", {}) if isinstance(value, dict) else {}
    blank = [name for name in fields if value.get(name, "") is None]
    return [name for name in blank if takes_one_value(fields[name]) and schema_error(None, fields[name])]


def takes_one_value(schema: Any) -> bool:
    """Whether the schema asks for a scalar, rather than a list or an object."""
    if not isinstance(schema, dict) or "$ref" in schema:
        return False
    kinds = schema.get("type", [])
    return set([kinds] if isinstance(kinds, str) else kinds) <= _SIMPLE if kinds else "enum" in schema


def _forms(value: Any, schema: dict[str, Any]) -> Iterator[Any]:
    """The forms that a value could take, starting with itself. Its spelling changes only to match an enum."""
    yield value
    labels = [one for one in schema.get("enum", ()) if isinstance(one, str)]
    if isinstance(value, str):
        yield alike(value, labels) or value
        number = plain_number(value)
        yield value if number is None else number
    elif isinstance(value, bool):
        yield from (label for label in labels if label.lower() in (("true", "yes") if value else ("false", "no")))
    elif isinstance(value, int | float):
        yield str(value)
    elif isinstance(value, list) and len(value) == 1:
        yield from _forms(value[0], schema)
    elif isinstance(value, list) and 0 < len(value) <= _MOST_JOINED and all(isinstance(one, str) for one in value):
        yield ", ".join(value)


def alike(text: str, choices: Iterable[str]) -> str | None:
    """The one choice that equals the text, apart from case and separators."""
    found = {choice for choice in choices if _plain(choice) == _plain(text)}
    return found.pop() if len(found) == 1 else None


def _plain(text: str) -> str:
    return re.sub(r"[\s_]|(?<=[^\W\d])-(?=[^\W\d])", "", text).lower()


def object_of(**properties: Any) -> dict[str, Any]:
    """The schema of an object that has exactly these properties, as strict servers require."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
