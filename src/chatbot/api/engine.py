"""Starts new runs, and reopens stored ones."""

import functools
import secrets
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from chatbot.agent.policies import policy_for
from chatbot.api import editing, rounds
from chatbot.api.builder import RunBuilder
from chatbot.api.editing import script_of
from chatbot.api.lineage import trace
from chatbot.api.rerun import RerunFiles, absolute, is_folder_or_glob, tasks_to_rerun
from chatbot.api.validation import Files, as_list, checked_instructions, checked_question, checked_schema, collect_files
from chatbot.checkpoint.archive import Archive, Stored, dead_letters_of, has_the_same_settings, run_folder
from chatbot.common.addresses import hosts_of
from chatbot.common.config import load_settings
from chatbot.common.errors import ChatbotError, UsageError
from chatbot.common.text import find_urls, one_line
from chatbot.data.definitions import Definitions
from chatbot.data.drift import outlines_of
from chatbot.data.file_set import FileSet
from chatbot.data.readers.base import Overrides
from chatbot.data.versions import differing_files
from chatbot.data.workspace import paths_of
from chatbot.decomposition.plan_file import PlanOfRun, load_plan
from chatbot.decomposition.request import PlanRequest
from chatbot.events import Notice, PhaseChanged, RunEnded
from chatbot.executor.run_state import RunState
from chatbot.llm.base import Reply, Request
from chatbot.models import Plan, Run, Task
from chatbot.models.state import READING_OPTIONS, RunHead, TaskState
from chatbot.tools.python.drafts import draft

_KEPT_FOR_RESUMING = {
    *("model", "workers", "io_workers", "runner", "timeout", "retries", "replans", "out", "approve"),
    *("effort", "max_steps", "db_rows", "cheap_model", "cheap_roles"),
    *READING_OPTIONS,
    *("max_tasks", "max_calls", "max_tokens", "max_seconds", "max_cost"),
}
_KEPT_FOR_RERUNS = {*READING_OPTIONS, "timeout", "db_rows"}
_CONVENTIONS = {"decimal": ("point", "comma"), "date_order": ("dmy", "mdy")}
_GIVEN_DEFINITIONS = ("python", "sql", "think", "label")


