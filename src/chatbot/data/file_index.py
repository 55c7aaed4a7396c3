"""A full-text index of the attached files, which says what bears on a query.

It is an SQLite file in the user's cache, under a key made of the files' names and contents. So it is built once, and
every task, thread and later question about the same files opens it. Nothing is read until it is first asked.
"""

import functools
import hashlib
import itertools
import math
import re
import sqlite3
import threading
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from chatbot.common import passages
from chatbot.common.errors import StoreError
from chatbot.common.text import count, one_line, well_formed
from chatbot.data.extracts import Extract, extract
from chatbot.data.readers.base import Overrides
from chatbot.data.readers.plain import LARGEST_TEXT, fingerprint

_FORMAT = 1
"""Raise this when what is stored changes."""
_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TABLE files (length INTEGER, is_table INTEGER, gap TEXT);
CREATE TABLE passages (id INTEGER PRIMARY KEY, page INTEGER, heading TEXT, text TEXT);
CREATE VIRTUAL TABLE words USING fts5(text, content='', tokenize='porter unicode61 remove_diacritics 2');
"""
_IDS_OF_A_FILE = 2**20
"""A passage's id is its file's number times this, plus its place. Place 0 has the file's name and its columns."""
_PASSAGE, _HEADING_SHOWN = 600, 300
_MOST_CHARACTERS, _LARGEST_CACHE = 200_000_000, 2_000_000_000
_FEWEST_FILES_TOLD_OF = 200
_MOST_TERMS, _MOST_PASSAGES = 150, 10_000
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af"
"""The scripts in which spaces do not tell words apart. Each character is indexed, and pairs of them are looked for."""
_STEM = 5
_WEIGHT_OF_A_STEM, _WEIGHT_OF_A_PAIR = 0.4, 0.5


class Entry(NamedTuple):
    """What is known of an indexed file. `gap` says why some of its words are not in the index."""

    length: int
    is_table: bool
    gap: str


class Passage(NamedTuple):
    """A piece of a document, or some rows of a table under its columns."""

    file: str
    page: int | None
    text: str


