"""Says how one workbook differs from another, with cells named as ranges."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from chatbot.common.text import listed
from chatbot.data.workbooks.areas import Place, areas_of, column_letters
from chatbot.data.workbooks.book import Book, Cell, Sheet
from chatbot.data.workbooks.calculator import are_same
from chatbot.data.workbooks.features import Feature, features_of, settings_of
from chatbot.data.workbooks.moves import Axis, Rearrangement, SheetMoves

_MOST_RANGES = 12
_BUILT_IN_NAMES = {"_xlnm.Print_Area": "the print area", "_xlnm.Print_Titles": "the print titles"}


@dataclass
class Comparison:
    """Each line is about one sheet, or the workbook as a whole. `changes` also names whatever is `lost`."""

    changes: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)

    def add(self, subject: str, changes: list[str], lost: list[str]) -> None:
        if lost:
            self.lost.append(f"{subject}: {'; '.join(lost)}")
        if changes or lost:
            self.changes.append(f"{subject}: {'; '.join([*changes, *(f'removed {one}' for one in lost)])}")


def compare(before: Book, after: Book, how: Rearrangement | None = None) -> Comparison:
    """If rows, columns or sheets were rearranged, `before` must have been rearranged in the same way."""
    how, comparison = how or Rearrangement(), Comparison()
    old_names = {new: old for old, new in how.names.items()}
    for sheet in after.sheets:
        old = before.sheet(sheet.name)
        if old is None:
            comparison.add(sheet.name, [f"new sheet{_contents(sheet)}"], [])
            continue
        old_name = old_names.get(sheet.name, sheet.name)
        changes = [f"renamed from {old_name}"] if old_name != sheet.name else []
        changes += _moves(how.of(old_name))
        lost: list[str] = []
        for differences in (_compare_cells, _compare_features, _compare_settings):
            differences(old, sheet, changes, lost)
        comparison.add(sheet.name, changes, lost)
    for sheet in (sheet for sheet in before.sheets if not after.sheet(sheet.name)):
        comparison.add(sheet.name, [], [f"the whole sheet{_contents(sheet)}"])
    comparison.add("The workbook", *_compare_wholes(before, after))
    return comparison


def ranges(places: Iterable[Place]) -> str:
    return listed([area.name for area in areas_of(places)], _MOST_RANGES)


def _contents(sheet: Sheet) -> str:
    filled = [place for place, cell in sheet.cells.items() if not cell.is_empty]
    parts = [f"cells {ranges(filled)}"] if filled else []
    parts += _named(features_of(sheet))
    return f" ({'; '.join(parts)})" if parts else ""


def _moves(moves: SheetMoves) -> list[str]:
    labels: dict[Axis, Callable[[int], str]] = {"row": lambda row: str(row + 1), "column": column_letters}
    found = []
    for axis, label in labels.items():
        for verb, numbers in (("deleted old", moves.deleted(axis)), ("inserted", moves.inserted(axis))):
            runs = [(area.top, area.bottom) for area in areas_of((number, 0) for number in numbers)]
            names = [":".join(dict.fromkeys(map(label, run))) for run in runs]
            found += [f"{verb} {axis}{'s' * (len(numbers) > 1)} {listed(names, _MOST_RANGES)}"] if numbers else []
    return found


def _compare_cells(before: Sheet, after: Sheet, changes: list[str], lost: list[str]) -> None:
    found: dict[str, list[Place]] = defaultdict(list)
    for place in before.cells.keys() | after.cells.keys():
        old, new = before.cells.get(place), after.cells.get(place)
        of_content, of_format = _change_of_content(old, new), _change_of_format(before, after, old, new)
        found[of_content].append(place)
        if not of_content.startswith("new"):
            found[of_format].append(place)
    kinds = ("new values in", "new formulas in", "changed values in", "changed formulas in", "cleared", "reformatted")
    changes += [f"{kind} {ranges(found[kind])}" for kind in (*kinds, "other results in") if found[kind]]
    lost += [f"{kind} {ranges(found[kind])}" for kind in ("the formulas in", "the formats of") if found[kind]]


def _change_of_content(old: Cell | None, new: Cell | None) -> str:
    if old is None or old.is_empty:
        return "" if new is None or new.is_empty else "new values in" if new.formula is None else "new formulas in"
    if old.formula is not None and (new is None or new.formula is None):
        return "the formulas in"
    if new is None or new.is_empty:
        return "cleared"
    if new.formula != old.formula:
        return "changed values in" if old.formula is None else "changed formulas in"
    if old.formula is None:
        return "" if old.content == new.content else "changed values in"
    return "" if None in (old.value, new.value) or are_same(old.value, new.value) else "other results in"


def _change_of_format(before: Sheet, after: Sheet, old: Cell | None, new: Cell | None) -> str:
    """A format is lost where a part of it that was set is now the workbook's plain one."""
    first, second = before.book.styles, after.book.styles
    was, now = first.format(old.style if old else 0), second.format(new.style if new else 0)
    if was == now:
        return ""
    parts = zip(was, now, first.format(0), second.format(0), strict=True)
    differing = [(one != plain, other != other_plain) for one, other, plain, other_plain in parts if one != other]
    if (True, False) in differing:
        return "the formats of"
    return "reformatted" if any(is_set for _, is_set in differing) else ""


