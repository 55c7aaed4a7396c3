"""Files as Ray objects, in pieces, so that no disk is shared and no file is ever whole in memory."""

from pathlib import Path
from typing import Any

import ray

FilePieces = list[Any]
"""Each piece is a reference to bytes; or, if it is small, the bytes themselves."""
_PIECE = 16 * 2**20
_SMALL = 50_000


def pack(path: Path) -> FilePieces:
    with path.open("rb") as file:
        pieces = iter(lambda: file.read(_PIECE), b"")
        return [piece if len(piece) < _SMALL else ray.put(piece) for piece in pieces]


def unpack(file_pieces: FilePieces, path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        for piece in file_pieces:
            file.write(piece if isinstance(piece, bytes) else ray.get(piece))
    return path
