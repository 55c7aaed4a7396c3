"""A graph of tasks as a picture."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from html import escape

from chatbot.api.export.documents import FILLS
from chatbot.api.progress import most_urgent, progress
from chatbot.common.text import as_text, one_line
from chatbot.models import TaskRun

_WIDTH, _HEIGHT, _GAP_ACROSS, _GAP_DOWN = 250, 64, 44, 12
_CHARACTERS = 38
_MOST_TASKS = 60


def as_svg(tasks: Sequence[TaskRun], activities: Mapping[str, str]) -> str:
    """Draws each task to the right of its needs. If there are too many, running and failed ones come first."""
    shown = most_urgent(tasks, _MOST_TASKS)
    columns: dict[str, int] = {}
    filled: defaultdict[int, int] = defaultdict(int)
    places = {}
    for task in shown:
        column = columns[task.id] = max((columns[need] + 1 for need in task.needs if need in columns), default=0)
        places[task.id] = (1 + column * (_WIDTH + _GAP_ACROSS), 1 + filled[column] * (_HEIGHT + _GAP_DOWN))
        filled[column] += 1
    edges = [_edge(places[need], places[task.id]) for task in shown for need in task.needs if need in places]
    boxes = [_box(task, places[task.id], activities.get(task.id)) for task in shown]
    width, height = (
        max(place[axis] for place in places.values()) + size + 1 for axis, size in enumerate((_WIDTH, _HEIGHT))
    )
    frame = f'width="{width}" viewBox="0 0 {width} {height}" style="max-width:100%;font:12px sans-serif" role="img"'
    return f"<svg {frame}>{''.join(edges + boxes)}</svg>"


def _edge(start: tuple[int, int], end: tuple[int, int]) -> str:
    (x1, y1), (x2, y2) = (start[0] + _WIDTH, start[1] + _HEIGHT // 2), (end[0], end[1] + _HEIGHT // 2)
    curve = f"M{x1} {y1}C{x1 + _GAP_ACROSS // 2} {y1} {x2 - _GAP_ACROSS // 2} {y2} {x2} {y2}"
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
