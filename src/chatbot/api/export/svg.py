"""A graph of tasks as a picture."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from html import escape

from chatbot.api.export.documents import FILLS
from chatbot.api.progress import most_urgent, progress
from chatbot.common.text import as_text, one_line
from chatbot.models import TaskRun

_WIDTH, _HEIGHT, _GAP_ACROSS, _GAP_DOWN = 250, 64, 44, 12
_HEADING = 20
_CHARACTERS = 38
_MOST_TASKS = 60


def as_svg(tasks: Sequence[TaskRun], activities: Mapping[str, str]) -> str:
    """Draws each task to the right of its needs, and each round below the last.

    If there are too many tasks, running and failed ones come first.
    """
    shown = most_urgent(tasks, _MOST_TASKS)
    has_rounds = any(task.plan_round > 1 for task in tasks)
    places: dict[str, tuple[int, int]] = {}
    headings, top = [], 1
    for number, of_round in itertools.groupby(shown, key=lambda task: task.plan_round):
        if has_rounds:
            headings.append(f'<text x="1" y="{top + 13}" fill="#888">Round {number}</text>')
            top += _HEADING
        places |= _places(of_round, top)
        top = max(y for _, y in places.values()) + _HEIGHT + _GAP_DOWN
    edges = [_edge(places[need], places[task.id]) for task in shown for need in task.needs if need in places]
    boxes = [_box(task, places[task.id], activities.get(task.id)) for task in shown]
    width, height = (
        max(place[axis] for place in places.values()) + size + 1 for axis, size in enumerate((_WIDTH, _HEIGHT))
    )
    width += _GAP_ACROSS // 2 if has_rounds else 0
    frame = f'width="{width}" viewBox="0 0 {width} {height}" style="max-width:100%;font:12px sans-serif" role="img"'
    return f"<svg {frame}>{''.join(edges + headings + boxes)}</svg>"


def _places(tasks: Iterable[TaskRun], top: int) -> dict[str, tuple[int, int]]:
    columns: dict[str, int] = {}
    filled: defaultdict[int, int] = defaultdict(int)
    places = {}
    for task in tasks:
        column = columns[task.id] = max((columns[need] + 1 for need in task.needs if need in columns), default=0)
        places[task.id] = (1 + column * (_WIDTH + _GAP_ACROSS), top + filled[column] * (_HEIGHT + _GAP_DOWN))
        filled[column] += 1
    return places


def _edge(start: tuple[int, int], end: tuple[int, int]) -> str:
    """A need in an earlier round may not lie to the left. Its line then goes round the right of the boxes."""
    is_onward = end[0] > start[0]
    x1, y1 = start[0] + _WIDTH, start[1] + _HEIGHT // 2
    x2, y2 = end[0] + (0 if is_onward else _WIDTH), end[1] + _HEIGHT // 2
    bend = _GAP_ACROSS // 2
    curve = f"M{x1} {y1}C{x1 + bend} {y1} {x2 - bend if is_onward else x1 + bend} {y2} {x2} {y2}"
    return f'<path d="{curve}" fill="none" stroke="#888" stroke-width="1.5"/>'


def _box(task: TaskRun, place: tuple[int, int], activity: str | None) -> str:
    state = "reused" if task.reused else "healed" if task.status == "succeeded" and task.retry_count else task.status
    result = "" if task.result is None else as_text(task.result)
    goal = task.input or task.final_code or ""
    lines = [
        (f"{task.id} · {task.tool} · {state}", 'font-weight="bold" fill="#111"'),
        (goal, 'fill="#111"'),
        (activity or task.error or (progress(task.items) if task.items else result), 'fill="#555"'),
    ]
    texts = [
        f'<text x="10" y="{19 + 17 * n}" {look}>{escape(one_line(words, _CHARACTERS))}</text>'
        for n, (words, look) in enumerate(lines)
    ]
    box = f'<rect width="{_WIDTH}" height="{_HEIGHT}" rx="8" fill="{FILLS[task.status]}" stroke="#0003"/>'
    return f'<g transform="translate{place}"><title>{escape(one_line(goal, 500))}</title>{box}{"".join(texts)}</g>'
