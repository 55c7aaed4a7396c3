"""What is shown of a run as its answer: the answer's words, and the results that they are about, in order."""

from dataclasses import dataclass

from chatbot.api.export.documents import account_as_markdown
from chatbot.common.prose import escaped, harmless
from chatbot.common.text import as_text, printable
from chatbot.models import Run, TaskRun
from chatbot.models.results import shown_tables
from chatbot.models.state import is_from_earlier_turn
from chatbot.models.tools import spec_of
from chatbot.ui.web.tables import MOST_ROWS, tables_of


@dataclass(frozen=True)
class ShownResult:
    """One of a task's tables, by its number; or with None, its whole result."""

    task: TaskRun
    table: int | None


def parts_of(run: Run) -> list[str | ShownResult]:
    """Markdown and results. A table that code wrote into the answer is shown in that place, and not twice."""
    rest = answer_as_markdown(run)
    inside: list[str | ShownResult] = []
    below: list[ShownResult] = []
    for task in _final_tasks(run):
        tables = tables_of(task)
        if not tables and run.answer is None and task.result is not None:
            below.append(ShownResult(task, None))
        for number, table in enumerate(tables):
            before, written, after = rest.partition(f"\n\n{table.as_markdown()}")
            if written and after[:2] in ("", "\n\n"):
                inside += [before, ShownResult(task, number)]
                rest = after
            else:
                below.append(ShownResult(task, number))
    return [part for part in [*inside, rest, *below] if part]


def answer_as_markdown(run: Run) -> str:
    if run.answer is None:
        return ""
    return run.answer if isinstance(run.answer, str) else f"```json\n{as_text(run.answer)}\n```"


def as_copied(run: Run) -> str:
    """The answer with its results, its warnings and how it was got, as Markdown."""
    warnings = [escaped(note) for note in [*run.notes, run.error] if note]
    pieces = [*map(_as_markdown, parts_of(run)), *warnings, account_as_markdown(run)]
    return printable("\n\n".join(filter(None, pieces)))


def _as_markdown(part: str | ShownResult) -> str:
    if isinstance(part, str):
        return harmless(part).strip()
    if part.table is None:
        return escaped(as_text(part.task.result))
    table = tables_of(part.task)[part.table]
    return table.as_markdown(MOST_ROWS, len(table.names))


def _final_tasks(run: Run) -> list[TaskRun]:
    """The tasks whose results no other has used. A calculated table is not used up by being drawn or described."""
    leaders = {task.checks: task for task in run.tasks if task.is_leader}
    done = [task for task in run.tasks if task.status == "succeeded" and not task.checks]
    used = {need for task in done for need in task.needs}
    worked_on = {need for task in done if not _only_presents(task) for need in task.needs}
    final = []
    for task in (task for task in done if not is_from_earlier_turn(task)):
        shown = leaders.get(task.id, task)
        if task.id not in (worked_on if shown_tables(shown) else used):
            final.append(shown)
    return final


def _only_presents(task: TaskRun) -> bool:
    return not shown_tables(task) and (bool(task.artifacts) or not spec_of(task.tool).calculates)
