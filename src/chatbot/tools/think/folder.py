"""Lets a model list, search and read all the attached files, where they are too many for one prompt."""

from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from chatbot.common.errors import UsageError
from chatbot.common.text import clip, count, listed
from chatbot.data.extracts import extract
from chatbot.data.file_set import FileSet
from chatbot.data.readers.plain import LARGEST_TEXT
from chatbot.llm import prompts
from chatbot.tools.think.browsing import OpenDocuments, carry_out, place_in

_MOST_FILES_SEARCHED, _MOST_ROWS_FOUND, _MOST_OTHER_MATCHES = 6, 3, 20


class OpenFolder:
    """`shown` has what its commands have shown of each file."""

    def __init__(self, files: FileSet) -> None:
        self._files = files
        self.shown: dict[str, list[str]] = {}

    def carry_out(self, commands: list[str], room: int) -> list[str]:
        return carry_out(commands, room, {"LIST": self._list, "SEARCH": self._search, "READ": self._read})

    def _list(self, argument: str, room: int) -> list[str]:
        """The files whose names fit a pattern or hold a word. A number after a comma says which to start at."""
        pattern, comma, number = argument.rpartition(",")
        pattern, first = (pattern, max(int(number), 1)) if comma and number.strip().isdecimal() else (argument, 1)
        names = [name for name in self._files.paths if fnmatchcase(name.lower(), f"*{pattern.strip().lower()}*")]
        lines, entries = list[str](), self._files.index.entries
        for place, name in enumerate(names[first - 1 :], first):
            entry = entries.get(name)
            facts = ["table" * entry.is_table, count(entry.length, "character"), entry.gap] if entry else []
            line = f"{name} ({', '.join(filter(None, facts))})" if facts else name
            room -= len(line) + 1
            if lines and room < 0:
                return [*lines, _say("list_more", total=len(names), pattern=pattern, number=place)]
            lines.append(line)
        return lines

    def _search(self, query: str, room: int) -> list[str]:
        asked_about = self._files.named_in(self._files.topic)
        matching = sorted(self._files.matches(query), key=lambda name: name not in asked_about)
        best, found = matching[:_MOST_FILES_SEARCHED], []
        for name in best:
            excerpts = (
                [] if self._files.index.entries[name].is_table else self._excerpts(name, query, room // len(best))
            )
            found += self._noted(name, excerpts or self._as_indexed(name, query, room // len(best)))
        if len(matching) > len(best):
            found.append(_say("more_matches", names=listed(matching[len(best) :], _MOST_OTHER_MATCHES)))
        return found

    def _excerpts(self, name: str, query: str, room: int) -> list[str]:
        with suppress(UsageError):
            return self._opened(name).excerpts(query, room, only_matches=True)
        return []

    def _as_indexed(self, name: str, query: str, room: int) -> list[str]:
        passages = self._files.index.passages(query, [name], _MOST_ROWS_FOUND)
        texts = [f"[page {one.page}] {one.text}" if one.page else one.text for one in passages]
        return [_say("found", name=name, text=clip("\n[…]\n".join(texts), room))]

    def _read(self, argument: str, room: int) -> list[str]:
        name, first, last = place_in(argument, self._files.paths)
        alike = [name] if name in self._files.paths else [one for one in self._files.paths if Path(one).name == name]
        if len(alike) != 1:
            return [_say("no_file", name=name)]
        try:
            return self._noted(alike[0], self._opened(alike[0]).sections(alike[0], first, last, room))
        except UsageError as error:
            return [str(error)]

    def _opened(self, name: str) -> OpenDocuments:
        """A document's text, a picture's by OCR, or a table's rows. What may be missing from it is said at its end."""
        reading = self._files.read(name)
        if reading.format == "image":
            reading = self._files.read(name, in_full=True)
        text, is_cut = reading.text, reading.is_cut
        if reading.is_table:
            rows = extract(self._files.path_of(name), self._files.overrides, LARGEST_TEXT)
            text, is_cut = "\n\n".join(f"{one.heading}\n{one.text}" for one in rows.sections), bool(rows.gap)
        remarks = [*reading.doubts(name), _say("only_start") if is_cut else ""]
        if not text:
            raise UsageError(" ".join([_say("no_text", name=name), *remarks]))
        return OpenDocuments({name: "\n".join(filter(None, [reading.summary, text, *remarks]))})

    def _noted(self, name: str, texts: list[str]) -> list[str]:
        if texts:
            self.shown.setdefault(name, []).extend(texts)
        return texts


def _say(part: str, **values: object) -> str:
    return prompts.load("think").part(part, **values)
