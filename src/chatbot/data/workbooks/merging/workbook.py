"""Merges a whole workbook: which sheets it has, each of those, and its names."""

import copy
import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import openpyxl

from chatbot.data.workbooks.book import BOOK_ORDER, Address, Book, Sheet
from chatbot.data.workbooks.elements import MAIN, RELATED, child_of, frozen, insert_in_order, recount, remove
from chatbot.data.workbooks.merging.cells import copy_content, merge_cells, merged_style
from chatbot.data.workbooks.merging.comments import merge_comments
from chatbot.data.workbooks.merging.drawings import merge_drawings
from chatbot.data.workbooks.merging.growing import take_in_new_rows
from chatbot.data.workbooks.merging.settings import merge_settings
from chatbot.data.workbooks.merging.tables import fit_tables, merge_tables, number_tables
from chatbot.data.workbooks.merging.versions import Versions, adopt_highlights, merge_attributes
from chatbot.data.workbooks.moves import Move, Rearrangement
from chatbot.data.workbooks.rearranging import rearrange

_WITHOUT_MACROS = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml"
_WITH_MACROS = "application/vnd.ms-excel.sheet.macroEnabled.main+xml"


@dataclass(frozen=True)
class Editing:
    """What was recorded as a script edited a workbook with openpyxl. Sheets go by their names in the `original`."""

    original: Path
    moves: list[Move]
    kept: dict[str, str]
    """The sheets that were not deleted, each with its name in the end."""
    has_rich_text: bool = False
    retyped: Sequence[Address] = ()
    """The cells in which it wrote the formula that openpyxl already had. After a move, that reads other cells."""

    def rearrangement(self, original: Book, edited: Book) -> Rearrangement:
        """A sheet that was deleted and made again still serves the formulas that name it."""
        renamed: dict[str, str | None] = {old: new for old, new in self.kept.items() if old != new}
        made = {sheet.name for sheet in edited.sheets} - set(self.kept.values())
        deleted = [sheet.name for sheet in original.sheets if sheet.name not in {*self.kept, *made}]
        return Rearrangement([move for move in self.moves if move.sheet in self.kept], renamed | dict.fromkeys(deleted))


def merged(editing: Editing, edited: Book, *, keeps_macros: bool) -> tuple[Book, Rearrangement]:
    """The original with the script's edits, and how that has rearranged it."""
    own, base = Book(editing.original), Book(_unedited(editing))
    how = editing.rearrangement(own, edited)
    kept = {editing.kept[one.name]: (one, how.of(one.name)) for one in own.sheets if one.name in editing.kept}
    shown = _shown_sheet(own)
    rearrange(own, how)
    names = {key: one for key, one in own.names.items() if key[1] is None or key[1] in kept}
    sheets = [kept[sheet.name][0] if sheet.name in kept else _adopt_sheet(own, sheet) for sheet in edited.sheets]
    _set_sheets(own, sheets)
    filled = {one.name: {at: cell.value for at, cell in one.cells.items() if not cell.is_empty} for one in own.sheets}
    for name, (sheet, moves) in kept.items():
        old, new = base.sheet(name), edited.sheet(name)
        assert old and new
        _merge_sheet(Versions(sheet, old, new, moves))
    for sheet in own.sheets:
        take_in_new_rows(sheet, filled[sheet.name])
        fit_tables(sheet, filled[sheet.name])
    number_tables(own)
    _merge_names(own, names, base, edited)
    _merge_protection(own, base, edited)
    was_chosen = _shown_number(base) != _shown_number(edited) or shown not in own.sheets
    _show(own, _shown_number(edited) if was_chosen else own.sheets.index(shown))
    _drop_parts(own, keeps_macros=keeps_macros)
    return own, how


def _unedited(editing: Editing) -> bytes:
    """What the script would have saved if it had only inserted, deleted and renamed."""
    with warnings.catch_warnings(action="ignore"):  # Of each part that it drops.
        book = openpyxl.load_workbook(io.BytesIO(editing.original.read_bytes()), rich_text=editing.has_rich_text)
    for move in editing.moves:
        sheet = book[move.sheet]
        inserts, deletes = (
            (sheet.insert_rows, sheet.delete_rows) if move.axis == "row" else (sheet.insert_cols, sheet.delete_cols)
        )
        (inserts if move.amount > 0 else deletes)(move.at + 1, abs(move.amount))
    sheets = {name: book[name] for name in book.sheetnames}
    for name, (row, column) in editing.retyped if editing.moves else ():
        sheets[name].cell(row + 1, column + 1).value = None
    for number, sheet in enumerate(sheets.values()):
        sheet.title = f"\N{ZERO WIDTH SPACE}{number}"  # Two sheets may have swapped their names.
    for name, new_name in editing.kept.items():
        sheets[name].title = new_name
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def _merge_sheet(sheets: Versions) -> None:
    merge_attributes(sheets.own.entry, *({"state": one.entry.get("state")} for one in (sheets.base, sheets.edited)))
    if sheets.own.root.tag == f"{MAIN}worksheet":
        merge_cells(sheets)
        merge_settings(sheets)
        merge_tables(sheets)
        merge_comments(sheets)
    merge_drawings(sheets)


