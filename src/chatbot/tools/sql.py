"""Queries the database server. This runs in the host, so that no script ever holds the password."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from chatbot.common.errors import FailureKind, NotApproved, TaskError
from chatbot.common.source import is_plain_name
from chatbot.common.text import as_text, clip, count, one_line
from chatbot.data import profile, relations
from chatbot.data.readers.records import read_parquet
from chatbot.data.server import DatabaseServer
from chatbot.llm import previews, prompts
from chatbot.models import Step
from chatbot.models.attempt import Attempt, Outcome
from chatbot.models.state import is_all_none
from chatbot.tools.base import RunContext, code_role, request_key
from chatbot.tools.python import cells
from chatbot.tools.python.query.catalog import Catalog
from chatbot.tools.python.query.writer import write_for_server

NO_SERVER = "A sql task needs a database server. Pass --db URL, or set CHATBOT_DB."
_LOOK = "-- look"
_QUERY = re.compile(r"```(?:\w*sql)?\s*\n(.+?)(?:```|\Z)", re.DOTALL | re.IGNORECASE)
_ROWS_SHOWN, _MOST_CELLS_STORED = 50, 200_000
_MOST_TABLES, _MOST_TABLES_IN_BRIEF = 20, 4


class Sql:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._prompt = prompts.load("sql")

    def run(self, attempt: Attempt) -> Outcome:
        task, context = attempt.task, self._context
        if (server := context.server) is None:
            raise TaskError("permanent", "NoDatabase", NO_SERVER)
        query = self._write(attempt, server) if task.final_code is None or task.needs_repair else task.final_code
        outcome = Outcome(code=query)
        if context.settings.approve and not (context.user and context.user.approve_script(task.id, query)):
            return replace(
                outcome, error=NotApproved(f"The query of task {task.id} was not approved, so it did not run.")
            )
        context.tell(attempt, "querying the database")
        path = context.workspace.task_folder(task) / f"result-{task.round}-{len(task.error_history)}.parquet"
        if query.startswith(_LOOK) and self._may_look(attempt):
            return Outcome(step=Step(code=query, output=self._look(server, query, path)), kept="")
        try:
            fetched = server.fetch(query, path, context.settings.db_rows, context.settings.timeout)
        except TaskError as error:
            # A user who wrote a DELETE is not served by a model's SELECT.
            is_final = error.label in ("ReadOnly", "NotOneQuery") and not task.has_models_script
            return replace(outcome, error=TaskError("permanent", error.label, str(error)) if is_final else error)
        self._describe(outcome, path, fetched.rows, task.input)
        outcome.trail = [f"Queried {server.address}: {count(fetched.rows, 'row')}"]
        if fetched.is_cut and not attempt.is_last:  # Whatever was worked out from a part would be wrong.
            message = f"The query gives more than {fetched.rows:,} rows (CHATBOT_DB_ROWS). Have the server add them up."
            kind: FailureKind = "repairable" if task.has_models_script else "permanent"
            return Outcome(code=query, error=TaskError(kind, "TooManyRows", message))
        if fetched.is_cut:
            limit = f"the query's result was cut at the limit of {fetched.rows:,} rows (CHATBOT_DB_ROWS)"
            outcome.is_cut = True
            outcome.doubts.append(limit)
            outcome.notes.append(f"In task {task.id}, {limit}.")
        if task.has_models_script:
            outcome.notes += [f"Assumed: {text}" for text in re.findall(r"--[ \t]*Assumed:\s*(.*\S)", query)]
            outcome.step = Step(code=query, output=clip(as_text(outcome.result), 500))
            self._doubt_if_empty(attempt, outcome)
        return outcome

    def _describe(self, outcome: Outcome, path: Path, rows: int, goal: str) -> None:
        table = read_parquet(path)
        result: Any = {"truncated": True, "length": rows, "preview": as_text(table.head), "head": table.head}
        outcome.result = read_parquet(path, None).head if rows * len(table.columns) <= _MOST_CELLS_STORED else result
        outcome.result_type, outcome.value_file = "DataFrame", self._context.workspace.relative(path)
        if rows > _ROWS_SHOWN:
            outcome.profile = profile.describe(table, goal, self._context.llm.profile.room // 4)

    def _doubt_if_empty(self, attempt: Attempt, outcome: Outcome) -> None:
        """Has the model reconsider, once, a query that found nothing."""
        task, context = attempt.task, self._context
        if outcome.result != [] and not is_all_none(outcome.result):
            return
        is_new = all(failure.type != "EmptyResult" for failure in task.error_history)
        if is_new and task.retries_used < context.settings.retries and context.has_room(2):
            outcome.error = TaskError("repairable", "EmptyResult", self._prompt.part("empty"))
            outcome.clues.is_doubt, outcome.step = True, None
        else:
            outcome.doubts.append("the query found nothing")

    def _may_look(self, attempt: Attempt) -> bool:
        task, context = attempt.task, self._context
        return (
            context.llm.profile.explores_data
            and task.has_models_script
            and len(task.steps) < context.settings.max_steps - 1
        )

    def _look(self, server: DatabaseServer, query: str, path: Path) -> str:
        try:
            fetched = server.fetch(query, path, _ROWS_SHOWN * 4, self._context.settings.timeout)
        except TaskError as error:
            if error.kind != "repairable":
                raise
            return str(error)
        shown = "\n".join(map(as_text, read_parquet(path, None).head)) or "(no rows)"
        path.unlink()
        return clip(shown, 20_000) + "\n(and more rows)" * fetched.is_cut

    def _write(self, attempt: Attempt, server: DatabaseServer) -> str:
        task, context, prompt, model = attempt.task, self._context, self._prompt, self._context.llm.profile
        context.tell(attempt, "repairing the query" if task.needs_repair else "writing a query")
        if model.needs_examples and task.has_models_script and (catalog := _catalog(server, task.input)):
            return write_for_server(context, attempt, catalog, "postgres" if server.kind == "postgresql" else "mysql")
        question, failures = context.head.question, task.own_failures
        earlier = [need for need in attempt.needs if need.tool == "sql" and need.final_code]
        messages = prompt.filled(product=server.product).messages(
            *self._tables(server, f"{task.input} {task.final_code or ''}"),
            previews.results_block(attempt.needs, model.room // 6, task.input),
            *(prompt.part("earlier", goal=need.input, query=need.final_code) for need in earlier),
            prompt.part("today", date=f"{context.head.started_at.astimezone():%Y-%m-%d}"),
            prompt.part("context", question=question)
            if question not in (None, task.input) and model.plans_freely
            else "",
            prompt.part("may_look", mark=_LOOK) if self._may_look(attempt) else "",
            prompt.part("check") if task.checks else "",
            prompt.part("task", goal=task.input) if task.input else "",
            *cells.transcript(task.steps, model.room // 4),
            prompt.part("failed", query=failures[-1].code, error=failures[-1].message) if task.needs_repair else "",
        )
        options: dict[str, Any] = {"opening": "```sql\n", "stop": "\n```"} if model.needs_examples else {}
        request = prompt.request(
            request_key(attempt),
            messages,
            temperature=min(0.3 * task.retries_used, 0.8),
            **options,
            role=code_role(attempt),
        )
        reply = context.llm.complete(request).text
        return (found[1] if (found := _QUERY.search(reply)) else reply).strip()

    def _tables(self, server: DatabaseServer, goal: str) -> list[str]:
        """The profiles of the tables that matter for the goal, and the names of the others."""
        model, tables = self._context.llm.profile, server.ranked(goal)
        shown = list(map(server.sampled, tables[: _MOST_TABLES_IN_BRIEF if model.needs_examples else _MOST_TABLES]))
        room, others = model.room // 3, [table.sheet or "" for table in tables[len(shown) :]]
        return [
            *(f"{t.sheet}: {profile.describe(t, goal, room // len(shown))}" for t in shown),
            *profile.describe_matches({table.sheet or "": table for table in shown}, goal),
            self._prompt.part("others", names=one_line(", ".join(others), room // 3)) if others else "",
        ]


def _catalog(server: DatabaseServer, goal: str) -> Catalog | None:
    """The few tables that a small model's query may use. None if one has a name that its grammar cannot write."""
    chosen = profile.linked(server.ranked(goal)[:_MOST_TABLES_IN_BRIEF], goal)
    # They are marked as large, so that nothing is offered that only a loaded table could have.
    tables = {table.sheet or "": replace(server.sampled(table), is_large=True) for table in chosen}
    return Catalog(tables, {}, {}, relations.joins(tables)) if tables and all(map(is_plain_name, tables)) else None
