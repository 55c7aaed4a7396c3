"""What the model is told of a script's data, and the lines that fetch it.

Fetching the data for a small model keeps it from making some up.
"""

import keyword
import re
from dataclasses import dataclass, field
from pathlib import Path

from chatbot import passages, previews, prompts
from chatbot.readers import profile
from chatbot.readers.base import Reading
from chatbot.readers.records import table_of
from chatbot.readers.shelf import Shelf
from chatbot.state import TaskState
from chatbot.text import clip, one_line

_MOST_ITEMS = 5
_LONGEST_EARLIER_SCRIPT = 700
_MOST_OPENING_LINES = 8


@dataclass
class Briefing:
    facts: list[str] = field(default_factory=list)
    values: dict[str, str] = field(default_factory=dict)
    tables: dict[str, str] = field(default_factory=dict)
    """These two hold the source that fetches each thing, by the variable that it should get."""

    @property
    def opening(self) -> str:
        tables = {"df": next(iter(self.tables.values()))} if len(self.tables) == 1 else self.tables
        lines = [f"{name} = {source}\n" for name, source in (self.values | tables).items()]
        return (
            "".join(["import pandas as pd\n\n" if tables else "", *lines]) if len(lines) <= _MOST_OPENING_LINES else ""
        )


def brief(goal: str, needs: list[TaskState], shelf: Shelf, room: int) -> Briefing:
    briefing, readings = Briefing(), shelf.readings(goal)
    needs = [need for need in needs if not (need.tool == "read_file" and need.profile)]  # Its file says more.
    named = [name for name in readings if Path(name).name in goal]
    has_values = any(need.result is not None and not need.reused_from for need in needs)
    # After other tasks, a step that speaks of no column works on their results.
    implied = [n for n, r in readings.items() if not has_values or any(profile.bearing(t, goal) >= 2 for t in r.tables)]
    for name, reading in readings.items():
        _add_file(briefing, name, reading, goal, room // len(readings), is_wanted=name in (named or implied))
    if others := [name for name in shelf.paths if name not in readings]:
        briefing.facts.append(_say("more", count=len(others), names=one_line(", ".join(others), room // 3)))
        briefing.tables = briefing.tables if named else {}
    texts = [previews.abridged(need.result, _MOST_ITEMS) for need in needs]
    for need, text, allowed in zip(needs, texts, previews.shares(list(map(len, texts)), room), strict=True):
        if need.tool == "scrape":
            _add_page(briefing, need, goal, allowed)
            continue
        shown = repr(passages.relevant(need.result, goal, allowed)) if need.tool == "read_file" else clip(text, allowed)
        kind = need.result_type or type(need.result).__name__
        briefing.facts.append(_say("need", id=need.id, type=kind, value=shown, goal=previews.goal_of(need)))
        if need.reused_from and need.final_code and len(need.final_code) <= _LONGEST_EARLIER_SCRIPT:
            briefing.facts.append(_say("earlier", code=need.final_code))
        # Beside a table, an earlier turn's one value is seldom what is wanted, and a small model uses all it is handed.
        is_aside = bool(need.reused_from and briefing.tables) and not isinstance(need.result, list | dict)
        briefing.values |= {} if need.result is None or is_aside else {_variable(need.id): f"inputs[{need.id!r}]"}
    return briefing


def _add_file(briefing: Briefing, name: str, reading: Reading, goal: str, room: int, *, is_wanted: bool) -> None:
    if not reading.tables:
        is_loaded = reading.format in ("pdf", "html")
        text = profile.profile(reading, goal, min(room, 600))
        briefing.facts.append(_say("document" if is_loaded else "file", name=name, profile=text and f"\n{text}"))
        briefing.values |= {_variable(Path(name).stem): f"load({name!r})"} if is_loaded and is_wanted else {}
        return
    ranked = sorted(reading.tables, key=lambda table: -profile.bearing(table, goal))[:_MOST_OPENING_LINES]
    chosen = [table for table in ranked if table.sheet and table.sheet.lower() in goal.lower()] or ranked[:1]
    for table in ranked:
        has_several = len(reading.tables) > 1
        source = f"load({name!r}, sheet={table.sheet!r})" if has_several else f"load({name!r})"
        briefing.facts.append(_say("table", source=source, profile=profile.describe(table, goal, room // len(ranked))))
        if is_wanted and table in chosen:
            label = f"{table.sheet}" if has_several else Path(name).stem
            briefing.tables[_variable(label if label not in briefing.tables else f"{name}_{label}")] = source


def _add_page(briefing: Briefing, need: TaskState, goal: str, room: int) -> None:
    page, source = need.result, f"inputs[{need.id!r}]"
    tables = [table_of(rows) for rows in page["tables"]]
    text = passages.relevant(page["text"], goal, room // 3 if tables else room)
    briefing.facts.append(_say("page", source=source, tables=len(tables), text="…" if need.profile else text))
    if not tables:
        briefing.values[_variable(need.id)] = f"{source}['text']"
        return
    best = max(range(len(tables)), key=lambda index: (profile.bearing(tables[index], goal), tables[index].rows))
    briefing.tables[_variable(need.id)] = source = f"pd.DataFrame({source}['tables'][{best}])"
    briefing.facts.append(_say("table", source=source, profile=profile.describe(tables[best], goal, max(room, 400))))


def _variable(name: str) -> str:
    name = re.sub(r"\W", "_", name, flags=re.ASCII)
    is_taken = keyword.iskeyword(name) or name in ("inputs", "load", "pd", "sum", "min", "max", "list", "len", "result")
    return name if name.isidentifier() and not is_taken else f"data_{name}"


def _say(part: str, **values: object) -> str:
    return prompts.load("code").part(part, **values)