def _adopt_sheet(book: Book, sheet: Sheet) -> Sheet:
    """Copies a new sheet in. Its cells have the workbook's own font, unless the script chose another."""
    theirs = sheet.book
    relation = theirs.package.relations(theirs.part)[sheet.entry.get(f"{RELATED}id")]
    relation = book.package.adopt(theirs.package, relation)
    entry = copy.deepcopy(sheet.entry)
    entry.set(f"{RELATED}id", book.package.relate(book.part, relation))
    listing = book.root.find(f"{MAIN}sheets")
    entry.set("sheetId", str(max(int(one.get("sheetId")) for one in listing) + 1))
    listing.append(entry)
    new = Sheet(book, entry, relation.target)
    for element in new.root.iter(f"{MAIN}c", f"{MAIN}row", f"{MAIN}col"):
        key = "style" if element.tag == f"{MAIN}col" else "s"
        if style := int(element.get(key, 0)):
            element.set(key, str(merged_style(new, 0, theirs.styles.format(0), theirs.styles.format(style))))
    for element, cell in zip(list(new.root.iter(f"{MAIN}c")), sheet.cells.values(), strict=True):
        copy_content(cell, sheet, element)
    for root in [new.root, *new.related("table")]:
        adopt_highlights(root, new, sheet)
    return new


def _set_sheets(book: Book, sheets: list[Sheet]) -> None:
    for sheet in (sheet for sheet in book.sheets if sheet not in sheets):
        book.package.unrelate(book.part, sheet.part)
    book.root.find(f"{MAIN}sheets")[:] = [sheet.entry for sheet in sheets]
    book.sheets = sheets


def _merge_names(book: Book, names: dict[tuple[str, str | None], object], base: Book, edited: Book) -> None:
    old, new = base.names, edited.names
    for key in [*old, *new]:
        if key not in new:
            names.pop(key, None)
        elif key not in old or frozen(old[key], ["localSheetId"]) != frozen(new[key], ["localSheetId"]):
            names[key] = copy.deepcopy(new[key])
    listing = child_of(book.root, "definedNames", BOOK_ORDER)
    listing[:] = names.values()
    numbers = {sheet.name: number for number, sheet in enumerate(book.sheets)}
    for element, (_, sheet) in zip(listing, names, strict=True):
        if sheet is not None:
            element.set("localSheetId", str(numbers[sheet]))
    recount(listing)


def _merge_protection(book: Book, base: Book, edited: Book) -> None:
    own, old, new = (one.root.findall(f"{MAIN}workbookProtection") for one in (book, base, edited))
    if list(map(frozen, old)) != list(map(frozen, new)):
        for element in own:
            remove(element)
        for element in new:
            insert_in_order(book.root, copy.deepcopy(element), BOOK_ORDER)


def _shown_number(book: Book) -> int:
    view = book.root.find(f"{MAIN}bookViews/{MAIN}workbookView")
    return 0 if view is None else min(int(view.get("activeTab", 0)), len(book.sheets) - 1)


def _shown_sheet(book: Book) -> Sheet:
    return book.sheets[_shown_number(book)]


def _show(book: Book, number: int) -> None:
    """Selects one sheet alone. Whatever is typed while two are selected goes into both."""
    visible = [n for n, sheet in enumerate(book.sheets) if sheet.entry.get("state", "visible") == "visible"]
    number = number if number in visible or not visible else visible[0]
    for view in book.root.iterfind(f"{MAIN}bookViews/{MAIN}workbookView"):
        view.attrib.update({"activeTab": str(number), "firstSheet": str(min(int(view.get("firstSheet", 0)), number))})
    for place, sheet in enumerate(book.sheets):
        for view in sheet.root.iterfind(f"{MAIN}sheetViews/{MAIN}sheetView"):
            view.attrib.pop("tabSelected", None)
            view.attrib.update({"tabSelected": "1"} if place == number else {})


def _drop_parts(book: Book, *, keeps_macros: bool) -> None:
    """Excel makes its list of formulas again, and refuses a wrong one. It also refuses macros in an xlsx file."""
    package = book.package
    for kind in ["calcChain", *([] if keeps_macros else ["vbaProject"])]:
        for part in package.related(book.part, kind):
            package.unrelate(book.part, part)
    wanted = _WITH_MACROS if keeps_macros else _WITHOUT_MACROS
    if package.type_of(book.part) != wanted:
        package.set_type(book.part, wanted)
