"""Downloads a file from the Hugging Face hub, carrying on from wherever an earlier try stopped.

`hf_hub_download` starts again from the first byte after an interruption, so the bytes are fetched here.
"""

import hashlib
import re
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import httpx2
from huggingface_hub import get_hf_file_metadata, get_session, hf_hub_url, hf_raise_for_status
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from chatbot.common.errors import ModelError
from chatbot.common.text import one_line, size

_TRIES_WITHOUT_PROGRESS = 3
_TIMEOUT = 60
OnProgress = Callable[[int, int], None]


class HubRefused(ModelError):
    """The hub answered, and will not hand over this file."""


def download(repository: str, name: str, folder: Path, on_progress: OnProgress) -> Path:
    target = folder / name
    if target.exists():
        return target
    folder.mkdir(parents=True, exist_ok=True)
    failures = 0
    while True:
        before = _bytes_in(folder)
        try:
            _fetch(hf_hub_url(repository, name), target, on_progress)
            return target
        except httpx2.HTTPError as error:
            if isinstance(error, HfHubHTTPError) and (status := error.response.status_code) in (401, 403, 404, 410):
                remedy = "Name another with --model; see `ask models`."
                raise HubRefused(
                    "permanent", "Download", f"The hub refused {repository} ({status}). {remedy}"
                ) from None
            failures = 0 if _bytes_in(folder) > before else failures + 1
            if failures >= _TRIES_WITHOUT_PROGRESS:
                reason = one_line(str(error), 100)
                raise _failed(f"Cannot download {repository} ({reason}). Try again: it carries on from here.") from None
            time.sleep(failures / 2)


def _fetch(url: str, target: Path, on_progress: OnProgress) -> None:
    metadata = get_hf_file_metadata(url, timeout=_TIMEOUT)
    total, etag = metadata.size or 0, re.sub(r"\W", "", metadata.etag or "")
    # Named by content, so that the halves of two versions are never joined.
    part = target.with_name(f"{target.name}.{etag}.part")
    have = part.stat().st_size if part.exists() else 0
    if (free := shutil.disk_usage(target.parent).free) < total - have:
        lack = f"{size(total - have)} more, and {size(free)} is free"
        raise _failed(f"The model needs {lack} in {target.parent}. Make room, or set CHATBOT_CACHE.")
    if have < total or not total:
        headers = build_hf_headers() | {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
        with get_session().stream("GET", url, headers=headers, timeout=_TIMEOUT, follow_redirects=True) as response:
            if response.is_error:
                response.read()
                hf_raise_for_status(response)
            with part.open("ab" if response.status_code == 206 else "wb") as file:
                for chunk in response.iter_bytes():
                    file.write(chunk)
                    on_progress(file.tell(), total)
    if not _is_intact(part, total, etag):
        part.unlink()
        raise _failed(f"The download of {target.name} arrived damaged and was discarded. Try again.")
    part.rename(target)


def _is_intact(path: Path, total: int, etag: str) -> bool:
    if total and path.stat().st_size != total:
        return False
    if len(etag) != 64:  # Only large files are tagged with their SHA-256.
        return True
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == etag


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.iterdir())


def _failed(message: str) -> ModelError:
    return ModelError("permanent", "Download", message)
