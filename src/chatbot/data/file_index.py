"""An index of the attached files, which says what bears on a query: by its words, and if need be by its meaning.

It is kept in the user's cache, under a key made of the files' names and contents. So it is built once, and
every task, thread and later question about the same files opens it. Nothing is read until it is first asked.
When some files change, the new index takes the others' passages and vectors from the indexes that were used last.
"""

import functools
import hashlib
import itertools
import math
import re
import sqlite3
import statistics
import threading
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from chatbot.common import passages
from chatbot.common.cache import Cache
from chatbot.common.errors import StoreError
from chatbot.common.text import count, one_line, well_formed
from chatbot.data.embeddings import NoEmbeddings, embed
from chatbot.data.extracts import IN_PART, UNREADABLE, Extract, extract
from chatbot.data.readers.base import Overrides
from chatbot.data.readers.plain import LARGEST_TEXT, fingerprint

_FORMAT = 2
"""Raise this when what is stored changes."""
_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TABLE files (length INTEGER, is_table INTEGER, gap TEXT, key TEXT, names TEXT);
CREATE INDEX files_by_key ON files (key);
CREATE TABLE passages (id INTEGER PRIMARY KEY, page INTEGER, heading TEXT, text TEXT);
CREATE VIRTUAL TABLE words USING fts5(text, content='', tokenize='porter unicode61 remove_diacritics 2');
"""
_IDS_OF_A_FILE = 2**20
"""A passage's id is its file's number times this, plus its place. Place 0 has the file's name and its columns."""
_PASSAGE, _HEADING_SHOWN = 600, 300
_MOST_CHARACTERS, _LARGEST_CACHE = 200_000_000, 2_000_000_000
_FEWEST_FILES_TOLD_OF, _MOST_INDEXES_REUSED = 200, 4
_MOST_TERMS, _MOST_PASSAGES = 150, 10_000
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af"
"""The scripts in which spaces do not tell words apart. Each character is indexed, and pairs of them are looked for."""
_STEM = 5
_WEIGHT_OF_A_WORD, _WEIGHT_OF_A_STEM, _WEIGHT_OF_A_PAIR = 1.0, 0.4, 0.5
_WEIGHT_OF_TOPIC, _WEIGHT_OF_MEANING = 0.5, 20
_ENOUGH_COVERAGE, _LEAST_NEARNESS = 0.4, 0.15
_FEWEST_FILES_EMBEDDED, _MOST_EMBEDDED = 50, 3000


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


class _Indexed(NamedTuple):
    """All that the index has of a file. `names` are its own and its columns'."""

    entry: Entry
    names: str
    pieces: list[tuple[int | None, str, str]]
    """The page, heading and text of each passage."""


class _Matches(NamedTuple):
    scores: dict[str, float]
    coverage: float
    """The largest share of the query's words that one passage has. Rare words count for more."""


