"""Has a small model answer a question about tables, and makes its reply into a script."""

import re
from dataclasses import replace

from chatbot.common.errors import TaskError
from chatbot.common.source import calls_sql, extract_code, method_of
from chatbot.llm import prompts
from chatbot.llm.base import Request
from chatbot.models.attempt import Attempt
from chatbot.models.state import is_from_earlier_turn
from chatbot.tools.base import RunContext, code_role, request_key
from chatbot.tools.python.context import DataContext
from chatbot.tools.python.query.catalog import Catalog
from chatbot.tools.python.query.days import by_whole_days_in_pandas
from chatbot.tools.python.query.grammar import query_rules
from chatbot.tools.python.query.sql import as_script, completed
from chatbot.tools.python.repair import Repair

_MOST_TABLES = 4
_QUERY = re.compile(r"```sql\s+(.+?)[;\s]*(?:```|\Z)", re.DOTALL)
# Offered a script outright, it picks one by the nearest example's wording, and gets it wrong more often.
_NO_QUERY = "-- needs Python"
_ROOT = 'root ::= "```sql\\n" ({}) "\\n```"'
_SAMPLING = 0.7


def catalog_for(context: RunContext, attempt: Attempt, data: DataContext) -> Catalog | None:
    """The task's tables, if it is about a few attached ones and needs at most one earlier turn's value; else None."""
    task, has_needs = attempt.task, not all(is_from_earlier_turn(n) or n.spec.gives_table for n in attempt.needs)
    is_plain = task.has_models_script and not (has_needs or task.item or task.for_each or data.values)
    if not is_plain or not 0 < len(data.tables) <= _MOST_TABLES:
        return None
    known = {name: [one for _, one in context.learner.about(table)] for name, table in data.profiles.items()}
    return Catalog.of(data.profiles, data.tables).offering(known)


def write_for_tables(context: RunContext, attempt: Attempt, catalog: Catalog, repair: Repair | None) -> str:
    task, prompt = attempt.task, prompts.load("tables")
    fields = ", ".join(f"{name!r}: ..." for name in context.schema_for(task).get("properties", ()))
    failed = (method_of(repair.failure.code or ""), repair.advice) if repair else None
    asked, request = _request(context, attempt, catalog, failed)
    reply = ""
    # Labels are mostly counted by group, which it gets right in pandas and wrong in SQL.
    is_labelled = any(need.tool == "label" for need in attempt.needs)
    if catalog.is_streamed and task.way not in (None, "sql"):
        raise TaskError("permanent", "NoOtherWay", "The table is too large for pandas.")
    if task.way == "sql" or catalog.is_streamed or not (task.way or fields or is_labelled or _turns_to_script(repair)):
        root = _ROOT.format("query" if task.way or catalog.is_streamed else f'query | "{_NO_QUERY}"')
        reply = context.llm.complete(replace(request, grammar=root + query_rules(catalog, task.input))).text
    if task.way != "sql" and (not reply or _NO_QUERY in reply):
        # Left to name the table itself, it may take the one from the examples.
        table = f"df = {next(iter(catalog.tables))}" if len(catalog.tables) == 1 and not catalog.without_repeats else ""
        messages = prompt.messages(*asked, prompt.part("fields", fields=fields) if fields else prompt.part("python"))
        request = replace(request, key=f"{request.key}:script", messages=messages, opening=f"```python\n{table}")
        reply = context.llm.complete(replace(request, stop="\n```")).text
    query = None if _NO_QUERY in reply else _QUERY.search(reply)
    if task.way and bool(query) != (task.way == "sql"):
        raise TaskError("permanent", "NoOtherWay", "The model found no other way to work this out.")
    if query:
        return as_script(query[1], catalog)
    code = by_whole_days_in_pandas(extract_code(reply), catalog)
    return catalog.loading(code) + code


def write_for_server(context: RunContext, attempt: Attempt, catalog: Catalog, dialect: str) -> str:
    """A query for a database server. The model writes it as for any tables, and sqlglot translates that."""
    import sqlglot

    failure = attempt.task.own_failures[-1] if attempt.task.needs_repair else None
    request = _request(context, attempt, catalog, (failure.code or "", failure.message) if failure else None)[1]
    reply = context.llm.complete(
        replace(request, grammar=_ROOT.format("query") + query_rules(catalog, attempt.task.input))
    ).text
    query = completed(found[1] if (found := _QUERY.search(reply)) else reply, catalog)
    try:
        return sqlglot.transpile(query, read="duckdb", write=dialect)[0]
    except sqlglot.errors.SqlglotError:  # The server will say what is wrong with it.
        return query


def _request(
    context: RunContext, attempt: Attempt, catalog: Catalog, failed: tuple[str, str] | None
) -> tuple[list[str], Request]:
    """The parts of the prompt, and its request. `failed` is the code that failed last, and its error."""
    task, prompt = attempt.task, prompts.load("tables")
    earlier = [need for need in attempt.needs if not need.spec.gives_table or task.tool == "sql"]
    asked = [
        *catalog.describe(task.input, context.llm.profile.room // 2),
        *(prompt.part("earlier", goal=need.input, method=method_of(need.final_code or "")) for need in earlier),
        prompt.part("question", goal=task.input),
        *([prompt.part("failed", code=failed[0], error=failed[1])] if failed else []),
    ]
    is_first_try = not task.retries_used and task.id == (f"{task.checks}.check" if task.checks else task.id)
    temperature = 0 if is_first_try else _SAMPLING
    messages = prompt.messages(*asked)
    return asked, prompt.request(request_key(attempt), messages, temperature=temperature, role=code_role(attempt))


def _turns_to_script(repair: Repair | None) -> bool:
    """Whether a repair should be written in pandas. A query whose result was only in doubt is rewritten in SQL."""
    return repair is not None and (not calls_sql(repair.failure.code or "") or bool(repair.failure.clues.line))
