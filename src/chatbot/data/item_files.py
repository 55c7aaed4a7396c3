"""The files that one item is given. If each got them all, a job over many files would be quadratic."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

from chatbot.data.file_set import FileSet
from chatbot.models.state import TaskState

_NAME = re.compile(r"""["'`]([^"'`\n]+)["'`]|([^\s"'`,;:()]+\.\w+)""")
_LISTS_FILES = re.compile(r"""glob\(|\b(listdir|scandir|walk|iterdir)\(|load\(\s*f?['"][^'"]*\*""")


class ItemFiles:
    """Selects an item's files. Other items' files are left out, unless its goal or code names them or lists files."""

    def __init__(self, file_set: FileSet, items: Sequence[TaskState]) -> None:
        self._file_set = file_set
        self._by_word: defaultdict[str, list[str]] = defaultdict(list)
        for name in file_set.paths:
            for word in {name, PurePosixPath(name).name, PurePosixPath(name).stem}:
                self._by_word[word].append(name)
        taken = set(self._named(word for task in items if task.item for word in _words(task.item.value)))
        self._in_common = [name for name in file_set.paths if name not in taken]

    def file_set(self, value: Any, text: str) -> FileSet:
        if _LISTS_FILES.search(text):
            return self._file_set
        words = [*_words(value), *("".join(groups) for groups in _NAME.findall(text))]
        return self._file_set.only(dict.fromkeys([*self._named(words), *self._in_common]))

    def _named(self, words: Iterable[str]) -> Iterator[str]:
        return (name for word in words for name in self._by_word.get(word, ()))


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _words(part)
    elif isinstance(value, str | int):
        yield str(value).removeprefix("./")
