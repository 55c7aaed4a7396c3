"""Shows what would change if a file of the user's were replaced."""

import difflib
import hashlib
from collections.abc import Sequence
from pathlib import Path

from chatbot.common.errors import UsageError
from chatbot.common.text import count, size
from chatbot.data.readers.plain import LARGEST_TEXT, read_text
from chatbot.data.workbooks import is_workbook
from chatbot.models.state import TaskState

_MOST_LINES, _LONGEST_LINE = 200, 300
_MOST_LINES_MATCHED = 5000


def recorded_changes(tasks: Sequence[TaskState], old: bytes, content: bytes) -> str:
    """The edits by which these tasks made one workbook from the other, if they did, with any doubts about them.

    Only that record knows of inserted rows and columns. A comparison would name every cell that has moved.
    """
    edits = {one.digests[1]: (one, task) for task in tasks for one in task.output.changes.values()}
    first, digest = hashlib.sha256(old).hexdigest(), hashlib.sha256(content).hexdigest()
    steps = []
    while digest != first:
        if digest not in edits:
            return ""
        changes, task = edits.pop(digest)
        steps.append("\n".join([*(changes.lines or ["No change."]), *(f"Doubt: {one}" for one in task.doubts)]))
        digest = changes.digests[0]
    return "\nAnd then:\n".join(reversed(steps))


def changes_to(path: Path, content: bytes) -> str:
    """For a text, a diff. For a workbook, the cells and parts that differ. Otherwise only the two sizes."""
    compare = _of_workbooks if is_workbook(path.name) else _of_texts
    return compare(path, content) or (
        f"The two cannot be compared. The file has {size(path.stat().st_size)}, and would have {size(len(content))}."
    )


def _of_workbooks(path: Path, content: bytes) -> str:
    from chatbot.data.workbooks.book import Book
    from chatbot.data.workbooks.comparison import compare
    from chatbot.data.workbooks.package import UNREADABLE

    try:
        return "\n".join(compare(Book(path), Book(content)).changes) or "No cell, format or chart changes."
    except UNREADABLE:
        return ""


def _of_texts(path: Path, content: bytes) -> str:
    if max(path.stat().st_size, len(content)) > LARGEST_TEXT or b"\0" in content or content.startswith(b"%PDF"):
        return ""
    try:
        old, new = read_text(path, None).splitlines(), content.decode("utf-8-sig").splitlines()
    except (UsageError, UnicodeDecodeError):
        return ""
    if old == new:
        return "Only the encoding or the ends of the lines change."
    lines = [line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…" for line in _diff(path.name, old, new)]
    more = [f"… and {count(len(lines) - _MOST_LINES, 'more line')} of changes"] if len(lines) > _MOST_LINES else []
    return "\n".join([*lines[:_MOST_LINES], *more])


def _diff(name: str, old: list[str], new: list[str]) -> list[str]:
    """Matching lines takes quadratic time, so two long texts are compared only for a stretch from where they part."""
    first = next(
        (n for n, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), min(len(old), len(new))
    )
    end = first + _MOST_LINES_MATCHED
    lines = list(difflib.unified_diff(old[:end], new[:end], f"{name} (now)", f"{name} (new)", lineterm="", n=2))
    if max(len(old), len(new)) > end:
        lines.insert(0, f"It has {count(len(old), 'line')}, and would have {len(new):,}. Up to line {end:,}:")
    return lines
