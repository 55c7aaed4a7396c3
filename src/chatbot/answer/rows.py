"""Copies a result's table into the list of objects that the user's schema asks for.

A model takes minutes to write out a long table, and may skip a row. So it says only which column each field is.
"""

import json
from typing import Any

from chatbot.agent.replies import Complete, fields_from
from chatbot.common import schemas
from chatbot.common.tabular import Tabular, tables_in
from chatbot.common.text import one_line
from chatbot.llm import prompts

_FEWEST_ROWS = 6  # A mapping with fewer keys is as likely to be one record.
_ROWS_SHOWN = 3
_NO_COLUMN = "(none)"


def from_table(schema: dict[str, Any], result: Any, question: str, complete: Complete) -> list[Any]:
    """The answer, as the only item of the list. Empty if copying the table's columns does not give it."""
    outer = list(schema.get("properties", {}).items())
    wrapper, array = outer[0] if len(outer) == 1 else (None, schema)
    fields = _resolved(_resolved(array, schema).get("items"), schema).get("properties")
    if not fields:
        return []
    tables = tables_in(result)
    if len(tables) != 1 or len(tables[0].rows) < _FEWEST_ROWS:
        return []
    places = _places_of(fields, tables[0], question, complete)
    rows = [{name: schemas.fitted(row[at], fields[name]) for name, at in places.items()} for row in tables[0].rows]
    value = rows if wrapper is None else {wrapper: rows}
    return [value] if places and not schemas.schema_error(value, schema) else []


def _places_of(fields: dict[str, Any], table: Tabular, question: str, complete: Complete) -> dict[str, int]:
    """Each field's place among the columns. Empty if a field has none of its own, or not all rows are wanted."""
    names = [name or "(key)" for name in table.names]
    case = prompts.load("columns").part(
        "case",
        question=question,
        count=len(table.rows),
        rows="\n".join(_as_line(dict(zip(names, row, strict=True))) for row in table.rows[:_ROWS_SHOWN]),
        fields=json.dumps(fields, ensure_ascii=False),
    )
    choice = {"type": "string", "enum": [*names, _NO_COLUMN]}
    columns = schemas.object_of(**dict.fromkeys(fields, choice))
    reply = fields_from(complete, "columns", case, columns=columns, rows={"type": "string", "enum": ["all", "some"]})
    if not reply or reply["rows"] != "all" or len(set(reply["columns"].values()) - {_NO_COLUMN}) < len(fields):
        return {}
    return {field: names.index(reply["columns"][field]) for field in fields}


def _as_line(row: dict[str, Any]) -> str:
    cut = {name: one_line(cell, 60) if isinstance(cell, str) else cell for name, cell in row.items()}
    return json.dumps(cut, ensure_ascii=False)


def _resolved(part: Any, schema: dict[str, Any]) -> dict[str, Any]:
    """A part of the schema, or the definition that it refers to."""
    if isinstance(part, dict) and "$ref" in part:
        part = schema.get("$defs", schema.get("definitions", {})).get(part["$ref"].rpartition("/")[2])
    return part if isinstance(part, dict) else {}
