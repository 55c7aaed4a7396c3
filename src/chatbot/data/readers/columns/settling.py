"""Decides how each column of a table is read, once all have been examined."""

from chatbot.data.readers.base import Note, Overrides
from chatbot.data.readers.columns.conventions import settle_conventions
from chatbot.data.readers.columns.field import Field
from chatbot.data.readers.columns.losses import avoid_losses
from chatbot.data.readers.columns.placeholders import set_placeholders_aside
from chatbot.data.readers.columns.remarks import remarks_on


def settle(fields: list[Field], overrides: Overrides, *, leans_european: bool, is_sheet: bool) -> list[Note]:
    """Leaves each field with one format. Returns the notes on what was decided."""
    notes = settle_conventions(fields, overrides, leans_european=leans_european, is_sheet=is_sheet)
    for one in fields:
        avoid_losses(one, overrides, notes)
        set_placeholders_aside(one, overrides, notes)
        if one.numbers and one.numbers[0].is_integer:
            one.kind = "integer"
        notes += remarks_on(one, notes)
    return notes
