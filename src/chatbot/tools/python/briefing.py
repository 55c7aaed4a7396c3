"""What the model is told of a script's data, and the lines that fetch it.

Fetching the data for a small model keeps it from making some up.
"""

import keyword
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from chatbot import passages, previews, prompts
from chatbot.readers import profile
from chatbot.readers.base import Column, Reading, Table
from chatbot.readers.records import table_of
from chatbot.readers.shelf import Shelf
from chatbot.source import is_plain_name
from chatbot.state import Item, TaskState
from chatbot.text import clip, one_line, size

_MOST_ITEMS = 5
_LONGEST_EARLIER_SCRIPT, _LONGEST_FOR_LARGE_MODEL = 700, 8000
_MOST_OPENING_LINES = 8
_MOST_JOINED = 30
_ROOM_PER_ITEM = 200
_BY_ITEM = re.compile(r"\b(which|who|name|names|rank|top|by (file|item)|plot|chart)\b", re.IGNORECASE)


@dataclass
class Briefing:
    is_brief: bool
    """Whether it is for a small model."""
    facts: list[str] = field(default_factory=list)
    values: dict[str, str] = field(default_factory=dict)
    tables: dict[str, str] = field(default_factory=dict)
    """These two hold the source that fetches each thing, by the variable that it should get."""
    profiles: dict[str, Table] = field(default_factory=dict)
    """What is known of the attached ones among `tables`."""
    described: dict[str, Table] = field(default_factory=dict)
    """Every table that the facts describe, by the source that fetches it."""

    @property
    def opening(self) -> str:
        tables = {"df": next(iter(self.tables.values()))} if len(self.tables) == 1 else self.tables
        lines = [f"{name} = {source}\n" for name, source in (self.values | tables).items()]
        return (
            "".join(["import pandas as pd\n\n" if tables else "", *lines]) if len(lines) <= _MOST_OPENING_LINES else ""
        )


