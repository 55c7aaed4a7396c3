"""How a small model plans: with only the tools that can apply, and under a schema that leaves it few choices.

It plans no better for seeing inside the files. What code must know of the question, the model decides first.
"""

import functools
import string
from collections import Counter
from dataclasses import replace
from pathlib import Path

from chatbot.agent.parts import parts_of, stand_alone
from chatbot.agent.replies import decide
from chatbot.common.text import find_urls
from chatbot.data.attachments import file_names_in
from chatbot.data.file_set import FileSet
from chatbot.data.readers.base import Table
from chatbot.decomposition import deliveries, facts, follow_ups, schemas
from chatbot.decomposition.corrections import CorrectingReader
from chatbot.decomposition.request import Approach, Means, PlanRequest
from chatbot.llm import prompts
from chatbot.models import Task
from chatbot.models.tools import TOOLS, USUAL_TOOLS

_MOST_TASKS = 10
_MOST_FILE_NAMES = 8
_FEWEST_FILES_TO_GO_THROUGH = 3
_NAMES_WITHOUT_SUFFIX = ("README", "LICENSE", "Makefile", "Dockerfile", "Gemfile", "Pipfile", "Procfile", "Jenkinsfile")
_WRITABLE = (".txt", ".md", ".csv", ".tsv", ".json", ".html", ".py", ".log", ".xml", ".yaml", ".yml")
_WRITABLE_BINARY = (".xlsx", ".png", ".pdf", ".docx")


def approach(request: PlanRequest, means: Means) -> Approach:
    question, files = request.question, request.files
    tools = _tools_that_apply(request, means)
    examples = [*(["plan_sql"] if means.has_server else []), *(["plan_label"] if "label" in tools else [])]
    plain = Approach(
        # The other tools come with examples of their own, when they apply. So the usual instructions stay short.
        tools=USUAL_TOOLS,
        schema=schemas.short_plan(tools, 0, 2 if means.has_server else _MOST_TASKS),
        most_file_names=_MOST_FILE_NAMES,
        history=request.history.as_text(means.policy, with_results=False),
        lessons=[lesson for lesson in request.lessons if lesson.context in question.lower()],
        more_examples=[turn for name in examples for turn in prompts.load(name).turns],
        own_tools=[tool for tool in TOOLS.values() if tool.finds],
    )
    if request.round:
        return plain
    if pattern := _files_to_go_through(request, means):
        schema = schemas.for_each_file([tool for tool in tools if tool in ("python", "think")], pattern)
        return replace(plain, schema=schema, more_examples=[*plain.more_examples, *prompts.load("plan_each").turns])
    built_on = _results_built_on(request, means)
    if tasks := _planned_by_code(request, means, tools, built_on):
        return replace(plain, only_plan=tasks)
    if means.has_server and not files.paths:
        schema = schemas.query_first([tool for tool in tools if tool not in ("search", "think")])
    else:
        # With no task, it would make up what a file or a page says. Given room in a follow-up, it would do the
        # earlier turn again; and splitting a question about tables would lose its conditions.
        fewest = 1 if files.paths or find_urls(question) else 0
        schema = schemas.short_plan(tools, fewest, 1 if built_on or tools == ["python", "think"] else _MOST_TASKS)
    reader = functools.partial(CorrectingReader, request=request, built_on=built_on, complete=means.complete)
    return replace(plain, schema=schema, reader=reader)


def _planned_by_code(request: PlanRequest, means: Means, tools: list[str], built_on: list[str]) -> list[Task]:
    """The plan, where a few closed decisions settle it. Empty if the model has to write it."""
    question, complete = request.question, means.complete
    if tools == ["python"] or tools == ["python", "write_file"]:
        earlier = list(filter(None, map(request.history.find, built_on)))
        names = _files_to_write(question, request.files)
        delivered = (
            deliveries.tasks_for(question, _tables_in(request.files, question), names, earlier, complete)
            if request.may_split
            else []
        )
        if delivered or "write_file" in tools:
            return delivered
    elif set(tools) - {"python", "search", "read_file", "think"} or _other_files_in(question, request.files):
        return []
    tasks = facts.from_documents(question, request.files.readings(question), built_on, complete)
    if tasks or tools != ["python"]:
        return tasks
    turn = request.history.latest
    if turn and request.may_split and (whole := follow_ups.in_full(question, turn, complete)):
        return [Task(id="a", tool="python", input=whole, needs=turn.last_results)]
    # Steps towards one result would lose the question's conditions.
    parts = parts_of(question, complete) if request.may_split and not built_on else [question]
    parts = parts if len(parts) == 1 or stand_alone(parts, question, complete) else [question]
    ids = string.ascii_lowercase
    return [Task(id=name, tool="python", input=part, needs=built_on) for name, part in zip(ids, parts, strict=False)]


