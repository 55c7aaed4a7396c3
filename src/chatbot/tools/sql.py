"""The sql tool. Its steps are queries of the database server. They run in the host, so no script holds the password."""

import re
from dataclasses import replace
from pathlib import Path

from chatbot.agent.context import RunContext
from chatbot.agent.environment import Brief, Doubt, Environment, shown
from chatbot.common.errors import FailureKind, TaskError
from chatbot.common.source import is_plain_name
from chatbot.common.text import as_text, clip, count, one_line
from chatbot.data import profile, queries, relations
from chatbot.data.readers.records import read_parquet
from chatbot.data.server import DatabaseServer, Fetched
from chatbot.llm import previews, prompts
from chatbot.models.attempt import Attempt, Outcome
from chatbot.models.evidence import EvidenceState, Output
from chatbot.models.state import is_all_none
from chatbot.tools.python.query.briefs import for_server
from chatbot.tools.python.query.catalog import Catalog

NO_SERVER = "A sql task needs a database server. Pass --db URL, or set CHATBOT_DB."
_LOOK = "-- look"
_QUERY = re.compile(r"```(?:\w*sql)?\s*\n(.+?)(?:```|\Z)", re.DOTALL | re.IGNORECASE)
_ROWS_SHOWN, _ROWS_OF_A_LOOK, _MOST_CELLS_STORED = 50, 200, 200_000
_LONGEST_OUTPUT = 20_000
_MOST_TABLES, _MOST_TABLES_IN_BRIEF = 20, 4


