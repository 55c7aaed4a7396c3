"""How large the model in a GGUF file is."""

import math
import struct
from pathlib import Path
from typing import BinaryIO

_STRING, _ARRAY = 8, 9
_WIDTHS = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}


def count_parameters(path: Path) -> int:
    """The number of parameters, or 0 for a damaged file. `gguf.GGUFReader` would take seconds to tell."""
    try:
        with path.open("rb") as file:
            _, _, tensors, entries = _read(file, "<4sIQQ")
            for _ in range(entries):
                _skip(file, _STRING)
                _skip(file, *_read(file, "<I"))
            total = 0
            for _ in range(tensors):
                _skip(file, _STRING)
                total += math.prod(_read(file, f"<{min(_read(file, '<I')[0], 8)}Q"))
                _read(file, "<IQ")
            return total
    except (struct.error, KeyError, OSError, ValueError):
        return 0


def _read(file: BinaryIO, layout: str) -> tuple[int, ...]:
    return struct.unpack(layout, file.read(struct.calcsize(layout)))


def _skip(file: BinaryIO, kind: int) -> None:
    if kind == _STRING:
        file.read(min(int.from_bytes(file.read(8), "little"), 2**24))
    elif kind == _ARRAY:
        inner, length = _read(file, "<IQ")
        for _ in range(min(length, 2**22) if inner in (_STRING, _ARRAY) else 0):
            _skip(file, inner)
        file.seek(length * _WIDTHS.get(inner, 0), 1)
    else:
        file.seek(_WIDTHS[kind], 1)
