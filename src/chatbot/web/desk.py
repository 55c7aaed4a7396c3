"""Does each session's work, one piece at a time, on a thread that outlives the request which asked for it."""

import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from chatbot import api, background
from chatbot.config import load_settings
from chatbot.conversation import Conversation
from chatbot.errors import Cancelled, ChatbotError, UsageError
from chatbot.events import Event, RunStarted
from chatbot.models import Run
from chatbot.redaction import redact
from chatbot.text import one_line
from chatbot.web.sessions import Entry, Session, Sessions
from chatbot.web.watch import Watch

log = logging.getLogger(__name__)
_SECONDS_TO_STOP = 2


class SessionBusy(UsageError):
    def __init__(self) -> None:
        super().__init__("This conversation is still at work. Wait for it, or stop it.")


@dataclass(frozen=True)
class Work:
    """`kind` says what its run is to the session; with None, nothing new. A turn may take the place of another."""

    kind: Literal["turn", "script"] | None
    title: str
    action: Callable[[api.Chatbot], Run]
    replaces: str | None = None
    typed: Sequence[str] = ()


class Desk:
    """`bot` is for looking things up. Each run gets one of its own, which tells and asks that run's page."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.settings = load_settings(options)
        self.bot = api.Chatbot(**options)
        self.sessions = Sessions(self.settings.home)
        self._options = dict(options)
        self._at_work: dict[str, tuple[Watch, threading.Thread]] = {}
        self._lock = threading.Lock()

    def watch_of(self, session_id: str) -> Watch | None:
        """Its latest work, if that is under way, or failed before it had a run."""
        return found[0] if (found := self._at_work.get(session_id)) else None

    def check_idle(self, session_id: str) -> None:
        if (watch := self.watch_of(session_id)) and not watch.is_over:
            raise SessionBusy

    def start(self, session_id: str, work: Work, runner: str | None, *, has_page: bool) -> "Future[Run]":
        watch = Watch(work.kind or "again", work.title, work.typed, has_page=has_page)

        def listen(event: Event) -> None:
            if isinstance(event, RunStarted) and work.kind:
                self._enter(session_id, work, Entry(run_id=event.run.run_id, kind=work.kind))
            watch(event)

        def act() -> Run:
            try:
                options = self._options | ({"runner": runner} if runner else {})
                with api.connect(listen, watch, watch.cancel, **options) as bot:
                    run = work.action(bot)
            except Exception as error:
                watch.end(problem := _explained(error))
                raise error if isinstance(error, ChatbotError) else ChatbotError(problem) from None
            with self._lock:
                watch.end(None)
                del self._at_work[session_id]
            return run

        with self._lock:
            self.check_idle(session_id)
            outcome, thread = background.start(act)
            self._at_work[session_id] = watch, thread
        return outcome

    def conversation(self, bot: api.Chatbot, session: Session) -> Conversation:
        """From its last turn that is still stored, with the files that it has now."""
        stored = self.runs(session.turns)
        conversation = bot.conversation(stored[-1].run_id if stored else None)
        for name in conversation.files.keys() - set(session.files):
            conversation.detach(name)
        return conversation

    def runs(self, run_ids: Sequence[str]) -> list[Run]:
        """Those that have not been pruned."""
        found = []
        for run_id in run_ids:
            with suppress(UsageError):
                found.append(self.bot.show(run_id))
        return found

    def close(self) -> None:
        """Stops all runs, so that they are stored as interrupted."""
        at_work = list(self._at_work.values())
        for watch, _ in at_work:
            watch.cancel.cancel()
        for _, thread in at_work:
            thread.join(_SECONDS_TO_STOP)

    def _enter(self, session_id: str, work: Work, entry: Entry) -> None:
        named = self.bot.conversation(entry.run_id).files if entry.kind == "turn" else {}
        with self.sessions.changing(session_id) as session:
            for old in (old for old in session.entries if old.run_id == work.replaces):
                old.replaced_by = entry.run_id
            session.entries.append(entry)
            session.title = session.title or one_line(work.title, 80)
            session.files = list(dict.fromkeys([*session.files, *named]))


def _explained(error: Exception) -> str:
    if isinstance(error, Cancelled):
        return "It was stopped before it began."
    if not isinstance(error, ChatbotError):
        log.error("Unexpected error", exc_info=error)
        return one_line(redact(f"Unexpected {type(error).__name__}: {error}. The detail is in chatbot.log."), 1000)
    return redact(str(error))
