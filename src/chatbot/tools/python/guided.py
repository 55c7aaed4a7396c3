"""What a small model is told for its script.

It is shown only its own task: shown the user's whole question, it would solve all of it.
"""

import functools
from collections.abc import Iterable
from dataclasses import replace

from chatbot.agent.context import RunContext
from chatbot.agent.environment import Brief
from chatbot.agent.replies import decide
from chatbot.common.source import INSTEAD, extract_code
from chatbot.common.text import one_line
from chatbot.data.file_set import FileSet
from chatbot.llm import prompts
from chatbot.models.attempt import Attempt
from chatbot.tools.python.context import DataContext
from chatbot.tools.python.material import describe_task_data, lessons_about, pictures_for
from chatbot.tools.python.query.briefs import catalog_for, fields_asked_for, for_tables, passages_beside
from chatbot.tools.python.query.catalog import Catalog
from chatbot.tools.python.query.ties import Ties
from chatbot.tools.python.repair import Repair, plan_repair

STAND_IN = f"{INSTEAD} It is not certain which columns hold"
_LONGEST_HEADING = 200
_CALLS_WITH_TIES = 6


def briefs(context: RunContext, attempt: Attempt, file_set: FileSet, *, is_repair: bool) -> Iterable[Brief]:
    wants_names = functools.partial(_wants_names, context, attempt.task.input)
    data = describe_task_data(context, attempt, file_set, is_brief=True, wants_names=wants_names)
    repair = plan_repair(attempt.task, needs_help=True) if is_repair else None
    if catalog := catalog_for(context, attempt, data):
        notes = _stand_ins(context, attempt, catalog, file_set)
        return (replace(brief, notes=notes) for brief in for_tables(context, attempt, catalog, repair))
    return [_for_script(context, attempt, file_set, data, repair)]


def _stand_ins(context: RunContext, attempt: Attempt, catalog: Catalog, file_set: FileSet) -> list[str]:
    """A note on the things in the task that have no clear column. Raises TaskError if the data lacks one."""
    # A question may name things of an earlier result, or of a document.
    if (
        attempt.task.checks
        or attempt.needs
        or passages_beside(context, attempt)
        or context.settings.effort == "quick"
        or not context.has_room(_CALLS_WITH_TIES)
    ):
        return []
    goal = attempt.task.input
    attached = [table for reading in file_set.readings(goal).values() for table in reading.tables]
    is_all_shown = len(attached) <= len(catalog.tables) or bool(file_set.stack())
    others = [] if is_all_shown else [column.name for table in attached for column in table.columns]
    things = Ties(goal, catalog.quantities, context.llm.complete, context.head.definitions, others).stand_ins()
    named = " or ".join(f"“{thing}”" for thing in things)
    return [f"{STAND_IN} {named}."] if things else []


def _wants_names(context: RunContext, goal: str) -> bool:
    """Given a dict by item where a list would do, it adds up the names."""
    return decide(context.llm.complete, "names", goal=goal) == "names"


def _for_script(
    context: RunContext, attempt: Attempt, file_set: FileSet, data: DataContext, repair: Repair | None
) -> Brief:
    """Its reply is begun for it, with the lines that load its data or with those that a repair keeps."""
    task, prompt = attempt.task, prompts.load("code")
    pictures = pictures_for(context, attempt, file_set, as_text=True)
    facts = list(filter(None, [*data.facts, *lessons_about(context, task, data), pictures.text]))
    fields = fields_asked_for(context, task)
    opening = data.opening if repair is None or repair.opening is None else repair.opening
    # With nothing else to begin with, it is apt to stop at the first value on the way.
    is_bare = not (opening or repair or facts) and len(task.input) <= _LONGEST_HEADING
    heading = f"# {one_line(task.input)}\n" if is_bare else ""

    def read(reply: str) -> str:
        code = extract_code(reply).removeprefix(heading).lstrip("\n")
        return repair.tidied(code) if repair else code

    return Brief(
        prompt,
        [*facts, task.input, prompt.part("fields", fields=fields) if fields else ""],
        read,
        failure=repair.request if repair else "",
        strategy=repair.strategy if repair else "model",
        examples=prompts.load("code_items").turns if any(need.for_each for need in attempt.needs) else [],
        options={"opening": f"```python\n{heading}{opening}", "stop": "\n```"},
        notes=pictures.notes,
    )
