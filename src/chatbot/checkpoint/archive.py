"""Looks things up in stored runs, and prunes them. Nothing here runs a task."""

import itertools
import os
import shutil
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from chatbot.checkpoint.base import CheckpointStore, RunBusy
from chatbot.common.config import Settings
from chatbot.common.errors import UsageError, lacking_extra
from chatbot.common.text import as_text
from chatbot.models import DeadLetter, RunSummary
from chatbot.models.state import RunHead, TaskState

Stored = tuple[RunHead, list[TaskState]]


class NoSuchRun(UsageError):
    """The run was never stored, or has been pruned."""


def open_store(settings: Settings) -> CheckpointStore:
    if settings.store is None:
        from chatbot.checkpoint.sqlite import SqliteStore

        return SqliteStore(settings.home)
    try:
        from chatbot.checkpoint.redis import RedisStore
    except ModuleNotFoundError as error:
        raise UsageError(lacking_extra("CHATBOT_STORE", "redis")) from error
    return RedisStore(settings.store)


def run_folder(home: Path, run_id: str) -> Path:
    return home / "runs" / run_id


def has_the_same_settings(head: RunHead) -> bool:
    """Whether a run would get the model here that it gets in its own folder. If not, it goes on only when named."""
    folders = {Path(head.working_folder), Path.cwd()}
    return len(folders) == 1 or not any(os.path.lexists(folder / ".env") for folder in folders)


