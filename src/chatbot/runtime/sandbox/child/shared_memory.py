"""Keeps the locks and the shared memory of `multiprocessing` and joblib in the script's own temporary folder.

The C library keeps them in /dev/shm. Landlock cannot give a script its own, and the machine's holds other programs'
memory.
"""

import _multiprocessing  # type: ignore[import-not-found]
import _posixshmem  # type: ignore[import-not-found]
import mmap
import os
from typing import Any

from . import hooks

_SEMAPHORE_BYTES = 256
_mappings: list[mmap.mmap] = []
"""A mapping must outlast its semaphore, which knows only its address."""
_Base: Any = _multiprocessing.SemLock


def _path_of(name: str) -> str:
    return f"{os.environ['TMPDIR']}/shared-{name.replace('/', '')}"


def _open(name: str, flags: int, mode: int = 0o600) -> int:
    return os.open(_path_of(name), flags, mode)


def _unlink(name: str) -> None:
    os.unlink(_path_of(name))  # noqa: PTH108 - pathlib loads slowly


def _address_of(name: str, flags: int) -> int:
    import ctypes

    with os.fdopen(_open(name, os.O_RDWR | flags), "r+b") as file:
        file.truncate(_SEMAPHORE_BYTES)
        _mappings.append(mmap.mmap(file.fileno(), _SEMAPHORE_BYTES))
    return ctypes.addressof(ctypes.c_char.from_buffer(_mappings[-1]))


class SemLock(_Base):  # type: ignore[misc]
    """A semaphore in a mapped file."""

    name: str | None = None

    def __new__(cls, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> Any:
        import ctypes

        address = _address_of(name, os.O_CREAT | os.O_EXCL)
        ctypes.CDLL(None).sem_init(ctypes.c_void_p(address), 1, value)
        lock = super()._rebuild(address, kind, maxvalue, None)
        if unlink:
            _unlink(name)
        else:
            lock.name = name
        return lock

    @classmethod
    def _rebuild(cls, address: int, kind: int, maxvalue: int, name: str | None) -> Any:
        lock = super()._rebuild(_address_of(name, 0) if name else address, kind, maxvalue, None)
        lock.name = name
        return lock


def install() -> None:
    vars(_multiprocessing).update(SemLock=SemLock, sem_unlink=_unlink)
    vars(_posixshmem).update(shm_open=_open, shm_unlink=_unlink)
    hooks.when_imported("multiprocessing.heap", lambda heap: heap.Arena._dir_candidates.clear())
