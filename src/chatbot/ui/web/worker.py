"""Runs each session's work, one piece at a time, on a thread that outlives the HTTP request."""

import secrets
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from chatbot.api import background
from chatbot.api.chatbot import Chatbot, connect, stored_run, use_reading
from chatbot.api.conversation import Conversation, use_files
from chatbot.checkpoint.archive import Stored
from chatbot.common.config import load_settings
from chatbot.common.errors import Cancelled, ChatbotError, UsageError
from chatbot.common.redaction import redact
from chatbot.common.text import one_line
from chatbot.events import Event, RunStarted
from chatbot.models import Run
from chatbot.models.state import READING_OPTIONS
from chatbot.ui.unexpected import report_unexpected
from chatbot.ui.web.advice import without_flags
from chatbot.ui.web.progress import WorkProgress
from chatbot.ui.web.sessions import Entry, Session, Sessions

T = TypeVar("T")
Kind = Literal["turn", "script", "again", "writing"]
_SECONDS_TO_STOP = 2


class SessionBusy(UsageError):
    def __init__(self) -> None:
        super().__init__("This conversation is still at work. Wait for it, or stop it.")


@dataclass(frozen=True)
class Work(Generic[T]):
    """What a session does. If it makes a new run, that run takes the place of the one that it `replaces`."""

    kind: Kind
    title: str
    action: Callable[[Chatbot], T]
    replaces: str | None = None
    typed: Sequence[str] = ()
    is_anothers: bool = False
    """Whether it goes on with a run that is not the session's, and so reads files as that run did."""