class Sql(Environment):
    role = "code"
    language = "sql"
    comment_mark = "--"

    def __init__(self, context: RunContext, attempt: Attempt) -> None:
        super().__init__(context, attempt)
        if context.server is None:
            raise TaskError("permanent", "NoDatabase", NO_SERVER)
        self._server = context.server

    def briefs(self) -> list[Brief]:
        self._tell_writing()
        return [self._brief(_MOST_TABLES, self.context.head.question)]

    def guided_briefs(self) -> list[Brief]:
        self._tell_writing()
        catalog = _catalog(self._server, self.task.input) if self.task.author == "model" else None
        if catalog:
            return [for_server(self.context, self.attempt, catalog, self._server)]
        return [replace(self._brief(_MOST_TABLES_IN_BRIEF, None), options={"opening": "```sql\n", "stop": "\n```"})]

    def can_look(self) -> bool:
        return True

    def is_look(self, query: str) -> bool:
        return query.startswith(_LOOK)

    def look(self, query: str) -> Outcome:
        path, fetched = self._fetch(query, _ROWS_OF_A_LOOK)
        rows = "\n".join(map(as_text, read_parquet(path, None).head)) or "(no rows)"
        path.unlink()
        more = ["(and more rows)"] if fetched.is_cut else []
        return shown(query, "\n".join([clip(rows, _LONGEST_OUTPUT), *more, *fetched.notes]))

    def finish(self, query: str) -> Outcome:
        is_models = self.task.author == "model"
        try:
            path, fetched = self._fetch(query, self.context.settings.db_rows)
        except TaskError as error:
            if error.label in ("ReadOnly", "NotOneQuery") and not is_models:
                error.kind = "permanent"  # A user who wrote a DELETE is not served by a model's SELECT.
            raise
        rows, is_cut = fetched.rows, fetched.is_cut
        if is_cut and not self.attempt.is_last:  # Whatever was worked out from a part would be wrong.
            kind: FailureKind = "repairable" if is_models else "permanent"
            message = f"The query gives more than {rows:,} rows (CHATBOT_DB_ROWS). Have the server add them up."
            raise TaskError(kind, "TooManyRows", message)
        outcome = self._outcome_of(query, path, rows)
        outcome.notes += [f"In the result of task {self.task.id}, {note}" for note in fetched.notes]
        if is_cut:
            limit = f"the query's result was cut at the limit of {rows:,} rows (CHATBOT_DB_ROWS)"
            outcome.output.is_cut = True
            outcome.doubts.append(limit)
            outcome.notes.append(f"In task {self.task.id}, {limit}.")
        return outcome

    def doubts(self, outcome: Outcome) -> list[Doubt]:
        if outcome.result == [] or is_all_none(outcome.result):
            return [Doubt("EmptyResult", "the query found nothing", advice=prompts.load("sql").part("empty"))]
        return []

    def _fetch(self, query: str, most_rows: int) -> tuple[Path, Fetched]:
        """Returns the file that has the rows, and what is known of them."""
        context, task = self.context, self.task
        context.tell(self.attempt, "querying the database")
        path = context.workspace.task_folder(task) / f"result-{task.round}-{len(task.error_history)}.parquet"
        return path, self._server.fetch(query, path, most_rows, context.settings.timeout)

    def _outcome_of(self, query: str, path: Path, rows: int) -> Outcome:
        table, facts = read_parquet(path), queries.facts_of(query, self._server.dialect)
        output = Output(type="DataFrame", is_ordered=facts.is_sorted, value_file=self.context.workspace.relative(path))
        outcome = Outcome(shape="table", output=output, evidence=EvidenceState.from_server([], *facts.uses))
        outcome.trail = [f"Queried {self._server.address}: {count(rows, 'row')}"]
        if rows * len(table.columns) <= _MOST_CELLS_STORED:
            outcome.result = read_parquet(path, None).head
        else:
            outcome.result = {"truncated": True, "length": rows, "preview": as_text(table.head), "head": table.head}
        if rows > _ROWS_SHOWN:
            output.profile = profile.describe(table, self.task.input, self.context.llm.profile.room // 4)
        return outcome

    def _tell_writing(self) -> None:
        self.context.tell(self.attempt, "repairing the query" if self.task.repairs.is_due else "writing a query")

    def _brief(self, most_tables: int, question: str | None) -> Brief:
        task, needs, room = self.task, self.attempt.needs, self.context.policy.room
        prompt = prompts.load("sql").filled(product=self._server.product)
        earlier = [need for need in needs if need.tool == "sql" and need.final_code]
        sections = [
            *self._tables(f"{task.input} {task.final_code or ''}", most_tables, room // 3),
            previews.results_block(needs, room // 6, task.input),
            *(prompt.part("earlier", goal=need.input, query=need.final_code) for need in earlier),
            prompts.today(self.context.head.started_at),
            prompt.part("context", question=question) if question and question != task.input else "",
            prompt.part("check") if task.checks else "",
            prompt.part("task", goal=task.input) if task.input else "",
        ]
        how_to_look = prompt.part("may_look", mark=_LOOK)
        return Brief(prompt, sections, _query_in, how_to_look=how_to_look, room_for_steps=room // 4)

    def _tables(self, goal: str, most: int, room: int) -> list[str]:
        """The profiles of the tables that matter for the goal, and the names of the others."""
        ranked = self._server.ranked(goal)
        tables = {table.sheet or "": self._server.sampled(table) for table in ranked[:most]}
        others = ", ".join(table.sheet or "" for table in ranked[most:])
        return [
            *(f"{name}: {profile.describe(table, goal, room // len(tables))}" for name, table in tables.items()),
            *profile.describe_matches(tables, goal),
            prompts.load("sql").part("others", names=one_line(others, room // 3)) if others else "",
        ]


def _query_in(reply: str) -> str:
    found = _QUERY.search(reply)
    return (found[1] if found else reply).strip()


def _catalog(server: DatabaseServer, goal: str) -> Catalog | None:
    """The few tables that a small model's query may use. None if one is unreadable, or its grammar cannot name one."""
    chosen = profile.linked(server.ranked(goal)[:_MOST_TABLES_IN_BRIEF], goal)
    # They are marked as large, so that nothing is offered that only a loaded table could have.
    tables = {table.sheet or "": replace(server.sampled(table), is_large=True) for table in chosen}
    is_usable = tables and all(is_plain_name(name) and table.columns for name, table in tables.items())
    return Catalog(tables, {}, {}, relations.joins(tables)) if is_usable else None