class FileIndex:
    def __init__(self, files: Mapping[str, Path], overrides: Overrides) -> None:
        self._files = files
        self._names = sorted(files)
        self._overrides = overrides
        self._opening = threading.Lock()
        self._key = ""
        self._can_embed = overrides.has_embeddings and len(files) >= _FEWEST_FILES_EMBEDDED
        self._by_words = functools.lru_cache(maxsize=64)(self._by_words)  # type: ignore[method-assign]
        self._by_meaning = functools.lru_cache(maxsize=64)(self._by_meaning)  # type: ignore[method-assign]

    @functools.cached_property
    def entries(self) -> dict[str, Entry]:
        with self._connected() as database:
            rows = database.execute("SELECT length, is_table, gap FROM files ORDER BY rowid")
            return {name: Entry(*row) for name, row in zip(self._names, rows, strict=True)}

    def matches(self, query: str, topic: str = "", *, may_embed: bool) -> list[str]:
        """The files that match, starting with the best. The topic counts for less than the query.

        Where no passage has enough of the query's words, meaning counts too, and the nearest in meaning get every
        other place. Without `may_embed`, that is done only if the slow work for it has been done before.
        """
        own = self._by_words(query)
        scores = _weighed(own.scores, self._by_words(topic).scores, _WEIGHT_OF_TOPIC)
        nearness: dict[str, float] = {}
        if own.coverage < _ENOUGH_COVERAGE and self._can_embed and (may_embed or self._has_vectors()):
            nearness = _weighed(self._by_meaning(query), self._by_meaning(topic), _WEIGHT_OF_TOPIC)
        in_turn = itertools.zip_longest(
            _best_first(_weighed(scores, nearness, _WEIGHT_OF_MEANING)), _best_first(nearness)
        )
        return list(dict.fromkeys(name for pair in in_turn for name in pair if name))

    def passages(self, query: str, names: Sequence[str], most: int) -> list[Passage]:
        """The passages of these files that best match. Earlier files give more of them."""
        with self._connected() as database:
            by_file = [self._passages_of(database, name, query, most) for name in names[:most]]
        turns = {
            passage: (rank * place, place)
            for rank, found in enumerate(by_file, 1)
            for place, passage in enumerate(found, 1)
        }
        return sorted(turns, key=turns.__getitem__)[:most]

    def _passages_of(self, database: sqlite3.Connection, name: str, query: str, most: int) -> list[Passage]:
        """If none has any of the words, the file's start stands for it."""
        first = self._names.index(name) * _IDS_OF_A_FILE
        matching = "SELECT rowid FROM words WHERE words MATCH ? AND rowid > ? AND rowid < ? ORDER BY rank LIMIT ?"
        any_term = " OR ".join(_terms(query)) or '""'
        ids = database.execute(matching, [any_term, first, first + _IDS_OF_A_FILE, most]).fetchall()
        found = []
        for id_ in ids or [(first + 1,)]:
            row = database.execute("SELECT page, heading, text FROM passages WHERE id = ?", id_).fetchone()
            page, heading, text = row or (None, "", "")
            found.append(Passage(name, page, f"{heading}\n{text.strip()}".strip()))
        return found

    def _by_words(self, query: str) -> _Matches:
        """A term counts for more the fewer files have it, as in BM25, and double in a name or a column.

        A file gains by having several terms in one passage.
        """
        terms = _terms(query)
        if not terms or not self._names:
            return _Matches({}, 1)
        lengths = [entry.length for entry in self.entries.values()]
        usual = statistics.median(lengths) + _PASSAGE
        by_file, by_passage, words_held = (defaultdict[int, float](float) for _ in range(3))
        words_wanted = 0.0
        with self._connected() as database:
            for term, weight in terms.items():
                places = _places(database, term)
                worth = weight * math.log(1 + (len(lengths) - len(places) + 0.5) / (len(places) + 0.5))
                for number, times, is_in_heading in places:
                    # A long file has many words by chance, unless it has them often.
                    by_chance = 0.3 * math.log2(2 + lengths[number] / usual)
                    by_file[number] += worth * (2 if is_in_heading else times / (times + by_chance))
                as_word = worth if weight == _WEIGHT_OF_A_WORD else 0
                words_wanted += as_word
                for (id_,) in database.execute("SELECT rowid FROM words(?) LIMIT ?", [term, _MOST_PASSAGES]):
                    by_passage[id_] += worth
                    words_held[id_] += as_word
        best = {id_ // _IDS_OF_A_FILE: by_passage[id_] for id_ in sorted(by_passage, key=by_passage.__getitem__)}
        scores = {self._names[number]: score + best.get(number, 0) / 2 for number, score in by_file.items()}
        return _Matches(scores, max(words_held.values(), default=0) / words_wanted if words_wanted else 1)

    def _by_meaning(self, query: str) -> dict[str, float]:
        """For each file that is near the query in meaning, how near its nearest passage is."""
        import numpy as np

        if not (query.strip() and self._can_embed):
            return {}
        cache = self._overrides.cache
        try:
            (wanted,) = embed([query], cache)
            folder = cache.folder("vectors", self._key, self._embed_passages, _LARGEST_CACHE)
        except (NoEmbeddings, OSError) as error:
            self._can_embed = False
            cache.tell(f"Files are found by their words alone, and not by meaning, because {error}.")
            return {}
        nearness = np.load(folder / "vectors.npy") @ np.array(wanted)
        pairs = sorted(zip(nearness.tolist(), np.load(folder / "files.npy").tolist(), strict=True))
        return {self._names[number]: near for near, number in pairs if near >= _LEAST_NEARNESS}

    def _has_vectors(self) -> bool:
        return (self._overrides.cache.root / "vectors" / self._key).is_dir()

    def _embed_passages(self, folder: Path) -> None:
        """A table is known by its columns and first rows; a long document, by passages from all over it."""
        import numpy as np

        self._overrides.cache.tell(f"Indexing {count(len(self._names), 'file')} by meaning.")
        most, texts, numbers = max(_MOST_EMBEDDED // len(self._names), 1), list[str](), list[int]()
        with self._connected() as database:
            for number, name in enumerate(self._names):
                rows = [(heading, text) for _, heading, text in _pieces_of(database, number)]
                tables = {heading: f"{_in_words(heading)}\n{text[:100]}" for heading, text in reversed(rows) if heading}
                own = list(tables.values()) or [text for _, text in rows] or [_in_words(name)]
                chosen = own[:: math.ceil(len(own) / most)]
                texts += chosen
                numbers += [number] * len(chosen)
        keys = [hashlib.sha256(ascii(text).encode()).hexdigest()[:32] for text in texts]
        vectors = _earlier_vectors(self._overrides.cache)
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in vectors}
        vectors.update(zip(new, embed(list(new.values()), self._overrides.cache), strict=True))
        np.save(folder / "keys.npy", np.array(keys))
        np.save(folder / "vectors.npy", np.array([vectors[key] for key in keys], dtype="float32"))
        np.save(folder / "files.npy", np.array(numbers))

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        """A connection for one use, so that threads share none. The index is built if the cache lacks it."""
        cache = self._overrides.cache
        try:
            with self._opening:
                self._key = self._key or hashlib.sha256("".join(self._file_keys).encode()).hexdigest()[:32]
                path = cache.folder("index", self._key, self._build, _LARGEST_CACHE) / "index.sqlite"
            with _opened(path) as database:
                yield database
        except (OSError, sqlite3.Error) as error:
            remedy = "Make room there, or delete that folder."
            raise StoreError(
                f"Cannot keep an index of the files in {cache.root / 'index'}: {error}. {remedy}"
            ) from error

    @functools.cached_property
    def _file_keys(self) -> list[str]:
        keys = []
        for name in self._names:
            content = ""
            with suppress(OSError):
                content = fingerprint(self._files[name])
            keys.append(ascii([_FORMAT, self._overrides.encoding, name, content]))
        return keys

    def _build(self, folder: Path) -> None:
        if len(self._names) >= _FEWEST_FILES_TOLD_OF:
            self._overrides.cache.tell(f"Indexing {count(len(self._names), 'file')}.")
        room = _MOST_CHARACTERS
        with closing(sqlite3.connect(folder / "index.sqlite")) as database, ExitStack() as stack:
            earlier = []
            for other in self._overrides.cache.recent("index", _MOST_INDEXES_REUSED):
                with suppress(sqlite3.Error):
                    earlier.append(stack.enter_context(_opened(other / "index.sqlite")))
            database.executescript(_SCHEMA)
            for number, (name, key) in enumerate(zip(self._names, self._file_keys, strict=True)):
                # A file may take many times its even share, since most need far less than theirs.
                share = min(LARGEST_TEXT, room // 2, 20 * room // (len(self._names) - number))
                found = _reused(earlier, key, share) or _split(name, extract(self._files[name], self._overrides, share))
                _add(database, number, key, found)
                room -= found.entry.length
            database.commit()


def _opened(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True))


def _reused(indexes: Sequence[sqlite3.Connection], key: str, most: int) -> _Indexed | None:
    """A file as an earlier index has it, if it was read whole and is within `most` characters."""
    whole = "SELECT rowid - 1, names, length, is_table, gap FROM files WHERE key = ? AND gap NOT IN (?, ?)"
    for database in indexes:
        with suppress(sqlite3.Error):  # It may be damaged, or of an older format.
            for number, names, *entry in database.execute(whole, [key, IN_PART, UNREADABLE]).fetchall():
                if Entry(*entry).length <= most:
                    return _Indexed(Entry(*entry), names, _pieces_of(database, number))
    return None


def _pieces_of(database: sqlite3.Connection, number: int) -> list[tuple[int | None, str, str]]:
    bounds = [number * _IDS_OF_A_FILE, (number + 1) * _IDS_OF_A_FILE]
    return database.execute("SELECT page, heading, text FROM passages WHERE id > ? AND id < ?", bounds).fetchall()


def _earlier_vectors(cache: Cache) -> dict[str, Any]:
    """The vectors that were used last, by the keys of their texts."""
    import numpy as np

    vectors: dict[str, Any] = {}
    for folder in cache.recent("vectors", _MOST_INDEXES_REUSED):
        with suppress(OSError, ValueError, EOFError):
            vectors.update(zip(np.load(folder / "keys.npy").tolist(), np.load(folder / "vectors.npy"), strict=True))
    return vectors


def _split(name: str, found: Extract) -> _Indexed:
    pieces = [
        (section.page, one_line(section.heading, _HEADING_SHOWN), piece)
        for section in found.sections
        for piece in passages.split(well_formed(section.text), _PASSAGE) or [""] * bool(section.heading)
    ]
    names = well_formed("\n".join([name, *(section.heading for section in found.sections)]))
    return _Indexed(Entry(found.length, found.is_table, found.gap), names, pieces)


def _add(database: sqlite3.Connection, number: int, key: str, found: _Indexed) -> None:
    first = number * _IDS_OF_A_FILE
    rows = [(id_, *piece) for id_, piece in enumerate(found.pieces, first + 1)]
    words = [(first, f"{found.names}\n{_in_words(found.names)}"), *((id_, text) for id_, *_, text in rows)]
    database.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?)", [*found.entry, key, found.names])
    database.executemany("INSERT INTO passages VALUES (?, ?, ?, ?)", rows)
    database.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", [(id_, _spaced(text)) for id_, text in words])