class Engine(RunBuilder):
    """Serves one call to a `Chatbot`."""

    def ask(
        self,
        question: str,
        files: Files,
        schema: object = None,
        follows: str | None = None,
        carried: Mapping[str, Path] | None = None,
    ) -> Run:
        """Plans, runs and answers a question. `follows` is the previous turn's run, and `carried` its files."""
        question, files = checked_question(question), as_list(files)
        # A name in the question means the file that is attached under it, if there is one.
        attached = {**self._collect((), question, for_model=True), **(carried or {})}
        attached |= self._collect(files, "", for_model=True)
        head = self._head(question, attached, question, schema, follows)
        head.definitions = self._definitions(question)
        head.folders += absolute(filter(is_folder_or_glob, files))
        return self._start(head, attached, [])

    def rerun(self, run_id: str | None, files: Files, *, fresh: bool, with_model: bool, accept_changes: bool) -> Run:
        """Runs a run's final scripts again, with those of the earlier turns that it came from."""
        archive = Archive(self.store, self.settings.home)
        source = archive.find(run_id)
        lineage = trace(self.store, source)
        old, heads = source[0], [head for head, _ in lineage.runs.values()]
        if with_model and run_id is None and not has_the_same_settings(old):
            raise UsageError(f"The latest run, {old.run_id}, is from {old.working_folder}. To run it here, name it.")
        if not lineage.tasks:
            raise UsageError(f"Run {old.run_id} has no tasks to run again.")
        for head in heads:
            self.store.restore_files(head.run_id, run_folder(self.settings.home, head.run_id))
        kept = {name: value for name, value in old.options.items() if name in _KEPT_FOR_RERUNS} | dict(self.options)
        engine = replace(self, options=kept, settings=load_settings(kept))
        collect = functools.partial(engine._collect, words="", for_model=False)
        overrides = Overrides.of(engine.settings)
        found = RerunFiles(lineage, self.settings.home, overrides, collect, accept_changes, self._overruled())
        found.find(map(str, as_list(files)))
        head = engine._head(old.question, found.files, "", old.answer_schema, None)
        head.origin, head.plan_complete, head.rerun_of, head.may_use_model = "file", True, old.run_id, with_model
        head.folders, head.changes, head.title = found.folders, found.notes, None if old.question else old.title
        head.named_urls, head.named_hosts = old.named_urls, [*old.named_hosts, *head.named_hosts]
        head.had_users_data = _had_users_data(source)
        head.plan_round, head.continues = old.plan_round, old.continues or (old.has_rounds and not old.plan_complete)
        head.definitions = old.definitions if with_model else []
        head.instructions = self._instructions(old) if with_model else ""
        head.conventions = {name: known for name, known in found.conventions.items() if known}
        latest = archive.latest_rerun(old.run_id)
        wrote = {task.id: task.wrote for task in latest[1]} if latest else {}
        tasks = tasks_to_rerun(lineage, wrote, accepts_changes=accept_changes)
        head.reuses = [] if fresh else [*lineage.runs, *([latest[0].run_id] if latest else [])]
        return engine._start(head, found.files, tasks)

    def run(self, source: Plan | Mapping[str, Any] | str | Path, files: Files, schema: object = None) -> Run:
        plan, files = load_plan(source, self._tools), as_list(files)
        if schema is not None and not plan.question:
            raise UsageError("A schema is for the answer, and a plan without a question has none.")
        written = "\n".join([plan.question or "", *(task.input for task in plan.tasks)])
        # A printed run has no files of its own, so it gets those of this folder that its scripts name.
        scripts = [task.code or "" for task in plan.tasks] if isinstance(plan, PlanOfRun) else []
        attached = self._collect(files, "\n".join([written, *scripts]), for_model=False)
        # URLs in the user's code count as named by the user. A printed run's code is a model's, except for its lists.
        sources = {task.for_each for task in plan.tasks if task.tool == "scrape"}
        own = [task for task in plan.tasks if task.id in sources or not isinstance(plan, PlanOfRun)]
        written += "".join(f"\n{task.code or ''}" for task in own)
        head = self._head(plan.question and checked_question(plan.question), attached, written, schema, None)
        head.origin, head.plan_complete, head.continues = "file", True, plan.continues
        head.title = None if plan.question else _title_of(plan, source)
        head.folders += absolute(filter(is_folder_or_glob, files))
        if plan.question or any(task.code is None and task.tool in _GIVEN_DEFINITIONS for task in plan.tasks):
            head.definitions = self._definitions()
        return self._start(head, attached, plan.tasks)

    def plan(self, question: str, files: Files) -> Plan:
        question = checked_question(question)
        file_set = FileSet.of(self._collect(files, question, for_model=True), Overrides.of(self.settings))
        with closing(self._learner("")) as learner:
            request = PlanRequest(question, file_set, lessons=learner.for_planning(question))
        tasks: list[Task] = []
        self.emit(PhaseChanged("planning"))
        roles = self._open_roles(self._definitions(), self._instructions())
        planner = self._planner(roles.model("plan"), self._retrying, self._server(()))
        continues = planner.plan(request, tasks.append)
        return Plan(question=question, tasks=tasks, continues=continues and bool(tasks))

    def write(self, goal: str, files: Files, *, for_ray: bool) -> str:
        goal = checked_question(goal)
        file_set = FileSet.of(self._collect(files, goal, for_model=True), Overrides.of(self.settings))
        llm = self._open_roles(self._definitions(), self._instructions()).model("code")

        def complete(request: Request) -> Reply:
            return self._retrying(lambda: llm.complete(request, lambda text: self.cancel.check()))

        return draft(goal, file_set, policy_for(llm), complete, for_ray=for_ray)

    def resume(self, run_id: str, files: Mapping[str, Path] | None = None) -> Run:
        """With `files`, a run whose own files differ from those is done anew on them. So it is for `retry`."""
        with self._claimed(run_id) as (head, tasks):
            if not head.resumable:
                run_state = RunState(head, tasks, self.store)
                self._as_started(head)._restore_files(run_state)
                run_state.commit()
                run = run_state.report()
                self.emit(RunEnded(run, None))
                return run
            # A file that was only added is for later questions, and must not cost this one its finished work.
            changed = self._differing(head, files)
            if not set(changed).intersection(head.attachments):
                return self._continue(head, tasks, [])
        return self._redo((head, tasks), files, changed)

    def retry(self, run_id: str, task_id: str | None, files: Mapping[str, Path] | None = None) -> Run:
        with self._claimed(run_id) as (head, tasks):
            letters = dead_letters_of(head, tasks, task_id)
            changed = self._differing(head, files)
            if not changed:
                return self._continue(head, tasks, letters)
        return self._redo((head, tasks), files, changed, revived={letter.id for letter in letters})

    def drop(self, run_id: str, task_id: str | None) -> Run:
        with self._claimed(run_id) as (head, tasks):
            run_state = RunState(head, tasks, self.store)
            for task in dead_letters_of(head, tasks, task_id):
                run_state.drop(task)
            run_state.commit()
            return run_state.report()

    def edit(self, run_id: str, task_id: str | None, code: str | None, files: Mapping[str, Path]) -> Run:
        """Does a run anew with one script replaced by the user's `code`. None restores the original script."""
        with self._claimed(run_id) as (head, tasks):
            edit = editing.edited(script_of(head, tasks, task_id), code)
            changed = self._differing(head, files)
        # The plan is now the user's, so no task of it is replaced. Rounds that are still to come are planned as usual.
        head.replans = max(head.replans, self.settings.replans)
        head.plan_complete |= not head.has_rounds
        return self._redo((head, tasks), files, changed, edit=edit)

    def renew(self, run_id: str, files: Mapping[str, Path]) -> Run:
        """Does a run anew, as far as its files, or the way in which they are read, have changed."""
        with self._claimed(run_id) as (head, tasks):
            changed = self._differing(head, files)
        if not changed:
            raise UsageError("Neither its files nor the way in which they are read have changed.")
        return self._redo((head, tasks), files, changed)

    def _differing(self, head: RunHead, files: Mapping[str, Path] | None) -> list[str]:
        if files is None:
            return []
        if head.reads_otherwise(self._kept_options()):
            return list(dict.fromkeys([*head.attachments, *files]))
        folder = run_folder(self.settings.home, head.run_id)
        self.store.restore_files(head.run_id, folder)
        return differing_files(head, folder / "inputs", files)

    def _redo(
        self,
        run: Stored,
        files: Mapping[str, Path] | None,
        changed: list[str],
        *,
        edit: TaskState | None = None,
        revived: Collection[str] = (),
    ) -> Run:
        """Runs a copy of a run, in which only what the `edit` or the `changed` files affect runs again."""
        old, reuses = run[0], list[str]()
        tasks = [edit if edit and task.id == edit.id else task for task in run[1]]
        if changed:
            lineage = trace(self.store, (old, tasks))
            tasks, reuses = editing.with_earlier_turns(tasks, lineage, changed), list(lineage.runs)
        if edit and all(task.id != edit.id for task in tasks):
            raise UsageError(f"Task {edit.id} is from an earlier turn, whose files have changed. Ask again.")
        out_of_date = [*editing.resting_on(changed, old, tasks), *([edit.id] if edit else [])]
        fresh = {"run_id": secrets.token_hex(4), "started_at": datetime.now(UTC), "seconds": 0.0, "reuses": reuses}
        is_read_otherwise = old.reads_otherwise(self._kept_options())
        title = editing.title_of(old, edit, is_read_otherwise=is_read_otherwise)
        head = old.model_copy(update=fresh | {"title": title}, deep=True)
        head.conventions = self._still_held(head.conventions)
        tasks = tasks if head.rerun_of else rounds.rewind(head, tasks, out_of_date)
        kept_ids = {task.id for task in tasks}
        copies = editing.tasks_to_redo(tasks, [name for name in out_of_date if name in kept_ids], old.run_id)
        notes = editing.notes_on(changed, old, files or {}, is_read_otherwise=is_read_otherwise)
        head.changes = notes or head.changes * bool(head.rerun_of)
        if changed and files is not None:
            head.attachments, head.originals = list(files), {name: str(path) for name, path in files.items()}
        self._prepare_to_continue(head, copies)
        engine, folder = self._as_started(head), run_folder(self.settings.home, old.run_id)
        with engine.open_run(head, [], _unfinished_tools(copies)) as pipeline, self.store.claim(head.run_id):
            workspace = engine._workspace(head)
            if changed and files is not None:
                engine._attach(head, files)
            workspace.link_originals(head)
            kept = [*workspace.copies(head), *paths_of(copies)]
            workspace.link(folder, kept)
            self.store.keep_files(head.run_id, workspace.folder, kept)
            for task in copies:
                pipeline.run_state.adopt(task)
            for item in [item for item in pipeline.run_state.all_items if item.id in revived]:
                pipeline.run_state.revive(item)
            try:
                return pipeline.run()
            finally:
                self._hand_over(old.run_id, is_replaced=edit is None)

    def _hand_over(self, run_id: str, *, is_replaced: bool) -> None:
        """Takes away what a run had left to do, since its copy has taken that over."""
        with suppress(ChatbotError), self._claimed(run_id) as (head, tasks):
            head.resumable &= not is_replaced
            self.store.save(head, [task.model_copy(update={"dropped": True}) for task in tasks if task.is_dead_letter])

    def _head(
        self, question: str | None, files: Mapping[str, Path], written: str, schema: object, follows: str | None
    ) -> RunHead:
        stored = self.store.load(follows) if follows else None
        earlier = stored[0] if stored else None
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
            named_hosts=hosts_of([*urls, self.settings.searxng_url or ""]),
            named_urls=urls,
            had_users_data=stored is not None and _had_users_data(stored),
            folders=list(earlier.folders) if earlier else [],
            conventions=self._still_held(_conventions_kept(earlier, files)) if earlier else {},
            name=self.settings.name,
            instructions=self._instructions(earlier),
            working_folder=str(Path.cwd()),
            options=self._kept_options(),
        )

    def _start(self, head: RunHead, files: Mapping[str, Path], tasks: Sequence[Task | TaskState]) -> Run:
        workspace = self._workspace(head)
        with self.open_run(head, [], {task.tool for task in tasks}) as pipeline, self.store.claim(head.run_id):
            self._attach(head, files)
            self.store.keep_files(head.run_id, workspace.folder, workspace.copies(head))
            for task in tasks:
                pipeline.run_state.put(task) if isinstance(task, Task) else pipeline.run_state.adopt(task)
            return pipeline.run()

    def _attach(self, head: RunHead, files: Mapping[str, Path]) -> None:
        self._workspace(head).attach(head, files, self.settings.home, self.settings.cache)
        linked = FileSet(
            {name: files[name] for name in head.linked}, Overrides.of(self.settings), conventions=head.conventions
        )
        head.outlines = {name: outlines_of(path, linked.overrides_for(name)) for name, path in linked.given.items()}

    def _definitions(self, question: str = "") -> list[str]:
        confirm, definitions = self.user.confirm if self.user else None, Definitions(self.settings.home, Path.cwd())
        return definitions.for_question(question, confirm, lambda text: self.emit(Notice(text)))

    def _instructions(self, earlier: RunHead | None = None) -> str:
        """Those that the caller gave, even if empty; or else those of the run that this one goes on from."""
        if self.settings.system is None:
            return earlier.instructions if earlier else ""
        return checked_instructions(self.settings.system)

    def _collect(self, files: Files, words: str, *, for_model: bool) -> dict[str, Path]:
        return collect_files(files, words, self.settings, lambda text: self.emit(Notice(text)), for_model=for_model)

    def _prepare_to_continue(self, head: RunHead, tasks: list[TaskState]) -> None:
        """Raises UsageError if the unfinished tasks need what this call lacks. Otherwise brings the head up to date."""
        if lacking := _unfinished_tools(tasks) - set(self._tools):
            raise UsageError(
                f"Run {head.run_id} needs the tool {min(lacking)}. Add it, or its MCP server, and try again."
            )
        is_still_planning = head.continues or not head.plan_complete
        if head.database and not self.settings.db and (is_still_planning or "sql" in _unfinished_tools(tasks)):
            raise UsageError(f"Run {head.run_id} queries {head.database}. No password is stored, so pass --db again.")
        head.options |= self._kept_options()
        if not Path(head.working_folder).is_dir():
            head.working_folder = str(Path.cwd())

    def _continue(self, head: RunHead, tasks: list[TaskState], revived: list[TaskState]) -> Run:
        self._prepare_to_continue(head, tasks)
        engine = self._as_started(head)
        with engine.open_run(head, tasks, _unfinished_tools(tasks)) as pipeline:
            engine._restore_files(pipeline.run_state)
            engine._workspace(head).link_originals(head)
            for task in revived:
                pipeline.run_state.revive(task)
            return pipeline.run()

    def _as_started(self, head: RunHead) -> Self:
        """An engine with the options that the run was started with, except where the caller gave new ones."""
        kept = {name: value for name, value in head.options.items() if name in _KEPT_FOR_RESUMING}
        return replace(self, settings=load_settings(kept | dict(self.options)))

    def _overruled(self) -> list[str]:
        """The decimal marks and orders of dates that a file may no longer take over, since the caller has chosen."""
        return [one for option, both in _CONVENTIONS.items() if self.options.get(option) for one in both]

    def _still_held(self, conventions: Mapping[str, Mapping[str, str]]) -> dict[str, dict[str, str]]:
        overruled = self._overruled()
        return {
            name: {column: one for column, one in known.items() if one not in overruled}
            for name, known in conventions.items()
        }

    def _kept_options(self) -> dict[str, Any]:
        return self.settings.model_dump(mode="json", include=_KEPT_FOR_RESUMING & self.options.keys())

    def _restore_files(self, run_state: RunState) -> None:
        workspace = self._workspace(run_state.head)
        workspace.remove_leftovers()
        self.store.restore_files(run_state.head.run_id, workspace.folder)
        for task in run_state.with_status("succeeded"):
            if task.output.files and not all(Path(path).exists() for path in task.artifacts):
                run_state.set_artifacts(task, workspace.publish(task.output.files))

    @contextmanager
    def _claimed(self, run_id: str) -> Iterator[Stored]:
        with self.store.claim(run_id):
            yield Archive(self.store, self.settings.home).find(run_id)  # Read under the claim, so it is current.


def _unfinished_tools(tasks: list[TaskState]) -> set[str]:
    return {task.tool for task in tasks if task.status != "succeeded"}


def _had_users_data(run: Stored) -> bool:
    return run[0].has_users_data or any(task.tool == "read_file" for task in run[1])


def _conventions_kept(earlier: RunHead, files: Mapping[str, Path]) -> dict[str, dict[str, str]]:
    """A question that follows a rerun reads the same files in the same way."""
    replaced = {name for name, path in files.items() if earlier.originals.get(name, str(path)) != str(path)}
    return {name: known for name, known in earlier.conventions.items() if name not in replaced}


def _title_of(plan: Plan, source: object) -> str:
    """The name of the plan's file; or else its first goal, or its script's first line that is not an import."""
    lines = (line for task in plan.tasks for line in (task.input or task.code or "").splitlines())
    first = next((line for line in lines if line.strip() and not line.startswith(("import ", "from "))), "")
    kind = "Script" if len(plan.tasks) == 1 and plan.tasks[0].code else "Plan"
    return f"{kind}: {one_line(Path(source).name if isinstance(source, str | Path) else first.lstrip('# '), 80)}"
