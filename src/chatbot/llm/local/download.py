"""Downloads a file from the Hugging Face hub, carrying on from wherever an earlier try stopped.

`hf_hub_download` starts again from the first byte after an interruption, and gives nothing until it has the whole
file, so the bytes are fetched here.
"""

import hashlib
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import httpx2
from huggingface_hub import get_hf_file_metadata, get_session, hf_hub_url, hf_raise_for_status
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from chatbot.common.errors import ModelError
from chatbot.common.text import one_line, size

_TRIES_WITHOUT_PROGRESS = 3
_TIMEOUT = 60
_CHUNK = 2**20


class HubRefused(ModelError):
    """The hub answered, and will not hand over this file."""


class Download:
    """One file of a repository, which is saved at `path` once it is whole and its checksum is right."""

    def __init__(self, repository: str, name: str, folder: Path) -> None:
        self.path = folder / name
        self._repository = repository
        self._url = hf_hub_url(repository, name)
        self._failures = 0
        folder.mkdir(parents=True, exist_ok=True)
        self.size, self._etag = (self.path.stat().st_size, "") if self.path.exists() else self._describe()
        # Named by content, so that the halves of two versions are never joined.
        self._part = self.path.with_name(f"{name}.{self._etag}.part")

    def chunks(self) -> Iterator[bytes]:
        """The file's bytes from the first, as they arrive. If they prove damaged, it raises after the last."""
        if self.path.exists():
            yield from _read(self.path)
            return
        self._part.touch()
        self._check_room()
        digest = hashlib.sha256()
        for source in (_read(self._part), self._rest()):
            for chunk in source:
                digest.update(chunk)
                yield chunk
        has_checksum = len(self._etag) == 64  # Only large files are tagged with their SHA-256.
        if self.size not in (0, self._received) or (has_checksum and digest.hexdigest() != self._etag):
            self._part.unlink()
            raise _failed(f"The download of {self.path.name} arrived damaged and was discarded. Try again.")
        self._part.rename(self.path)

    @property
    def _received(self) -> int:
        return self._part.stat().st_size

    def _describe(self) -> tuple[int, str]:
        while True:
            try:
                metadata = get_hf_file_metadata(self._url, timeout=_TIMEOUT)
                return metadata.size or 0, re.sub(r"\W", "", metadata.etag or "")
            except httpx2.HTTPError as error:
                self._wait_or_raise(error)

    def _rest(self) -> Iterator[bytes]:
        while self._received < self.size or not self.size:
            try:
                yield from self._request()
                return
            except httpx2.HTTPError as error:
                self._wait_or_raise(error)

    def _request(self) -> Iterator[bytes]:
        have = self._received
        headers = build_hf_headers() | {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
        with get_session().stream("GET", self._url, headers=headers, timeout=_TIMEOUT, follow_redirects=True) as reply:
            if reply.is_error:
                reply.read()
                hf_raise_for_status(reply)
            repeated = 0 if reply.status_code == 206 else have  # A proxy may ignore the range.
            with self._part.open("ab") as file:
                for chunk in reply.iter_bytes():
                    new, repeated = chunk[repeated:], max(0, repeated - len(chunk))
                    if new:
                        file.write(new)
                        self._failures = 0
                        yield new

    def _check_room(self) -> None:
        free = shutil.disk_usage(self.path.parent).free
        needed = self.size - self._received
        if free < needed:
            lack = f"{size(needed)} more, and {size(free)} is free"
            raise _failed(f"The model needs {lack} in {self.path.parent}. Make room, or set CHATBOT_CACHE.")

    def _wait_or_raise(self, error: httpx2.HTTPError) -> None:
        if isinstance(error, HfHubHTTPError) and (status := error.response.status_code) in (401, 403, 404, 410):
            refusal = f"The hub refused {self._repository} ({status}). Name another with --model; see `ask models`."
            raise HubRefused("permanent", "Download", refusal) from None
        self._failures += 1
        if self._failures >= _TRIES_WITHOUT_PROGRESS:
            reason = one_line(str(error), 100)
            raise _failed(
                f"Cannot download {self._repository} ({reason}). Try again: it carries on from here."
            ) from None
        time.sleep(self._failures / 2)


def _read(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(_CHUNK), b"")


def _failed(message: str) -> ModelError:
    return ModelError("permanent", "Download", message)
