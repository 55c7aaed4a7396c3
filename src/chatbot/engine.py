"""Starts new runs and reopens stored ones."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from chatbot.addresses import hosts_of
from chatbot.archive import Archive, Stored, dead_letters_of, run_folder, script_of
from chatbot.assembly import Assembly
from chatbot.config import load_settings
from chatbot.decomposition.plan_file import load_plan
from chatbot.decomposition.planner import Brief
from chatbot.errors import UsageError
from chatbot.events import Notice, PhaseChanged, RunEnded
from chatbot.graph import TaskGraph, in_order
from chatbot.intake import Files, checked_question, checked_schema, collect_files
from chatbot.ledger import Ledger
from chatbot.llm.base import Reply, Request
from chatbot.memory import paths_of
from chatbot.models import Plan, Run, Task
from chatbot.readers.base import Overrides
from chatbot.readers.shelf import Shelf
from chatbot.state import RunHead, TaskState
from chatbot.text import find_urls
from chatbot.tools.python.drafting import draft

_KEPT_FOR_RESUMING = {
    *("model", "workers", "io_workers", "runner", "timeout", "retries", "replans", "out", "approve"),
    *("effort", "max_steps"),
    *("date_order", "decimal", "encoding", "header_row"),
    *("max_tasks", "max_calls", "max_tokens", "max_seconds", "max_cost"),
}


class Engine:
    """Serves one call. `options` are the settings that the caller gave outright."""

    def __init__(self, assembly: Assembly, options: Mapping[str, Any]) -> None:
        self._assembly = assembly
        self._options = options
        self._settings, self._store, self._emit = assembly.settings, assembly.store, assembly.emit

    def ask(
        self,
        question: str,
        files: Files,
        schema: object = None,
        follows: str | None = None,
        carried: Mapping[str, Path] | None = None,
    ) -> Run:
        """`carried` are the files of the conversation so far."""
        question = checked_question(question)
        # A name in the question means the file that is attached under it, if there is one.
        attached = {**self._collect((), question, for_model=True), **(carried or {})}
        attached |= self._collect(files, "", for_model=True)
        return self._start(self._head(question, attached, question, schema, follows), attached, [])

    def run(self, source: Plan | Mapping[str, Any] | str | Path, files: Files, schema: object = None) -> Run:
        plan = load_plan(source, self._assembly.tools)
        if schema is not None and not plan.question:
            raise UsageError("A schema is for the answer, and a plan without a question has none.")
        written = "\n".join([plan.question or "", *(task.input for task in plan.tasks)])
        attached = self._collect(files, written, for_model=False)
        # The addresses in a list that the user wrote are theirs as well.
        sources = {task.for_each for task in plan.tasks if task.tool == "scrape"}
        written += "".join(f"\n{task.code or ''}" for task in plan.tasks if task.id in sources)
        head = self._head(plan.question and checked_question(plan.question), attached, written, schema, None)
        head.origin, head.plan_complete = "file", True
        return self._start(head, attached, plan.tasks)

    def plan(self, question: str, files: Files) -> Plan:
        question = checked_question(question)
        shelf = Shelf(self._collect(files, question, for_model=True), Overrides.of(self._settings))
        with closing(self._assembly.learner("")) as learner:
            brief = Brief(question, shelf, lessons=learner.for_planning(question))
        tasks: list[Task] = []
        self._emit(PhaseChanged("planning"))
        self._assembly.planner().plan(brief, tasks.append)
        return Plan(question=question, tasks=tasks)

    def write(self, goal: str, files: Files, *, for_ray: bool) -> str:
        goal = checked_question(goal)
        shelf = Shelf(self._collect(files, goal, for_model=True), Overrides.of(self._settings))
        llm = self._assembly.model()

        def complete(request: Request) -> Reply:
            return self._assembly.retrying(lambda: llm.complete(request, lambda text: self._assembly.cancel.check()))

        return draft(goal, shelf, llm.traits, complete, for_ray=for_ray)

    def resume(self, run_id: str) -> Run:
        with self._claimed(run_id) as (head, tasks):
            if head.resumable:
                return self._continue(head, tasks, [])
            ledger = Ledger(head, tasks, self._store)
            self._restore_files(self._as_started(head), ledger)
            ledger.commit()
            self._emit(RunEnded(run := ledger.report(), None))
            return run

    def retry(self, run_id: str, task_id: str | None) -> Run:
        with self._claimed(run_id) as (head, tasks):
            return self._continue(head, tasks, dead_letters_of(head, tasks, task_id))

    def drop(self, run_id: str, task_id: str | None) -> Run:
        with self._claimed(run_id) as (head, tasks):
            ledger = Ledger(head, tasks, self._store)
            for task in dead_letters_of(head, tasks, task_id):
                ledger.drop(task)
            ledger.commit()
            return ledger.report()

    def edit(self, run_id: str, task_id: str | None, code: str | None) -> Run:
        """Runs a copy of a run in which a script is the user's; with no code, the script as it was before any edit."""
        with self._claimed(run_id) as (old, tasks):
            copies = _edited([task for task in tasks if not task.item], script_of(old, tasks, task_id), code, run_id)
            reused = {task.id for task in copies if task.reused_from}
            copies += [task for task in tasks if task.item and task.item.of in reused]
            self._store.restore_files(run_id, folder := run_folder(self._settings.home, run_id))
        fresh = {"run_id": secrets.token_hex(4), "started_at": datetime.now(UTC), "seconds": 0.0}
        # The plan is now the user's, and so is never changed.
        head = old.model_copy(update=fresh | {"replans": self._settings.replans, "plan_complete": True}, deep=True)
        assembly = self._as_started(head)
        with (
            self._store.claim(head.run_id),
            assembly.place(_unfinished_tools(copies)) as place,
            assembly.conductor(head, [], assembly.model(), place) as conductor,
        ):
            kept = [*(f"inputs/{name}" for name in head.attachments), *paths_of(copies)]
            (workspace := assembly.workspace(head)).link(folder, kept)
            self._store.keep_files(head.run_id, workspace.folder, kept)
            for task in copies:
                conductor.ledger.adopt(task)
            return conductor.conduct()

    def _head(
        self, question: str | None, files: Mapping[str, Path], written: str, schema: object, follows: str | None
    ) -> RunHead:
        earlier = stored[0] if follows and (stored := self._store.load(follows)) else None
        urls = list(dict.fromkeys([*(earlier.named_urls if earlier else []), *find_urls(written)]))
        return RunHead(
            run_id=secrets.token_hex(4),
            question=question,
            started_at=datetime.now(UTC),
            origin="model",
            follows=earlier.run_id if earlier else None,
            turn=earlier.turn + 1 if earlier else 1,
            answer_schema=checked_schema(schema),
            attachments=list(files),
            originals={name: str(path) for name, path in files.items()},
            named_hosts=hosts_of([*urls, self._settings.searxng_url or ""]),
            named_urls=urls,
            working_folder=str(Path.cwd()),
            options=self._kept_options(),
        )

    def _start(self, head: RunHead, files: Mapping[str, Path], tasks: list[Task]) -> Run:
        model, workspace = self._assembly.model(), self._assembly.workspace(head)
        earlier = run_folder(self._settings.home, head.follows) if head.follows else None
        with self._assembly.place({task.tool for task in tasks}) as place, self._store.claim(head.run_id):
            self._store.keep_files(head.run_id, workspace.folder, workspace.attach(files, earlier))
            with self._assembly.conductor(head, [], model, place) as conductor:
                for task in tasks:
                    conductor.ledger.put(task)
                return conductor.conduct()

    def _collect(self, files: Files, words: str, *, for_model: bool) -> dict[str, Path]:
        return collect_files(files, words, self._settings, lambda text: self._emit(Notice(text)), for_model=for_model)

    def _continue(self, head: RunHead, tasks: list[TaskState], revived: list[TaskState]) -> Run:
        assembly = self._as_started(head)
        if lacking := _unfinished_tools(tasks) - set(assembly.tools):
            raise UsageError(
                f"Run {head.run_id} needs the tool {min(lacking)}. Add it, or its MCP server, and try again."
            )
        head.options |= self._kept_options()
        if not Path(head.working_folder).is_dir():
            head.working_folder = str(Path.cwd())
        with (
            assembly.place(_unfinished_tools(tasks)) as place,
            assembly.conductor(head, tasks, assembly.model(), place) as conductor,
        ):
            self._restore_files(assembly, conductor.ledger)
            for task in revived:
                conductor.ledger.revive(task)
            return conductor.conduct()

    def _as_started(self, head: RunHead) -> Assembly:
        """With the options that the run was started with, except where new ones are given."""
        kept = {name: value for name, value in head.options.items() if name in _KEPT_FOR_RESUMING}
        return replace(self._assembly, settings=load_settings(kept | dict(self._options)))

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


def _unfinished_tools(tasks: list[TaskState]) -> set[str]:
    return {task.tool for task in tasks if task.status != "succeeded"}


def _edited(tasks: list[TaskState], target: TaskState, code: str | None, run_id: str) -> list[TaskState]:
    """Only the edited task, and what depends on it, is pending again. Those keep the code that they had."""
    if code is None and target.unedited_code is None:
        raise UsageError(f"The script of task {target.id} has not been edited.")
    stale = {target.id, *TaskGraph((task.id, task.needs) for task in tasks).descendants(target.id)}
    by_id, copies = {task.id: task for task in tasks}, []
    for planned in in_order([Task(id=task.id, tool=task.tool, needs=task.needs) for task in tasks]):
        task = by_id[planned.id]
        if task.checks and task.id != target.id and (task.checks in stale or task.status != "succeeded"):
            continue
        if task.id not in stale and task.status == "succeeded":
            copies.append(task.model_copy(update={"reused_from": task.reused_from or run_id}))
            continue
        copies.append(copy := task.anew())
        if task.id == target.id:
            before = task.unedited_code or task.final_code
            copy.final_code, copy.unedited_code = (before, None) if code is None else (code, before)
    return copies
