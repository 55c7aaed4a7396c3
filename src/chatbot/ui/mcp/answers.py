"""What a client is given of a run. The descriptions are for the model that reads it."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field

from chatbot.api.progress import remarks
from chatbot.common.tabular import Tabular
from chatbot.common.text import as_text
from chatbot.models import Answered, Checked, Run, Source
from chatbot.models.results import UNCHECKED, last_results, shown_tables

_MOST_ROWS = 200


class Table(BaseModel):
    title: str
    columns: list[str]
    rows: list[list[Any]] = Field(description=f"The first {_MOST_ROWS} rows at most.")
    total_rows: int


class Answer(BaseModel):
    run_id: str = Field(description="Give it as `follows` to ask a follow-up.")
    answer: str = Field(description="Markdown, with any doubts and assumptions. Pass those on to the user.")
    answered: Answered = Field(description="Whether all that was asked was done.")
    checked: Checked = Field(description="Whether independent calculations gave the same results.")
    verdict: str = Field(description="What was checked, and what was not.")
    tables: list[Table]
    files: list[str] = Field(description="The paths of the charts, reports and whole tables that were saved.")
    sources: list[Source]
    notes: list[str]


def answer_of(run: Run, notices: Sequence[str]) -> Answer:
    """`notices` are what a terminal would have shown on the way, such as the files that were left out."""
    last = last_results(run.tasks)
    # The run of a script or a plan has results, and no answer to hold its remarks.
    values = [as_text(task.result) for task in last if not shown_tables(task)]
    of_tasks = [line for task in run.tasks if not task.checks for line in [*remarks(task), task.error]]
    notes = [*notices, *run.notes, *(of_tasks if run.answer is None else []), run.error]
    return Answer(
        run_id=run.run_id,
        answer="\n".join(values) if run.answer is None else as_text(run.answer),
        answered=run.answered,
        checked=run.checked,
        verdict=run.verdict or UNCHECKED,
        tables=[_table(table) for task in last for table in shown_tables(task)],
        files=[path for task in run.tasks for path in task.artifacts],
        sources=run.sources,
        notes=list(dict.fromkeys(filter(None, notes))),
    )


def _table(table: Tabular) -> Table:
    total = len(table.rows) + table.rows_not_held
    return Table(title=table.title, columns=table.names, rows=table.rows[:_MOST_ROWS], total_rows=total)
