"""What a small model is told of a question about tables, and how its reply becomes a script."""

import functools
import re
from collections.abc import Iterator
from dataclasses import replace

from chatbot.agent.context import RunContext
from chatbot.agent.environment import Brief
from chatbot.common import passages
from chatbot.common.errors import TaskError
from chatbot.common.source import calls_sql, extract_code, method_of
from chatbot.common.text import one_line
from chatbot.data.server import DatabaseServer
from chatbot.llm import prompts
from chatbot.models.attempt import Attempt
from chatbot.models.state import TABLE_TO_DRAW, TABLE_TO_REPORT, TABLE_TO_SAVE, TaskState, Way, is_from_earlier_turn
from chatbot.tools.python.context import DataContext
from chatbot.tools.python.query.asked import Asked
from chatbot.tools.python.query.catalog import Catalog
from chatbot.tools.python.query.days import by_whole_days_in_pandas
from chatbot.tools.python.query.grammar import query_rules
from chatbot.tools.python.query.sql import as_script, completed
from chatbot.tools.python.repair import Repair
from chatbot.verify.agreement import sets_the_shape
from chatbot.verify.results import Result

_MOST_TABLES = 4
_ROOM_FOR_DOCUMENTS = 900
_QUERY = re.compile(r"```sql\s+(.+?)[;\s]*(?:```|\Z)", re.DOTALL)
# Offered a script outright, it picks one by the nearest example's wording, and gets it wrong more often.
_NO_QUERY = "-- needs Python"
_ROOT = 'root ::= "```sql\\n" ({}) "\\n```"'
_SAMPLING = 0.7


def catalog_for(context: RunContext, attempt: Attempt, data: DataContext) -> Catalog | None:
    """The task's tables, if it is about a few attached ones and needs at most one earlier turn's value; else None."""
    task = attempt.task
    has_needs = not all(
        is_from_earlier_turn(need) or need.spec.gives_table or need.spec.finds for need in attempt.needs
    )
    is_plain = task.author == "model" and not (has_needs or task.item or task.for_each or data.values)
    if not is_plain or not 0 < len(data.tables) <= _MOST_TABLES:
        return None
    known = {name: [one for _, one in context.learner.about(table)] for name, table in data.profiles.items()}
    return Catalog.of(data.profiles, data.tables).offering(known).with_prepared()


def fields_asked_for(context: RunContext, task: TaskState) -> str:
    """The fields of the user's schema, as the inside of a dict. Empty unless this task is to fill them in."""
    return ", ".join(f"{name!r}: ..." for name in context.schema_for(task).get("properties", ()))


def for_tables(context: RunContext, attempt: Attempt, catalog: Catalog, repair: Repair | None) -> Iterator[Brief]:
    """It is asked for a query, and for a script if it says that a query will not do. A check gets only its own way."""
    task, prompt = attempt.task, prompts.load("tables")
    if catalog.is_streamed and task.way not in (None, "sql"):
        raise TaskError("permanent", "NoOtherWay", "The table is too large for pandas.")
    failure = prompt.part("failed", code=method_of(repair.failure.code or ""), error=repair.advice) if repair else ""
    brief = replace(_brief(context, attempt, catalog), failure=failure, strategy=repair.strategy if repair else "model")
    read = functools.partial(_as_script, catalog=catalog, way=task.way, asked=_asked(context, attempt))
    fields = fields_asked_for(context, task)
    to_confirm = _fields_to_confirm(attempt.checked)
    # Labels are mostly counted by group, which it gets right in pandas and wrong in SQL.
    is_labelled = any(need.tool == "label" for need in attempt.needs)
    gave_no_table = task.id == TABLE_TO_DRAW and repair is not None and "WrongShape" in repair.failure.clues.signature
    must_query = task.way == "sql" or catalog.is_streamed or gave_no_table
    if must_query or not (task.way or fields or is_labelled or _turns_to_script(repair)):
        query = "for-a-table" if task.id in (TABLE_TO_DRAW, TABLE_TO_SAVE, TABLE_TO_REPORT) else "query"
        grammar = _ROOT.format(query if must_query else f'{query} | "{_NO_QUERY}"') + query_rules(catalog, task.input)
        yield replace(
            brief,
            read=lambda reply: read(reply) if reply and _NO_QUERY not in reply else None,
            options={**brief.options, "grammar": grammar},
        )
    if task.way == "sql":
        raise _no_other_way()
    # Left to name the table itself, it may take the one from the examples.
    table = f"df = {next(iter(catalog.tables))}" if len(catalog.tables) == 1 and not catalog.without_repeats else ""
    # It heeds a comment in its own reply more than the same words in the request.
    plan = (
        prompt.part("ends_with", fields=", ".join(f"{name!r}: ..." for name in to_confirm)) + "\n" if to_confirm else ""
    )
    yield replace(
        brief,
        read=read,
        closing=prompt.part("fields", fields=fields) if fields else prompt.part("python"),
        options={**brief.options, "opening": f"```python\n{plan}{table}", "stop": "\n```"},
        name="script",
    )


