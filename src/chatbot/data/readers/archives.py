"""Unpacks zip, tar and compressed files into the cache, where they are read like a folder."""

import bz2
import gzip
import lzma
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from chatbot.common.cache import Cache
from chatbot.common.errors import UsageError
from chatbot.common.text import one_line, size, well_formed
from chatbot.data.readers.plain import fingerprint, is_private

MOST_MEMBERS = 10_000
_DEEPEST = 3
_LARGEST_UNPACKED, _ALWAYS_ALLOWED, _HIGHEST_RATIO = 10_000_000_000, 200_000_000, 200
_SUFFIX = re.compile(r"(?i)(\.tar)?\.(zip|tar|tgz|tbz2|txz|gz|bz2|xz)$")
_COMPRESSED: dict[bytes, Callable[[Path], Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_BROKEN = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, NotImplementedError, OSError)


def is_archive(name: str) -> bool:
    return bool(_SUFFIX.search(name))


def stem_of(name: str) -> str:
    return _SUFFIX.sub("", name) or "archive"


def members(path: Path, cache: Cache) -> dict[str, Path]:
    """An archive's files by their names in it. Raises UsageError if it is damaged, locked or past a limit."""
    most = min(max(_ALWAYS_ALLOWED, _HIGHEST_RATIO * path.stat().st_size), _LARGEST_UNPACKED)
    key = f"{fingerprint(path)}-{zlib.crc32(well_formed(path.name).encode()):x}"
    folder = cache.folder("archives", key, lambda target: _Unpacker(path, most).unpack(path, target, 1))
    found = {one.relative_to(folder).as_posix(): one for one in sorted(folder.rglob("*")) if one.is_file()}
    if not found:
        raise UsageError(f"{path} holds no file that can be read.")
    return found


@dataclass
class _Unpacker:
    """Counts what has come out of one archive, and of the archives inside it."""

    archive: Path
    most_bytes: int
    files: int = 0
    length: int = 0

    def unpack(self, path: Path, folder: Path, depth: int) -> None:
        if depth > _DEEPEST:
            raise UsageError(f"{self.archive} has archives inside one another more than {_DEEPEST} deep.")
        try:
            for name, source in self._contents(path):
                parts = [part for part in well_formed(name).replace("\\", "/").split("/") if part not in ("", ".")]
                if ".." in parts:
                    raise UsageError(f"{self.archive} has a member that would land outside it: {one_line(name, 100)}.")
                if parts and "__MACOSX" not in parts and not is_private(Path(*parts)):
                    self._save(source, folder.joinpath(*parts), depth)
        except _BROKEN as error:
            if isinstance(error, OSError) and error.strerror:
                raise UsageError(f"Cannot unpack {self.archive}: {error.strerror}.") from error
            raise UsageError(f"{self.archive} is damaged, or is no archive ({one_line(str(error), 100)}).") from error

    def _save(self, source: IO[bytes], target: Path, depth: int) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as file:
            while chunk := source.read(2**20):
                self._count(0, len(chunk))
                file.write(chunk)
        if is_archive(target.name) and target.stat().st_size:
            inner = target.with_name(".inner")
            inner.mkdir()
            self.unpack(target, inner, depth + 1)
            stem = target.with_name(stem_of(target.name))
            only = inner / stem.name if [one.name for one in inner.iterdir()] == [stem.name] else inner
            target.unlink()
            only.rename(target.with_name(f"{target.name}-files") if stem.exists() else stem)
            shutil.rmtree(inner, ignore_errors=True)
        elif not target.stat().st_size:
            target.unlink()

    def _count(self, files: int, length: int, *, announced: int = 0) -> None:
        self.files, self.length = self.files + files, self.length + length
        if self.files > MOST_MEMBERS:
            raise UsageError(f"{self.archive} has more than {MOST_MEMBERS:,} files, which is the limit.")
        if self.length + announced > self.most_bytes:
            limit = f"{size(self.most_bytes)}, the limit for an archive of its size"
            raise UsageError(f"{self.archive} unpacks to more than {limit}. Unpack it yourself, if you trust it.")

    def _contents(self, path: Path) -> Iterator[tuple[str, IO[bytes]]]:
        """The regular files of an archive. Links and devices are left out."""
        with path.open("rb") as file:
            start = file.read(6)
        opener = next((opener for magic, opener in _COMPRESSED.items() if start.startswith(magic)), None)
        if start.startswith(b"PK"):
            yield from self._zip_contents(path)
            return
        with opener(path) if opener else path.open("rb") as stream:
            is_tar = stream.read(262)[257:] == b"ustar"
            stream.seek(0)
            if opener and not is_tar:
                yield stem_of(path.name), stream
                return
            with tarfile.open(fileobj=stream, mode="r|") as archive:
                for member in archive:
                    self._count(not member.isdir(), 0, announced=member.size)
                    if member.isreg() and (source := archive.extractfile(member)):
                        yield member.name, source

    def _zip_contents(self, path: Path) -> Iterator[tuple[str, IO[bytes]]]:
        with zipfile.ZipFile(path) as archive:
            listed = [one for one in archive.infolist() if not one.is_dir() and one.external_attr >> 28 != 0xA]
            self._count(len(listed), 0, announced=sum(one.file_size for one in listed))
            if any(one.flag_bits & 1 for one in listed):
                raise UsageError(f"{self.archive} is locked with a password. Unpack it yourself, and attach its files.")
            for member in listed:
                with archive.open(member) as source:
                    yield member.filename, source
