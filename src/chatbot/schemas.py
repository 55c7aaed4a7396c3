"""JSON schemas from users and their tools, and the values that should fit them."""

import functools
import json
import re
from typing import Any

from chatbot.errors import UsageError
from chatbot.text import one_line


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


def misfit(value: Any, schema: dict[str, Any]) -> str | None:
    """Why the value does not fit, if it does not."""
    from jsonschema import exceptions

    if error := exceptions.best_match(_validator(json.dumps(schema)).iter_errors(value)):
        return one_line(f"{error.message} (at {error.json_path})" if error.path else error.message, 300)
    return None


@functools.lru_cache
def _validator(text: str) -> Any:
    from jsonschema import validators
    from referencing import Registry

    # With a registry of its own, it fetches no reference from the web.
    return validators.validator_for(schema := json.loads(text))(schema, registry=Registry())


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
