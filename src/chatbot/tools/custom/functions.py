"""A user's typed function as a tool."""

import asyncio
import inspect
import json
import re
import typing
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic_core import to_jsonable_python

from chatbot.common import schemas
from chatbot.common.errors import FailureKind, TaskError, UsageError
from chatbot.common.redaction import redact
from chatbot.models.tools import TOOLS
from chatbot.tools.custom.tool import CustomTool, bad_arguments


def tool_of(function: Callable[..., Any]) -> CustomTool:
    name = getattr(function, "__name__", "")
    if not re.fullmatch(r"\w+", name) or name in TOOLS:
        raise UsageError(f"A tool needs a name of its own, and {name!r} is {'taken' if name in TOOLS else 'none'}.")
    parameters = inspect.signature(function).parameters
    try:
        hints = typing.get_type_hints(function, include_extras=True)
        # Under aliases, since a parameter may be named like something of pydantic's own.
        fields: dict[str, Any] = {f"p{n}": _field(name, p, hints) for n, p in enumerate(parameters.values())}
        arguments: type[BaseModel] = create_model(name, __config__=ConfigDict(extra="forbid"), **fields)
        schema = arguments.model_json_schema()
    except (PydanticUserError, NameError) as error:
        raise UsageError(
            f"The parameters of {name} must have types that JSON can hold: {str(error).splitlines()[0]}"
        ) from error

    has_validators = "'type': 'function-" in repr(arguments.__pydantic_core_schema__)

    def validated(given: Any) -> BaseModel:
        """Runs the user's validators once, and bends no value to its type, as "3" to 3."""
        if not has_validators:
            with suppress(ValidationError):  # This is many times faster than the schema, and nearly always enough.
                return arguments.model_validate_json(json.dumps(given), strict=True)
        problem = schemas.schema_error(given, schema)
        if problem is None:
            return arguments.model_validate(given)
        try:  # A validator may accept more than the schema shows.
            return arguments.model_validate_json(json.dumps(given), strict=True)
        except Exception:
            raise bad_arguments(name, problem) from None

    def call(given: dict[str, Any]) -> Any:
        try:
            value = function(**dict(zip(parameters, vars(validated(given)).values(), strict=True)))
            return _as_json(asyncio.run(value) if inspect.iscoroutine(value) else value)
        except Exception as error:
            if getattr(error, "label", None) == "BadArguments":
                raise
            label = type(error).__name__
            raise TaskError(_kind(error), label, redact(f"{name} raised {label}: {error}")) from error

    return CustomTool(name, inspect.getdoc(function) or name.replace("_", " "), schema, call, checks_arguments=True)


def _field(tool: str, parameter: inspect.Parameter, hints: dict[str, Any]) -> tuple[Any, Any]:
    if parameter.name not in hints or parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise UsageError(
            f"The parameter {parameter.name!r} of {tool} needs a type, and must be one that takes a keyword."
        )
    default = ... if parameter.default is parameter.empty else parameter.default
    return hints[parameter.name], Field(default, alias=parameter.name)


def _kind(error: Exception) -> FailureKind:
    if isinstance(error, ConnectionError | TimeoutError):
        return "transient"
    return "repairable" if isinstance(error, ValueError | LookupError | ValidationError) else "permanent"


def _as_json(value: Any) -> Any:
    def simpler(other: Any) -> Any:
        if type(other).__name__ == "DataFrame":
            return other.to_dict("records")
        return other.tolist() if hasattr(other, "tolist") else str(other)

    return to_jsonable_python(value, inf_nan_mode="null", bytes_mode="base64", fallback=simpler)