def _results_built_on(request: PlanRequest, means: Means) -> list[str]:
    """The earlier results that the question follows up. In a plan, a small model never names them itself."""
    turn = request.history.latest
    if turn is None:
        return []
    kind = decide(means.complete, "follow_up", earlier=turn.question, question=request.question)
    return turn.last_results if kind == "follow-up" else []


def _files_to_go_through(request: PlanRequest, means: Means) -> str | None:
    """The glob pattern of the files to process one by one, or None if they are to be taken together."""
    question, files = request.question, request.files
    named = {Path(name).suffix for name in files.given if Path(name).name in question}
    kinds = Counter(Path(name).suffix for name in files.given if Path(name).name not in question)
    suffix, number = next(iter(kinds.most_common(1)), ("", 0))
    if number < _FEWEST_FILES_TO_GO_THROUGH or suffix in named:
        return None
    return f"*{suffix}" if decide(means.complete, "each_file", question=question) == "each file" else None


def _tools_that_apply(request: PlanRequest, means: Means) -> list[str]:
    """Goes by what is attached, and by the addresses and file names in the question. It reads none of its words."""
    urls, question = find_urls(request.question), request.question
    for url in urls:
        question = question.replace(url, "")
    readings = request.files.readings(question)
    has_only_tables = bool(readings) and all(reading.is_for_counting for reading in readings.values())
    has_prose = any(_is_for_reading(table) for _, table in facts.tables_of_data(readings))
    # With no file to turn to, a search that fails tells the user why there is no answer.
    may_search = means.reach.has_web or means.reach.has_search_server or not readings
    other_files = _other_files_in(question, request.files)
    applies = {
        "python": True,
        "sql": True,
        "search": may_search and (bool(request.round) or not (urls or has_only_tables)),
        "scrape": bool(urls) or "www." in question,
        "read_file": bool(readings or other_files) and not has_only_tables,
        "think": not has_only_tables or bool(urls) or has_prose,
        "label": has_prose,
        "write_file": bool(_files_to_write(question, request.files)),
    }
    return [tool for tool in means.tools if applies.get(tool, tool not in TOOLS)]  # A user's own tools always do.


def _tables_in(files: FileSet, question: str) -> list[Table]:
    return [table for reading in files.readings(question).values() for table in reading.tables]


def _files_to_write(question: str, files: FileSet) -> list[str]:
    """With their folders, as the question has them."""
    names = [name for name in _other_files_in(question, files) if name.lower().endswith(_WRITABLE + _WRITABLE_BINARY)]
    return [path for path in dict.fromkeys(file_names_in(question)) if Path(path).name in names]


def _other_files_in(question: str, files: FileSet) -> list[str]:
    """The files that the question names, and that are not attached. A column such as `Sepal.Width` is no file."""
    tables = _tables_in(files, question)
    known = {Path(name).name for name in files.paths} | {column.name for table in tables for column in table.columns}
    names = [Path(name).name for name in file_names_in(question) if len(Path(name).suffix) > 2]
    names += [name for name in _NAMES_WITHOUT_SUFFIX if name in question]
    return [name for name in names if not any(name in other for other in known)]


def _is_for_reading(table: Table) -> bool:
    """Whether a table is mostly prose, such as reviews, rather than figures with a few remarks."""
    lengths = {c.name: sum(len(str(value)) * times for value, times in c.counts.items()) for c in table.columns}
    prose = sum(lengths[c.name] for c in table.columns if c.is_prose and c.missing < table.rows / 2)
    return prose > sum(lengths.values()) / 2
