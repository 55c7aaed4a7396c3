"""Plans a chart, a file or a report for a small model: one task gives a checked table, and code delivers it."""

import re
from collections.abc import Sequence
from textwrap import indent

from chatbot.agent.replies import Complete, lines_from
from chatbot.common.passages import mentions, terms_of
from chatbot.common.periods import period_of
from chatbot.common.source import ONLY_DRAWS
from chatbot.common.tabular import tables_in
from chatbot.common.text import one_line
from chatbot.data.readers.base import Table
from chatbot.data.relations import matching_values
from chatbot.data.writers import REPORTS
from chatbot.llm import prompts
from chatbot.llm.grammars import any_of, words_of
from chatbot.models import Task
from chatbot.models.state import TABLE_TO_DRAW, TABLE_TO_REPORT, TABLE_TO_SAVE, TaskState
from chatbot.verify.words import COUNTS, DENIES

_LAST = "the last result"
_BY_ITS_LABELS = "'line' if values.index.astype(str).str.match(r'\\d{4}(-|$)').all() else 'bar'"
_KINDS = {"chart": _BY_ITS_LABELS, "bar chart": "'bar'", "line chart": "'line'", "pie chart": "'pie'"}
_LONGEST_QUESTION = 400
_MOST_WORDS_LOST = 6
_NUMBERS = set(COUNTS.values()) - {"one"}
_BARS = range(2, 61)
_LONGEST_TITLE = 70
_TABLE_FILES = (".csv", ".tsv", ".xlsx", ".json")
_START = """{mark}
import pandas as pd

result = inputs[{source!r}]
"""
_VALUES = """\
table = pd.DataFrame(pd.Series(result) if isinstance(result, dict) else result)
if table.shape[1] == 1 or any(table.index.names):
    table = table.reset_index()
table.columns = [str(name).replace('_', ' ') for name in table.columns]
label, measure = table.columns[0], table.columns[-1]
if table.shape[1] == 3 and table[label].duplicated().any():
    values = table.pivot(index=label, columns=table.columns[1], values=measure)
else:
    values = table.set_index(label).select_dtypes('number')
    values = values[[name for name in values if name == measure or not values[name].between(1900, 2100).all()]]
    measure = ', '.join(values.columns)
"""
_IF_IT_MAKES_A_CHART = """try:
{values}    if 2 <= len(values) <= 60:
{drawing}except (IndexError, TypeError, ValueError):  # It is no table of labels and amounts.
    import matplotlib.pyplot as plt

    plt.close()
"""
_WITH_AXES = """kind = {kind}
values.plot(kind=kind, title={title!r}, ylabel=measure, legend=values.shape[1] > 1)
"""
_PIE = "values.plot.pie(subplots=True, title={title!r}, legend=False, autopct='%.1f%%')\n"


def tasks_for(
    question: str, tables: Sequence[Table], file_names: Sequence[str], earlier: Sequence[TaskState], complete: Complete
) -> list[Task]:
    """Empty if the request wants an answer, or anything that code cannot make.

    `file_names` are the files to write that it names, and `earlier` the results that it follows up.
    """
    if len(question) > _LONGEST_QUESTION or len(file_names) > 1:
        return []
    name = file_names[0] if file_names else ""
    if name.lower().endswith(REPORTS):
        return _report(question, tables, name, earlier, complete)
    wanted, subject = _wanted(question, name, complete, '"answer" | "special chart" | ')
    is_file = wanted == "file" and name.lower().endswith(_TABLE_FILES)
    if not is_file and (wanted not in _KINDS or (name and not name.lower().endswith(".png"))):
        return []
    if subject == _LAST:
        has_a_condition = _has_a_condition(words_of(question.replace(name, "")), tables)
        if has_a_condition or len(earlier) != 1 or not _can_deliver(earlier[0], wanted):
            return []
        tasks, source, title = [], earlier[0].id, earlier[0].input
    elif _keeps_the_conditions(subject, question.replace(name, ""), tables):
        source, title = TABLE_TO_SAVE if is_file else TABLE_TO_DRAW, subject[0].upper() + subject[1:]
        tasks = [Task(id=source, tool="python", input=title, needs=[task.id for task in earlier])]
    else:
        return []
    if not is_file:
        tasks.append(Task(id="chart", tool="python", input=title, needs=[source], code=_chart(wanted, source, title)))
        source = "chart"
    return [*tasks, *([Task(id="file", tool="write_file", input=name, needs=[source])] if name else [])]


