"""Plans a small model's research: one fact at a time, each a task, from the web or from attached documents."""

import itertools
import re
import string
from collections.abc import Mapping
from pathlib import Path

from chatbot.agent.parts import parts_of, stand_alone
from chatbot.agent.replies import Complete, lines_from
from chatbot.common.text import listed
from chatbot.data.readers.base import Reading, Table
from chatbot.llm import prompts
from chatbot.llm.grammars import words_of
from chatbot.models import Task

_IDS = string.ascii_lowercase
_LONGEST_QUESTION = 400
_LOOK_UPS = r"""
root ::= "none" | "1. " line ("\n2. " line ("\n3. " line ("\n4. " line)?)? ("\nThen " ("compare." | "calculate."))?)?
line ::= [^\n]{5,300}
"""
_SOURCES = 'root ::= "fact" | "text" | "other"'
_WITH_TABLES = r' | "table" | "both" ("\n" [^\n?]{5,200} "?"){1,2}'
_NUMBERED = re.compile(r"(\d)\. (.+)")
_EARLIER = re.compile(r"#(\d)\b")
_MOST_ROWS_READ = 40
"""A longer table in a document is for a query to go through."""
_MOST_NAMED, _MOST_COLUMNS = 3, 15


def from_the_web(question: str, complete: Complete) -> list[Task]:
    """Empty if the request is not for facts that can be looked up."""
    if len(question) > _LONGEST_QUESTION:
        return []
    lines = lines_from(complete, "facts", prompts.load("facts").part("case", question=question), _LOOK_UPS)
    tasks: list[Task] = []
    for found in filter(None, map(_NUMBERED.fullmatch, lines)):
        # A number that the request has itself, as in "the #1 song", stands for no answer.
        ids = {f"#{number}": task.id for number, task in enumerate(tasks, 1) if f"#{number}" not in question}
        needs = [ids[mark[0]] for mark in _EARLIER.finditer(found[2]) if mark[0] in ids]
        text = found[2]
        for mark, name in ids.items():
            text = re.sub(rf"{mark}\b", f"{{{name}}}", text)
        if not text.endswith("?") or any(mark[0] not in question for mark in _EARLIER.finditer(text)):
            return []
        tasks.append(Task(id=_IDS[len(tasks)], tool="fact.web", input=text, needs=needs))
    if tasks and lines[-1] == "Then calculate.":
        return [*tasks, Task(id=_IDS[len(tasks)], tool="python", input=question, needs=[task.id for task in tasks])]
    if not tasks or lines[-1] == "Then compare." or any(task.needs for task in tasks):
        return tasks
    # Where no fact leads to another, its questions only drop the request's details.
    parts = parts_of(question, complete) if len(tasks) > 1 else [question]
    parts = parts if len(parts) > 1 and stand_alone(parts, question, complete) else [question]
    return [Task(id=name, tool="fact.web", input=part) for name, part in zip(_IDS, parts, strict=False)]


def from_documents(
    question: str, readings: Mapping[str, Reading], earlier: list[str], complete: Complete
) -> list[Task]:
    """Empty if there is no document, or the request needs more. `earlier` are the results that it follows up."""
    documents = [name for name, one in readings.items() if one.text and not (one.is_table or one.summary)]
    if not documents or len(question) > _LONGEST_QUESTION or any(one.format == "image" for one in readings.values()):
        return []
    tables = tables_of_data(readings)
    prompt = prompts.load("sources")
    outlines = [
        prompt.part("table", name=name, columns=listed([column.name for column in table.columns], _MOST_COLUMNS))
        for name, table in tables[:_MOST_NAMED]
    ]
    outline = "".join(f"{line}\n" for line in outlines)
    case = prompt.part("case", documents=listed(documents, _MOST_NAMED), tables=outline, question=question)
    grammar = _SOURCES + (_WITH_TABLES if tables else "")
    match lines_from(complete, "sources", case, grammar):
        case ["fact"]:
            parts = [question] if earlier else parts_of(question, complete)
            texts = [readings[name].text or "" for name in documents]
            return _one_after_another([question] if _cuts_a_name(parts, question, texts) else parts, earlier)
        case ["text"]:
            return [Task(id="a", tool="think", input=question, needs=earlier)]
        case ["table"]:
            return [Task(id="a", tool="python", input=question, needs=earlier)]
        case ["both", *wanted] if wanted:
            rules = [Task(id=name, tool="fact.files", input=text) for name, text in zip(_IDS, wanted[:2], strict=False)]
            needs = [*earlier, *(task.id for task in rules)]
            return [*rules, Task(id=_IDS[len(rules)], tool="python", input=question, needs=needs)]
    return []


def tables_of_data(readings: Mapping[str, Reading]) -> list[tuple[str, Table]]:
    """The tables, with their names, except those that are short enough to be read as a part of their document."""
    return [
        (table.sheet if table.sheet and one.is_table and len(one.tables) > 1 else Path(name).stem, table)
        for name, one in readings.items()
        for table in one.tables
        if one.is_table or table.rows > _MOST_ROWS_READ
    ]


def _cuts_a_name(parts: list[str], question: str, texts: list[str]) -> bool:
    """Whether two parts meet inside words that a document has together, such as "research and development"."""
    for one, other in itertools.pairwise(map(words_of, parts)):
        start = next((word for word in other if word not in one), "")
        joined = re.search(rf"(?i){re.escape(one[-1])}\W+(?:\w+\W+)?{re.escape(start)}", question)
        if joined and start.isalpha() and any(joined[0].casefold() in text.casefold() for text in texts):
            return True
    return False


def _one_after_another(parts: list[str], earlier: list[str]) -> list[Task]:
    """A part may refer to the one before it, so it is shown that one's answer."""
    tasks: list[Task] = []
    for name, part in zip(_IDS, parts, strict=False):
        tasks.append(Task(id=name, tool="fact.files", input=part, needs=[task.id for task in tasks[-1:]] or earlier))
    return tasks