def _fields_to_confirm(checked: TaskState | None) -> list[str]:
    """The fields of a query's one row. Untold, a check gives only the name that was asked for, and not its amount."""
    if checked is None or not (checked.evidence.has_queried and sets_the_shape(checked)):
        return []
    is_one_row = isinstance(checked.result, dict) and Result.of(checked).is_record(checked.result)
    return list(checked.result) if is_one_row else []


def for_server(context: RunContext, attempt: Attempt, catalog: Catalog, server: DatabaseServer) -> Brief:
    """For a database server. The model writes its query as for any tables, and the server's SQL is made of that."""

    def read(reply: str) -> str:
        asked = _asked(context, attempt)
        query = completed(_query_in(reply) or reply, catalog, asked)
        return asked.comments("--") + server.translated(query)

    brief = _brief(context, attempt, catalog)
    grammar = _ROOT.format("query") + query_rules(catalog, attempt.task.input)
    return replace(brief, read=read, options={**brief.options, "grammar": grammar})


def _brief(context: RunContext, attempt: Attempt, catalog: Catalog) -> Brief:
    task, prompt = attempt.task, prompts.load("tables")
    sections = [
        *catalog.describe(task.input, context.policy.room // 2),
        *_built_on(context, attempt),
        prompt.part("question", goal=task.input),
    ]
    is_further_check = task.checks and task.id != f"{task.checks}.check"
    temperature = _SAMPLING if task.repairs.retries_used or is_further_check else 0
    return Brief(prompt, sections, options={"temperature": temperature})


def passages_beside(context: RunContext, attempt: Attempt) -> list[str]:
    """What the attached documents say of the task, unless that was looked up. Unseen, a rate would be made up."""
    if any(need.spec.finds for need in attempt.needs):
        return []
    goal = attempt.task.input
    texts = [one.text for one in context.file_set_for(attempt).readings(goal).values() if one.text and not one.tables]
    wanted = set(passages.terms_of(goal))
    found = passages.relevant("\n".join(texts), goal, _ROOM_FOR_DOCUMENTS, only_matches=True)
    return [one_line(found, _ROOM_FOR_DOCUMENTS)] if len(wanted.intersection(passages.terms_of(found))) > 1 else []


def _built_on(context: RunContext, attempt: Attempt) -> Iterator[str]:
    prompt = prompts.load("tables")
    yield from (prompt.part("found", quotation=text) for text in passages_beside(context, attempt))
    for need in attempt.needs:
        if need.spec.finds:
            yield from (prompt.part("found", quotation=claim.basis) for claim in need.output.claims)
        elif not need.spec.gives_table or attempt.task.tool == "sql":
            yield prompt.part("earlier", goal=need.input, method=method_of(need.final_code or ""))


def _asked(context: RunContext, attempt: Attempt) -> Asked:
    said = "\n".join([*context.head.definitions, *_built_on(context, attempt), attempt.task.input])
    return Asked(said, context.llm.complete)


def _as_script(reply: str, catalog: Catalog, way: Way | None, asked: Asked | None) -> str:
    query = None if _NO_QUERY in reply else _query_in(reply)
    if way and bool(query) != (way == "sql"):
        raise _no_other_way()
    if query:
        return as_script(query, catalog, asked)
    code = by_whole_days_in_pandas(extract_code(reply), catalog)
    return catalog.loading(code) + code


def _query_in(reply: str) -> str | None:
    found = _QUERY.search(reply)
    return found[1] if found else None


def _no_other_way() -> TaskError:
    return TaskError("permanent", "NoOtherWay", "The model found no other way to work this out.")


def _turns_to_script(repair: Repair | None) -> bool:
    """Whether a repair should be written in pandas. A query whose result was only in doubt is rewritten in SQL."""
    return repair is not None and (not calls_sql(repair.failure.code or "") or bool(repair.failure.clues.line))
