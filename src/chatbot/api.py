"""The one way in, for the terminal and for programs alike."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from chatbot.archive import Archive, open_store
from chatbot.config import load_settings
from chatbot.events import Confirm, Listener, guarded
from chatbot.learning.corrections import CorrectionLog
from chatbot.learning.lessons import Lessons
from chatbot.learning.schema import open_database
from chatbot.models import CorrectionReport, DeadLetter, Lesson, Plan, Preview, Run, RunSummary

if TYPE_CHECKING:
    from chatbot.engine import Engine

Files = Iterable[str | Path]


class Chatbot:
    """Answers questions and runs plans.

    Each keyword is a setting, named like its variable in `.env.example` without the prefix (`model`, `workers`,
    `api_key`), or like its option (`yes`, `out`, `allow_network`). Bad input raises `UsageError`. A run that fails is
    returned, with its `status` and `error`. Ctrl-C stores the run and raises `KeyboardInterrupt`.
    """

    def __init__(self, **settings: Any) -> None:
        self._options = {name: value for name, value in settings.items() if value is not None}
        self._settings = load_settings(self._options)
        self._store = open_store(self._settings)
        self._archive = Archive(self._store, self._settings.home)
        self._learning = open_database(self._settings.home)
        self._emit = guarded(None)
        self._confirm: Confirm | None = None

    def ask(self, question: str, files: Files = ()) -> Run:
        """Plans the question, runs the plan, and answers."""
        return self._engine().ask(question, _listed(files))

    def plan(self, question: str, files: Files = ()) -> Plan:
        """Plans the question, and runs nothing."""
        return self._engine().plan(question, _listed(files))

    def run(self, plan: Plan | Mapping[str, Any] | str | Path, files: Files = ()) -> Run:
        """Runs a plan, given as an object, as its JSON form, or as the path of a plan or a Python script."""
        return self._engine().run(plan, _listed(files))

    def resume(self, run_id: str | None = None) -> Run:
        """Continues a run; by default the latest unfinished one."""
        return self._engine().resume(self._id(run_id) if run_id else self._archive.latest_unfinished())

    def preview(self, file: str | Path, sheet: str | None = None) -> Preview:
        """How a file is read."""
        from chatbot.readers.base import Overrides
        from chatbot.readers.preview import preview

        return preview(Path(file).expanduser(), sheet, Overrides.of(self._settings))

    def show(self, run_id: str | None = None) -> Run:
        """A stored run; by default the latest."""
        head, tasks = self._archive.find(run_id)
        return self._archive.as_it_stands(head).report(tasks)

    def history(self, limit: int | None = None) -> list[RunSummary]:
        """Stored runs, newest first."""
        return self._archive.history(limit)

    def dead_letters(self) -> list[DeadLetter]:
        """The tasks that have used their attempts, in all runs."""
        return self._archive.dead_letters()

    def retry(self, run_id: str, task_id: str | None = None) -> Run:
        """Gives a run's dead tasks, or one of them, new attempts, and completes the run."""
        return self._engine().retry(self._id(run_id), task_id)

    def drop(self, run_id: str, task_id: str | None = None) -> Run:
        """Takes a run's dead tasks, or one of them, off the dead-letter queue. Their history stays."""
        return self._engine().drop(self._id(run_id), task_id)

    def lessons(self) -> list[Lesson]:
        """What was learned from failures, the most trusted first."""
        return Lessons(self._learning).all()

    def forget(self, lesson_ids: Iterable[int] | None) -> list[Lesson]:
        """Deletes these lessons, or with None all of them."""
        return Lessons(self._learning).forget(lesson_ids)

    def corrections(self, limit: int = 50) -> CorrectionReport:
        """Totals of what was healed, the recurring errors, and the latest events."""
        return CorrectionLog(self._learning).report(limit)

    def prune(self, days: float = 30, *, unfinished: bool = False) -> list[RunSummary]:
        """Deletes runs older than this, with their files. Only `unfinished` lets go of those with work left."""
        pruned = self._archive.prune(days, unfinished)
        if pruned and self._learning.path.exists():
            CorrectionLog(self._learning).delete(run.run_id for run in pruned)
        return pruned

    def close(self) -> None:
        self._store.close()
        self._learning.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _id(self, run_id: str) -> str:
        return self._archive.find(run_id)[0].run_id

    def _engine(self) -> "Engine":
        from chatbot.engine import Engine  # Late, so that reading the history stays quick.

        return Engine(self._settings, self._options, self._store, self._emit, self._confirm)


def connect(listener: Listener, confirm: Confirm | None, **settings: Any) -> Chatbot:
    """A Chatbot for one of our own front ends, which draws its events and can put questions to the user."""
    bot = Chatbot(**settings)
    bot._emit, bot._confirm = guarded(listener), confirm
    return bot


def _listed(files: Files) -> list[str | Path]:
    return [files] if isinstance(files, str | Path) else list(files)
