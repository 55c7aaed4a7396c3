"""Goes through every row of a huge CSV file for the cells that a sample misses, such as ten dashes among numbers."""

import hashlib
import json
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy
import pyarrow
from pyarrow import csv

from chatbot.common.cache import Cache
from chatbot.data.readers.arrow_cells import as_text_options, shapes_of, telling_places
from chatbot.data.readers.cells import is_missing, is_typed
from chatbot.data.readers.dialect import Dialect
from chatbot.data.readers.plain import fingerprint

_ROWS_TRIED = 100
_MOST_SPELLINGS = 5000
_MOST_BYTES_KEPT = 50_000_000


def survey(
    path: Path, encoding: str, dialect: Dialect, sample: list[list[str]], cache: Cache
) -> dict[int, Counter[str]]:
    """For each column that the sample does not show to be text, a cell of each form that it has, with its count."""
    columns = zip(*sample[:: len(sample) // _ROWS_TRIED + 1], strict=True)
    places = [place for place, cells in enumerate(columns) if not _is_text(cells)]
    if not places:
        return {}

    def fill(folder: Path) -> None:
        (folder / "cells.json").write_text(json.dumps(_spellings(path, encoding, dialect, len(sample[0]), places)))

    key = hashlib.sha256(repr([fingerprint(path), encoding, dialect, places]).encode()).hexdigest()[:32]
    found = json.loads((cache.folder("surveys", key, fill, _MOST_BYTES_KEPT) / "cells.json").read_text())
    return {int(place): Counter(counts) for place, counts in found.items()}


def _is_text(cells: tuple[str, ...]) -> bool:
    filled = [text for cell in cells if not is_missing(text := cell.strip())]
    return sum(map(is_typed, filled)) < len(filled) / 2


def _spellings(path: Path, encoding: str, dialect: Dialect, width: int, places: list[int]) -> dict[int, Counter[str]]:
    found = {place: Counter[str]() for place in places}
    reading, parsing, converting = as_text_options(encoding, dialect, width, lambda row: "skip")
    converting.include_columns, converting.check_utf8 = list(map(str, places)), False
    # A file that Arrow cannot parse keeps the types of the part that it could.
    with suppress(pyarrow.ArrowException, ValueError), csv.open_csv(path, reading, parsing, converting) as batches:
        for batch in (batch for batch in batches if len(batch)):
            for counts, column in zip(found.values(), batch.columns, strict=True):
                if len(counts) < _MOST_SPELLINGS:
                    counts.update(_telling(column))
    return found


def _telling(column: pyarrow.Array) -> dict[str, int]:
    encoded = column.dictionary_encode()
    values, times = encoded.dictionary, numpy.bincount(encoded.indices.to_numpy())
    chosen = telling_places(values, shapes_of(values))
    texts = (raw.decode(errors="replace") for raw in values.take(chosen).cast("binary").to_pylist())
    return dict(zip(texts, times[chosen].tolist(), strict=True))
