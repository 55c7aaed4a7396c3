"""Describes a script's data to the model.

A small model's script is started with the lines that load the data, which keeps it from inventing some.
"""

import keyword
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from chatbot.common import passages
from chatbot.common.source import calls_sql, is_plain_name
from chatbot.common.text import clip, one_line, size
from chatbot.data import profile
from chatbot.data.file_set import MOST_DESCRIBED, FileSet
from chatbot.data.readers.base import DATABASES, DOCUMENTS, Column, Reading, Table
from chatbot.data.readers.records import table_of
from chatbot.llm import previews, prompts
from chatbot.models.state import Item, TaskState

_MOST_ITEMS = 5
_MOST_FILES_WHEN_BRIEF = 3
_LONGEST_EARLIER_SCRIPT, _LONGEST_FOR_LARGE_MODEL = 700, 8000
_MOST_OPENING_LINES = 8
_LONGEST_NOTES = 500
_MOST_JOINED, _MOST_LINKED = 30, 4
_ROOM_PER_ITEM = 200
_TAKEN_NAMES = ("inputs", "load", "tables", "sql", "np", "pd", "sum", "min", "max", "list", "len", "result", "item")


@dataclass
class DataContext:
    is_brief: bool
    """Whether to use the short descriptions that a small model gets."""
    wants_names: Callable[[], bool] | None = None
    """Says whether the task needs to know which item gave which result. Without it, both forms are described."""
    facts: list[str] = field(default_factory=list)
    values: dict[str, str] = field(default_factory=dict)
    tables: dict[str, str] = field(default_factory=dict)
    """`values` and `tables` map each variable's name to the code that loads it."""
    profiles: dict[str, Table] = field(default_factory=dict)
    """The profiles of the attached tables among `tables`."""
    described: dict[str, Table] = field(default_factory=dict)
    """Every table that `facts` describes, by the code that loads it."""

    @property
    def opening(self) -> str:
        tables = {"df": next(iter(self.tables.values()))} if len(self.tables) == 1 else self.tables
        lines = [f"{name} = {source}\n" for name, source in (self.values | tables).items()]
        return (
            "".join(["import pandas as pd\n\n" if tables else "", *lines]) if len(lines) <= _MOST_OPENING_LINES else ""
        )