def _compare_features(before: Sheet, after: Sheet, changes: list[str], lost: list[str]) -> None:
    old, new = Counter(features_of(before)), Counter(features_of(after))
    gone, added, changed = [], list((new - old).elements()), []
    for feature in (old - new).elements():
        if successor := next((one for one in added if _takes_its_place(one, feature)), None):
            added.remove(successor)
            changed.append(successor)
        else:
            gone.append(feature)
    changes += [*(f"new {one}" for one in _named(added)), *(f"changed {one}" for one in _named(changed))]
    lost += [f"the {one}" for one in _named(gone)]


def _takes_its_place(new: Feature, old: Feature) -> bool:
    """Whether it is the old one, moved or changed. A comment whose words were written over is lost."""
    if new.kind != old.kind:
        return False
    keeps_its_words = old.kind != "comment" or str(old.content) in str(new.content)
    return new.content == old.content or (new.where == old.where and keeps_its_words)


def _named(features: Iterable[Feature]) -> list[str]:
    named = []
    for kind, group in itertools.groupby(sorted(features, key=lambda one: one.kind), key=lambda one: one.kind):
        places = list(dict.fromkeys(feature.where for feature in group))
        named.append(f"{kind}{'s' * (len(places) > 1)} at {listed(places, _MOST_RANGES)}")
    return named


def _compare_settings(before: Sheet, after: Sheet, changes: list[str], lost: list[str]) -> None:
    old, new = settings_of(before), settings_of(after)
    if differing := [name for name in old if old[name] != new[name]]:
        changes.append(f"changed {', '.join(differing)}")


def _compare_wholes(before: Book, after: Book) -> tuple[list[str], list[str]]:
    old, new = _names(before, after), _names(after, before)
    changes = [f"set {name} to {new[name]}" for name in new if new[name] != old.get(name)]
    lost = [name for name in old if name not in new]
    if _shared_sheets(before, after) != _shared_sheets(after, before):
        changes.append("changed the order of the sheets")
    if before.package.related(before.part, "vbaProject") and not after.package.related(after.part, "vbaProject"):
        lost.append("the macros, which only an .xlsm file can hold")
    return changes, lost


def _shared_sheets(book: Book, other: Book) -> Collection[str]:
    return [sheet.name for sheet in book.sheets if other.sheet(sheet.name)]


def _names(book: Book, other: Book) -> dict[str, str]:
    """Its defined names, without those that Excel keeps for itself, or that belong to a sheet that the other lacks."""
    found = {}
    for (name, sheet), element in book.names.items():
        if (name in _BUILT_IN_NAMES or not name.startswith("_xl")) and (sheet is None or other.sheet(sheet)):
            label = _BUILT_IN_NAMES.get(name, f"the name {name}")
            found[f"{label} of {sheet}" if sheet else label] = (element.text or "").replace("'", "")
    return found
