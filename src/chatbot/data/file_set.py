"""The files available to a task, by name. Each is read when it is first needed."""

import functools
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Self

from chatbot.common.errors import UsageError
from chatbot.common.text import listed
from chatbot.data.file_index import FileIndex
from chatbot.data.profile import describe_joins, profile, ranked
from chatbot.data.readers import archives
from chatbot.data.readers.base import Overrides, Reading
from chatbot.data.readers.files import read_file
from chatbot.data.readers.formats import format_by_name

MOST_DESCRIBED = 8
_MOST_FOUND, _MOST_RECENT = 10, 3
_MOST_NAMED_IN_A_NOTE = 3
_STACKED = range(3, 201)
_LARGEST_STACK = 200_000_000
Conventions = Mapping[str, Mapping[str, str]]
Answers = Mapping[str, Mapping[str, bool]]
"""For each file, the choices that have been made between two readings of it. See `Overrides.answers`."""


@dataclass(frozen=True)
class Archive:
    path: Path
    names: Mapping[str, str]
    """The name in the set of each of its files, by the name inside it."""


@dataclass(frozen=True)
class FileSet:
    """The user's `given` files, and those that tasks `made`. The reading overrides apply only to the user's."""

    given: Mapping[str, Path] = field(default_factory=dict)
    overrides: Overrides = field(default_factory=Overrides)
    made: Mapping[str, Path] = field(default_factory=dict)
    archives: Mapping[str, Archive] = field(default_factory=dict)
    """The user's archives. Their files are among `given`, in their place."""
    conventions: Conventions = field(default_factory=dict)
    """For a rerun: what earlier files proved of their columns, by the name of the file that stands in their place."""
    topic: str = ""
    """What the user has asked. It adds to every query, since a task's goal or a follow-up may say little itself."""
    recent: Sequence[str] = ()
    """The files that the last turn worked on."""
    may_embed: bool = True
    """Whether ranking may take the time to index the files by meaning."""
    shared_index: FileIndex | None = field(default=None, compare=False)
    """The run's index, where this is one of many sets that are made of the same attached files."""
    answers: Answers = field(default_factory=dict)
    _readings: dict[tuple[str, bool, bool], Reading] = field(default_factory=dict, init=False, compare=False)

    @classmethod
    def of(
        cls,
        attached: Mapping[str, Path],
        overrides: Overrides,
        made: Mapping[str, Path] | None = None,
        conventions: Conventions | None = None,
    ) -> Self:
        """The set of these files, with each archive unpacked. One that cannot be is left as it is."""
        given, unpacked = dict(attached), {}
        for name in filter(archives.is_archive, attached):
            with suppress(UsageError):
                members = archives.members(attached[name], overrides.cache)
                unpacked[name] = Archive(given.pop(name), names := _names_for(name, list(members), given))
                given |= {names[member]: path for member, path in members.items()}
        return cls(given, overrides, made or {}, unpacked, {} if conventions is None else conventions)

    @functools.cached_property
    def paths(self) -> dict[str, Path]:
        return {**self.given, **{name: archive.path for name, archive in self.archives.items()}, **self.made}

    @functools.cached_property
    def index(self) -> FileIndex:
        return self.shared_index or FileIndex(self.given, self.overrides)

    @property
    def has_many(self) -> bool:
        """Whether the user's files are too many to describe, so that they are ranked."""
        return len(self.given) > MOST_DESCRIBED

    def only(self, names: Collection[str]) -> Self:
        given, made = ({name: files[name] for name in names if name in files} for files in (self.given, self.made))
        whole = {
            name: one
            for name, one in self.archives.items()
            if name in names and given.keys() >= set(one.names.values())
        }
        return replace(self, given=given, made=made, archives=whole, shared_index=self.index)

    def path_of(self, name: str) -> Path:
        return self.made.get(name) or self.given.get(name) or self.archives[name].path

    def overrides_for(self, name: str) -> Overrides:
        if name in self.made:
            return Overrides(cache=self.overrides.cache)
        conventions = tuple(sorted(self.conventions.get(name, {}).items()))
        answers = tuple(sorted(self.answers.get(name, {}).items()))
        return replace(self.overrides, conventions=conventions, answers=answers)

    def answering(self, more: Answers) -> Self:
        merged = {name: {**self.answers.get(name, {}), **more.get(name, {})} for name in {*self.answers, *more}}
        return replace(self, answers=merged, shared_index=self.index)

    def read(self, name: str, *, in_full: bool = False, is_streamed: bool = False) -> Reading:
        """A task goes over its files many times, and the readers' own cache may not hold them all."""
        key, path = (name, in_full, is_streamed), self.path_of(name)
        if key not in self._readings:
            try:
                reading = read_file(path, self.overrides_for(name), in_full=in_full, is_streamed=is_streamed)
            except UsageError as error:
                raise UsageError(str(error).replace(str(path), name)) from error
            self._readings[key] = reading
        return self._readings[key]

    def named_first(self, query: str) -> list[str]:
        return sorted({**self.given, **self.made}, key=lambda name: Path(name).name not in query)

    def named_in(self, text: str) -> list[str]:
        """The files that a text names: those with their folders, and then those without. `11.txt` is not `1.txt`."""
        names = [name for name in {**self.given, **self.made} if name.rpartition("/")[2] in text]
        in_full = [name for name in names if _has_name(text, name)]
        for name in in_full:
            text = text.replace(name, " ") if "/" in name else text
        return list(dict.fromkeys([*in_full, *(name for name in names if _has_name(text, Path(name).name))]))

    def ranked(self, query: str) -> list[str]:
        """Every file, starting with those that the query names. If there are many, the rest go by relevance."""
        if not self.has_many:
            return self.named_first(query)
        named = self.named_in(query)
        best = self.matches(query, self.topic, may_embed=self.may_embed and not named)
        places = {name: place for place, name in enumerate(best)}
        named.sort(key=lambda name: (name not in query, places.get(name, len(places))))
        # No words tell whether a question follows up the last one, so the files of both readings get a place.
        recent = [
            name for name in [*self.recent, *reversed(list(self.made))] if name in self.given or name in self.made
        ]
        return list(dict.fromkeys([*named, *best[:1], *recent[:_MOST_RECENT], *best, *self.given, *self.made]))

    def matches(self, query: str, topic: str = "", *, may_embed: bool = True) -> list[str]:
        """The user's files that bear on the query, starting with the best."""
        return [name for name in self.index.matches(query, topic, may_embed=may_embed) if name in self.given]

    def find(self, query: str) -> list[dict[str, Any]]:
        """The passages and tables of the user's files that best match: each one's `file`, `page` (or None) and `text`.

        A table's text is its columns and some of its rows.
        """
        return [passage._asdict() for passage in self.index.passages(query, self.matches(query), _MOST_FOUND)]

    def readings(self, query: str) -> dict[str, Reading]:
        """Reads the MOST_DESCRIBED files that bear most on the query."""
        return self.readings_of(self.ranked(query)[:MOST_DESCRIBED])

    def readings_for_code(self, code: str) -> dict[str, Reading]:
        """Reads up to MOST_DESCRIBED files, starting with those that the code names. It needs no index."""
        return self.readings_of(self.named_first(code)[:MOST_DESCRIBED])

    def readings_of(self, names: Sequence[str]) -> dict[str, Reading]:
        found = {}
        for name in names:
            try:
                found[name] = self.read(name)
            except UsageError:
                found[name] = Reading("other", 0)
        return found

    def matching(self, pattern: str) -> list[str]:
        return [name for name in self.given if fnmatchcase(name, pattern)]

    def stack(self) -> str | None:
        """The glob pattern of the tables that can be loaded as one: small ones with the same columns."""
        suffix = next(iter(Counter(Path(name).suffix for name in self.given).most_common(1)), ("", 0))[0]
        pattern = f"*{suffix}"
        names = self.matching(pattern)
        if len(names) not in _STACKED or sum(self.given[name].stat().st_size for name in names) > _LARGEST_STACK:
            return None
        with suppress(UsageError):
            first = _columns_of(self.read(names[0]))
            return pattern if first and all(_columns_of(self.read(name)) == first for name in names) else None
        return None

    def profiles(self, query: str, room: int) -> dict[str, str]:
        readings = self.readings(query)
        return {name: profile(reading, query, room // len(readings)) for name, reading in readings.items()}

    def doubts(self, query: str) -> list[str]:
        """What may be wrong or missing in the profiles, such as pages that OCR read, or files that have none."""
        readings = self.readings(query)
        return [*doubts_about(readings), *self.notes_on_unread(list(readings))]

    def notes_on_unread(self, read: Sequence[str]) -> list[str]:
        """Tells the user which of many files were read, and which were not."""
        read = [name for name in dict.fromkeys(read) if name in self.given]
        unread = sorted(self.given.keys() - read)
        if not (self.has_many and unread):
            return []
        which = f" ({listed(read, _MOST_NAMED_IN_A_NOTE)})" if read else ""
        share = f"This drew on {len(read):,} of the {len(self.given):,} attached files{which}."
        notes = [f"{share} Not read: {listed(unread, _MOST_NAMED_IN_A_NOTE)}."]
        return [*notes, *self._not_indexed(unread, _MOST_NAMED_IN_A_NOTE)]

    def describe_unread(self, shown: Collection[str], query: str, most: int = MOST_DESCRIBED) -> str:
        """Tells a model which of many files it is not shown. It names the `most` that bear most on the query."""
        unread = [name for name in self.ranked(query) if name not in shown] if self.has_many else []
        if not unread:
            return ""
        others = f"Not shown: {len(unread):,} more files. The likeliest to matter come first: {listed(unread, most)}."
        return " ".join([others, *self._not_indexed(unread, most)])

    def _not_indexed(self, names: Sequence[str], most: int) -> list[str]:
        entries = self.index.entries
        gaps = [f"{name} ({entries[name].gap})" for name in names if name in entries and entries[name].gap]
        return [f"Not searched in full: {listed(gaps, most)}."] if gaps else []

    def for_pictures(self, query: str) -> list[str]:
        """The user's files whose pictures a model is shown. Finding the scans among many PDF files would be slow."""
        return self.with_pictures(self.ranked(query)[:MOST_DESCRIBED]) if self.has_many else list(self.given)

    def with_pictures(self, names: Sequence[str]) -> list[str]:
        """These files and, if one is a picture, the user's other pictures, since no words tell those apart."""
        pictures = [name for name in self.given if format_by_name(Path(name)) == "image"]
        return list(dict.fromkeys([*names, *pictures])) if set(pictures) & set(names) else list(names)

    def joins(self, query: str) -> list[str]:
        tables = {
            f"{name}:{table.sheet}" if len(reading.tables) > 1 else name: table
            for name, reading in self.readings(query).items()
            for table in ranked(reading.tables, query)[:MOST_DESCRIBED]
            if reading.is_table
        }
        return describe_joins(tables)


def doubts_about(readings: Mapping[str, Reading]) -> list[str]:
    """What may be wrong or missing in the documents' text."""
    return [doubt for name, one in readings.items() if not one.is_table for doubt in one.doubts(name)]


def _has_name(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(name)}(?!\w)", text, re.ASCII))


def _columns_of(reading: Reading) -> frozenset[str]:
    """The names of a file's columns, if it is one table."""
    is_one_table = reading.is_table and len(reading.tables) == 1
    return frozenset(column.name for column in reading.tables[0].columns) if is_one_table else frozenset()


def _names_for(archive: str, members: list[str], taken: Collection[str]) -> dict[str, str]:
    """Names an archive's files as if it were unpacked in place: data.zip into data/, and a.csv.gz into a.csv."""
    stem = Path(archives.stem_of(archive))
    if any(name == stem.as_posix() or name.startswith(f"{stem.as_posix()}/") for name in taken):
        folder = Path(f"{archive}-files")
    else:
        folder = stem.parent if all(Path(member).parts[0] == stem.name for member in members) else stem
    return {member: (folder / member).as_posix() for member in members}