def brief(goal: str, needs: list[TaskState], shelf: Shelf, room: int, item: Item | None, is_brief: bool) -> Briefing:
    briefing = Briefing(is_brief)
    most_items = _MOST_ITEMS if is_brief else max(room // _ROOM_PER_ITEM, _MOST_ITEMS)
    needs = [need for need in needs if not (need.result_kind == "read_file" and need.profile)]  # Its file says more.
    if item is None:
        _add_files(briefing, goal, needs, shelf, room)
    else:
        _add_item(briefing, item, goal, shelf, room)
    texts = [
        previews.results_block([need], room, goal)
        if need.result_kind == "search"
        else previews.abridged(need.result, most_items)
        for need in needs
    ]
    for need, text, allowed in zip(needs, texts, previews.shares(list(map(len, texts)), room), strict=True):
        if need.result_kind == "scrape":
            _add_page(briefing, need, goal, allowed)
        elif need.result_kind == "search":  # Its figures are in prose, from which only the model can take them.
            briefing.facts.append(_say("findings", id=need.id, text=previews.results_block([need], allowed, goal)))
        elif need.for_each:
            _add_list(briefing, need, goal, room // len(needs))
        else:
            is_text = need.tool == "read_file"
            shown = repr(passages.relevant(need.result, goal, allowed)) if is_text else clip(text, allowed)
            _add_value(briefing, need, shown)
    briefing.facts += profile.describe_joins(briefing.described) if len(briefing.described) <= _MOST_JOINED else []
    briefing.facts += profile.describe_matches(briefing.described, goal)
    return briefing


def _add_files(briefing: Briefing, goal: str, needs: list[TaskState], shelf: Shelf, room: int) -> None:
    readings = shelf.readings(goal)
    named = [name for name in readings if Path(name).name in goal]
    if any(need.for_each and not need.source and not need.reused_from for need in needs):
        # They have been gone through, so this step works on the results.
        for name in named:
            _add_file(briefing, name, readings[name], goal, room // len(named), is_wanted=True)
        return
    has_values = any(need.result is not None and not need.reused_from for need in needs)
    described = set(readings)
    if (pattern := shelf.stack()) and not set(named) & set(stacked := shelf.matching(pattern)):
        readings = {pattern: _stacked(shelf, stacked)} | {n: r for n, r in readings.items() if n not in stacked}
        described |= set(stacked)
    # After other tasks, a step that speaks of no column works on their results.
    implied = [n for n, r in readings.items() if not has_values or any(profile.bearing(t, goal) >= 2 for t in r.tables)]
    for name, reading in readings.items():
        _add_file(briefing, name, reading, goal, room // len(readings), is_wanted=name in (named or implied))
    if others := [name for name in shelf.paths if name not in described]:
        briefing.facts.append(_say("more", count=len(others), names=one_line(", ".join(others), room // 3)))
        briefing.tables = briefing.tables if named else {}


def _stacked(shelf: Shelf, names: list[str]) -> Reading:
    """The tables as `load` gives them for a pattern."""
    tables = [shelf.read(name).tables[0] for name in names]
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


def _add_item(briefing: Briefing, item: Item, goal: str, shelf: Shelf, room: int) -> None:
    readings = shelf.readings(f"{item.label} {goal}")
    is_file = isinstance(item.value, str) and item.value in readings
    shown = repr(item.value) if isinstance(item.value, str) else previews.abridged(item.value, _MOST_ITEMS)
    briefing.facts.append(_say("item_file" if is_file else "item", value=clip(shown, room // 2)))
    for name, reading in readings.items():
        is_own = is_file and name == item.value
        if is_own or not is_file or Path(name).name in goal:
            is_wanted = is_own or Path(name).name in goal
            _add_file(briefing, name, reading, goal, room // len(readings), is_wanted=is_wanted, is_item=is_own)


def _add_value(briefing: Briefing, need: TaskState, shown: str) -> None:
    kind = need.result_type or type(need.result).__name__
    briefing.facts.append(_say("need", id=need.id, type=kind, value=shown, goal=previews.goal_of(need)))
    longest = _LONGEST_EARLIER_SCRIPT if briefing.is_brief else _LONGEST_FOR_LARGE_MODEL
    if need.reused_from and need.final_code and len(need.final_code) <= longest:
        briefing.facts.append(_say("earlier", code=need.final_code))
    # Beside a table, an earlier turn's one value or row is seldom what is wanted, and a small model uses all it gets.
    is_row = isinstance(need.result, dict) and any(isinstance(cell, str) for cell in need.result.values())
    is_aside = bool(need.reused_from and briefing.tables) and (is_row or not isinstance(need.result, list | dict))
    briefing.values |= {} if need.result is None or is_aside else {_variable(need.id): f"inputs[{need.id!r}]"}


def _add_list(briefing: Briefing, need: TaskState, goal: str, room: int) -> None:
    """The results of a `for_each` task; by their items, if the goal asks about those."""
    done, source = f"{previews.goal_of(need)}, for each item", f"inputs[{need.id!r}]"
    if _BY_ITEM.search(goal) and (by_item := need.results_by_item):
        shown, source = clip(previews.abridged(by_item, _MOST_ITEMS), room), f"inputs[{need.by_item!r}]"
        briefing.facts.append(_say("need", id=need.by_item, type="dict", value=shown, goal=done))
    else:
        shown = clip(previews.abridged(need.result, _MOST_ITEMS), room)
        briefing.facts.append(_say("need", id=need.id, type="list", value=shown, goal=done))
        briefing.facts += [_say("gaps")] if need.shared.gaps else []
        source = f"[one for one in {source} if one is not None]" if need.shared.gaps else source
    briefing.values[_variable(need.id)] = source


def _add_file(
    briefing: Briefing, name: str, reading: Reading, goal: str, room: int, *, is_wanted: bool, is_item: bool = False
) -> None:
    argument, stem = ("item", "data") if is_item else (repr(name), Path(name).stem.replace("*", "tables"))
    if not reading.tables:
        is_loaded = reading.format in ("pdf", "html") or (is_item and reading.text is not None and not reading.is_cut)
        text = profile.profile(reading, goal, min(room, 600 if briefing.is_brief else 4000))
        is_part = not briefing.is_brief and (reading.is_cut or text != (reading.text or ""))
        text = f"{_say('excerpts', size=size(reading.size))}\n{text}" if is_part else text
        briefing.facts.append(_say("document" if is_loaded else "file", name=argument, profile=text and f"\n{text}"))
        if is_loaded and is_wanted:
            briefing.values["text" if is_item else _variable(stem)] = f"load({argument})"
        return
    ranked = sorted(reading.tables, key=lambda table: -profile.bearing(table, goal))[
        : max(_MOST_OPENING_LINES, room // 500)
    ]
    if others := [repr(table.sheet) for table in reading.tables if not any(table is one for one in ranked)]:
        briefing.facts.append(_say("sheets", name=argument, names=one_line(", ".join(others), max(room // 4, 200))))
    chosen = [table for table in ranked if table.sheet and table.sheet.lower() in goal.lower()] or ranked[:1]
    for table in ranked:
        has_several = len(reading.tables) > 1
        source = f"load({argument}, sheet={table.sheet!r})" if has_several else f"load({argument})"
        described = profile.describe(table, goal, room // len(ranked), is_brief=briefing.is_brief)
        briefing.facts.append(_say("table", source=source, profile=described))
        briefing.described[source] = table
        if is_wanted and table in chosen:
            label = f"{table.sheet}" if has_several else stem
            variable = _variable(label if label not in briefing.tables else f"{name}_{label}")
            variable = variable if is_plain_name(variable) else f"{variable}_table"
            briefing.tables[variable], briefing.profiles[variable] = source, table


def _add_page(briefing: Briefing, need: TaskState, goal: str, room: int) -> None:
    page, source = need.result, f"inputs[{need.id!r}]"
    tables = [table_of(rows) for rows in page["tables"]]
    text = passages.relevant(page["text"], goal, room // 3 if tables else room)
    briefing.facts.append(_say("page", source=source, tables=len(tables), text="…" if need.profile else text))
    if not tables:
        briefing.values[_variable(need.id)] = f"{source}['text']"
        return
    for index, table in enumerate([] if briefing.is_brief else tables):
        described = profile.describe(table, goal, max(room // len(tables), 400))
        briefing.facts.append(_say("table", source=f"pd.DataFrame({source}['tables'][{index}])", profile=described))
    if not briefing.is_brief:
        return
    best = max(range(len(tables)), key=lambda index: (profile.bearing(tables[index], goal), tables[index].rows))
    briefing.tables[_variable(need.id)] = source = f"pd.DataFrame({source}['tables'][{best}])"
    briefing.facts.append(_say("table", source=source, profile=profile.describe(tables[best], goal, max(room, 400))))


def _variable(name: str) -> str:
    name = re.sub(r"\W", "_", name, flags=re.ASCII)
    is_taken = keyword.iskeyword(name) or name in (
        "inputs",
        "load",
        "sql",
        "np",
        "pd",
        "sum",
        "min",
        "max",
        "list",
        "len",
        "result",
        "item",
    )
    return name if name.isidentifier() and not is_taken else f"data_{name}"


def _say(part: str, **values: object) -> str:
    return prompts.load("code").part(part, **values)