class FileIndex:
    def __init__(self, files: Mapping[str, Path], overrides: Overrides) -> None:
        self._files = files
        self._names = sorted(files)
        self._overrides = overrides
        self._opening = threading.Lock()
        self._key = ""
        self.scores = functools.lru_cache(maxsize=64)(self._scores)

    @functools.cached_property
    def entries(self) -> dict[str, Entry]:
        with self._connected() as database:
            rows = database.execute("SELECT length, is_table, gap FROM files ORDER BY rowid")
            return {name: Entry(*row) for name, row in zip(self._names, rows, strict=True)}

    def passages(self, query: str, names: Collection[str], most: int) -> list[Passage]:
        """The passages of these files that best match, starting with the best. Files take turns."""
        scores = self.scores(query)
        best = sorted((name for name in names if name in scores), key=lambda name: -scores[name])[:most]
        with self._connected() as database:
            by_file = [self._passages_of(database, name, query, most) for name in best]
        worth = {passage: scores[passage.file] / place for found in by_file for place, passage in enumerate(found, 1)}
        return sorted(worth, key=lambda passage: -worth[passage])[:most]

    def _passages_of(self, database: sqlite3.Connection, name: str, query: str, most: int) -> list[Passage]:
        """If only the file's name or columns match, its start stands for it."""
        first = self._names.index(name) * _IDS_OF_A_FILE
        matching = "SELECT rowid FROM words WHERE words MATCH ? AND rowid > ? AND rowid < ? ORDER BY rank LIMIT ?"
        ids = database.execute(matching, [" OR ".join(_terms(query)), first, first + _IDS_OF_A_FILE, most]).fetchall()
        found = []
        for id_ in ids or [(first + 1,)]:
            row = database.execute("SELECT page, heading, text FROM passages WHERE id = ?", id_).fetchone()
            page, heading, text = row or (None, "", "")
            found.append(Passage(name, page, f"{heading}\n{text.strip()}".strip()))
        return found

    def _scores(self, query: str) -> dict[str, float]:
        """A score for each file that matches. A term counts for more the fewer files have it, as in BM25.

        It counts double in a name or a column, and again by half in the passage that has most of the terms.
        """
        terms, scores, by_passage = _terms(query), defaultdict[int, float](float), defaultdict[int, float](float)
        if not terms:
            return {}
        lengths = [entry.length for entry in self.entries.values()]
        usual = sorted(lengths)[len(lengths) // 2] + _PASSAGE if lengths else 0
        with self._connected() as database:
            for term, weight in terms.items():
                places = _places(database, term)
                rarity = weight * math.log(1 + (len(lengths) - len(places) + 0.5) / (len(places) + 0.5))
                for number, times, is_in_heading in places:
                    # A long file has many words by chance, unless it has them often.
                    by_chance = 0.3 * math.log2(2 + lengths[number] / usual)
                    scores[number] += rarity * (2 if is_in_heading else times / (times + by_chance))
                for (id_,) in database.execute("SELECT rowid FROM words(?) LIMIT ?", [term, _MOST_PASSAGES]):
                    by_passage[id_] += rarity
        best = {id_ // _IDS_OF_A_FILE: score for id_, score in sorted(by_passage.items(), key=lambda pair: pair[1])}
        return {self._names[number]: score + best.get(number, 0) / 2 for number, score in scores.items()}

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        """A connection for one use, so that threads share none. The index is built if the cache lacks it."""
        cache = self._overrides.cache
        try:
            with self._opening:
                self._key = self._key or self._key_of_files()
                path = cache.folder("index", self._key, self._build, _LARGEST_CACHE) / "index.sqlite"
            with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as database:
                yield database
        except (OSError, sqlite3.Error) as error:
            remedy = "Make room there, or delete that folder."
            raise StoreError(
                f"Cannot keep an index of the files in {cache.root / 'index'}: {error}. {remedy}"
            ) from error

    def _key_of_files(self) -> str:
        contents = dict.fromkeys(self._names, "")
        for name in self._names:
            with suppress(OSError):
                contents[name] = fingerprint(self._files[name])
        return hashlib.sha256(ascii([_FORMAT, self._overrides.encoding, contents]).encode()).hexdigest()[:32]

    def _build(self, folder: Path) -> None:
        if len(self._names) >= _FEWEST_FILES_TOLD_OF:
            self._overrides.cache.tell(f"Indexing {count(len(self._names), 'file')}.")
        room = _MOST_CHARACTERS
        with closing(sqlite3.connect(folder / "index.sqlite")) as database:
            database.executescript(_SCHEMA)
            for number, name in enumerate(self._names):
                # A file may take many times its even share, since most need far less than theirs.
                share = min(LARGEST_TEXT, room // 2, 20 * room // (len(self._names) - number))
                found = extract(self._files[name], self._overrides, share)
                _add(database, number, name, found)
                room -= found.length
            database.commit()


def _add(database: sqlite3.Connection, number: int, name: str, found: Extract) -> None:
    first = number * _IDS_OF_A_FILE
    pieces = [
        (section.page, one_line(section.heading, _HEADING_SHOWN), piece)
        for section in found.sections
        for piece in passages.split(well_formed(section.text), _PASSAGE) or [""] * bool(section.heading)
    ]
    rows = [(id_, *piece) for id_, piece in enumerate(pieces, first + 1)]
    names = well_formed("\n".join([name, *(section.heading for section in found.sections)]))
    words = [(first, f"{names}\n{_in_words(names)}"), *((id_, text) for id_, *_, text in rows)]
    database.execute("INSERT INTO files VALUES (?, ?, ?)", [found.length, found.is_table, found.gap])
    database.executemany("INSERT INTO passages VALUES (?, ?, ?, ?)", rows)
    database.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", [(id_, _spaced(text)) for id_, text in words])


def _places(database: sqlite3.Connection, term: str) -> list[tuple[int, int, bool]]:
    """Each file that has a term: its number, in how many passages, and whether in its name or columns."""
    query = "SELECT rowid / :ids, count(*), min(rowid % :ids) = 0 FROM words(:term) GROUP BY 1"
    return database.execute(query, {"ids": _IDS_OF_A_FILE, "term": term}).fetchall()


def _in_words(names: str) -> str:
    """Splits names such as `unitPrice` and `report2024`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?=\d)|(?<=\d)(?=[^\W\d])", " ", names)


def _spaced(text: str) -> str:
    return text if text.isascii() else re.sub(f"[{_UNSPACED}]", r" \g<0> ", unicodedata.normalize("NFKC", text))


def _terms(query: str) -> dict[str, float]:
    """What to look for, in FTS5's syntax, each with its weight: words, their first letters, and pairs of words."""
    text = _spaced(well_formed(query).replace("İ", "I")).lower()
    words = "".join(letter if unicodedata.category(letter)[0] in "LMN" else " " for letter in text).split()
    # In a query of nothing but common words, those are what is wanted.
    wanted = [word for word in words if not passages.is_common(word)] or words
    terms = {}
    for word in wanted:
        terms[f'"{word}"'] = _WEIGHT_OF_A_STEM if re.match(f"[{_UNSPACED}]", word) else 1.0
        if len(word) >= _STEM and not any(map(str.isdigit, word)):
            terms[f'"{word[:_STEM]}"*'] = _WEIGHT_OF_A_STEM
    pairs = [pair for pair in itertools.pairwise(words) if not any(map(passages.is_common, pair))]
    terms |= {f'"{first} {second}"': _WEIGHT_OF_A_PAIR for first, second in pairs}
    return dict(itertools.islice(terms.items(), _MOST_TERMS))
