"""Says where a file's own totals differ from the sums of its rows. That is the best sign that it was misread."""

from collections.abc import Iterator, Sequence

from chatbot.common.text import count
from chatbot.data.readers.base import Note
from chatbot.data.readers.cells import Row
from chatbot.data.readers.grids.sums import Amounts, is_near_the_sum
from chatbot.data.readers.grids.totals import Total


def notes_on_differences(totals: Sequence[Total], data: list[Row], amounts: Sequence[Amounts]) -> Iterator[Note]:
    for column in amounts:
        wrong = [one for one in totals if _differs(one, column, amounts)]
        if wrong:
            first, name = wrong[0], column.field.name
            stated, summed = column.values[first.row], sum(column.parts(first.block))
            text = f"The file's own total of {name!r} in row {data[first.row].number + 1} is {column.text_of(stated)}"
            text += f", but its rows add up to {column.text_of(summed)}."
            text += f" {count(len(wrong), 'total')} differ in all." * (len(wrong) > 1)
            slack = column.slack(stated, len(first.block), may_be_rounded=True)
            is_rounding = len(wrong) == 1 and abs(stated - summed) <= slack
            yield Note(text, True, name, affects_figures=not is_rounding)


def _differs(total: Total, column: Amounts, amounts: Sequence[Amounts]) -> bool:
    stated, parts = column.values[total.row], column.parts(total.block)
    if not stated or abs(stated - sum(parts)) <= column.slack(stated, len(parts), may_be_rounded=column.decimals > 0):
        return False
    is_a_mean = len(parts) > 1 and min(parts) <= stated <= max(parts)
    return (len(amounts) == 1 and not is_a_mean) or is_near_the_sum(column, total.row, total.block)
