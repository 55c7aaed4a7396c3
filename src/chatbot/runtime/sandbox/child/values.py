"""Results, in two forms: JSON for the host, and a pickle for other scripts when JSON is not exact.

Only a sandboxed script ever opens such a pickle.
"""

import dataclasses
import datetime
import itertools
import json
import math
import pickle
import reprlib
import sys
import zipfile
from collections.abc import Collection, Iterator, KeysView, Mapping, Set, ValuesView
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

_LARGEST = 20_000_000  # Roughly, in characters of JSON.
_PER_VALUE = 20
_ROWS_OF_A_HEAD, _LARGEST_HEAD = 20, 200_000
_MOST_CELLS_AS_JSON = 5_000_000
_DEEPEST = 50
_LONGEST_INTEGER_BITS = 14_000  # Python's JSON reader refuses more than 4,300 digits.
_PLAIN = (type(None), bool, int, float, str, list, dict)
_UNLIKE_THEIR_JSON, _MOST_PART_TYPES = ("DataFrame", "Series", "ndarray", "set"), 20


class Inputs(dict[str, Any]):
    """Results by task id. A number finds the id that is spelled like it."""

    def __missing__(self, key: object) -> Any:
        if isinstance(key, int) and str(key) in self:
            return self[str(key)]
        raise KeyError(key)


class _TooLarge(Exception):
    pass


def restore(result: Any, value_file: str | None, index: int | None = None, keys: list[Any] | None = None) -> Any:
    """Rebuilds a need's value from the fields of an `Input` (see ../script.py)."""
    if keys is not None:
        return {key: one for key, one in zip(keys, restore(result, value_file), strict=True) if one is not None}
    if not value_file:
        return result
    if value_file.endswith(".zip"):
        with zipfile.ZipFile(value_file) as bundle:
            names = set(bundle.namelist())
            length = sum(name.endswith(".json") for name in names)
            parts = [_from_bundle(bundle, names, place) for place in (range(length) if index is None else [index])]
        return parts if index is None else parts[0]
    if value_file.endswith(".parquet"):
        frame = _from_parquet(value_file)
        return frame if index is None else frame.iloc[[index]].to_dict("records")[0]
    with Path(value_file).open("rb") as file:
        value = _unpickled(file, result)
    if index is None or value is result:
        return value
    return list(next(itertools.islice(value.items(), index, None))) if isinstance(value, dict) else value[index]


def _from_parquet(path: str) -> Any:
    """A query's result, as a DataFrame."""
    import pandas as pd
    from pyarrow import parquet

    table = parquet.read_table(path)
    frame = table.to_pandas(date_as_object=False)
    for name in (field.name for field in table.schema if field.type == "int64" and table[field.name].null_count):
        if frame[name].abs().max() >= 2**53:  # As floats, they would lose digits.
            frame[name] = pd.array(table[name].to_pylist(), dtype="Int64")
    return frame


def _from_bundle(bundle: zipfile.ZipFile, names: set[str], index: int) -> Any:
    result = json.loads(bundle.read(f"{index}.json"))
    return _unpickled(bundle.open(f"{index}.pickle"), result) if f"{index}.pickle" in names else result


def _unpickled(file: IO[bytes], result: Any) -> Any:
    try:
        return pickle.load(file)
    except ModuleNotFoundError:
        raise
    except Exception:  # Its class was defined in the other script, say.
        if isinstance(result, dict) and result.get("truncated") is True:
            raise
    return result


def describe(value: Any, value_file: Path) -> dict[str, Any]:
    if value is None:
        return {}
    if isinstance(value, Iterator | KeysView | ValuesView | type({}.items())):
        value = list(itertools.islice(value, _LARGEST))
    elif _library(value) == "numpy" and getattr(value, "ndim", None) == 0 and value.dtype.kind in "biufU":
        value = value.item()  # A numpy integer would overflow in the next script's arithmetic.
    converter = _Converter()
    try:
        result = converter.convert(value, 0)
    except _TooLarge:
        preview = repr(value)[:2000] if _library(value) in ("pandas", "numpy") else reprlib.repr(value)
        result = {"truncated": True, "length": len(value) if hasattr(value, "__len__") else None, "preview": preview}
        result |= _head_of(value)
        converter.exact = False
    if not converter.exact:
        _pickle(value, value_file)
    return {
        "result": result,
        "result_type": type(value).__name__,
        "part_types": _part_types(value),
        "has_nan": converter.has_nan,
    }


def _part_types(value: Any) -> dict[str, str]:
    parts = value.items() if isinstance(value, dict) else ()
    kinds = ((str(key), type(part).__name__) for key, part in parts)
    return dict(itertools.islice((pair for pair in kinds if pair[1] in _UNLIKE_THEIR_JSON), _MOST_PART_TYPES))


