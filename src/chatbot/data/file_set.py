"""The files available to a task, by name. Each is read when it is first needed."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from chatbot.common.errors import UsageError
from chatbot.data.profile import describe_joins, profile
from chatbot.data.readers.base import Overrides, Reading
from chatbot.data.readers.files import read_file

MOST_DESCRIBED = 8
_STACKED = range(3, 201)
_LARGEST_STACK = 200_000_000


@dataclass(frozen=True)
class FileSet:
    """The user's `given` files, and those that tasks `made`. The reading overrides apply only to the user's."""

    given: Mapping[str, Path] = field(default_factory=dict)
    overrides: Overrides = field(default_factory=Overrides)
    made: Mapping[str, Path] = field(default_factory=dict)

    @property
    def paths(self) -> dict[str, Path]:
        return {**self.given, **self.made}

    def read(self, name: str, *, for_code: bool = False) -> Reading:
        path = self.made.get(name) or self.given[name]
        try:
            return read_file(path, Overrides() if name in self.made else self.overrides, for_code=for_code)
        except UsageError as error:
            raise UsageError(str(error).replace(str(path), name)) from error

    def named_first(self, query: str) -> list[str]:
        return sorted(self.paths, key=lambda name: Path(name).name not in query)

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
        names = self.matching(pattern := f"*{suffix}")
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

    def texts(self) -> list[str]:
        """Every document, and every cell of prose in a table."""
        texts = []
        for name in self.paths:
            with suppress(UsageError):
                reading = self.read(name)
                prose = [column for table in reading.tables for column in table.columns if column.is_prose]
                texts += [reading.text or "", *(str(value) for column in prose for value in column.counts)]
        return texts

    def joins(self, query: str) -> list[str]:
        tables = {
            f"{name}:{table.sheet}" if len(reading.tables) > 1 else name: table
            for name, reading in self.readings(query).items()
            for table in reading.tables[:MOST_DESCRIBED]
        }
        return describe_joins(tables)