def _report(
    question: str, tables: Sequence[Table], name: str, earlier: Sequence[TaskState], complete: Complete
) -> list[Task]:
    """A table, and a chart of it if it makes one. Code words the finding."""
    wanted, subject = _wanted(question, name, complete, '"special chart" | ')
    request = question.replace(name, "")
    if wanted != "file" and wanted not in _KINDS:
        return []
    if subject == _LAST:
        if len(earlier) != 1 or not _can_deliver(earlier[0], "file") or _has_a_condition(words_of(request), tables):
            return []
        tasks, source, title = [], earlier[0].id, earlier[0].input
    elif _keeps_the_conditions(subject, request, tables):
        source, title = TABLE_TO_REPORT, subject[0].upper() + subject[1:]
        tasks = [Task(id=source, tool="python", input=title, needs=[task.id for task in earlier])]
    else:
        return []
    code = _chart("chart" if wanted == "file" else wanted, source, title, is_optional=True)
    chart = Task(id="chart", tool="python", input=title, needs=[source], code=code)
    return [*tasks, chart, Task(id="file", tool="write_file", input=name, needs=[source, chart.id])]


def _wanted(question: str, name: str, complete: Complete, other_replies: str) -> tuple[str, str]:
    """With only the request's words, it can add no condition. `other_replies` begin the grammar's choices."""
    grammar = f"""root ::= {other_replies}{any_of(["file", *_KINDS])} "\\nOf: " ("{_LAST}" | words)
words ::= word (" " word){{0,40}}
word ::= {any_of(words_of(question))}
"""
    lines = lines_from(complete, "delivery", prompts.load("delivery").part("case", question=question), grammar)
    if len(lines) != 2:
        return "answer", ""
    subject = lines[1].removeprefix("Of:").strip()
    # The subject becomes a title, in which the file's name and the "to" before it have no place.
    return lines[0], re.sub(rf"(?: \w{{1,4}})? {re.escape(name)}\W*$", "", subject) if name else subject


def _keeps_the_conditions(subject: str, question: str, tables: Sequence[Table]) -> bool:
    """Whether the request has other words, and they can all be about the chart or the file."""
    kept = set(subject.split())
    lost = [word for word in words_of(question) if word not in kept]
    return bool(subject and lost) and not _has_a_condition(lost, tables)


def _has_a_condition(said: list[str], tables: Sequence[Table]) -> bool:
    """Whether these words are many, or name a number, a period, a column or a value, or deny something."""
    text, columns = " ".join(said), [column for table in tables for column in table.columns if not column.is_prose]
    has_a_number = any(word[0].isdigit() or word.lower() in _NUMBERS for word in said)
    has_a_period = any(period_of(word) for word in said if word.lower() != "may")
    names_data = any(mentions(text, column.name) or matching_values(column, text) for column in columns)
    return (
        len(terms_of(text)) > _MOST_WORDS_LOST
        or has_a_number
        or has_a_period
        or names_data
        or bool(DENIES.search(text))
    )


def _can_deliver(task: TaskState, wanted: str) -> bool:
    """After a count, "save these" means the rows that were counted, which have yet to be listed."""
    if wanted == "file":
        return task.shape in ("table", "list")
    rows = sum(len(table.rows) for table in tables_in(task.result)) if task.shape == "table" else 0
    return rows in _BARS or (wanted in ("chart", "line chart") and rows > 1)


def _chart(wanted: str, source: str, title: str, *, is_optional: bool = False) -> str:
    kind = _KINDS[wanted]
    title = one_line(title, _LONGEST_TITLE).rstrip("?.").replace("$", r"\$")  # Or matplotlib would take it for maths.
    drawing = (_PIE if wanted == "pie chart" else _WITH_AXES).format(kind=kind, title=title)
    code = _VALUES + drawing
    if is_optional:
        code = _IF_IT_MAKES_A_CHART.format(values=indent(_VALUES, " " * 4), drawing=indent(drawing, " " * 8))
    return _START.format(mark=ONLY_DRAWS, source=source) + code
