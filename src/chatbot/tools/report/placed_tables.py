"""The lines by which a model places results' tables in a report, such as {{table("a", "by_region")}}."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from chatbot.common.prose import escaped
from chatbot.common.tabular import Tabular
from chatbot.common.text import one_line
from chatbot.data.writers.blocks import CAPTION
from chatbot.models.state import TaskState
from chatbot.tools.report import tables
from chatbot.tools.report.language import Language
from chatbot.tools.report.tables import Column, ShownTable

TABLE_LINE = re.compile(r"^ *\{\{\s*(table\((?:(?!\{\{|\n\n)[\s\S])*?\))\s*\}\} *$", re.MULTILINE)
_MALFORMED = "it is not written as in the example"
_STAND_IN = "`\ue002`"
"""Takes such a line's place while the text is bound. It is written as code, which binding leaves alone."""


@dataclass(frozen=True)
class PlacedTable:
    task: str
    keys: Sequence[str] = ()
    columns: Sequence[Column] = ()
    first: int | None = None

    @classmethod
    def read(cls, call: str) -> "PlacedTable":
        """Raises ValueError if the call is malformed."""
        try:
            node = ast.parse(call, mode="eval").body
            if not isinstance(node, ast.Call):
                raise TypeError
            task, *rest = map(ast.literal_eval, node.args)
            options = {one.arg: ast.literal_eval(one.value) for one in node.keywords}
        except (SyntaxError, TypeError, ValueError) as error:
            raise ValueError(_MALFORMED) from error
        first = options.pop("first", None)
        if options or not (first is None or (isinstance(first, int) and first > 0)):
            raise ValueError(_MALFORMED)
        keys = [str(one) for one in rest if not isinstance(one, list)]
        return cls(str(task), keys, [_column(one) for one in rest if isinstance(one, list)], first)

    def as_line(self) -> str:
        columns = ([one.name, one.heading, one.format] for one in self.columns)
        arguments = json.dumps([self.task, *self.keys, *columns], ensure_ascii=False)[1:-1]
        return f"{{{{table({arguments}, first={self.first})}}}}"

    def candidates(self, tasks: Sequence[TaskState]) -> list[Tabular]:
        found = [table for task in tasks if task.id == self.task for table in tables.tables_of(task, self.keys)]
        return [table for table in found if not table.is_single_values] or found

    def shown(self, tasks: Sequence[TaskState], language: Language) -> ShownTable:
        """Raises LookupError or ValueError if the results have no such table."""
        found = self.candidates(tasks)
        if len(found) != 1:
            raise LookupError(f"it names {'several tables' if found else 'no table'}")
        return tables.shown(found[0], language, self.columns, self.first)


def taken_out(draft: str) -> tuple[str, list[str]]:
    """The draft with a stand-in for each table, and the calls that they stand for."""
    draft = draft.replace(_STAND_IN, "")
    return TABLE_LINE.sub(_STAND_IN, draft), TABLE_LINE.findall(draft)


def put_in(text: str, calls: Sequence[str], tasks: Sequence[TaskState], language: Language) -> tuple[str, list[str]]:
    """The text with each table in its stand-in's place; and the reasons why any is not."""
    first, *parts = text.split(_STAND_IN)
    done, faults = first.rstrip(), []
    for call, following in zip(calls, parts, strict=False):
        before, _, last_line = done.rpartition("\n")
        has_caption = bool(CAPTION.match(last_line))
        done = before.rstrip() if has_caption else done
        try:
            table = PlacedTable.read(call).shown(tasks, language)
            caption = last_line if has_caption else f"Table: {escaped(table.caption)}"
            done += f"\n\n{caption}\n\n{table.as_markdown()}"
        except (LookupError, ValueError) as error:
            faults.append(f"{one_line(call, 60)} was left out, since {error}")
        done = f"{done}\n\n{following.strip()}".rstrip()
    return done.strip(), faults


def columns_behind(calls: Sequence[str], tasks: Sequence[TaskState]) -> dict[str, list[str]]:
    """For each call, the names of all the columns that its table has."""
    columns = {}
    for call in calls:
        with suppress(ValueError):
            columns[call] = [name for table in PlacedTable.read(call).candidates(tasks) for name in table.names]
    return columns


def _column(given: list[object]) -> Column:
    match given:
        case [str() | int() as name, *words] if len(words) <= 2:
            return Column(name, *map(str, words))
    raise ValueError("a column is not written as [name, heading, format]")
