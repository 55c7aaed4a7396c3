"""The files that one item is given. If each got them all, a job over many files would be quadratic."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

from chatbot.readers.shelf import Shelf
from chatbot.state import TaskState

_MOST_IN_COMMON = 50
_NAME = re.compile(r"""["'`]([^"'`\n]+)["'`]|([^\s"'`,;:()]+\.\w+)""")


class ItemFiles:
    """An item gets the files that it, its goal or its code names; and, if they are few, those that no item names."""

    def __init__(self, shelf: Shelf, items: Sequence[TaskState]) -> None:
        self._shelf = shelf
        self._by_word: defaultdict[str, list[str]] = defaultdict(list)
        for name in (paths := shelf.paths):
            for word in {name, PurePosixPath(name).name, PurePosixPath(name).stem}:
                self._by_word[word].append(name)
        self._paths = paths.keys()
        rest = self._paths - {word for task in items if task.item for word in _words(task.item.value)}
        self._in_common = sorted(rest) if len(rest) <= _MOST_IN_COMMON else []

    def shelf(self, value: Any, text: str) -> Shelf:
        words = [*_words(value), *("".join(groups) for groups in _NAME.findall(text))]
        named = [name for word in words for name in ([word] if word in self._paths else self._by_word.get(word, ()))]
        names, whole = dict.fromkeys([*named, *self._in_common]), self._shelf
        given, made = ({name: files[name] for name in names if name in files} for files in (whole.given, whole.made))
        return Shelf(given, whole.overrides, made)


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _words(part)
    elif isinstance(value, str | int):
        yield str(value).removeprefix("./")
