"""The built-in tools. Planning, scheduling and display all read this table, so a new tool needs only a row here."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from chatbot.common.tabular import is_truncated
from chatbot.common.text import as_text, count, one_line

Lane = Literal["tasks", "cpu", "io"]
"""A limit on how much runs at once: `--workers`, the number of cores, or `CHATBOT_IO_WORKERS`."""

RAY_JOB = "ray_job"


@dataclass(frozen=True)
class ToolSpec:
    """What the rest of the program knows of a tool. The defaults describe a user's custom tool."""

    name: str
    implementation: str = ""
    """`module:name` of its `Environment`, or of a function that gives one; see `agent/environment.py`."""
    purpose: str = ""
    """What the planner is told that it does. A tool with no purpose is not offered to the planner."""
    input: str = ""
    """What the planner is told to write as its input."""
    aliases: str = ""
    """Other names that models use for it, separated by spaces."""
    takes_code: bool = False
    """Whether its steps are scripts or queries, which are stored, can be edited, and may need approval."""
    calculates: bool = False
    """Whether code works out its result, so that other code can check it."""
    fetches: bool = False
    """Whether it only retrieves what its input names. Its input can then be a `for_each` item, with nothing added."""
    reads_files: bool = False
    """Whether it can see the attached files."""
    reads_web: bool = False
    """Whether its results are sources, which the answer cites."""
    is_models_words: bool = False
    """Whether a model wrote its result, which therefore verifies no figure."""
    finds: bool = False
    """Whether its result is one fact from a source. Its claims have the quotations, so code can write the answer."""
    gives_table: bool = False
    """Whether its result is a whole table, of which prompts show only a profile."""
    is_occasional: bool = False
    """Whether a small model is told of it only when it applies, which keeps its usual instructions short."""
    lane: Lane = "io"
    """The limit that its `for_each` items count against."""
    summarize: Callable[[Any], str] = lambda result: (
        _rows(result) if is_truncated(result) else one_line(as_text(result))
    )
    """Its result in one line, for progress displays."""
    to_text: Callable[[Any], str] = as_text
    """Its whole result, for a person or a model to read."""


def _rows(table: Any) -> str:
    if is_truncated(table):
        return count(table["length"], "row") if table["length"] else "a large result"
    return count(len(table), "row") if isinstance(table, list) and len(table) != 1 else one_line(as_text(table))


TOOLS = {
    tool.name: tool
    for tool in (
        ToolSpec(
            "python",
            "chatbot.tools.python.tool:Python",
            purpose="calculate with numbers, dates or text, analyse tables, plot",
            input="the goal in words, with every number and detail",
            aliases="code python_code python_repl run_python execute_python calculator calculate math plot",
            takes_code=True,
            calculates=True,
            reads_files=True,
            lane="cpu",
        ),
        ToolSpec(
            "search",
            "chatbot.tools.search.tool:Search",
            purpose="look up facts on the web",
            input="a query",
            aliases="web_search websearch google duckduckgo lookup",
            fetches=True,
            reads_web=True,
            summarize=lambda hits: count(len(hits), "result"),
            to_text=lambda hits: "\n".join(f"- {hit['title']} ({hit['url']}): {hit['snippet']}" for hit in hits),
        ),
        ToolSpec(
            "scrape",
            "chatbot.tools.scrape:Scrape",
            purpose="read a web page",
            input="its URL",
            aliases="web_scrape fetch fetch_url browse visit",
            fetches=True,
            reads_web=True,
            summarize=lambda page: one_line(page["title"] or page["text"]),
            to_text=lambda page: f"{page['title']}\n{page['text']}",
        ),
        ToolSpec(
            "read_file",
            "chatbot.tools.files:ReadFile",
            purpose="read a document",
            input="its path",
            aliases="read readfile file_read",
            reads_files=True,
            fetches=True,
        ),
        ToolSpec(
            "write_file",
            "chatbot.tools.files:WriteFile",
            purpose="save a task's result",
            input="the path",
            aliases="write writefile save save_file file_write",
        ),
        ToolSpec(
            "think",
            "chatbot.tools.report.tool:environment_for",
            purpose="summarise or compare results",
            input="the goal in words",
            aliases="llm reason answer summarize summarise",
            reads_files=True,
            is_models_words=True,
            lane="tasks",
        ),
        ToolSpec(
            "label",
            "chatbot.tools.label.tool:environment_for",
            purpose="read each row of a table, and add columns that take judgement, such as a category or a fact from "
            "the text. It gives the table, for a python task to count. It makes its own batches",
            input="what to decide for each row",
            aliases="classify judge tag annotate",
            reads_files=True,
            is_models_words=True,
            gives_table=True,
            is_occasional=True,
            lane="tasks",
            summarize=_rows,
        ),
        ToolSpec(
            "sql",
            "chatbot.tools.sql:Sql",
            purpose="query the database server, read-only. It gives a table, for the answer or for a python task",
            input="the goal in words, with every condition",
            aliases="query database db run_sql sql_query",
            takes_code=True,
            gives_table=True,
            is_occasional=True,
            calculates=True,
            lane="tasks",
            summarize=_rows,
        ),
        # The dots keep these two apart from any function that a user has made a tool.
        ToolSpec(
            "fact.web",
            "chatbot.tools.facts.look_up:LookUp",
            reads_web=True,
            is_models_words=True,
            finds=True,
            lane="tasks",
        ),
        ToolSpec(
            "fact.files",
            "chatbot.tools.facts.extract:Extract",
            reads_files=True,
            is_models_words=True,
            finds=True,
            lane="tasks",
        ),
        ToolSpec(RAY_JOB, "chatbot.tools.ray_job:RayJob", takes_code=True, reads_files=True),
    )
}
USUAL_TOOLS = [tool for tool in TOOLS.values() if tool.purpose and not tool.is_occasional]
"""Those that a small model's instructions describe."""


@functools.cache
def spec_of(name: str) -> ToolSpec:
    return TOOLS.get(name) or ToolSpec(name)


def tools_with(custom: Iterable[str]) -> dict[str, ToolSpec]:
    return TOOLS | {name: ToolSpec(name) for name in custom}