def describe_data(
    goal: str, needs: list[TaskState], file_set: FileSet, room: int, item: Item | None, data: DataContext
) -> DataContext:
    """Fills in `data`, and returns it."""
    is_brief = data.is_brief
    most_items = _MOST_ITEMS if is_brief else max(room // _ROOM_PER_ITEM, _MOST_ITEMS)
    # The file's own profile says more.
    needs = [need for need in needs if not (need.result_kind == "read_file" and need.output.profile)]
    if item is not None:
        _add_item(data, item, goal, file_set, room)
    elif not (is_brief and any(need.spec.gives_table for need in needs)):  # It would take the file for the result.
        _add_files(data, goal, needs, file_set, room)
    tables = [need for need in needs if need.spec.gives_table]
    for need in tables:
        _add_table(data, need, goal, room // len(tables))
    needs = [need for need in needs if not need.spec.gives_table]
    texts = [
        previews.results_block([need], room, goal)
        if need.result_kind == "search"
        else previews.abridged(need.result, most_items)
        for need in needs
    ]
    for need, text, allowed in zip(needs, texts, previews.shares(list(map(len, texts)), room), strict=True):
        if need.result_kind == "scrape":
            _add_page(data, need, goal, allowed)
        elif need.result_kind == "search":  # Search results are prose, from which only the model can extract numbers.
            data.facts.append(_say("findings", id=need.id, text=previews.results_block([need], allowed, goal)))
        elif need.spec.finds:  # Only the model can take the number out of its words.
            found = " ".join(dict.fromkeys(f"{claim.text} (“{claim.basis}”)" for claim in need.output.claims))
            data.facts.append(found)
        elif need.for_each:
            _add_list(data, need, goal, room // len(needs))
        else:
            is_text = need.tool == "read_file"
            shown = repr(passages.relevant(need.result, goal, allowed)) if is_text else clip(text, allowed)
            _add_value(data, need, shown)
    data.facts += profile.describe_joins(data.described) if len(data.described) <= _MOST_JOINED else []
    data.facts += profile.describe_matches(data.described, goal)
    return data


def _add_files(data: DataContext, goal: str, needs: list[TaskState], file_set: FileSet, room: int) -> None:
    ranked = file_set.ranked(goal)
    named = [name for name in ranked[:MOST_DESCRIBED] if Path(name).name in goal]
    if file_set.has_many and any(need.reused_from for need in needs):  # A follow-up is about the last turn's files.
        ranked = list(dict.fromkeys([*named, *(name for name in file_set.recent if name in ranked), *ranked]))
    most = max(_MOST_FILES_WHEN_BRIEF, len(named)) if data.is_brief and file_set.has_many else MOST_DESCRIBED
    readings = file_set.readings_of(ranked[:most])
    if any(need.for_each and not need.source and not need.reused_from for need in needs):
        # An earlier task has processed the files, so this one works on its results.
        for name in named:
            _add_file(data, name, readings[name], goal, room // len(named), is_wanted=True)
        return
    has_values = any(need.result is not None and not (need.reused_from or need.spec.finds) for need in needs)
    described = set(readings)
    pattern = file_set.stack()
    if pattern and not set(named) & set(stacked := file_set.matching(pattern)):
        readings = {pattern: _stacked(file_set, stacked)} | {n: r for n, r in readings.items() if n not in stacked}
        described |= set(stacked)
    # After other tasks, a step that speaks of no column works on their results.
    implied = [
        n for n, r in readings.items() if not has_values or any(profile.relevance(t, goal) >= 2 for t in r.tables)
    ]
    stands_out = file_set.has_many and not pattern and _stands_out(list(readings.values()), goal)
    if stands_out:
        implied = [name for name in implied if name == ranked[0] or _fit(readings[name], goal) >= 1]
    for name, reading in readings.items():
        _add_file(data, name, reading, goal, room // len(readings), is_wanted=name in (named or implied))
    if others := [
        name for name in (ranked if file_set.has_many else file_set.named_first("")) if name not in described
    ]:
        data.facts.append(_say("more", count=len(others), names=one_line(", ".join(others), room // 3)))
        data.tables = data.tables if named or stands_out else {}  # The goal may be about the others too.


def _stands_out(readings: list[Reading], goal: str) -> bool:
    """Whether the first file has a column for the goal, and the last fits less well. Else unshown ones may fit too."""
    first, last = _fit(readings[0], goal), _fit(readings[-1], goal)
    return first >= 1 and first > last


def _fit(reading: Reading, goal: str) -> float:
    return max(profile.relevance(table, goal) for table in reading.tables) if reading.is_table else 0


def _stacked(file_set: FileSet, names: list[str]) -> Reading:
    """The tables as `load` gives them for a pattern."""
    tables = [file_set.read(name).tables[0] for name in names]
    first = tables[0]
    origin = "source_file" if any(column.name == "file" for column in first.columns) else "file"
    rows, columns = sum(table.rows for table in tables), []
    for column in first.columns:
        parts = [other for table in tables for other in table.columns if other.name == column.name]
        counts: Counter[object] = Counter()
        for part in parts:
            counts.update(part.counts)
        columns.append(
            replace(Column.counted(column.name, column.kind, counts, rows), missing=sum(c.missing for c in parts))
        )
    files = Counter({name: table.rows for name, table in zip(names, tables, strict=True)})
    columns.append(Column.counted(origin, "text", files, rows))
    head, repeats = [row | {origin: names[0]} for row in first.head], sum(table.duplicate_rows for table in tables)
    whole = replace(first, columns=columns, head=head, rows=rows, duplicate_rows=repeats)
    return Reading("csv", 0, [replace(whole, sheet=None)])


def _add_item(data: DataContext, item: Item, goal: str, file_set: FileSet, room: int) -> None:
    query = f"{item.label} {goal}"
    if file_set.has_many and isinstance(item.value, str) and item.value in file_set.given:
        readings = file_set.readings_of([item.value, *file_set.named_in(goal)][:MOST_DESCRIBED])
    else:
        readings = file_set.readings(query)
    is_file = isinstance(item.value, str) and item.value in readings
    shown = repr(item.value) if isinstance(item.value, str) else previews.abridged(item.value, _MOST_ITEMS)
    data.facts.append(_say("item_file" if is_file else "item", value=clip(shown, room // 2)))
    for name, reading in readings.items():
        is_own = is_file and name == item.value
        if is_own or not is_file or Path(name).name in goal:
            is_wanted = is_own or Path(name).name in goal
            _add_file(data, name, reading, goal, room // len(readings), is_wanted=is_wanted, is_item=is_own)


def _add_value(data: DataContext, need: TaskState, shown: str) -> None:
    kind = need.output.type or type(need.result).__name__
    data.facts.append(_say("need", id=need.id, type=kind, value=shown, goal=previews.goal_of(need)))
    data.facts += [_say("part", id=need.id, key=key, type=one) for key, one in need.output.part_types.items()]
    longest = _LONGEST_EARLIER_SCRIPT if data.is_brief else _LONGEST_FOR_LARGE_MODEL
    if need.reused_from and need.final_code and len(need.final_code) <= longest:
        data.facts.append(_say("earlier", code=need.final_code))
    # Beside a table, an earlier turn's one value or row is seldom what is wanted, and a small model uses all it gets.
    is_row = isinstance(need.result, dict) and any(isinstance(cell, str) for cell in need.result.values())
    is_short = is_row or not isinstance(need.result, list | dict)
    # It does better to change an earlier query than to work on from that query's table.
    is_aside = bool(need.reused_from and data.tables) and (is_short or calls_sql(need.final_code or ""))
    data.values |= {} if need.result is None or is_aside else {_variable(need.id): f"inputs[{need.id!r}]"}


def _add_table(data: DataContext, need: TaskState, goal: str, room: int) -> None:
    source, variable = f"inputs[{need.id!r}]", _variable(f"table_{need.id}")
    if not (isinstance(need.result, list) and need.result):  # It is empty, or too large to be stored as JSON.
        data.facts.append(_say("table", source=source, profile=need.output.profile or "0 rows."))
        data.values[variable] = source
        return
    table = table_of(need.result)
    data.tables[variable], data.profiles[variable] = source, table
    data.described[source] = table
    data.facts.append(_say("table", source=source, profile=profile.describe(table, goal, room, is_brief=data.is_brief)))


def _add_list(data: DataContext, need: TaskState, goal: str, room: int) -> None:
    """Describes the results of a `for_each` task: as a list, as a dict by item, or as both."""
    done, source = f"{previews.goal_of(need)}, for each item", f"inputs[{need.id!r}]"
    by_item = clip(previews.abridged(need.results_by_item, _MOST_ITEMS), room) if need.results_by_item else ""
    if by_item and data.wants_names and data.wants_names():
        data.facts.append(_say("need", id=need.by_item, type="dict", value=by_item, goal=done))
        data.values[_variable(need.id)] = f"inputs[{need.by_item!r}]"
        return
    as_list = clip(previews.abridged(need.result, _MOST_ITEMS), room)
    data.facts.append(_say("need", id=need.id, type="list", value=as_list, goal=done))
    if need.shared.gaps:
        data.facts.append(_say("gaps"))
        source = f"[one for one in {source} if one is not None]"
    if by_item and not data.wants_names:
        data.facts.append(_say("by_item", name=need.by_item, value=by_item))
    data.values[_variable(need.id)] = source


def _add_file(
    data: DataContext, name: str, reading: Reading, goal: str, room: int, *, is_wanted: bool, is_item: bool = False
) -> None:
    argument, stem = ("item", "data") if is_item else (repr(name), Path(name).stem.replace("*", "tables"))
    # Beside a document's tables, a small model would be lost in its text.
    is_about_tables = reading.is_for_counting or any(profile.relevance(table, goal) >= 1 for table in reading.tables)
    if not reading.tables or (reading.format in DOCUMENTS and not (data.is_brief and is_about_tables)):
        room //= 2 if reading.tables else 1
        _add_text(data, argument, stem, reading, goal, room, is_wanted=is_wanted)
        is_wanted = False
    if reading.format == "json" and reading.tables and not data.is_brief:  # Keys beside the table may give its units.
        data.facts.append(_say("begins", name=argument, text=one_line(reading.text or "", _LONGEST_NOTES)))
    if reading.tables and (reading.format not in DOCUMENTS or is_about_tables or not data.is_brief):
        _add_tables(data, name, argument, stem, reading, goal, room, is_wanted=is_wanted)


def _add_text(
    data: DataContext, argument: str, stem: str, reading: Reading, goal: str, room: int, *, is_wanted: bool
) -> None:
    is_item, has_text = argument == "item", reading.text is not None and not reading.is_cut
    is_loaded = reading.format in DOCUMENTS or (has_text and (is_item or reading.format == "log"))
    is_whole = not data.is_brief and len(reading.text or "") <= room and not reading.summary
    text = profile.profile(reading, goal, room if is_whole else min(room, 600 if data.is_brief else 4000))
    is_part = not data.is_brief and (reading.is_cut or (reading.text or "") not in text)
    text = f"{_say('excerpts', size=size(reading.size))}\n{text}" if is_part else text
    data.facts.append(_say("document" if is_loaded else "file", name=argument, profile=text and f"\n{text}"))
    if is_wanted and reading.format == "log":
        data.values["lines" if is_item else _variable(f"{stem}_lines")] = _lines_of(argument, has_text=has_text)
    elif is_wanted and is_loaded:
        data.values["text" if is_item else _variable(stem)] = f"load({argument})"


def _lines_of(argument: str, *, has_text: bool) -> str:
    return f"load({argument}).splitlines()" if has_text else f"open({argument}, errors='replace')"


def _add_tables(
    data: DataContext, name: str, argument: str, stem: str, reading: Reading, goal: str, room: int, *, is_wanted: bool
) -> None:
    is_database, by_relevance = reading.format in DATABASES, profile.ranked(reading.tables, goal)
    shown = by_relevance[: _MOST_LINKED if is_database and data.is_brief else max(_MOST_OPENING_LINES, room // 500)]
    if others := [repr(table.sheet) for table in by_relevance[len(shown) :]]:
        listed = one_line(", ".join(others), max(room // 4, 200))
        data.facts.append(_say("sheets", name=argument, count=len(others), names=listed))
    named = [t for t in shown if t.sheet and reading.is_table and t.sheet.lower() in goal.lower()]
    chosen = profile.linked(shown, goal) if is_database else named or shown[:1]
    # The question may name a table in other words, or in another language.
    chosen = shown if is_database and len(reading.tables) <= _MOST_LINKED else chosen
    for table in shown:
        has_several = len(reading.tables) > 1 or reading.format in DOCUMENTS
        source = f"load({argument}, sheet={table.sheet!r})" if has_several else f"load({argument})"
        described = profile.describe(table, goal, room // len(shown), is_brief=data.is_brief)
        in_sql = reading.sql_names(name, table)[-1 if not reading.is_table else 0]
        if table.is_large and table.view:
            data.facts.append(_say("large_table", name=in_sql, file=argument, profile=described))
            source = ""
        else:
            data.facts.append(
                _say("large_sqlite" if table.is_large else "table", source=source, file=argument, profile=described)
            )
        if table.notes and not data.is_brief:
            notes = one_line(" ".join(note.text for note in table.notes), _LONGEST_NOTES)
            data.facts.append(_say("how_read", notes=notes))
        data.facts += [] if data.is_brief else map(_say, _hints_for(table))
        data.described[source or in_sql] = table
        if is_wanted and table in chosen:
            label = f"{table.sheet}" if has_several and reading.is_table else stem
            variable = _variable(label if label not in data.tables else f"{name}_{label}")
            variable = variable if is_plain_name(variable) else f"{variable}_table"
            # A large table is never loaded: its variable holds its name in `sql`.
            data.tables[variable], data.profiles[variable] = source or repr(in_sql), table


def _hints_for(table: Table) -> list[str]:
    """The parts of the prompt that say how to reach what the reader set aside."""
    applies = {
        "has_totals": bool(table.totals),
        "has_words": any(column.odd for column in table.columns),
        "has_durations": any(column.kind == "duration" for column in table.columns),
    }
    return [part for part, is_needed in applies.items() if is_needed]


def _add_page(data: DataContext, need: TaskState, goal: str, room: int) -> None:
    page, source = need.result, f"inputs[{need.id!r}]"
    tables = [table_of(rows) for rows in page["tables"]]
    text = passages.relevant(page["text"], goal, room // 3 if tables else room)
    data.facts.append(_say("page", source=source, tables=len(tables), text="…" if need.output.profile else text))
    if not data.is_brief:
        links = previews.links_block([need], room // 10, goal)
        data.facts.append(_say("page_address", url=page["url"], date=page.get("date"), links=links).strip())
    if not tables:
        data.values[_variable(need.id)] = f"{source}['text']"
        return
    for index, table in enumerate([] if data.is_brief else tables):
        described = profile.describe(table, goal, max(room // len(tables), 400))
        data.facts.append(_say("table", source=f"pd.DataFrame({source}['tables'][{index}])", profile=described))
    if not data.is_brief:
        return
    best = max(range(len(tables)), key=lambda index: (profile.relevance(tables[index], goal), tables[index].rows))
    data.tables[_variable(need.id)] = source = f"pd.DataFrame({source}['tables'][{best}])"
    data.facts.append(_say("table", source=source, profile=profile.describe(tables[best], goal, max(room, 400))))


def _variable(name: str) -> str:
    name = re.sub(r"\W", "_", name, flags=re.ASCII)
    is_taken = keyword.iskeyword(name) or name in _TAKEN_NAMES
    return name if name.isidentifier() and not is_taken else f"data_{name}"


def _say(part: str, **values: object) -> str:
    return prompts.load("code").part(part, **values)
