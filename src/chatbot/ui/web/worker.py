"""Runs each session's work, one piece at a time, on a thread that outlives the HTTP request."""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from chatbot.api import background
from chatbot.api.chatbot import Chatbot, connect
from chatbot.api.conversation import Conversation, use_files
from chatbot.common.config import load_settings
from chatbot.common.errors import Cancelled, ChatbotError, UsageError
from chatbot.common.redaction import redact
from chatbot.common.text import one_line
from chatbot.events import Event, RunStarted
from chatbot.models import Run
from chatbot.ui.unexpected import report_unexpected
from chatbot.ui.web.progress import WorkProgress
from chatbot.ui.web.sessions import Entry, Session, Sessions

T = TypeVar("T")
_SECONDS_TO_STOP = 2


class SessionBusy(UsageError):
    def __init__(self) -> None:
        super().__init__("This conversation is still at work. Wait for it, or stop it.")


@dataclass(frozen=True)
class Work(Generic[T]):
    """What a session does. If it makes a new run, that run takes the place of the one that it `replaces`."""

    kind: Literal["turn", "script", "again", "writing"]
    title: str
    action: Callable[[Chatbot], T]
    replaces: str | None = None
    typed: Sequence[str] = ()


class Worker:
    """Runs the sessions' work. `bot` is for look-ups; each run gets its own Chatbot, connected to its page."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.settings = load_settings(options)
        self.bot = Chatbot(**options)
        self.sessions = Sessions(self.settings.home)
        self._options = dict(options)
        self._at_work: dict[str, tuple[WorkProgress, threading.Thread]] = {}
        self._lock = threading.Lock()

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
                    begun.set_result(event.run.run_id)

        def act() -> T:
            problem = None
            try:
                self.sessions.wait_for_uploads(session_id)
                options = self._options | ({"runner": runner} if runner else {})
                with connect(listen, progress, progress.cancel, **options) as bot:
                    return work.action(bot)
            except Exception as error:
                problem = _explained(error)
                raise error if isinstance(error, ChatbotError) else ChatbotError(problem) from None
            finally:
                with self._lock:
                    del self._at_work[session_id]
                    progress.end(problem)

        with self._lock:
            self.check_idle(session_id)
            outcome, thread = background.start(act)
            self._at_work[session_id] = progress, thread
        return begun, outcome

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
        return use_files(conversation, own | self.files(session))

    def runs(self, run_ids: Sequence[str]) -> list[Run]:
        """The runs with these ids that have not been pruned."""
        found = []
        for run_id in run_ids:
            with suppress(UsageError):
                found.append(self.bot.show(run_id))
        return found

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
            entry = Entry(run_id=run.run_id, kind="turn" if work.kind == "turn" else "script")
            if old := session.entry(work.replaces):
                old.replaced_by, entry.kind = run.run_id, old.kind
            is_in_place = old and old.kind == "turn" and work.kind == "again"
            session.entries.insert(
                session.entries.index(old) + 1 if old and is_in_place else len(session.entries), entry
            )
            session.title = session.title or one_line(work.title or run.title or "", 80)
            session.files = list(dict.fromkeys([*session.files, *named]))


def _explained(error: Exception) -> str:
    if isinstance(error, Cancelled):
        return "It was stopped."
    return redact(str(error)) if isinstance(error, ChatbotError) else report_unexpected(error)
