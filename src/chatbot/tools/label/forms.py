"""The two forms in which a batch's rows are shown and its labels come back."""

import json
import random
import re
from dataclasses import replace
from typing import Any

from chatbot.common import schemas
from chatbot.llm import prompts
from chatbot.llm.base import Request, Schema
from chatbot.tools.label.design import Job

Row = list[str]
Entries = list[tuple[str, dict[str, Any]]]
_SCATTERED_IDS = random.Random(0).sample(range(100, 1000), 900)
_RULES = {
    "text": r"[^|\n]{1,200}",
    "number": '("-"? ("0" | [1-9] [0-9]{0,14}) ("." [0-9]{1,8})? | "null")',
    "boolean": '("true" | "false")',
}


class JsonForm:
    """JSON, with scattered ids. With 1, 2, 3, a model that skipped a row would shift each later label unnoticed."""

    def __init__(self, job: Job, length: int) -> None:
        self._job = job
        self.ids = list(map(str, _SCATTERED_IDS[:length]))
        fields = ", ".join(f"{_json(column.name)}: …" for column in job.add)
        self.instruction = prompts.load("label").part("as_json", fields=fields)

    def line(self, name: str, row: Row) -> str:
        return f"{name}: {_json(row[0] if len(row) == 1 else dict(zip(self._job.read, row, strict=True)))}"

    def constrained(self, request: Request) -> Request:
        entry = schemas.object_of(id={"type": "integer"}, **{one.name: one.schema_of_value for one in self._job.add})
        return replace(request, schema=Schema("labels", schemas.object_of(rows={"type": "array", "items": entry})))

    def entries(self, reply: str) -> Entries:
        value = schemas.value_in(reply)
        listed = value.get("rows", [value]) if isinstance(value, dict) else value
        return (
            [(str(one.get("id")), one) for one in listed if isinstance(one, dict)] if isinstance(listed, list) else []
        )


class LineForm:
    """A line for each row, for the local model, on which every token takes time. A grammar writes each id for it."""

    def __init__(self, job: Job, length: int) -> None:
        self._job = job
        self.ids = list(map(str, range(1, length + 1)))
        self.instruction = prompts.load("label").part("as_lines", names=" | ".join(one.name for one in job.add))

    def line(self, name: str, row: Row) -> str:
        cells = (
            row if len(row) == 1 else [f"{column}: {cell};" for column, cell in zip(self._job.read, row, strict=True)]
        )
        return " ".join([name, *" ".join(cells).split()])

    def constrained(self, request: Request) -> Request:
        rules = [
            _RULES.get(one.type) or f"({' | '.join(_json(_plain(choice)) for choice in one.choices)})"
            for one in self._job.add
        ]
        lines, values = r' "\n" '.join(f'"{name} " values' for name in self.ids), ' " | " '.join(rules)
        return replace(request, grammar=f"root ::= {lines}\nvalues ::= {values}\n")

    def entries(self, reply: str) -> Entries:
        entries = []
        for name, line in re.findall(r"(?m)^(\d+) (.*)$", reply):
            values = {}
            for column, text in zip(self._job.add, map(str.strip, line.split("|")), strict=False):
                if column.type == "choice":
                    values[column.name] = {_plain(choice): choice for choice in column.choices}.get(text)
                else:
                    values[column.name] = text if column.type == "text" and text != "null" else schemas.value_in(text)
            entries.append((name, values))
        return entries


def _plain(choice: str) -> str:
    return " ".join(choice.replace("|", "/").split())


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
