"""Nothing that was released may be removed or changed. After adding to it, run this file to update the fixture."""

import dataclasses
import inspect
import typing
from pathlib import Path

import typer
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel

import chatbot
from chatbot import events, notebook
from chatbot.common.config import VARIABLES, Settings
from chatbot.ui.cli import commands
from chatbot.ui.web.routes import code, files, records, running

RELEASED = Path(__file__).parent / "fixtures" / "public-surface.txt"


def of_class(name, cls):
    yield name
    if issubclass(cls, BaseModel):
        schema = cls.model_json_schema(mode="serialization")
        for title, part in {cls.__name__: schema, **schema.get("$defs", {})}.items():
            yield from (f"field {title}.{field}" for field in part.get("properties", ()))
    elif dataclasses.is_dataclass(cls):
        yield from (f"{name}.{field.name} at {place}" for place, field in enumerate(dataclasses.fields(cls)))
    else:
        for member, value in vars(cls).items():
            if not member.startswith("_") or (member == "__init__" and cls is not chatbot.Conversation):
                yield from of_member(f"{name}.{member}", value)


def of_member(name, value):
    yield name
    for place, one in enumerate(inspect.signature(value).parameters.values() if inspect.isfunction(value) else ()):
        position = f" at {place}" if one.kind is one.POSITIONAL_OR_KEYWORD else ""
        default = "" if one.default is one.empty else f"={one.default!r}"
        yield f"{name}({one.name}{default}{position})"


def of_command(name, command):
    yield name
    yield from (f"{name} {flag}" for one in command.params if one.param_type_name == "option" for flag in one.opts)
    for word, inner in getattr(command, "commands", {}).items():
        yield from of_command(f"{name} {word}", inner)


def of_routes():
    listed = [route for module in (running, code, files, records) for route in module.router.routes]
    document = get_openapi(title="ask", version="1", routes=listed)
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            yield f"{method.upper()} {path}"
            yield from (f"{method.upper()} {path} {one['name']}" for one in operation.get("parameters", ()))
    for title, schema in document["components"]["schemas"].items():
        if "ValidationError" not in title:
            yield from (f"route field {title.rpartition('__')[2]}.{field}" for field in schema.get("properties", ()))


def surface():
    for module in (chatbot, notebook):
        for name in module.__all__:
            yield from of_class(f"{module.__name__}.{name}", getattr(module, name))
    for event in typing.get_args(events.Event):
        yield from of_class(f"chatbot.events.{event.__name__}", getattr(events, event.__name__))
    for app in (commands.QUESTION, commands.COMMANDS):
        yield from of_command("ask", typer.main.get_command(app))
    yield from (f"setting {name}" for name in Settings.model_fields)
    yield from (f"variable {name}" for name in VARIABLES.values())
    yield from of_routes()


def test_what_was_released_is_still_there():
    assert set(RELEASED.read_text().splitlines()) - set(surface()) == set()


def test_what_is_added_is_recorded():
    assert set(surface()) - set(RELEASED.read_text().splitlines()) == set()


if __name__ == "__main__":
    RELEASED.write_text("".join(f"{line}\n" for line in sorted({*RELEASED.read_text().splitlines(), *surface()})))
