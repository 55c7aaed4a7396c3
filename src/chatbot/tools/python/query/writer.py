"""Has a small model answer a question about tables, and makes its reply into a script."""

import re

from chatbot import prompts
from chatbot.errors import TaskError
from chatbot.llm.base import Request
from chatbot.runners.base import Attempt
from chatbot.source import calls_sql, extract_code, method_of
from chatbot.state import TaskState
from chatbot.tools.base import RunContext, request_key
from chatbot.tools.python.briefing import Briefing
from chatbot.tools.python.query.catalog import Catalog
from chatbot.tools.python.query.grammar import query_rules
from chatbot.tools.python.query.sql import as_script
from chatbot.tools.python.repair import Repair

_MOST_TABLES = 4
_QUERY = re.compile(r"```sql\s+(.+?)[;\s]*(?:```|\Z)", re.DOTALL)
_QUERY_OR_SCRIPT = 'root ::= "```sql\\n" query "\\n```" | "```python\\n" [^`]+ "```"'
_QUERY_OR_NOTHING = 'root ::= "```sql\\n" query "\\n```" | "```python"'
_SAMPLING = 0.7


def catalog_for(task: TaskState, briefing: Briefing) -> Catalog | None:
    """None unless the task is about a few attached tables, and nothing else."""
    is_plain = task.has_models_script and not (task.needs or task.item or task.for_each or briefing.values)
    if not is_plain or not 0 < len(briefing.tables) <= _MOST_TABLES:
        return None
    return Catalog.of(briefing.profiles, briefing.tables)


def write_for_tables(context: RunContext, attempt: Attempt, catalog: Catalog, repair: Repair | None) -> str:
    task, prompt = attempt.task, prompts.load("tables")
    fields = ", ".join(f"{name!r}: ..." for name in context.schema_for(task).get("properties", ()))
    wants_script = task.way == "pandas" if task.way else bool(fields) or _turns_to_script(repair)
    failure = repair and repair.failure
    messages = prompt.messages(
        *catalog.describe(task.input, context.llm.traits.room // 2),
        prompt.part("question", goal=task.input),
        prompt.part("failed", code=method_of(failure.code or ""), error=repair.advice) if repair and failure else "",
        (prompt.part("fields", fields=fields) if fields else prompt.part("python")) if wants_script else "",
    )
    root = _QUERY_OR_NOTHING if task.way else _QUERY_OR_SCRIPT
    is_first_try = not task.retries_used and task.id == (f"{task.checks}.check" if task.checks else task.id)
    # Left to name the table itself, it may take the one from the examples.
    table = f"df = {next(iter(catalog.tables))}" if len(catalog.tables) == 1 and not catalog.without_repeats else ""
    request = Request(
        request_key(attempt),
        messages,
        opening=f"```python\n{table}" if wants_script else "",
        stop="\n```" if wants_script else None,
        temperature=0 if is_first_try else _SAMPLING,
        grammar=None if wants_script else root + query_rules(catalog, task.input),
        fixed_messages=prompt.fixed_messages,
    )
    reply = context.llm.complete(request).text
    query = _QUERY.search(reply)
    if task.way and bool(query) == wants_script:
        raise TaskError("permanent", "NoOtherWay", "The model found no other way to work this out.")
    if query:
        return as_script(query[1], catalog)
    return catalog.loading(code := extract_code(reply)) + code


def _turns_to_script(repair: Repair | None) -> bool:
    """A query that could not run is given up for a script. One whose result was only in doubt is asked for again."""
    return repair is not None and (not calls_sql(repair.failure.code or "") or bool(repair.failure.clues.line))
