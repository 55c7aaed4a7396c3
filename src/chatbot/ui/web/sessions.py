"""A conversation in the browser, as it is stored: `sessions/ID/session.json`, with its uploads in `files/`.

The runs themselves are in the same store as the terminal's. A new field needs a default.
"""

import re
import shutil
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Annotated, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError

from chatbot.common import system, temporary
from chatbot.common.errors import StoreError, StoreTooNew, UsageError
from chatbot.common.text import printable

T = TypeVar("T")
FORMAT = 1
SESSION_ID = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"
SessionId = Annotated[str, Field(pattern=SESSION_ID)]
_LONGEST_NAME = 200


class Entry(BaseModel):
    """A run of the session. A turn is part of the conversation; a script from the editor is not."""

    run_id: str
    kind: Literal["turn", "script"]
    replaced_by: str | None = None


class Generated(BaseModel):
    at: datetime
    prompt: str
    code: str


class Session(BaseModel):
    """A stored session. `files` names its uploads, and the files that its turns were given in other ways."""

    format: int = FORMAT
    session_id: str
    title: str = ""
    changed_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    entries: list[Entry] = Field(default_factory=list)
    generated: list[Generated] = Field(default_factory=list)
    files: list[str] = Field(default_factory=list)
    reading: dict[str, str | int | None] = Field(default_factory=dict)
    """The settings for reading files that were chosen for it, which overrule the server's."""

    @property
    def turns(self) -> list[str]:
        return [entry.run_id for entry in self.entries if entry.kind == "turn" and not entry.replaced_by]

    def entry(self, run_id: str | None) -> Entry | None:
        return next((entry for entry in self.entries if entry.run_id == run_id), None)


class Sessions:
    """The stored sessions. A session is created when something is first stored in it."""

    def __init__(self, home: Path) -> None:
        self._root = home / "sessions"
        self._lock = threading.RLock()
        self._arriving: Counter[str] = Counter()
        self._arrived = threading.Condition()

    def get(self, session_id: str) -> Session:
        try:
            path = self._record(session_id)
            session = Session.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return Session(session_id=session_id)
        except (OSError, ValidationError) as error:
            raise StoreError(f"Cannot read {path}. It was left as it is.") from error
        if session.format > FORMAT:
            raise StoreTooNew(path, session.format, FORMAT)
        return session

    def all(self) -> list[Session]:
        """All sessions, the latest first."""
        found = []
        for path in self._root.glob("*/session.json"):
            with suppress(StoreError):
                found.append(self.get(path.parent.name))
        return sorted(found, key=lambda session: session.changed_at, reverse=True)

    @contextmanager
    def changing(self, session_id: str) -> Iterator[Session]:
        with self._lock, self._explained():
            session = self.get(session_id)
            yield session
            session.changed_at = datetime.now(UTC)
            system.write_atomically(self._record(session_id), session.model_dump_json().encode(), 0o600)

    def uploads(self, session: Session) -> dict[str, Path]:
        folder = self._root / session.session_id / "files"
        return {name: folder / name for name in session.files if (folder / name).is_file()}

    def upload(self, session_id: str, name: str, content: IO[bytes], check: Callable[[Path], T]) -> tuple[str, T]:
        """Stores an upload. Returns its stored name and the result of `check`; if `check` raises, nothing changes."""
        name, folder = plain_name(name), self._root / session_id
        with self._receiving(session_id), self._explained(), temporary.folder(self._root, ".upload-") as scratch:
            path = Path(scratch, name)
            with path.open("wb") as file:
                shutil.copyfileobj(content, file)
            try:
                checked = check(path)
            except UsageError as error:
                raise UsageError(str(error).replace(str(path), name)) from error
            with self.changing(session_id) as session:
                (folder / "files").mkdir(parents=True, exist_ok=True)
                path.replace(folder / "files" / name)
                session.files = list(dict.fromkeys([*session.files, name]))
        return name, checked

    def wait_for_uploads(self, session_id: str) -> None:
        """Waits until the uploads that are being read are stored or refused, whichever tab or program sent them."""
        with self._arrived:
            self._arrived.wait_for(lambda: not self._arriving[session_id])

    @contextmanager
    def _receiving(self, session_id: str) -> Iterator[None]:
        with self._arrived:
            self._arriving[session_id] += 1
        try:
            yield
        finally:
            with self._arrived:
                self._arriving -= Counter([session_id])
                self._arrived.notify_all()

    def remove(self, session_id: str, name: str | None) -> list[str]:
        """Removes one file, or all of them. Past runs keep their own copies."""
        with self.changing(session_id) as session:
            if name is not None and name not in session.files:
                raise UsageError(f"{name} is not attached.")
            removed = [other for other in session.files if name in (None, other)]
            for upload, path in self.uploads(session).items():
                if upload in removed:
                    path.unlink()
            session.files = [other for other in session.files if other not in removed]
        return removed

    def delete(self, session_id: str) -> None:
        with self._lock:
            shutil.rmtree(self._root / session_id, ignore_errors=True)

    def _record(self, session_id: str) -> Path:
        return self._root / session_id / "session.json"

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            self._root.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._root.mkdir(exist_ok=True, mode=0o700)
            yield
        except OSError as error:
            raise StoreError(f"Cannot write to {self._root}: {error.strerror}.") from error


def plain_name(name: str) -> str:
    """A file name without any folder, wildcard or leading dot."""
    name = re.sub(r"[*?\[\]\s]", lambda sign: " " if sign[0].isspace() else "_", printable(name))
    name = re.split(r"[/\\]", name)[-1].strip().lstrip(". ")
    if not name or len(name.encode()) > _LONGEST_NAME:
        raise UsageError(f"A file needs a name, of {_LONGEST_NAME} bytes at most.")
    return name
