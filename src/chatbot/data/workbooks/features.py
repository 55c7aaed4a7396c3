"""What a sheet has beside its cells, in a form in which two sheets can be compared."""

from collections.abc import Iterator
from typing import NamedTuple

from chatbot.data.workbooks.areas import cell_name
from chatbot.data.workbooks.book import Sheet, text_in
from chatbot.data.workbooks.columns import columns_of
from chatbot.data.workbooks.drawings import drawn_on
from chatbot.data.workbooks.elements import MAIN, RELATED, Element, frozen


class Feature(NamedTuple):
    kind: str
    where: str
    content: object = None


def features_of(sheet: Sheet) -> Iterator[Feature]:
    """The things that a person would miss."""
    root, relations = sheet.root, sheet.book.package.relations(sheet.part)
    for place, comment in sheet.comments.items():
        yield Feature("comment", cell_name(place), text_in(comment))
    for drawn in drawn_on(sheet):
        yield Feature(drawn.kind, cell_name(drawn.place), drawn.content)
    for table in sheet.related("table"):
        yield Feature("table", table.get("ref"), table.get("displayName"))
    for pivot in sheet.related("pivotTable"):
        yield Feature("pivot table", _where(pivot.find(f"{MAIN}location")), pivot.get("name"))
    for rule in root.iter("{*}cfRule"):
        highlight = rule.get("dxfId") and sheet.book.styles.highlight(int(rule.get("dxfId")))
        yield Feature("conditional format", _where(rule.getparent()), (rule.get("type"), _texts(rule), highlight))
    for rule in root.iter("{*}dataValidation"):
        yield Feature("validation", _where(rule), (rule.get("type"), _texts(rule)))
    for line in root.iter("{*}sparkline"):
        yield Feature("sparkline", _where(line), _texts(line))
    for link in root.iterfind(f"{MAIN}hyperlinks/*"):
        yield Feature("link", _where(link), (relations.get(link.get(f"{RELATED}id")), link.get("location")))
    for merged in root.iterfind(f"{MAIN}mergeCells/*"):
        yield Feature("merged cell", _where(merged), _where(merged).partition(":")[0])


def settings_of(sheet: Sheet) -> dict[str, object]:
    """How a sheet is shown and printed, each part under a name for the user."""
    columns, root = columns_of(sheet), sheet.root

    def elements(*names: str) -> object:
        return [frozen(one) for name in names for one in root.iterfind("{*}" + name)]

    return {
        "column widths": {column: one["width"] for column, one in columns.items() if "width" in one},
        "row heights": {row.get("r"): row.get("ht") for row in sheet.rows if row.get("ht")},
        "hidden columns": {column for column, one in columns.items() if one.get("hidden") in ("1", "true")},
        "hidden rows": sheet.hidden_rows,
        "frozen panes": elements("sheetViews/*/{*}pane"),
        "filter": elements("autoFilter"),
        "page setup": elements("pageSetup", "pageMargins", "headerFooter", "printOptions"),
        "protection": elements("sheetProtection"),
        "visibility": sheet.entry.get("state", "visible"),
    }


def _where(element: Element) -> str:
    return str(element.get("ref") or element.get("sqref") or element.findtext("{*}sqref") or "")


def _texts(element: Element) -> tuple[str, ...]:
    return tuple(one.text for one in element.iter("{*}f", "{*}formula", "{*}formula1", "{*}formula2") if one.text)
