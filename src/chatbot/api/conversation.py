"""Questions that follow one another."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chatbot.checkpoint.archive import Archive
from chatbot.common.config import Settings
from chatbot.common.errors import UsageError
from chatbot.events import Event, Listener, Notice, RunStarted
from chatbot.models import Run, RunSummary

if TYPE_CHECKING:
    from chatbot.api.engine import Engine
    from chatbot.api.validation import Files


class Conversation:
    """Each question can use the results and files of those before it. `Chatbot.conversation` makes one."""

    def __init__(
        self,
        engine: Callable[[Listener], "Engine"],
        archive: Archive,
        settings: Settings,
        emit: Listener,
        run_id: str | None,
    ) -> None:
        self._engine = engine
        self._archive = archive
        self._settings = settings
        self._emit = emit
        self._run_id = run_id
        self._files = archive.files_of(archive.find(run_id)[0]) if run_id else {}

    @property
    def run_id(self) -> str | None:
        """The id of its latest run."""
        return self._run_id

    @property
    def files(self) -> dict[str, Path]:
        """The files that go with each question, by the names that scripts know them by."""
        return dict(self._files)

    def ask(self, question: str, files: "Files" = (), *, schema: Mapping[str, Any] | str | Path | None = None) -> Run:
        """Asks the next question. Files that are given or named here stay attached."""
        before = self._run_id
        try:
            return self._engine(self._follow).ask(question, files, schema, before, self._present_files())
        finally:
            if self._run_id != before:
                self._files = self._archive.files_of(self._archive.find(self._run_id)[0])

    def attach(self, files: "Files") -> list[str]:
        """Attaches files to the following questions, and returns their names."""
        from chatbot.api.validation import collect_files

        found = collect_files(files, "", self._settings, lambda text: self._emit(Notice(text)), for_model=True)
        self._files |= found
        return list(found)

    def detach(self, name: str) -> None:
        if self._files.pop(name, None) is None:
            raise UsageError(f"{name} is not attached.")

    def edit(self, code: str, task_id: str | None = None) -> Run:
        """Does the latest turn again with this code, by default for its last script.

        Only what depends on that script, or on a file that has changed since, runs again.
        """
        return self._engine(self._follow).edit(self._latest(), task_id, code, self._present_files())

    def reset(self, task_id: str | None = None) -> Run:
        """Undoes all edits of a script, and does the turn again."""
        return self._engine(self._follow).edit(self._latest(), task_id, None, self._present_files())

    def resume(self) -> Run:
        """Continues the latest turn. If its files have changed, a new run takes its place, as with `edit`."""
        return self._engine(self._follow).resume(self._latest(), self._present_files())

    def retry(self, task_id: str | None = None) -> Run:
        """Tries the latest turn's dead tasks again. If its files have changed, a new run takes its place."""
        return self._engine(self._follow).retry(self._latest(), task_id, self._present_files())

    def history(self) -> list[RunSummary]:
        """Its turns, oldest first."""
        return [head.summary() for head in self._archive.conversation(self._run_id)]

    def _present_files(self) -> dict[str, Path]:
        """Its files as they are now. The latest run's copy stands in for one that has been deleted."""
        stored = self._archive.files_of(self._archive.find(self._run_id)[0]) if self._run_id else {}
        return {name: path if path.is_file() else stored.get(name, path) for name, path in self._files.items()}

    def _latest(self) -> str:
        if self._run_id is None:
            raise UsageError("Nothing has been asked yet.")
        return self._run_id

    def _follow(self, event: Event) -> None:
        """Records the latest run's id when it starts, so that an interrupted run counts as a turn too."""
        if isinstance(event, RunStarted):
            self._run_id = event.run.run_id


def answer_again(conversation: Conversation) -> Run:
    """Does the latest turn anew, on its files as they are now read. It is for our own front ends."""
    return conversation._engine(conversation._follow).renew(conversation._latest(), conversation._present_files())


def use_files(conversation: Conversation, files: Mapping[str, Path]) -> Conversation:
    """Gives a conversation exactly these files, under these names. It is for our own front ends."""
    conversation._files = dict(files)
    return conversation