def _places(database: sqlite3.Connection, term: str) -> list[tuple[int, int, bool]]:
    """Each file that has a term: its number, in how many passages, and whether in its name or columns."""
    query = "SELECT rowid / :ids, count(*), min(rowid % :ids) = 0 FROM words(:term) GROUP BY 1"
    return database.execute(query, {"ids": _IDS_OF_A_FILE, "term": term}).fetchall()


def _weighed(first: Mapping[str, float], second: Mapping[str, float], weight: float) -> dict[str, float]:
    return {name: first.get(name, 0) + weight * second.get(name, 0) for name in {**first, **second}}


def _best_first(scores: Mapping[str, float]) -> list[str]:
    return sorted(scores, key=lambda name: (-scores[name], name))


def _in_words(names: str) -> str:
    """Splits names such as `unit_price`, `unitPrice` and `report2024`."""
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?=\d)|(?<=\d)(?=[^\W\d])", " ", names)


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
        terms[f'"{word}"'] = _WEIGHT_OF_A_STEM if re.match(f"[{_UNSPACED}]", word) else _WEIGHT_OF_A_WORD
        if len(word) >= _STEM and not any(map(str.isdigit, word)):
            terms[f'"{word[:_STEM]}"*'] = _WEIGHT_OF_A_STEM
    pairs = [pair for pair in itertools.pairwise(words) if not any(map(passages.is_common, pair))]
    terms |= {f'"{first} {second}"': _WEIGHT_OF_A_PAIR for first, second in pairs}
    return dict(itertools.islice(terms.items(), _MOST_TERMS))