def save_whole(value: Any, stem: str) -> None:
    """Saves a value of any size for the host: as JSON, or as Parquet if it is a table too large for that."""
    if type(value).__name__ in ("DataFrame", "Series") and value.size > _MOST_CELLS_AS_JSON:
        table = sys.modules["pandas"].DataFrame(value).rename(columns=str)
        mixed = table.select_dtypes("object").columns
        table.astype(dict.fromkeys(mixed, "string")).to_parquet(f"{stem}.parquet")
        return
    with Path(f"{stem}.json").open("w", errors="replace") as file:
        file.write(json.dumps(_Converter(math.inf).convert(value, 0), ensure_ascii=False))


def _head_of(value: Any) -> dict[str, Any]:
    """The first rows of a value that is too large, to show."""
    with suppress(_TooLarge):
        if type(value).__name__ in ("DataFrame", "Series"):
            return {"head": _Converter(_LARGEST_HEAD).convert(value.head(_ROWS_OF_A_HEAD), 0)}
        if isinstance(value, list | tuple):
            return {"head": _Converter(_LARGEST_HEAD).convert(value[:_ROWS_OF_A_HEAD], 0)}
    return {}


def _pickle(value: object, path: Path) -> None:
    try:
        with path.open("wb") as file:
            pickle.dump(value, file)
    except (pickle.PicklingError, TypeError, AttributeError, RecursionError):
        path.unlink()


def _library(value: object) -> str:
    return type(value).__module__.partition(".")[0]


class _Converter:
    def __init__(self, room: float = _LARGEST) -> None:
        self.exact = True
        self.has_nan = False
        self._room = room

    def convert(self, value: Any, depth: int) -> Any:
        self._spend(_PER_VALUE + (len(value) if isinstance(value, str) else 0))
        self.exact &= type(value) in _PLAIN
        if value is None or isinstance(value, int | float | str):
            return self._scalar(value)
        if depth >= _DEEPEST:
            self.exact = False
            return "…"
        if isinstance(value, Mapping):
            keyed = {self._key(key, depth): self.convert(item, depth + 1) for key, item in value.items()}
            return keyed if len(keyed) == len(value) else self.convert(list(value.items()), depth)
        if isinstance(value, list | tuple | range):
            return [self.convert(item, depth + 1) for item in value]
        return self.convert(self._simpler(value), depth + 1)

    def _spend(self, amount: int) -> None:
        self._room -= amount
        if self._room < 0:
            raise _TooLarge

    def _scalar(self, value: int | float | str | None) -> Any:
        if isinstance(value, float) and not math.isfinite(value):
            self.has_nan |= math.isnan(value)
            self.exact = False
            return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
        if isinstance(value, int) and value.bit_length() > _LONGEST_INTEGER_BITS:
            self.exact = False
            return str(value)
        return value

    def _key(self, key: object, depth: int) -> str:
        self.exact &= type(key) is str
        plain = self.convert(key, depth + 1)
        return ", ".join(map(str, plain)) if isinstance(plain, list) else str(plain)

    def _simpler(self, value: Any) -> Any:
        if _library(value) in ("pandas", "numpy"):
            if getattr(value, "size", 0) * _PER_VALUE > self._room:
                raise _TooLarge
            plain = _from_data_library(value)
            if plain is not value:
                self.has_nan |= plain is None
                return plain
        if isinstance(value, datetime.date | datetime.time):
            return value.isoformat()
        if isinstance(value, datetime.timedelta):
            return str(value).removeprefix("0 days ")
        if isinstance(value, bytes | bytearray):
            return value.decode(errors="replace")
        if isinstance(value, Set):
            return sorted(value, key=lambda item: (0, item, "") if isinstance(item, int | float) else (1, 0, str(item)))
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        if _library(value) == "sympy" and getattr(value, "is_Integer", False):
            return int(value)
        return list(value) if _library(value) == "collections" and isinstance(value, Collection) else str(value)


def _from_data_library(value: Any) -> Any:
    kind = type(value).__name__
    if kind in ("NaTType", "NAType"):
        return None
    if kind in ("DataFrame", "Series"):
        labelled = any(value.index.names) or value.index.dtype.kind not in "iu"
        if kind == "Series":
            if value.index.is_unique and (labelled or type(value.index).__name__ != "RangeIndex"):
                return value.to_dict()
            return list(value.items()) if labelled else value.tolist()
        table = value.reset_index(allow_duplicates=True) if labelled else value
        if not table.columns.is_unique:
            return [list(table.columns), *table.itertuples(index=False, name=None)]
        return table.to_dict("records")
    if _library(value) == "numpy" and getattr(getattr(value, "dtype", None), "kind", "") in ("m", "M"):
        return value.astype(str).tolist()
    return value.tolist() if hasattr(value, "tolist") else value
