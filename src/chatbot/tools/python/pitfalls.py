"""What in a table misleads any script that takes it at face value, so that two would agree and be wrong."""

import re
from collections.abc import Iterable, Iterator

from chatbot.agent.environment import Doubt
from chatbot.common.numbers import marks_of_numbers
from chatbot.common.passages import mentions
from chatbot.common.source import assumptions_in, method_of
from chatbot.common.tabular import is_name_of_an_id, is_number, readable
from chatbot.common.text import count
from chatbot.data.readers.base import Column, Table
from chatbot.data.readers.columns.placeholders import placeholders_among
from chatbot.data.readers.grids.total_words import is_label_of_total
from chatbot.models.attempt import Outcome
from chatbot.models.repairs import Conversion

_CONVERTS = re.compile(
    r"(?i)to_numeric|astype\(\W*(float|int)|\b(float|int)\(|cast\(|::(double|float|int|decimal|numeric)"
)
_CLEANS = re.compile(r"(?i)replace|\bsub\(|extract|findall|translate|strip\(")
_AGGREGATES = "sum|avg|mean|median"
_COMPARES = r"(?i)(?:[=<>]|\bin|like|contains|match|with)[ (\[]*"


def ignored_by(goal: str, outcome: Outcome, tables: Iterable[Table]) -> Iterator[Doubt]:
    code = outcome.code or ""
    filters = " ".join([*(match.step for match in outcome.evidence.matches.values()), *assumptions_in(code)])
    method = method_of(code)
    for table in tables:
        for column in table.columns:
            is_used = _names(method, column)
            if is_used and not _names(filters, column) and not table.ledger:
                yield from _placeholder(column, code)
            if is_used and not mentions(goal, column.name):
                yield from _id_as_amount(column, table, code)
            if is_used and column.kind == "text":
                yield from _lossy_numbers(column, code)
            if column.kind == "text" and not _names(filters, column) and not table.totals:
                yield from _totals(column, table, code)


def converted_by_lessons(code: str, conversions: Iterable[Conversion]) -> list[str]:
    """The columns that the script takes as a lesson converts them."""
    return [one.column for one in conversions if one.gives != "text" and one.code.removeprefix("df") in code]


def _names(code: str, column: Column) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(column.name)}(?!\w)", code, re.IGNORECASE))


def _placeholder(column: Column, code: str) -> Iterator[Doubt]:
    """For a format whose values have types already. The reader of any other has dealt with its placeholders."""
    counts = {value: times for value, times in column.counts.items() if is_number(value)}
    is_limited = re.search(rf"(?i){re.escape(column.name)}\W*(?:[<>]|between)", code)
    for value in placeholders_among(counts) if not is_limited else ():
        text, rows = readable(value).replace(",", ""), count(counts[value], "row")
        if text.lstrip("-") not in code:
            said = f"{column.name!r} has {text} in {rows}, which looks like a code for no value, and it is counted"
            yield Doubt("Placeholder", said)


def _id_as_amount(column: Column, table: Table, code: str) -> Iterator[Doubt]:
    """A script that finds no column for an amount is apt to take any that has numbers."""
    is_id = column.kind == "integer" and is_name_of_an_id(column.name) and column.distinct == table.rows
    name = re.escape(column.name)
    if is_id and re.search(rf"(?i)(?:{_AGGREGATES})\(\W*{name}\W*\)|{name}\W{{0,3}}\.(?:{_AGGREGATES})\(", code):
        yield Doubt("IdAsAmount", f"it adds up or averages {column.name!r}, which only numbers the rows")


def _lossy_numbers(column: Column, code: str) -> Iterator[Doubt]:
    """Numbers with marks that a plain conversion drops or trips over, such as the k of 12k."""
    if not any(_CONVERTS.search(line) for line in code.splitlines() if _names(line, column)):
        return
    marks = marks_of_numbers(column.counts)
    units = [mark for mark in marks if mark not in ",$€£%" or not mark]
    unheeded = [mark for mark in units if mark and not re.search(rf"(?i)(?<![a-z]){re.escape(mark)}(?![a-z])", code)]
    # One unit for all is harmless, once the script takes it off.
    lost = unheeded if len(units) > 1 and len(unheeded) > ("" not in units) else []
    lost = lost or ([] if _CLEANS.search(code) else list(filter(None, marks)))
    if lost:
        examples = ", ".join(repr(marks[mark]) for mark in lost[:3])
        yield Doubt("LossyNumbers", f"turning {column.name!r} into numbers loses or misreads cells such as {examples}")


def _totals(column: Column, table: Table, code: str) -> Iterator[Doubt]:
    labels = [str(value) for value in column.counts if is_label_of_total(str(value))]
    rows = sum(column.counts[label] for label in labels)
    has_amounts = any(one.kind in ("integer", "number") for one in table.columns)
    words = {word[-5:] for label in labels for word in label.casefold().split() if is_label_of_total(word)}
    is_left_out = any(re.search(_COMPARES + rf"r?\\?['\"][^\n'\"]*{re.escape(word)}", code) for word in words)
    if has_amounts and 0 < rows <= table.rows / 2 and not is_left_out:
        text = f"{column.name!r} marks {count(rows, 'row')} as totals, such as {labels[0]!r}, and they are not left out"
        yield Doubt("TotalRows", text)
