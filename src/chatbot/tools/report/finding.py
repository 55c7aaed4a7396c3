"""The opening of a report that no model has worded: its key figures, and the extremes of its first table."""

from collections.abc import Iterator, Sequence
from typing import Any

from chatbot.common.prose import escaped
from chatbot.common.tabular import Tabular, is_number, rounded
from chatbot.common.text import one_line
from chatbot.models.state import TaskState
from chatbot.tools.report import tables
from chatbot.tools.report.language import Language
from chatbot.tools.report.tables import ShownTable, as_words, in_a_sentence

MOST_KEY_FIGURES = 12
_MOST_TIED = 3


def key_figure(label: str, figure: str) -> str:
    return f"- {_as_text(as_words(label))}: **{_as_text(figure)}**"


def key_figures(task: TaskState, language: Language) -> list[str]:
    """A line for each of the single values in a task's result, unless they are so many that they make a table."""
    if is_number(task.result):
        return [key_figure(task.input.rstrip(".?") or "Result", _figure(task.input, task.result, language))]
    return [
        key_figure(f"{table.title} {name}", _figure(name, value, language))
        for table in tables.tables_of(task)
        if is_key_figures(table)
        for name, value in table.rows
        if value is not None
    ]


def is_key_figures(table: Tabular) -> bool:
    return table.is_single_values and len(table.rows) <= MOST_KEY_FIGURES


def extremes(table: ShownTable) -> str:
    """Which rows of a report's first table have the most and the least. Empty if that cannot be said briefly."""
    if not table.measures or table.values.rows_not_held:
        return ""
    place, language = table.measures[0], table.language
    rows = list(zip(table.values.rows, table.texts, strict=True))[: -1 if table.has_total else None]
    amounts = [values[place] for values, _ in rows if values[place] is not None]
    if len(set(amounts)) < 2:
        return ""
    ends = [[texts for values, texts in rows if values[place] == end] for end in (max(amounts), min(amounts))]
    if any(len(tied) > _MOST_TIED for tied in ends):
        return ""
    most, least = (f"{'; '.join(_labels(tied, place))} ({tied[0][place]})" for tied in ends)
    measure = escaped(table.values.names[place])
    if language.is_english:
        return f"In Table 1, {in_a_sentence(measure)} is highest for {most} and lowest for {least}."
    return f"{escaped(language.table)} 1, {measure}: max. {most}, min. {least}."


def _labels(rows: Sequence[list[str]], measure: int) -> Iterator[str]:
    for texts in rows:
        yield f"**{_as_text(', '.join(texts[: min(measure, 2)]))}**"


def _as_text(text: str) -> str:
    """Neither Markdown nor a formula."""
    return escaped(one_line(text, 400)).replace("{", r"\{")


def _figure(name: str, value: Any, language: Language) -> str:
    return language.number(Tabular([name], [[value]]).texts()[0][0]) if is_number(value) else rounded(value)
