"""Starts new runs and reopens stored ones."""

import itertools
import secrets
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from chatbot import attachments
from chatbot.addresses import hosts_of
from chatbot.archive import Archive, Stored, dead_letters_of
from chatbot.assembly import Assembly
from chatbot.checkpoint.base import CheckpointStore
from chatbot.config import Settings, load_settings
from chatbot.decomposition.plan_file import load_plan
from chatbot.decomposition.planner import Brief
from chatbot.errors import UsageError
from chatbot.events import Confirm, Listener, Notice, PhaseChanged, RunEnded
from chatbot.ledger import Ledger
from chatbot.models import Plan, Run, Task
from chatbot.readers.base import Overrides
from chatbot.readers.files import format_of, read_file
from chatbot.readers.shelf import MOST_DESCRIBED, Shelf
from chatbot.state import RunHead, TaskState
from chatbot.text import find_urls, well_formed
from chatbot.tools.toolbox import TOOLS

_LONGEST_QUESTION = 50_000
_KEPT_FOR_RESUMING = {
    *("model", "workers", "timeout", "retries", "replans", "out"),
    *("date_order", "decimal", "encoding", "header_row"),
    *("max_tasks", "max_calls", "max_tokens", "max_seconds", "max_cost"),
}


class Engine:
    """`options` are the settings that the caller gave outright."""

    def __init__(
        self,
        settings: Settings,
        options: Mapping[str, Any],
        store: CheckpointStore,
        emit: Listener,
        confirm: Confirm | None,
    ) -> None:
        self._settings = settings
        self._options = options
        self._store = store
        self._emit = emit
        self._confirm = confirm
        self._assembly = Assembly(settings, store, emit, confirm)

    def ask(self, question: str, files: list[str | Path]) -> Run:
        return self._start(_checked(question), None, files)

    def run(self, source: Plan | Mapping[str, Any] | str | Path, files: list[str | Path]) -> Run:
        plan = load_plan(source, TOOLS)
        return self._start(plan.question and _checked(plan.question), plan.tasks, files)

    def plan(self, question: str, files: list[str | Path]) -> Plan:
        question = _checked(question)
        with closing(self._assembly.learner("")) as learner:
            lessons = learner.for_planning(question)
        attached = self._collect(files, question, for_model=True)
        brief = Brief(question, Shelf(attached, Overrides.of(self._settings)), lessons=lessons)
        tasks: list[Task] = []
        self._emit(PhaseChanged("planning"))
        self._assembly.planner().plan(brief, tasks.append)
        return Plan(question=question, tasks=tasks)

    def resume(self, run_id: str) -> Run:
        with self._claimed(run_id) as (head, tasks):
            if head.resumable:
                return self._continue(head, tasks, [])
            ledger = Ledger(head, tasks, self._store, lambda event: None)
            self._restore_files(self._as_started(head), ledger)
            ledger.commit()
            self._emit(RunEnded(run := ledger.report(), None))
            return run

    def retry(self, run_id: str, task_id: str | None) -> Run:
        with self._claimed(run_id) as (head, tasks):
            return self._continue(head, tasks, dead_letters_of(head, tasks, task_id))

    def drop(self, run_id: str, task_id: str | None) -> Run:
        with self._claimed(run_id) as (head, tasks):
            ledger = Ledger(head, tasks, self._store, lambda event: None)
            for task in dead_letters_of(head, tasks, task_id):
                ledger.drop(task)
            ledger.commit()
            return ledger.report()

    def _start(self, question: str | None, tasks: list[Task] | None, paths: list[str | Path]) -> Run:
        written = "\n".join([question or "", *(task.input for task in tasks or [])])
        files = self._collect(paths, written, for_model=tasks is None)
        model = self._assembly.model()
        head = RunHead(
            run_id=secrets.token_hex(4),
            question=question,
            started_at=datetime.now(UTC),
            origin="model" if tasks is None else "file",
            plan_complete=tasks is not None,
            attachments=list(files),
            named_hosts=hosts_of([*find_urls(written), self._settings.searxng_url or ""]),
            named_urls=find_urls(written),
            working_folder=str(Path.cwd()),
            options=self._kept_options(),
        )
        with self._store.claim(head.run_id), self._assembly.conductor(head, [], model) as conductor:
            workspace = self._assembly.workspace(head)
            self._store.keep_files(head.run_id, workspace.folder, workspace.attach(files))
            for task in tasks or []:
                conductor.ledger.put(task)
            return conductor.conduct()

    def _collect(self, paths: list[str | Path], words: str, *, for_model: bool) -> dict[str, Path]:
        """A user's own plan or script may know what to do with a file that we cannot read."""
        looked_into = itertools.count()  # Of many files, the rest show their faults when they are used.

        def check(path: Path) -> None:
            if format_of(path) == "binary" and for_model:
                raise UsageError(f"{path} is binary, and of no format that ask knows. `ask run SCRIPT.py` can take it.")
            if for_model and next(looked_into) < MOST_DESCRIBED:
                read_file(path, Overrides.of(self._settings))

        return attachments.collect(paths, words, Path.cwd(), check, lambda text: self._emit(Notice(text)))

    def _continue(self, head: RunHead, tasks: list[TaskState], revived: list[TaskState]) -> Run:
        assembly = self._as_started(head)
        head.options |= self._kept_options()
        if not Path(head.working_folder).is_dir():
            head.working_folder = str(Path.cwd())
        with assembly.conductor(head, tasks, assembly.model()) as conductor:
            self._restore_files(assembly, conductor.ledger)
            for task in revived:
                conductor.ledger.revive(task)
            return conductor.conduct()

    def _as_started(self, head: RunHead) -> Assembly:
        """With the options that the run was started with, except where new ones are given."""
        kept = {name: value for name, value in head.options.items() if name in _KEPT_FOR_RESUMING}
        return Assembly(load_settings(kept | dict(self._options)), self._store, self._emit, self._confirm)

    def _kept_options(self) -> dict[str, Any]:
        return self._settings.model_dump(mode="json", include=_KEPT_FOR_RESUMING & self._options.keys())

    def _restore_files(self, assembly: Assembly, ledger: Ledger) -> None:
        workspace = assembly.workspace(ledger.head)
        workspace.clear_litter()
        self._store.restore_files(ledger.head.run_id, workspace.folder)
        for task in ledger.with_status("succeeded"):
            if task.files and not all(Path(path).exists() for path in task.artifacts):
                ledger.set_artifacts(task, workspace.publish(task.files))

    @contextmanager
    def _claimed(self, run_id: str) -> Iterator[Stored]:
        with self._store.claim(run_id):
            yield Archive(self._store, self._settings.home).find(run_id)  # Read under the claim, so it is current.


def _checked(question: str) -> str:
    if not (question := well_formed(question).strip()):
        raise UsageError('The question is empty. Ask something, as in: ask "What is 15% of 240?"')
    if len(question) > _LONGEST_QUESTION:
        raise UsageError(f"The question has more than {_LONGEST_QUESTION:,} characters. Attach its data with --file.")
    return question
