"""Bounded views of results, for prompts."""

import itertools
import json
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from chatbot.common import passages
from chatbot.common.source import INSTEAD
from chatbot.common.text import as_text, clip, count, one_line
from chatbot.models.evidence import Output
from chatbot.models.state import TaskState
from chatbot.models.tools import spec_of

_NEXT = "(next page)"
_LEAST_ROOM = 80
_LONGEST_GOAL = 160
_ROOM_PER_HIT = 350
_MOST_INNER_ITEMS = 10
_ROOM_PER_ITEM = 100  # Generous, because each digit is a token of its own, and answers tend to copy lists out.


def goal_of(task: TaskState, longest: int = _LONGEST_GOAL) -> str:
    return one_line(task.input or (task.given.text if task.given else ""), longest)


def result_text(task: TaskState) -> str:
    """A result as a person would read it."""
    return "" if task.result is None else spec_of(task.result_kind).to_text(task.result)


def abridged(value: Any, most: int) -> str:
    """The value as JSON, with a long list or mapping cut after `most` items."""
    if not isinstance(value, list | dict) or len(value) <= most:
        return json.dumps(value, ensure_ascii=False)
    first = value[:most] if isinstance(value, list) else dict(itertools.islice(value.items(), most))
    return f"{as_text(first)[:-1]}, … ({len(value):,} items in all)"


def without_noise(value: Any) -> Any:
    """The value with floats rounded to 14 digits, so that 63839.70999999999 becomes 63839.71, and 5.0 becomes 5."""
    if isinstance(value, dict):
        return {name: without_noise(one) for name, one in value.items()}
    if isinstance(value, list):
        return [without_noise(one) for one in value]
    if not isinstance(value, float):
        return value
    rounded = float(f"{value:.14g}")
    return int(rounded) if rounded.is_integer() and abs(value) < 1e15 else rounded


