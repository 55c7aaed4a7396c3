"""The files available to a task, by name. Each is read when it is first needed."""

from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Self

from chatbot.common.errors import UsageError
from chatbot.data.profile import describe_joins, profile, ranked
from chatbot.data.readers import archives
from chatbot.data.readers.base import Overrides, Reading
from chatbot.data.readers.files import read_file

MOST_DESCRIBED = 8
_STACKED = range(3, 201)
_LARGEST_STACK = 200_000_000
Conventions = Mapping[str, Mapping[str, str]]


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

    @property
    def paths(self) -> dict[str, Path]:
        return {**self.given, **{name: archive.path for name, archive in self.archives.items()}, **self.made}

    def only(self, names: Collection[str]) -> Self:
        given, made = ({name: files[name] for name in names if name in files} for files in (self.given, self.made))
        whole = {
            name: one
            for name, one in self.archives.items()
            if name in names and given.keys() >= set(one.names.values())
        }
        return replace(self, given=given, made=made, archives=whole)

    def path_of(self, name: str) -> Path:
        return self.made.get(name) or self.given.get(name) or self.archives[name].path

    def overrides_for(self, name: str) -> Overrides:
        if name in self.made:
            return Overrides(cache=self.overrides.cache)
        return replace(self.overrides, conventions=tuple(sorted(self.conventions.get(name, {}).items())))

    def read(self, name: str, *, in_full: bool = False) -> Reading:
        path = self.path_of(name)
        try:
            return read_file(path, self.overrides_for(name), in_full=in_full)
        except UsageError as error:
            raise UsageError(str(error).replace(str(path), name)) from error

    def named_first(self, query: str) -> list[str]:
        return sorted({**self.given, **self.made}, key=lambda name: Path(name).name not in query)

    def readings(self, query: str) -> dict[str, Reading]:
        """Reads up to MOST_DESCRIBED files, starting with those that the query names."""
        found = {}
        for name in self.named_first(query)[:MOST_DESCRIBED]:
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
            readings = [self.read(name) for name in names]
            layouts = {tuple(frozenset(c.name for c in table.columns) for table in one.tables) for one in readings}
            return pattern if len(layouts) == 1 and all(len(r.tables) == 1 and r.is_table for r in readings) else None
        return None

    def profiles(self, query: str, room: int) -> dict[str, str]:
        readings = self.readings(query)
        return {name: profile(reading, query, room // len(readings)) for name, reading in readings.items()}

    def doubts(self, query: str) -> list[str]:
        """What may be wrong or missing in the documents' text, such as pages that OCR read."""
        documents = {name: reading for name, reading in self.readings(query).items() if not reading.is_table}
        return [doubt for name, one in documents.items() for doubt in one.doubts(name)]

    def joins(self, query: str) -> list[str]:
        tables = {
            f"{name}:{table.sheet}" if len(reading.tables) > 1 else name: table
            for name, reading in self.readings(query).items()
            for table in ranked(reading.tables, query)[:MOST_DESCRIBED]
            if reading.is_table
        }
        return describe_joins(tables)


def _names_for(archive: str, members: list[str], taken: Collection[str]) -> dict[str, str]:
    """Names an archive's files as if it were unpacked in place: data.zip into data/, and a.csv.gz into a.csv."""
    stem = Path(archives.stem_of(archive))
    if any(name == stem.as_posix() or name.startswith(f"{stem.as_posix()}/") for name in taken):
        folder = Path(f"{archive}-files")
    else:
        folder = stem.parent if all(Path(member).parts[0] == stem.name for member in members) else stem
    return {member: (folder / member).as_posix() for member in members}
