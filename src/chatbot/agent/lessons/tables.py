"""Lessons about a user's table: the conversions that its columns turned out to need."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from chatbot.agent.lessons.conversions import conversions_in
from chatbot.agent.lessons.marks import marks_of, values_of
from chatbot.data.file_set import FileSet
from chatbot.data.readers.base import Table
from chatbot.models.repairs import Conversion
from chatbot.models.state import TaskState

BY_RULE = "# Assumed: in "


def key_of(table: Table) -> str:
    """The same for any table with these columns, in any order."""
    return hashlib.sha256(repr(sorted(column.name for column in table.columns)).encode()).hexdigest()[:24]


def changed_conversions(task: TaskState, code: str, file_set: FileSet) -> list[Conversion]:
    """The conversions that a repair, an edit or a look at the data brought into a script, or took out of it."""
    failed = (failure.code for failure in task.own_failures if failure.code)
    first = task.edit.before if task.edit else next(failed, None)
    if first is None and not task.cells:
        return []
    before, after, own = (list(_conversions(one, file_set)) for one in (first or "", code, _without_rules(code)))
    undone = [one.model_copy(update={"is_undone": True}) for one in before if one not in after and one.column in code]
    return undone + [one for one in own if one not in before]


def _conversions(code: str, file_set: FileSet) -> Iterator[Conversion]:
    readings = file_set.readings_for_code(code).items()
    tables = [
        (name, table) for name, one in readings if name in file_set.given and one.is_table for table in one.tables
    ]
    for found in conversions_in(code, {column.name for _, table in tables for column in table.columns}):
        having = [(name, t, column) for name, t in tables for column in t.columns if column.name == found.column]
        if len({key_of(table) for _, table, _ in having}) > 1:
            having = [one for one in having if (one[1].sheet or Path(one[0]).stem) in found.origin]
        if len({key_of(table) for _, table, _ in having}) != 1:
            continue
        name, table, column = having[0]
        # A column that is read as numbers or dates needs nothing, unless some of its values stand for none.
        is_needed = column.kind == "text" or found.gives == "text" or "replace(" in found.code or "NULLIF" in found.code
        if is_needed and found.gives:
            yield Conversion(
                table=key_of(table),
                file=name,
                column=column.name,
                read_as=column.kind,
                code=found.code,
                gives=found.gives,
                is_sql=found.is_sql,
                marks=marks_of(column),
                values=values_of(column),
            )


def _without_rules(code: str) -> str:
    """The script without the lines that ask itself wrote for a small model, which it will write again when needed."""
    lines = code.split("\n")
    return "\n".join(line for above, line in zip(["", *lines], lines, strict=False) if not above.startswith(BY_RULE))