def shares(lengths: Sequence[int], room: int) -> list[int]:
    """Divides `room` among texts of these lengths. What the short ones leave goes to the long ones."""
    allowed = [0] * len(lengths)
    for done, index in enumerate(sorted(range(len(lengths)), key=lengths.__getitem__)):
        allowed[index] = min(lengths[index], max(room // (len(lengths) - done), _LEAST_ROOM))
        room -= allowed[index]
    return allowed


def results_block(tasks: Sequence[TaskState], room: int, query: str, numbers: Mapping[str, int] | None = None) -> str:
    """The tasks' results in `room` characters, cut to relevant passages. `numbers` labels sources by URL."""
    used = {need for task in tasks for need in task.needs}
    # Shown some of the items beside what was worked out from them all, a model works it out again from those few.
    texts = [
        f"done for {count(task.items.succeeded, 'item')}"
        if task.for_each and task.items and task.items.total > _MOST_INNER_ITEMS and task.id in used
        else _text(task, room // _ROOM_PER_ITEM, numbers or {})
        for task in tasks
    ]
    lines = []
    for task, text, allowed in zip(tasks, texts, shares(list(map(len, texts)), room), strict=True):
        if task.result_kind == "search" and len(text) > allowed:
            text = _hits(task, f"{task.input} {query}", allowed, numbers or {})
        elif task.result_kind in ("scrape", "read_file") and not task.output.profile:
            heading, _, body = text.partition("\n")
            heading = clip(heading, allowed) if body else ""
            text = f"{heading}\n{passages.relevant(body or text, query, allowed - len(heading))}".strip()
        else:
            text = clip(text, allowed)
        goal = goal_of(task, max(room // (20 * len(tasks)), _LONGEST_GOAL))  # It may hold a rate or a formula.
        lines.append(f"Result of {task.id} ({goal}): {text}")
    return "\n".join(lines)


def _text(task: TaskState, most_items: int, numbers: Mapping[str, int]) -> str:
    if task.result_kind == "search":
        return _hits(task, "", sys.maxsize, numbers)
    if task.result_kind == "scrape":
        page = task.result
        dated = f" (dated {page['date']})" if page.get("date") else ""
        return f"{_mark(page['url'], numbers)}{page['title']}{dated}\n{task.output.profile or page['text']}"
    if task.spec.finds and task.output.claims:
        return task.output.claims[0].text
    if task.is_blank:
        return "no value. Do not guess one."
    if task.for_each and task.items and isinstance(task.result, list):
        return _by_item(task, most_items, numbers)
    text = task.output.profile or (
        str(without_noise(task.result)) if isinstance(task.result, float) else result_text(task)
    )
    is_data = task.result_kind == "python" and isinstance(task.result, list | dict)
    parts = [abridged(without_noise(task.result), most_items) if is_data else text]
    parts += [f"It is in doubt: {doubt}." for doubt in task.doubts]
    parts += [note for note in task.notes if note.startswith(("Assumed", INSTEAD))]
    printed = task.printed.strip()
    if printed and printed != text:
        when = "While it explored the data, before it worked this out, it" if task.cells else "It"
        parts.append(f"{when} printed: {printed}")
    if task.output.files and task.tool != "read_file":
        parts.append(f"It saved {', '.join(task.output.files)}.")
    for name, changes in task.output.changes.items():
        listed = ". ".join(changes.lines) or "none"
        parts.append(f"{name} is a copy of {changes.original}. The user is shown its changes, which are: {listed}.")
    return "\n".join(filter(None, parts))


def links_block(tasks: Sequence[TaskState], room: int, query: str) -> str:
    """Lists the links of the scraped pages. If they do not all fit, those relevant to the query are kept."""
    pages = [part.result for task in tasks for part in parts_of(task) if part.result_kind == "scrape" and part.result]
    links = [_link(link) for page in pages for link in page["links"]]
    wanted = set(passages.terms_of(query))
    shown: list[str] = []
    for link in sorted(links, key=lambda link: (_NEXT not in link, -len(wanted.intersection(passages.terms_of(link))))):
        room = room - len(link)
        if room < 0 and shown:
            shown.append(f"… and {len(links) - len(shown):,} more")
            break
        shown.append(link)
    return "\n".join(["Links:", *shown]) if links else ""


def _link(link: Mapping[str, str]) -> str:
    mark = _NEXT if "next" in link.get("rel", "").split() else ""
    return f"{one_line(link['text'], 100)} {mark}".strip() + f": {link['url']}"


def parts_of(task: TaskState) -> list[TaskState]:
    """Splits a `for_each` task into a task for each result, with the item as its input. Others stay whole."""
    if not task.for_each or not isinstance(task.result, list):
        return [task]
    names = task.shared.names or range(len(task.result))
    output = Output(passages=task.output.passages, dates=task.output.dates)
    return [
        TaskState(id=task.id, tool=task.tool, position=0, input=as_text(name), result=result, output=output)
        for name, result in zip(names, task.result, strict=True)
        if result is not None
    ]


def _by_item(task: TaskState, most_items: int, numbers: Mapping[str, int]) -> str:
    parts = parts_of(task)
    room = max(_ROOM_PER_HIT, most_items * _ROOM_PER_ITEM // (len(parts) or 1))
    lines = [f"\n- {p.input}: {one_line(_text(p, _MOST_INNER_ITEMS, numbers), room)}" for p in parts[:most_items]]
    more = f"\n… and {len(parts) - most_items:,} more" if len(parts) > most_items else ""
    saved = f"\nIt saved {one_line(', '.join(task.output.files))}." if task.output.files else ""
    return f"done for {count(len(parts), 'item')}{''.join(lines)}{more}{saved}"


def _hits(task: TaskState, query: str, room: int, numbers: Mapping[str, int]) -> str:
    """Formats search results. If room is short, later results are dropped so that the first stay useful."""
    hits = task.result[: max(1, room // _ROOM_PER_HIT)]
    texts = [" ".join(filter(None, [hit["snippet"], task.output.passages.get(hit["url"])])) for hit in hits]
    labels = [f"- {_mark(hit['url'], numbers)}{hit['title']} ({_about(hit['url'], task.output)}): " for hit in hits]
    allowed = shares(list(map(len, texts)), room - sum(map(len, labels)))
    return "".join(
        f"\n{label}{passages.relevant(text, query, most)}"
        for label, text, most in zip(labels, texts, allowed, strict=True)
    )


def _about(url: str, output: Output) -> str:
    if url not in output.passages:
        return f"{url}; only a snippet"
    return f"{url}; dated {output.dates[url]}" if url in output.dates else url


def _mark(url: str, numbers: Mapping[str, int]) -> str:
    return f"[{numbers[url]}] " if url in numbers else ""
