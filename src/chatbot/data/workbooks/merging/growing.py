"""Where rows of figures are added under a list, its table, filter, rules and charts take them in."""

from collections.abc import Container, Mapping

from chatbot.data.workbooks.areas import Area, Place
from chatbot.data.workbooks.book import Sheet
from chatbot.data.workbooks.formulas import Token, rewritten, sheet_of, with_area, written_like


def take_in_new_rows(sheet: Sheet, before: Mapping[Place, object]) -> None:
    """`before` has the cells that were filled before the edit. Formulas are left alone: only a person can tell."""
    old_rows = {row for row, _ in before}
    typed = (place for place, cell in sheet.cells.items() if cell.formula is None and isinstance(cell.value, float))
    new_rows = {row for row, _ in typed} - old_rows
    if not new_rows:
        return

    def grown(name: str) -> str:
        return written_like(name, _grown(Area.named(name), new_rows))

    def in_chart(token: Token) -> str:
        return with_area(token, grown(token["area"])) if token["area"] and sheet_of(token) == sheet.name else token[0]

    tables = [table for table in sheet.related("table") if table.get("ref") and not int(table.get("totalsRowCount", 0))]
    for element in [*tables, *sheet.root.iterfind("{*}autoFilter[@ref]")]:
        element.set("ref", grown(element.get("ref")))
    for rule in sheet.root.iter("{*}conditionalFormatting", "{*}dataValidation"):
        if "sqref" in rule.attrib:
            rule.set("sqref", " ".join(map(grown, rule.get("sqref").split())))
        for cells in rule.iterfind("{*}sqref"):
            cells.text = " ".join(map(grown, cells.text.split()))
    for chart in sheet.book.charts:
        for reference in chart.iter("{*}f"):
            reference.text = reference.text and rewritten(reference.text, in_chart)


def _grown(area: Area, new_rows: Container[int]) -> Area:
    while area.height > 1 and area.bottom + 1 in new_rows:
        area = area._replace(bottom=area.bottom + 1)
    return area