class Archive:
    def __init__(self, store: CheckpointStore, home: Path) -> None:
        self._store = store
        self._home = home

    def find(self, run_id: str | None) -> Stored:
        """The run with this id, this name or this start of an id; by default the latest."""
        if run_id and (stored := self._store.load(run_id)):
            return stored
        named = (head.run_id for head in self._store.heads() if head.name == run_id) if run_id else iter(())
        latest = next(named, None)
        if latest and (stored := self._store.load(latest)):
            return stored
        matches = (head.run_id for head in self._store.heads() if head.run_id.startswith(run_id or ""))
        found = list(itertools.islice(matches, 2 if run_id else 1))
        if len(found) > 1:
            raise UsageError(f"More than one run starts with {run_id!r}; give more of its id.")
        if not found or (stored := self._store.load(found[0])) is None:
            raise NoSuchRun(f"There is no run {run_id!r}; see `ask history`." if run_id else "There are no runs yet.")
        return stored

    def name(self, run_id: str | None, name: str) -> RunSummary:
        run_id = self.find(run_id)[0].run_id
        with self._store.claim(run_id):
            head = self.find(run_id)[0]
            head.name = name
            self._store.save(head, [])
        return head.summary()

    def latest_rerun(self, run_id: str) -> Stored | None:
        reruns = (head.run_id for head in self._store.heads() if head.rerun_of == run_id and not head.resumable)
        latest = next(reruns, None)
        return self._store.load(latest) if latest else None

    def latest_in(self, folder: Path) -> str | None:
        """The id of the last run that was started in this working folder."""
        return next((head.run_id for head in self._store.heads() if head.working_folder == str(folder)), None)

    def latest_unfinished(self) -> str:
        busy, elsewhere = None, ""
        for head in (head for head in self._store.heads() if head.resumable):
            if not has_the_same_settings(head):
                elsewhere = elsewhere or f" Run {head.run_id} is unfinished in {head.working_folder}."
            elif self._store.is_claimed(head.run_id):
                busy = busy or RunBusy(head.run_id)
            else:
                return head.run_id
        raise busy or UsageError(f"There is no unfinished run to resume{' here' * bool(elsewhere)}.{elsewhere}")

    def conversation(self, run_id: str | None) -> list[RunHead]:
        """The stored turns of a conversation, oldest first, up to this run."""
        heads: list[RunHead] = []
        while run_id and (stored := self._store.load(run_id)):
            heads.insert(0, self.with_current_status(stored[0]))
            run_id = stored[0].follows
        return heads

    def files_of(self, head: RunHead) -> dict[str, Path]:
        """A run's attached files: the user's originals if they still exist, and otherwise our copies."""
        folder = run_folder(self._home, head.run_id)
        self._store.restore_files(head.run_id, folder)
        places = {name: (Path(head.originals.get(name, "")), folder / "inputs" / name) for name in head.attachments}
        return {name: path for name, both in places.items() if (path := next(filter(Path.is_file, both), None))}

    def copies_of(self, head: RunHead) -> dict[str, Path]:
        """A run's attached files as it read them."""
        folder = run_folder(self._home, head.run_id)
        self._store.restore_files(head.run_id, folder)
        return {name: folder / "inputs" / name for name in head.attachments if (folder / "inputs" / name).is_file()}

    def with_current_status(self, head: RunHead) -> RunHead:
        """The head with its real status: a run stored as running, but claimed by no process, was interrupted."""
        if head.status == "running" and not self._store.is_claimed(head.run_id):
            head.status = "interrupted"
        return head

    def history(self, limit: int | None, search: str = "") -> list[RunSummary]:
        found = (head for head in self._store.heads() if not search or _mentions(head, search))
        return [self.with_current_status(head).summary() for head in itertools.islice(found, limit)]

    def dead_letters(self) -> list[DeadLetter]:
        from chatbot.models.graph import TaskGraph

        letters = []
        for head, tasks in filter(None, map(self._store.load, self._store.runs_with_dead_letters())):
            planned = {task.id: task for task in tasks if not task.item}
            graph = TaskGraph((task.id, task.needs) for task in planned.values())
            # If all of a task's items are dead, only the task is listed.
            for task in (t for t in tasks if t.is_dead_letter and not (t.item and planned[t.item.of].is_dead_letter)):
                below = set() if task.item else graph.descendants(task.id)
                letters.append(
                    DeadLetter(
                        run_id=head.run_id,
                        task_id=task.id,
                        tool=task.tool,
                        input=task.input,
                        error=task.error,
                        error_history=task.report().error_history,
                        blocks=[other for other in planned if other in below],
                        item=task.item.value if task.item else None,
                    )
                )
        return letters

    def prune(self, days: float, unfinished: bool) -> list[RunSummary]:
        limit = datetime.now(UTC) - timedelta(days=days)
        spared = set() if unfinished else set(self._store.runs_with_dead_letters())
        named = {head.name: head.run_id for head in reversed(list(self._store.heads())) if head.name}
        spared |= {turn.run_id for run_id in named.values() for turn in self.conversation(run_id)}
        pruned = []
        for head in list(self._store.heads()):
            if head.started_at < limit and head.run_id not in spared and (unfinished or not head.resumable):
                with suppress(RunBusy), self._store.claim(head.run_id):
                    shutil.rmtree(run_folder(self._home, head.run_id), ignore_errors=True)
                    self._store.delete(head.run_id)
                    pruned.append(head.summary())
        from chatbot.data import copies

        copies.delete_unused(self._home)
        return pruned


def _mentions(head: RunHead, search: str) -> bool:
    """Whether each word of a search is in what a person may remember of a run."""
    files = [*head.attachments, *(Path(path).name for path in head.originals.values())]
    parts = [head.run_id, head.name, head.title, head.question, head.answer, *files]
    text = "\n".join(as_text(part) for part in parts if part is not None).casefold()
    return all(word in text for word in search.casefold().split())


def dead_letters_of(head: RunHead, tasks: list[TaskState], task_id: str | None) -> list[TaskState]:
    """The dead letters that `task_id` selects: that task or item, that task's items, or with None all of them."""
    if task_id is None:
        if chosen := [task for task in tasks if task.is_dead_letter]:
            return chosen
        raise UsageError(f"Run {head.run_id} has no dead letters.")
    task = next((task for task in tasks if task.id == task_id), None)
    if task is None:
        raise UsageError(f"Run {head.run_id} has no task {task_id!r}.")
    items = [other for other in tasks if other.item and other.item.of == task_id and other.is_dead_letter]
    if items and task.status != "dead":
        return items
    if task.status != "dead":
        raise UsageError(f"Task {task_id!r} is not a dead letter: its status is {task.status}.")
    return [task]