class Worker:
    """Runs the sessions' work. `bot` is for look-ups; each run gets its own Chatbot, connected to its page."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.settings = load_settings(options)
        self.bot = Chatbot(**options)
        self.sessions = Sessions(self.settings.home)
        self._options = dict(options)
        self._at_work: dict[str, tuple[WorkProgress, threading.Thread]] = {}
        self._lock = threading.Lock()
        self.note_change()

    def note_change(self) -> None:
        """Renews `version`, by which an open page finds out that it has to load again."""
        self.version = secrets.token_hex(8)

    def progress_of(self, session_id: str) -> WorkProgress | None:
        found = self._at_work.get(session_id)
        return found[0] if found else None

    def check_idle(self, session_id: str) -> None:
        if session_id in self._at_work:
            raise SessionBusy

    def start(
        self, session_id: str, work: Work[T], runner: str | None = None, *, has_page: bool
    ) -> tuple["Future[str]", "Future[T]"]:
        """Starts the work. Returns futures of the run's id, set once it is stored, and of its outcome."""
        progress = WorkProgress(work.kind, work.title, work.typed, has_page=has_page)
        begun: Future[str] = Future()
        begun.set_running_or_notify_cancel()

        def listen(event: Event) -> None:
            try:
                if isinstance(event, RunStarted):
                    self._enter(session_id, work, event.run)
            finally:
                progress(event)
                if isinstance(event, RunStarted):
                    self.note_change()
                    begun.set_result(event.run.run_id)

        def act() -> T:
            problem = None
            try:
                self.sessions.wait_for_uploads(session_id)
                options = self._options | ({"runner": runner} if runner else {})
                reading = {} if work.is_anothers else self.sessions.get(session_id).reading
                with use_reading(connect(listen, progress, progress.cancel, **options), reading) as bot:
                    return work.action(bot)
            except Exception as error:
                problem = _explained(error)
                raise error if isinstance(error, ChatbotError) else ChatbotError(problem) from None
            finally:
                with self._lock:
                    del self._at_work[session_id]
                    progress.end(problem)
                self.note_change()

        with self._lock:
            self.check_idle(session_id)
            outcome, thread = background.start(act)
            self._at_work[session_id] = progress, thread
        self.note_change()
        return begun, outcome

    def reader(self, session: Session) -> Chatbot:
        """A new Chatbot that reads files as the session does."""
        return use_reading(Chatbot(**self._options), session.reading)

    def reading(self, session: Session) -> dict[str, Any]:
        """Each setting for reading files, as it holds for the session."""
        return load_settings(self._options | session.reading).model_dump(include=set(READING_OPTIONS))

    def files(self, session: Session) -> dict[str, Path]:
        return self.conversation(self.bot, session).files | self.sessions.uploads(session)

    def conversation(self, bot: Chatbot, session: Session) -> Conversation:
        """The session's conversation, continued from its last stored turn, with its current files."""
        latest = next((run for run_id in reversed(session.turns) for run in self.runs([run_id])), None)
        conversation = bot.conversation(latest.run_id if latest else None)
        for name in conversation.files.keys() - set(session.files):
            conversation.detach(name)
        return conversation

    def conversation_at(self, bot: Chatbot, session: Session, run_id: str) -> Conversation:
        """A conversation whose latest turn is that run, with the session's files. Another's run also keeps its own."""
        conversation = bot.conversation(run_id)
        own = {} if session.entry(run_id) else conversation.files
        files = self.files(session)
        # The scripts of a rerun know a new file by the name of the one that it stands for.
        uploads = {path.resolve() for path in self.sessions.uploads(session).values()}
        renamed = {name: path for name, path in conversation.files.items() if path in uploads and name not in files}
        others = {name: path for name, path in files.items() if path.resolve() not in renamed.values()}
        return use_files(conversation, own | others | renamed)

    def stored(self, run_ids: Sequence[str]) -> list[Stored]:
        """The runs with these ids that have not been pruned."""
        found = []
        for run_id in run_ids:
            with suppress(UsageError):
                found.append(stored_run(self.bot, run_id))
        return found

    def runs(self, run_ids: Sequence[str]) -> list[Run]:
        return [head.report(tasks) for head, tasks in self.stored(run_ids)]

    def close(self) -> None:
        """Stops all runs, so that they are stored as interrupted."""
        at_work = list(self._at_work.values())
        for progress, _ in at_work:
            progress.cancel.cancel()
        for _, thread in at_work:
            thread.join(_SECONDS_TO_STOP)

    def _enter(self, session_id: str, work: Work[T], run: Run) -> None:
        """Adds a run that has begun to its session, unless it is an old one that goes on."""
        if work.kind == "writing" or (work.kind == "again" and work.replaces in (None, run.run_id)):
            return
        # A file of the working folder that the question names stays attached. The rest came from the session.
        given = self.bot.conversation(run.run_id).files.items() if work.kind == "turn" else ()
        named = [name for name, path in given if name in work.title and not path.is_relative_to(self.settings.home)]
        with self.sessions.changing(session_id) as session:
            if run.rerun_of and work.kind == "turn" and not work.replaces:
                self._begin_with_rerun(session, run)
            entry = Entry(run_id=run.run_id, kind="turn" if work.kind == "turn" else "script")
            if old := session.entry(work.replaces):
                old.replaced_by, entry.kind = run.run_id, old.kind
            is_in_place = old and old.kind == "turn" and work.kind == "again"
            session.entries.insert(
                session.entries.index(old) + 1 if old and is_in_place else len(session.entries), entry
            )
            session.title = session.title or one_line(work.title or run.title or "", 80)
            session.files = list(dict.fromkeys([*session.files, *named]))

    def _begin_with_rerun(self, session: Session, run: Run) -> None:
        """Later questions read files as the rerun did, and have those of its files that no upload has replaced."""
        head, _ = stored_run(self.bot, run.run_id)
        uploads = {str(path.resolve()) for path in self.sessions.uploads(session).values()}
        session.files += [name for name, path in head.originals.items() if path not in uploads]
        session.reading = head.reading | session.reading
        session.title = session.title or one_line(f"Rerun: {run.question or run.title}", 80)


def _explained(error: Exception) -> str:
    if isinstance(error, Cancelled):
        return "It was stopped."
    return without_flags(redact(str(error))) if isinstance(error, ChatbotError) else report_unexpected(error)
