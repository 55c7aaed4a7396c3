"""Watches a script's filters, joins and reads, and changes nothing. Each finding is a label and a sentence."""

import difflib
import functools
import inspect
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import crash, hooks
from .trail import Trail, expression_at, position_of

Finding = tuple[str, str] | None
_MOST_COMPARED = 20_000
_MOST_LOOKS_AT_A_LINE = 20
_MOST_TABLES_NAMED = 5
_FILE_KEYWORDS = ("filepath_or_buffer", "io", "path", "path_or_buf")
_READERS = ("read_csv", "read_table", "read_excel")


class Observer:
    """Records findings about a script's pandas calls. `known` is what `load` knows of the attached files."""

    def __init__(self, code: str, known: dict[str, Any], load: Callable[..., Any]) -> None:
        self.code = code
        self.has_queried = False
        self.has_sorted = False
        self.query_columns: set[str] = set()
        """The names of the columns that its queries gave."""
        self._reads: dict[tuple[str, str | None, str], None] = {}
        self._known = known
        self._load = load
        self._findings: dict[tuple[int, str], Finding] = {}
        self._looks: dict[tuple[int, str], int] = {}
        self._line = 0
        self._caller: Any = None
        self.trail = Trail()

    @property
    def findings(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys(filter(None, self._findings.values())))

    def report(self) -> dict[str, Any]:
        reads = [{"file": file, "table": table, "by": by} for file, table, by in self._reads]
        steps = {"trail": self.trail.steps, "matches": self.trail.matches}
        return steps | {"findings": self.findings, "reads": reads, "has_queried": self.has_queried}

    def note_read(self, file: str, table: str | None, by: str) -> None:
        """Records a read; see `Read` in models/evidence.py."""
        self._reads[file, table, by] = None
        if by != "open":
            self._note_if_overwritten(file)

    def _note_if_overwritten(self, file: str) -> None:
        if file in self._known and _is_overwritten_workbook(file):
            text = f"it read {file} after saving over it, when its formulas have no values yet"
            self._findings[0, file] = "ReadAfterSaving", text

    @property
    def table_lengths(self) -> set[int]:
        return {table["rows"] for entry in self._known.values() for table in entry.get("tables", ())}

    def start(self, files: list[str]) -> None:
        """Starts watching. `files` are the names of the files in the working folder."""
        names = {Path(name).name: name for name in files}
        folder, known = Path.cwd(), set(files)

        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if event not in ("open", "sqlite3.connect") or not isinstance(arguments[0], str | os.PathLike):
                return
            path = os.fspath(arguments[0])
            if not isinstance(path, str) or "w" in str(arguments[1:2]):
                return
            relative = path.removeprefix(f"{folder}/").removeprefix("./")
            name = relative if relative in known else names.get(path.rpartition("/")[2])
            if name and (name == relative or event == "sqlite3.connect" or not os.path.isabs(relative)):  # noqa: PTH117
                self.note_read(name, None, "open")
                if sys._getframe(1).f_code.co_filename == crash.SCRIPT:
                    self.trail.read(path, None)

        sys.addaudithook(audit)
        hooks.when_imported("pandas", self._watch_pandas)

    def safely(self, look: Callable[..., None], *arguments: Any) -> None:
        """Runs one observation, if the script itself made the call rather than a library. Errors here are swallowed."""
        caller = sys._getframe(2)
        if caller.f_code.co_filename == crash.SCRIPT:
            self._line, self._caller = caller.f_lineno, caller
            looks = self._looks[self._line, look.__name__] = self._looks.get((self._line, look.__name__), 0) + 1
            with suppress(Exception):
                if looks <= _MOST_LOOKS_AT_A_LINE:
                    look(*arguments)

    def note(self, finding: Finding, subject: str) -> None:
        """Records a finding. In a loop, a filter that has matched once is not reported."""
        if self._findings.get((self._line, subject), True):
            self._findings[self._line, subject] = finding

    def _watch_pandas(self, pd: Any) -> None:
        for holder in (pd.DataFrame, pd.Series, type(pd.Series(dtype=float).loc)):
            self._wrap(holder, "__getitem__", self._filtered)
        self._wrap(pd.DataFrame, "query", self._queried)
        for method in ("sort_values", "sort_index", "nlargest", "nsmallest"):
            self._wrap(pd.DataFrame, method, self._sorted)
            self._wrap(pd.Series, method, self._sorted)
        for method in ("dropna", "drop_duplicates"):
            self._wrap(pd.DataFrame, method, self._dropped)
        self._wrap(pd.DataFrame, "join", self._joined)
        self._wrap(pd.Series, "__eq__", self._compared)
        self._wrap(pd.Series, "map", self._mapped)
        self._wrap(pd.DataFrame, "merge", self._merged)
        self._wrap(pd, "merge", self._merged)
        for reader in _READERS:
            self._wrap(pd, reader, self._read)
        for reader in ("read_parquet", "read_json"):
            self._wrap(pd, reader, self._counted)

    def _wrap(self, holder: Any, name: str, look: Callable[..., None]) -> None:
        original = getattr(holder, name)

        @functools.wraps(original)
        def watched(*arguments: Any, **options: Any) -> Any:
            if options.get("inplace"):  # The table as it was is compared with what it has become.
                table, arguments = arguments[0], (arguments[0].copy(deep=False), *arguments[1:])
                result = original(table, *arguments[1:], **options)
                self.safely(look, table, arguments, options)
                return result
            result = original(*arguments, **options)
            self.safely(look, result, arguments, options)
            return result

        setattr(holder, name, watched)

    def _filtered(self, result: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        mask = arguments[1][0] if isinstance(arguments[1], tuple) else arguments[1]
        if str(getattr(mask, "dtype", "")).startswith("bool") and len(mask):
            self._queried(result, (mask,), options)

    def _queried(self, result: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        line = self.code.splitlines()[self._line - 1].strip()[:200]
        message = f"the filter in `{line}` matched none of {len(arguments[0]):,} rows"
        self.note(None if len(result) else ("EmptyFilter", message), "filter")
        self._narrowed("filter ", arguments[0], result)

    def _sorted(self, result: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        self.has_sorted = True

    def _dropped(self, result: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        self._narrowed("step ", arguments[0], result)

    def _narrowed(self, kind: str, before: Any, after: Any) -> None:
        what = kind + expression_at(self._caller, self.code)
        self.trail.narrowed(what, what, len(before), len(after))
        self.trail.matched(self._place, what, "filter" if kind == "filter " else "drop", [len(before)], [len(after)])

    @property
    def _place(self) -> str:
        """Where in the script the call is: its line, and the column at which it ends."""
        _, line, _, column = position_of(self._caller)
        return f"{line}:{column}"

    def _mapped(self, result: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        """A look-up in a dict or a Series is a join too."""
        cells, lookup = arguments
        if hasattr(lookup, "keys") and not hasattr(lookup, "__missing__"):
            matched = int(cells.isin(list(lookup.keys())).sum())
            self.trail.matched(self._place, f"look-up of {cells.name}", "join", [len(cells)], [matched], matched)

    def _join_matched(self, left: Any, left_keys: Any, right: Any, right_keys: Any) -> None:
        """Keys that are None stand for a table's index."""
        first, second = _rows_by_key(left, left_keys), _rows_by_key(right, right_keys)
        first, second = first[first.index.isin(second.index)], second[second.index.isin(first.index)]
        pairs = int((first.to_numpy() * second.reindex(first.index).to_numpy()).sum())
        step = f"join on {', '.join(map(str, first.index.names)) if any(first.index.names) else 'the index'}"
        self.trail.matched(
            self._place, step, "join", [len(left), len(right)], [int(first.sum()), int(second.sum())], pairs
        )

    def _joined(self, result: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        self.trail.joined((self._line, self._caller.f_lasti), [], len(arguments[0]), len(arguments[1]), len(result))
        self._join_matched(arguments[0], options.get("on", next(iter(arguments[2:]), None)), arguments[1], None)

    def _counted(self, result: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        name = _file_given(arguments, options)
        sheet = options.get("sheet_name", next(iter(arguments[1:]), None))
        for one in result if isinstance(result, dict) else [sheet]:
            self.note_read(name, one if isinstance(one, str) else None, "pandas")
        self.trail.read(name, None if isinstance(result, dict) else len(result))

    def counting(self, read: Callable[..., Any]) -> Callable[..., Any]:
        """`load` or `tables`, recording what it gives."""

        @functools.wraps(read)
        def counted(name: Any, *arguments: Any, **options: Any) -> Any:
            self._note_if_overwritten(str(name))
            found = read(name, *arguments, **options)
            sheet = arguments[0] if arguments else options.get("sheet")
            parts = found if isinstance(found, dict) and len(found) <= _MOST_TABLES_NAMED else {sheet: found}
            for part, table in parts.items():
                self.trail.read(_label(str(name), part), len(table) if hasattr(table, "columns") else None)
            return found

        return counted

    def _compared(self, result: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        if isinstance(arguments[1], str):
            is_literal = arguments[1] in self.code.splitlines()[self._line - 1]
            self.note(of_equality(*arguments), f"{arguments[0].name} {arguments[1] * is_literal}")
            if is_literal:
                step = f"filter {arguments[0].name} == {arguments[1]!r}"
                self.trail.matched(f"{self._place} ==", step, "filter", [len(result)], [int(result.sum())])

    def _merged(self, result: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        given = inspect.signature(sys.modules["pandas"].merge).bind(*arguments, **options).arguments
        left, right, how = given["left"], given["right"], given.get("how", "inner")
        if how == "cross":
            return
        if given.get("left_index") or given.get("right_index"):
            self._join_matched(left, given.get("left_on"), right, given.get("right_on"))
            return
        shared = given.get("on") or [name for name in left.columns if name in right.columns]
        keys = [given.get(side) or shared for side in ("left_on", "right_on")]
        first, second = (key if isinstance(key, list) else [key] for key in keys)
        self.trail.joined((self._line, self._caller.f_lasti), first, len(left), len(right), len(result))
        self.note(of_join(left, first, right, second, self.table_lengths if how == "inner" else set()), "join")
        self._join_matched(left, first, right, second)

    def _read(self, result: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        self._counted(result, arguments, options)
        name = _file_given(arguments, options)
        sheet = options.get("sheet_name", arguments[1] if len(arguments) > 1 else 0)
        (table,) = [one for one in self._known[name]["tables"] if sheet in (one["sheet"], one["position"])]
        # Of a file that needs no help, or with columns or rows picked on purpose, any difference is the script's wish.
        is_picked = options.keys() & {"usecols", "nrows", "names", "index_col", "dtype", "converters"}
        if table["options"].keys() - {"sheet_name", "engine", "encoding_errors"} and not is_picked:
            ours, is_plain = self._load(name, table["sheet"]), not options.keys() & {"skiprows", "skipfooter"}
            if difference := _difference(result, ours, self.code, is_plain=is_plain):
                self.note(("Misread", f"its own read of {name} differs from load({name!r}): {difference}"), name)


def _is_overwritten_workbook(name: str) -> bool:
    """A script's copy of a file has the time 0 until it is written to; see `WorkingFolder`."""
    path = Path(name)
    is_copy = path.suffix.lower() in (".xlsx", ".xlsm") and path.is_file() and not path.is_symlink()
    return is_copy and path.stat().st_mtime > 0


def _file_given(arguments: tuple[Any, ...], options: dict[str, Any]) -> str:
    """The name of the file that one of pandas' readers was given: as a path, as an open file, or as a workbook."""
    given = next(iter([*arguments, *(options[name] for name in _FILE_KEYWORDS if name in options)]))
    return os.path.relpath(given if isinstance(given, str | os.PathLike) else given.name)


def _rows_by_key(table: Any, keys: Any) -> Any:
    levels = list(range(table.index.nlevels)) if keys is None else None
    return table.groupby(keys, level=levels, dropna=False, sort=False).size()


def _label(name: str, sheet: Any) -> str:
    return name if sheet is None or isinstance(sheet, bool) or sheet == Path(name).stem else f"{name} ({sheet})"


def of_equality(cells: Any, text: str) -> Finding:
    values = [value for value in cells.dropna().unique()[:_MOST_COMPARED] if isinstance(value, str)]
    if alike := [value for value in values if value != text and _folded(value) == _folded(text)]:
        return "Spellings", f"{cells.name!r} = {text!r} leaves out the rows that have {_listed(alike)}"
    if cells.dtype.kind in "iuf" and cells.hasnans:
        advice = "a word among them is read as missing, and load(name, part='text') keeps it"
        return "EmptyFilter", f"no row has {text!r} in {cells.name!r}, which holds numbers; {advice}"
    if not values or (cells == text).any():
        return None
    near = [value for value in values if _folded(text) in _folded(value)] or difflib.get_close_matches(
        text, values[:2000]
    )
    return "EmptyFilter", f"no row has {text!r} in {cells.name!r}, which has values such as {_listed(near or values)}"


def of_join(left: Any, left_keys: list[Any], right: Any, right_keys: list[Any], whole: set[int]) -> Finding:
    """Finds rows that a join lost or multiplied.

    The table with unique keys, or else the shorter one, is taken as the lookup table. `whole` has the lengths of the
    attached tables, or is empty for an outer join. Rows lost against a filtered table are not reported.
    """
    sides = [(left, _rows_by_key(left, left_keys)), (right, _rows_by_key(right, right_keys))]
    shorter = min(left, right, key=len)
    (rows, wanted), (other, offered) = sorted(sides, key=lambda side: (len(side[1]) == len(side[0]), -len(side[0])))
    join, unmatched = f"the join on {_listed(left_keys)}", wanted[~wanted.index.isin(offered.index)]
    folded = set(map(_folded, offered.index[:_MOST_COMPARED]))
    if close := {key: times for key, times in unmatched[:_MOST_COMPARED].items() if _folded(key) in folded}:
        lost = f"misses {sum(close.values()):,} rows whose keys differ only by case or spaces"
        return "JoinLostRows", f"{join} {lost}, as {next(iter(close))!r}"
    if times := wanted[wanted.index.isin(offered[offered > 1].index)].sum():
        return "JoinMultipliedRows", f"{join} multiplies {times:,} of {len(rows):,} rows, since both tables repeat keys"
    if shorter.shape[1] > len(left_keys) and (repeats := shorter.duplicated().sum()):
        return "JoinMultipliedRows", f"{join} counts {repeats:,} rows again, which one table has more than once"
    if whole and len(unmatched) and (len(other) in whole or len(unmatched) == len(wanted)):
        return "JoinLostRows", f"{join} drops {unmatched.sum():,} of {len(rows):,} rows, whose keys the other lacks"
    return None


def _difference(theirs: Any, ours: Any, code: str, *, is_plain: bool) -> str | None:
    if [str(name).strip() for name in theirs.columns] != list(ours.columns):
        return f"it has the columns {_listed(theirs.columns, 8)}, and load gives {_listed(ours.columns, 8)}"
    if len(theirs) != len(ours):
        return f"it has {len(theirs):,} rows, and load gives {len(ours):,}" if is_plain else None
    for place, name in enumerate(ours.columns):
        own, right = theirs.iloc[:, place], ours[name]
        if name not in code or own.equals(right):
            continue
        for first, second in zip(own.tolist(), right.tolist(), strict=True):
            is_iso_date = right.dtype.kind == "M" and str(second).startswith(str(first).replace("T", " ")[:19])
            if not is_iso_date and str(first) != str(second) and not _are_equal(first, second):
                return f"in {name!r} it has {first!r} where load gives {second!r}"
    return None


def _are_equal(first: Any, second: Any) -> bool:
    gaps = [sys.modules["pandas"].isna(value) for value in (first, second)]
    return all(gaps) or (not any(gaps) and bool(first == second))


def _folded(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_folded, value))
    return " ".join(value.casefold().split()) if isinstance(value, str) else value


def _listed(values: Any, most: int = 4) -> str:
    return ", ".join(repr(value)[:80] for value in list(values)[:most])
