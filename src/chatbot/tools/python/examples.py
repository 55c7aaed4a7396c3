"""Worked examples for a small model. It follows the nearest one closely, so they are picked by the goal."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from chatbot import prompts
from chatbot.llm.base import Message

Subject = Literal["tables", "problems", "findings"]
_MOST_PICKED = 2


@dataclass(frozen=True)
class _Example:
    """`gives` names the variables that hold the answer. Without `when`, it is always shown."""

    goal: str
    code: str
    gives: list[str]
    columns: str = ""
    when: str = ""


def examples_for(subject: Subject, goal: str, *, with_fields: bool) -> list[Message]:
    known = _examples(subject)
    picked = [one for one in known if one.when and re.search(one.when, goal, re.IGNORECASE)][:_MOST_PICKED]
    if subject == "tables" and not picked and not with_fields:
        return prompts.load("code").turns  # For a plain question, the general examples serve better.
    # The fixed ones first, so that servers can cache them, and the most telling one last.
    shown = [*(one for one in known if not one.when), *reversed(picked)]
    return [message for one in shown for message in _turns(one, with_fields=with_fields)]


def fields_wanted(names: Iterable[str]) -> str:
    return prompts.load("code").part("fields", fields=", ".join(f"{name!r}: ..." for name in names))


def _turns(example: _Example, *, with_fields: bool) -> list[Message]:
    source, names = "load('trips.csv')", example.gives
    table = prompts.load("code").part("table", source=source, profile=f"310 rows. Columns: {example.columns}")
    asked = [table if example.columns else "", example.goal, fields_wanted(names) if with_fields else ""]
    opening = f"import pandas as pd\n\ndf = {source}\n" if example.columns else ""
    value = "{" + ", ".join(f"{name!r}: {name}" for name in names) + "}" if with_fields or len(names) > 1 else names[0]
    return [
        Message(role="user", content="\n".join(filter(None, asked))),
        Message(role="assistant", content=f"```python\n{opening}{example.code}result = {value}\n```"),
    ]


@functools.cache
def _examples(subject: Subject) -> list[_Example]:
    return [_Example(**fields) for fields in prompts.read(f"code_{subject}")["examples"]]
