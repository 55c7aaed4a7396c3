"""What the manual shows keeps working. The fixture lists those names, arguments, flags, settings and routes.

After a change to the manual, run this file to update it. A line that goes needs an upgrade step in CHANGELOG.md.
"""

import dataclasses
import inspect
import re
import typing
from pathlib import Path

import typer
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel

import chatbot
from chatbot import events, notebook
from chatbot.common.config import VARIABLES, Settings
from chatbot.ui.cli import commands
from chatbot.ui.web.routes import answers, code, definitions, files, records, running

ROOT = Path(__file__).parents[1]
SHOWN = ROOT / "tests" / "fixtures" / "public-surface.txt"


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
    modules = running, answers, code, files, records, definitions
    listed = [route for module in modules for route in module.router.routes]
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


def shown_in_the_manual():
    """The lines whose own name stands in the manual, in code.

    A model that routes give is listed only once. So is a flag that commands share, unless it is shown with one.
    """
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    texts = [page.read_text() for page in pages if page.stem not in ("architecture", "benchmarks")]
    code = [part for text in texts for part in re.findall(r"(?s)```.*?```|`[^`]+`", text)]
    words = set(re.findall(r"[\w-]+", " ".join([*code, (ROOT / ".env.example").read_text()])))
    lines = set(surface())
    for line in lines - {f"route {line}" for line in lines}:
        command, _, flag = line.rpartition(" ")
        is_shared_flag = command.startswith("ask ") and flag.startswith("-") and f"ask {flag}" in lines
        if is_shared_flag and not any(re.search(rf"{command} .*{flag}\b", text) for text in texts):
            continue
        argument = re.search(r"\((\w+)", line)
        name = argument[1] if argument else re.findall(r"[\w-]+", re.sub(r" at \d+|/\{\w+\}", "", line))[-1]
        if name in words or f"CHATBOT_{name.upper()}" in words or f"--{name.replace('_', '-')}" in words:
            yield line


def test_what_the_manual_has_shown_is_still_there():
    assert set(SHOWN.read_text().splitlines()) - set(surface()) == set()


def test_what_the_manual_shows_is_recorded():
    assert set(shown_in_the_manual()) - set(SHOWN.read_text().splitlines()) == set()


if __name__ == "__main__":
    SHOWN.write_text("".join(f"{line}\n" for line in sorted(shown_in_the_manual())))
