"""The model files in the cache, and which of them is the default."""

import shutil
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

from chatbot.common import system
from chatbot.common.errors import ModelError, UsageError
from chatbot.common.text import size
from chatbot.events import Listener, Notice, Progress
from chatbot.llm.local import catalog
from chatbot.llm.local.catalog import KnownModel
from chatbot.models.user import Confirm

_PROGRESS_STEP = 4 * 2**20


class _Counter:
    """Reports the bytes of several downloads as the progress of one."""

    def __init__(self, label: str, total: int, emit: Listener) -> None:
        self._label = label
        self._total = total
        self._emit = emit
        self._done = self._shown = 0

    def counted(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self._done += len(chunk)
            if self._total > _PROGRESS_STEP and self._done >= min(self._total, self._shown + _PROGRESS_STEP):
                self._shown = self._done
                self._emit(Progress(self._label, self._done, self._total))
            yield chunk


class Library:
    """Finds model files, and downloads missing ones. Before that it asks `confirm`, or announces it with the `hint`."""

    def __init__(self, cache: Path, emit: Listener, confirm: Confirm | None, hint: str = "") -> None:
        self._folder = cache / "models"
        self._emit = emit
        self._confirm = confirm
        self._hint = hint

    def find(self, wanted: str) -> Path | None:
        """The file of a name, a path, or (if empty) the default. None if it has yet to be fetched."""
        if not wanted:
            marker = self._folder / "default"
            known = catalog.find(marker.read_text().strip()) if marker.exists() else None
        elif (known := catalog.find(wanted)) is None:
            return self._users_own(wanted)
        return self._path(known) if known and self._path(known).exists() else None

    def fetch(self, wanted: str, passes_trial: Callable[[Path], bool]) -> Path:
        try:
            with system.locked(self._folder / ".lock"):
                if path := self.find(wanted):
                    return path
                known = catalog.find(wanted)
                return self._fetch(known) if known else self._fetch_default(passes_trial)
        except OSError as error:
            remedy = "Make room, or set CHATBOT_CACHE."
            raise ModelError("permanent", "Download", f"Cannot write {self._folder}: {error}. {remedy}") from error

    def _fetch_default(self, passes_trial: Callable[[Path], bool]) -> Path:
        from chatbot.llm.local.download import HubRefused

        chosen, rejected = catalog.PREFERRED, self._folder / f"{catalog.PREFERRED.name}.rejected"
        try:
            if not rejected.exists() and not passes_trial(path := self._fetch(chosen)):
                self._emit(Notice(f"{chosen.name} could not write a trial plan on this machine."))
                rejected.touch()  # Or an interrupted second download would fetch this one again.
                path.unlink()
        except HubRefused:
            self._emit(Notice(f"The hub does not offer {chosen.name} here."))
        if not self._path(chosen).exists():
            chosen = catalog.SECOND_CHOICE
            self._fetch(chosen)
        system.write_atomically(self._folder / "default", chosen.name.encode())
        return self._path(chosen)

    def _fetch(self, model: KnownModel) -> Path:
        from chatbot.llm.local.convert import convert
        from chatbot.llm.local.download import Download

        target, workshop = self._path(model), self._folder / f"{model.name}.download"
        if target.exists():
            return target
        what = f"the local model {model.name} ({size(model.download_bytes)}) to {self._folder}"
        if self._confirm and not self._confirm(f"Download {what}?"):
            raise ModelError("permanent", "Download", "There is no model. Allow the download, or see `ask models`.")
        self._emit(Notice(f"Downloading {what}. This happens once.{self._hint}"))
        downloads = [Download(model.repository, name, workshop) for name in model.files]
        counter = _Counter(f"Downloading {model.name}", sum(one.size for one in downloads), self._emit)
        shards = [one for one in downloads if one.path.suffix == ".safetensors"]
        for one in (one for one in downloads if one not in shards):
            deque(counter.counted(one.chunks()), maxlen=0)
        whole = workshop / "converted.gguf" if model.quantization else downloads[0].path
        if model.quantization:
            convert(workshop, (counter.counted(one.chunks()) for one in shards), whole, model.quantization)
        whole.rename(target)
        shutil.rmtree(workshop)
        return target

    def _path(self, model: KnownModel) -> Path:
        return self._folder / f"{model.name}.gguf"

    @staticmethod
    def _users_own(wanted: str) -> Path:
        path = Path(wanted).expanduser().resolve()
        try:
            with path.open("rb") as file:
                if file.read(4) == b"GGUF":
                    return path
        except OSError:
            names = ", ".join(model.name for model in catalog.MODELS)
            raise UsageError(f"There is no local model {wanted!r}. Name a GGUF file, or one of {names}.") from None
        raise UsageError(f"{path} is not a GGUF file, which is what a local model must be.")
