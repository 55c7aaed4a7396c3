"""Chooses the tools and the JSON schema for a plan. The fewer a small model's choices, the fewer its mistakes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chatbot.common.schemas import object_of
from chatbot.common.text import find_urls
from chatbot.data.file_set import MOST_DESCRIBED, FileSet
from chatbot.data.readers.base import Table

Shape = dict[str, Any]
_TEXT = {"type": "string"}
_MOST_TASKS = 10
_FILE_NAME = re.compile(r"[\w-]+\.[A-Za-z]\w{1,7}\b|\b[A-Z]\w+file\b|\b(?:README|LICENSE)\b")
_WRITABLE = re.compile(r"\.(txt|md|csv|tsv|json|html|py|log|xml|ya?ml|xlsx|png|pdf|docx)$", re.IGNORECASE)
_FEWEST = 3
_EACH = re.compile(r"\b(each|every|per) (of (the|my|these|those) )?(\S+ ){0,2}(file|document|csv|pdf|report)s?\b", re.I)


@dataclass(frozen=True)
class PlanOptions:
    tools: list[str]
    shape: Shape
    fixes_mistakes: bool = False
    """Whether a small model's usual mistakes are corrected while the reply streams."""
    goes_through_files: bool = False


def for_small_model(
    question: str, files: FileSet, known: Sequence[str], *, has_server: bool, is_replan: bool, follows_up: bool
) -> PlanOptions:
    tools = [tool for tool in known if applies(tool, question, files, is_replan=is_replan)]
    if is_replan:
        return PlanOptions(tools, short_plan(tools, 0, 2 if has_server else _MOST_TASKS))
    if has_server and not files.paths:
        tools = [tool for tool in tools if tool not in ("search", "think")]
        return PlanOptions(tools, query_first(tools), fixes_mistakes=True)
    if pattern := files_to_go_through(question, files):
        for_items = [tool for tool in tools if tool in ("python", "think")]
        return PlanOptions(tools, for_each_file(for_items, pattern), goes_through_files=True)
    # With no task, it would make up what a file or a page says. Given room in a follow-up, it would do the earlier
    # turn again; and splitting a question about tables would lose its conditions.
    has_material = bool(files.paths or find_urls(question))
    is_one_task = follows_up or tools == ["python", "think"]
    return PlanOptions(
        tools, short_plan(tools, int(has_material), 1 if is_one_task else _MOST_TASKS), fixes_mistakes=True
    )


def applies(tool: str, question: str, files: FileSet, *, is_replan: bool) -> bool:
    for url in (urls := find_urls(question)):
        question = question.replace(url, "")
    readings = files.readings(question).values()
    only_tables = bool(readings) and all(reading.is_for_counting for reading in readings)
    # A column may be named like a file, as `Sepal.Width` is.
    known = {Path(name).name for name in files.paths} | {c.name for r in readings for t in r.tables for c in t.columns}
    others = [name for name in _FILE_NAME.findall(question) if not any(name in other for other in known)]
    match tool:
        case "search":
            return is_replan or not (urls or only_tables)
        case "scrape":
            return bool(urls) or "www." in question
        case "read_file":
            return bool(readings or others) and not only_tables
        case "think":
            return not only_tables or bool(urls) or any(_is_for_reading(t) for one in readings for t in one.tables)
        case "label":
            return any(_is_for_reading(table) for one in readings for table in one.tables)
        case "write_file":
            return any(_WRITABLE.search(name) for name in others)
    return True


def _is_for_reading(table: Table) -> bool:
    """Whether a table is mostly prose, such as reviews, rather than figures with a few remarks."""
    lengths = {c.name: sum(len(str(value)) * times for value, times in c.counts.items()) for c in table.columns}
    prose = sum(lengths[c.name] for c in table.columns if c.is_prose and c.missing < table.rows / 2)
    return prose > sum(lengths.values()) / 2


def files_to_go_through(question: str, files: FileSet) -> str | None:
    """The glob pattern of the files to process one by one, or None if they are to be loaded as one table."""
    kinds = Counter(Path(name).suffix for name in files.given if Path(name).name not in question)
    suffix, number = next(iter(kinds.most_common(1)), ("", 0))
    if number < _FEWEST or any(Path(name).suffix == suffix and Path(name).name in question for name in files.given):
        return None
    is_wanted = _EACH.search(question) or (number > MOST_DESCRIBED and not files.stack())
    return f"*{suffix}" if is_wanted else None


def any_plan(tools: Sequence[str]) -> Shape:
    return object_of(tasks={"type": "array", "items": _task(tools, for_each={"anyOf": [_TEXT, {"type": "null"}]})})


def short_plan(tools: Sequence[str], fewest: int, most: int) -> Shape:
    return object_of(tasks={"type": "array", "items": _task(tools), "minItems": fewest, "maxItems": most})


def for_each_file(tools: Sequence[str], pattern: str) -> Shape:
    """One task for each file, and at most one more that needs it."""
    tool = {"enum": list(tools)}
    each = object_of(id={"const": "a"}, tool=tool, for_each={"const": pattern}, input=_TEXT, needs={"const": []})
    return _one_of([each], [each, object_of(id={"const": "b"}, tool=tool, input=_TEXT, needs={"const": ["a"]})])


def query_first(tools: Sequence[str]) -> Shape:
    """A query of the database, and at most one more task that needs it."""
    query = object_of(id={"const": "a"}, tool={"const": "sql"}, input=_TEXT, needs={"const": []})
    others = {"enum": [tool for tool in tools if tool != "sql"]}
    return _one_of([query], [query, object_of(id={"const": "b"}, tool=others, input=_TEXT, needs={"const": ["a"]})])


def _task(tools: Sequence[str], **more: Shape) -> Shape:
    needs = {"type": "array", "items": _TEXT}
    return object_of(id=_TEXT, tool=_TEXT | {"enum": list(tools)}, input=_TEXT, needs=needs, **more)


def _one_of(*plans: list[Shape]) -> Shape:
    return object_of(tasks={"anyOf": [{"type": "array", "prefixItems": plan} for plan in plans]})
