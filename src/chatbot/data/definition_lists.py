"""The definitions in the text of an ASK.md: finding them, and changing some while all else stays as it was written."""

import difflib
import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

_HEADING_OR_COMMENT = re.compile(r"(?m)^#+ [^\r\n]*|(?s:<!--.*?-->)")
_BETWEEN_ITEMS = re.compile(r"\n\s*\n|\n(?=\s*(?:[-*+]|\d+[.)]) )")
_ITEM = re.compile(r"(?s)\s*(?P<whole>(?P<mark>(?:[-*+]|\d+[.)])\s+)?(?P<words>\S(?:.*\S)?))")
_REST_OF_LINE = re.compile(r"[ \t]*\r?\n")


@dataclass(frozen=True)
class _Item:
    """A list item or a paragraph. `start` and `end` are its place in the file, with its `mark`."""

    text: str
    mark: str
    start: int
    end: int


def texts_in(content: str) -> list[str]:
    """Each list item or paragraph, without the headings and comments."""
    return [item.text for item in _items(content)]


def changes_between(old: list[str], new: list[str]) -> dict[str, str | None]:
    """For each definition that is gone, the new one that stands in its place, if any."""
    changes: dict[str, str | None] = {}
    for _, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        gone = [text for text in old[start:end] if text not in new]
        come = [text for text in new[new_start:new_end] if text not in old]
        changes |= dict(itertools.zip_longest(gone, come[: len(gone)]))
    return changes


def changed(content: str, changes: Mapping[str, str | None]) -> str:
    """The file's content with these definitions reworded, or where the new text is None, removed."""
    for item in reversed([item for item in _items(content) if item.text in changes]):
        before, after, text = content[: item.start], content[item.end :], changes[item.text]
        if text is not None:
            content = f"{before}{item.mark or '- '}{text}{after}"
        elif rest := _REST_OF_LINE.match(after):
            content = before.rstrip(" \t") + after[rest.end() :]
        else:
            content = before + after
    return content


def _items(content: str) -> Iterator[_Item]:
    plain = _HEADING_OR_COMMENT.sub(lambda found: " " * len(found[0]), content)  # Spaces keep every place as it is.
    gaps = [gap.span() for gap in _BETWEEN_ITEMS.finditer(plain)]
    starts, ends = [0, *(end for _, end in gaps)], [*(start for start, _ in gaps), len(plain)]
    for start, end in zip(starts, ends, strict=True):
        if found := _ITEM.match(plain, start, end):
            yield _Item(" ".join(found["words"].split()), found["mark"] or "", *found.span("whole"))
