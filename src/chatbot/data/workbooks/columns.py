"""The widths and other settings of a sheet's columns, which a file gives for runs of them."""

import itertools

from lxml import etree

from chatbot.data.workbooks.areas import LAST_COLUMN
from chatbot.data.workbooks.book import SHEET_ORDER, Sheet
from chatbot.data.workbooks.elements import MAIN, child_of, recount

Columns = dict[int, dict[str, str]]


def columns_of(sheet: Sheet) -> Columns:
    found: Columns = {}
    for run in sheet.root.iterfind(f"{MAIN}cols/{MAIN}col"):
        settings = {key: value for key, value in run.items() if key not in ("min", "max")}
        for column in range(int(run.get("min")) - 1, min(int(run.get("max")), LAST_COLUMN + 1)):
            found[column] = found.get(column, {}) | settings
    return found


def set_columns(sheet: Sheet, columns: Columns) -> None:
    listing = child_of(sheet.root, "cols", SHEET_ORDER)
    listing.clear()
    in_order = enumerate(sorted(columns))
    for (_, settings), run in itertools.groupby(in_order, key=lambda one: (one[1] - one[0], columns[one[1]])):
        numbers = [column + 1 for _, column in run]
        etree.SubElement(listing, f"{MAIN}col", {"min": str(numbers[0]), "max": str(numbers[-1]), **settings})
    recount(listing)
