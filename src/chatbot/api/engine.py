"""Starts new runs, reopens stored ones, and builds the parts that each run needs."""

import functools
import secrets
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from chatbot.answer.composer import Composer
from chatbot.api.checks import Checker, effort_for
from chatbot.api.earlier_turns import load_history
from chatbot.api.editing import tasks_after_edit
from chatbot.api.lineage import trace
from chatbot.api.pipeline import Pipeline
from chatbot.api.rerun import RerunFiles, absolute, by_digest, is_folder_or_glob, tasks_to_rerun
from chatbot.api.validation import Files, as_list, checked_question, checked_schema, collect_files
from chatbot.checkpoint.archive import Archive, Stored, dead_letters_of, run_folder, script_of
from chatbot.checkpoint.base import CheckpointStore
from chatbot.common.addresses import hosts_of
from chatbot.common.cancellation import Cancellation
from chatbot.common.config import Settings, load_settings
from chatbot.common.errors import BudgetReached, UsageError
from chatbot.common.providers import AZURE, provider_in
from chatbot.common.text import find_urls
from chatbot.data.definitions import Definitions
from chatbot.data.file_set import FileSet
from chatbot.data.readers.base import Overrides
from chatbot.data.server import DatabaseServer
from chatbot.data.workspace import Workspace, paths_of
from chatbot.decomposition.plan_file import PlanOfRun, load_plan
from chatbot.decomposition.planner import Planner, PlanRequest, Retrying, passes_trial
from chatbot.events import Listener, Notice, PhaseChanged, RunEnded
from chatbot.executor.pool import ThreadPool
from chatbot.executor.retry import RetryPolicy
from chatbot.executor.run_state import RunState
from chatbot.executor.scheduler import Scheduler
from chatbot.llm.base import LLM, Reply, Request
from chatbot.llm.choose import open_cheap_model, open_model
from chatbot.llm.metered import NO_PRICE, Meter, MeteredLLM, ModelBudget
from chatbot.llm.roles import Roles
from chatbot.llm.wrappers import NoModel, WithDefinitions
from chatbot.models import Plan, Run, Task
from chatbot.models.state import RunHead, TaskState
from chatbot.models.tools import RAY_JOB, ToolSpec, tools_with
from chatbot.models.user import User
from chatbot.tools.base import RunContext
from chatbot.tools.custom.tool import CustomTool
from chatbot.tools.http import Browser, WebPolicy
from chatbot.tools.lessons import summarize
from chatbot.tools.lessons.learner import Learner
from chatbot.tools.python.generate import draft
from chatbot.tools.ray.connection import ClusterConnection
from chatbot.tools.registry import ToolRegistry
from chatbot.tools.sandbox.host import ScriptRunner
from chatbot.tools.sandbox.local import LocalScriptRunner
from chatbot.tools.sql import NO_SERVER

_KEPT_FOR_RESUMING = {
    *("model", "workers", "io_workers", "runner", "timeout", "retries", "replans", "out", "approve"),
    *("effort", "max_steps", "db_rows", "cheap_model", "cheap_roles"),
    *("date_order", "decimal", "encoding", "header_row"),
    *("max_tasks", "max_calls", "max_tokens", "max_seconds", "max_cost"),
}
_KEPT_FOR_RERUNS = {"date_order", "decimal", "encoding", "header_row", "timeout", "db_rows"}
_GUIDED = ("python", "sql", "think", "label")


@dataclass(frozen=True)
class Engine:
    """Serves one call to a `Chatbot`.

    `options` are the settings that the caller passed in. `cancel` lets any thread stop the run. Task events are
    emitted only if it `has_listener`.
    """

    settings: Settings
    options: Mapping[str, Any]
    store: CheckpointStore
    emit: Listener
    user: User | None
    custom_tools: Mapping[str, CustomTool]
    cancel: Cancellation
    has_listener: bool
    reusable: Mapping[str, tuple[str, TaskState]] = field(default_factory=dict)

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

    def rerun(self, run_id: str | None, files: Files, *, fresh: bool, with_model: bool) -> Run:
        """Runs a run's final scripts again, with those of the earlier turns that it came from."""
        archive = Archive(self.store, self.settings.home)
        lineage = trace(self.store, source := archive.find(run_id))
        old, heads = source[0], [head for head, _ in lineage.runs.values()]
        if not lineage.tasks:
            raise UsageError(f"Run {old.run_id} has no tasks to run again.")
        for head in heads:
            self.store.restore_files(head.run_id, run_folder(self.settings.home, head.run_id))
        kept = {name: value for name, value in old.options.items() if name in _KEPT_FOR_RERUNS} | dict(self.options)
        engine = replace(self, options=kept, settings=load_settings(kept))
        collect = functools.partial(engine._collect, words="", for_model=False)
        found = RerunFiles(lineage, self.settings.home, Overrides.of(engine.settings), collect)
        found.find(map(str, as_list(files)))
        head = engine._head(old.question, found.files, "", old.answer_schema, None)
        head.origin, head.plan_complete, head.rerun_of, head.may_use_model = "file", True, old.run_id, with_model
        head.folders, head.changes = found.folders, found.notes
        head.named_urls, head.named_hosts = old.named_urls, [*old.named_hosts, *head.named_hosts]
        head.definitions = old.definitions if with_model else []
        latest = archive.latest_rerun(old.run_id)
        tasks = tasks_to_rerun(lineage, {task.id: task.wrote for task in latest[1]} if latest else {})
        reusable = {} if fresh else by_digest([*lineage.runs.values(), *filter(None, [latest])])
        return replace(engine, reusable=reusable)._start(head, found.files, tasks)

    def run(self, source: Plan | Mapping[str, Any] | str | Path, files: Files, schema: object = None) -> Run:
        plan, files = load_plan(source, self._tools), as_list(files)
        if schema is not None and not plan.question:
            raise UsageError("A schema is for the answer, and a plan without a question has none.")
        written = "\n".join([plan.question or "", *(task.input for task in plan.tasks)])
        # A printed run has no files of its own, so it gets those of this folder that its scripts name.
        scripts = [task.code or "" for task in plan.tasks] if isinstance(plan, PlanOfRun) else []
        attached = self._collect(files, "\n".join([written, *scripts]), for_model=False)
        # URLs in a list that the user wrote count as named by the user.
        sources = {task.for_each for task in plan.tasks if task.tool == "scrape"}
        written += "".join(f"\n{task.code or ''}" for task in plan.tasks if task.id in sources)
        head = self._head(plan.question and checked_question(plan.question), attached, written, schema, None)
        head.origin, head.plan_complete = "file", True
        head.folders += absolute(filter(is_folder_or_glob, files))
        if plan.question or any(task.code is None and task.tool in _GUIDED for task in plan.tasks):
            head.definitions = self._definitions()
        return self._start(head, attached, plan.tasks)

    def plan(self, question: str, files: Files) -> Plan:
        question = checked_question(question)
        file_set = FileSet.of(self._collect(files, question, for_model=True), Overrides.of(self.settings))
        with closing(self._learner("")) as learner:
            request = PlanRequest(question, file_set, lessons=learner.for_planning(question))
        tasks: list[Task] = []
        self.emit(PhaseChanged("planning"))
        self._planner(self._open_roles(self._definitions()).model("plan"), self._retrying, self._server(())).plan(
            request, tasks.append
        )
        return Plan(question=question, tasks=tasks)

    def write(self, goal: str, files: Files, *, for_ray: bool) -> str:
        goal = checked_question(goal)
        file_set = FileSet.of(self._collect(files, goal, for_model=True), Overrides.of(self.settings))
        llm = self._open_roles(self._definitions()).model("code")

        def complete(request: Request) -> Reply:
            return self._retrying(lambda: llm.complete(request, lambda text: self.cancel.check()))

        return draft(goal, file_set, llm.profile, complete, for_ray=for_ray)

    def resume(self, run_id: str) -> Run:
        with self._claimed(run_id) as (head, tasks):
            if head.resumable:
                return self._continue(head, tasks, [])
            run_state = RunState(head, tasks, self.store)
            self._as_started(head)._restore_files(run_state)
            run_state.commit()
            self.emit(RunEnded(run := run_state.report(), None))
            return run

    def retry(self, run_id: str, task_id: str | None) -> Run:
        with self._claimed(run_id) as (head, tasks):
            return self._continue(head, tasks, dead_letters_of(head, tasks, task_id))

    def drop(self, run_id: str, task_id: str | None) -> Run:
        with self._claimed(run_id) as (head, tasks):
            run_state = RunState(head, tasks, self.store)
            for task in dead_letters_of(head, tasks, task_id):
                run_state.drop(task)
            run_state.commit()
            return run_state.report()

    def edit(self, run_id: str, task_id: str | None, code: str | None) -> Run:
        """Runs a copy of a run with one script replaced by the user's `code`. None restores the original script."""
        with self._claimed(run_id) as (old, tasks):
            copies = tasks_after_edit(
                [task for task in tasks if not task.item], script_of(old, tasks, task_id), code, run_id
            )
            reused = {task.id for task in copies if task.reused_from}
            copies += [task for task in tasks if task.item and task.item.of in reused]
            self.store.restore_files(run_id, folder := run_folder(self.settings.home, run_id))
        fresh = {"run_id": secrets.token_hex(4), "started_at": datetime.now(UTC), "seconds": 0.0}
        # The plan is now the user's, and so is never changed.
        head = old.model_copy(update=fresh | {"replans": self.settings.replans, "plan_complete": True}, deep=True)
        engine = self._as_started(head)
        with engine.open_run(head, [], _unfinished_tools(copies)) as pipeline, self.store.claim(head.run_id):
            (workspace := engine._workspace(head)).link_originals(head)
            workspace.link(folder, kept := [*workspace.copies(head), *paths_of(copies)])
            self.store.keep_files(head.run_id, workspace.folder, kept)
            for task in copies:
                pipeline.run_state.adopt(task)
            return pipeline.run()

    @contextmanager
    def open_run(self, head: RunHead, stored: list[TaskState], tools: Collection[str]) -> Iterator[Pipeline]:
        """Builds the parts of a run, and closes them afterwards. The caller must claim the run before it starts.

        `tools` are those that its tasks are known to use. Raises UsageError if the model or a cluster cannot be had.
        """
        settings, store, emit, cancel, user = self.settings, self.store, self.emit, self.cancel, self.user
        workspace, learner = self._workspace(head), self._learner(head.run_id, may_learn=not head.rerun_of)
        keep_files = functools.partial(store.keep_files, head.run_id, workspace.folder)

        server = self._server(tools) if head.origin == "model" or "sql" in tools else None
        head.database = server.address if server else head.database
        joiner = " and " if settings.cheap_model else ", then "

        def update_usage(head: RunHead) -> None:
            head.usage, head.model = meter.usage, joiner.join(meter.models) or roles.main.name

        def check_time() -> float | None:
            cancel.check()
            if settings.max_seconds is None:
                return None
            if (left := settings.max_seconds - run_state.seconds) <= 0:
                limit = f"{settings.max_seconds:g} s"
                raise BudgetReached(f"The run reached its limit of {limit}. Resume with a higher --max-seconds.")
            return left

        def sleep(seconds: float) -> None:
            cancel.sleep(min(seconds, check_time() or seconds))

        def has_room(calls: int) -> bool:
            """Whether the budgets allow that many more model calls, and as much time again as the run has taken."""
            has_time = settings.max_seconds is None or run_state.seconds * 2 < settings.max_seconds
            return has_time and meter.has_room(calls) and not head.rerun_of

        def earlier_result(task_id: str) -> TaskState | None:
            if task := history.results.get(task_id):
                keep_files(paths_of([task]))
            return task

        with ExitStack() as stack:
            stack.callback(lambda: learner.close(in_a_hurry=head.status == "interrupted"))
            budget = ModelBudget(settings.max_calls, settings.max_tokens, settings.max_cost)
            add_call = functools.partial(store.add_call, head.run_id)
            meter = Meter(budget, store.calls(head.run_id), add_call, check_time)
            roles = self._open_roles(head.definitions, meter) if head.may_use_model else Roles(NoModel())
            cluster = stack.enter_context(closing(ClusterConnection(settings.ray_address, cancel)))
            local = stack.enter_context(closing(LocalScriptRunner(settings, cancel, user)))
            scripts = self._connect(cluster, tools) or local
            history = load_history(head, store, workspace, functools.partial(run_folder, settings.home))
            listener = emit if self.has_listener else None
            run_state = RunState(
                head, stored, store, listener, update_usage, learner.task_ended, earlier_result, workspace.withdraw
            )
            browser = Browser(WebPolicy(settings.web == "on", head.named_hosts), head.named_urls)
            services = roles.main, roles, learner, browser, workspace, cancel, emit, user, history, scripts, cluster
            context = RunContext(head, settings, *services, has_room, server, self.reusable)
            pool = ThreadPool(
                ToolRegistry(context, self.custom_tools, keep_files).perform,
                {"tasks": settings.workers, "cpu": scripts.cores, "io": settings.io_workers},
            )
            stack.callback(pool.close)
            stack.callback(cancel.cancel)
            retrying = functools.partial(self._policy.call, sleep=sleep, emit=emit)
            has_schema = head.answer_schema is not None
            yield Pipeline(
                run_state,
                Scheduler(run_state, pool, self._policy, emit, max_tasks=settings.max_tasks, check_time=check_time),
                self._planner(roles.model("plan"), retrying, server),
                Checker(effort_for(head, settings), roles.model("check"), has_schema, settings.max_tasks, has_room),
                Composer(roles.model("answer"), context.file_set, history, retrying, emit, head.definitions),
                roles,
                learner,
                context.file_set,
                history,
                cancel,
                emit,
                settings.replans,
                user.approve_plan if user and settings.approve else None,
            )
        if learner.has_fixes_to_summarize:
            summarize.start(settings)

    def _connect(self, cluster: ClusterConnection, tools: Collection[str]) -> ScriptRunner | None:
        """Connects to Ray if the run needs it. Returns a runner if scripts are to run there."""
        if self.settings.runner != "ray" and RAY_JOB not in tools:
            return None
        from chatbot.tools.ray.runner import RayScriptRunner, connect

        address = cluster.address
        self.emit(Notice(f"Connecting to Ray at {address}." if address else "Starting a private Ray cluster."))
        cpus = connect(cluster, for_jobs=RAY_JOB in tools)
        return RayScriptRunner(self.settings, cluster, cpus) if self.settings.runner == "ray" else None

    def _open_roles(self, definitions: Sequence[str], meter: Meter | None = None) -> Roles:
        def wrap(llm: LLM) -> LLM:
            llm = MeteredLLM(llm, meter) if meter else llm
            return WithDefinitions(llm, tuple(definitions)) if definitions else llm

        settings = self.settings
        if settings.approve and self.user is None:
            raise UsageError("--approve needs a terminal to ask at.")
        arguments = settings, self.emit, self.user.confirm if self.user else None, passes_trial
        main, cheap = open_model(*arguments), open_cheap_model(*arguments)
        for llm in filter(None, (main, cheap)) if settings.max_cost is not None else ():
            # The price of an Azure deployment is known only from its first reply.
            if not llm.profile.prices and provider_in(llm.name) is not AZURE:
                raise UsageError(NO_PRICE.format(" or ".join(filter(None, [llm.name, settings.fallback_model]))))
        return Roles(wrap(main), cheap and wrap(cheap), settings.cheap_roles)

    def _server(self, tools: Collection[str]) -> DatabaseServer | None:
        """The database server, if one is set. Raises UsageError if it cannot be used, or is needed and not set."""
        if self.settings.db is None:
            if "sql" in tools and "sql" not in self.custom_tools:
                raise UsageError(NO_SERVER)
            return None
        (server := DatabaseServer(self.settings.db.get_secret_value(), self.cancel)).check()
        return server

    def _planner(self, llm: LLM, retrying: Retrying, server: DatabaseServer | None) -> Planner:
        summaries = {name: tool.summary for name, tool in self.custom_tools.items()}
        return Planner(llm, summaries, retrying, self.emit, server)

    def _learner(self, run_id: str, *, may_learn: bool = True) -> Learner:
        return Learner(self.settings.home if may_learn and self.settings.learn == "on" else None, run_id, self.emit)

    def _workspace(self, head: RunHead) -> Workspace:
        outputs = self.settings.out or Path.cwd() / "outputs" / head.run_id
        return Workspace(run_folder(self.settings.home, head.run_id), outputs)

    def _retrying(self, call: Callable[[], Reply]) -> Reply:
        """Retries a model call that belongs to no run."""
        return self._policy.call(call, sleep=self.cancel.sleep, emit=self.emit)

    @property
    def _policy(self) -> RetryPolicy:
        return RetryPolicy(self.settings.retries, self.settings.backoff)

    @property
    def _tools(self) -> dict[str, ToolSpec]:
        return tools_with(self.custom_tools)

    def _head(
        self, question: str | None, files: Mapping[str, Path], written: str, schema: object, follows: str | None
    ) -> RunHead:
        earlier = stored[0] if follows and (stored := self.store.load(follows)) else None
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
            folders=list(earlier.folders) if earlier else [],
            name=self.settings.name,
            working_folder=str(Path.cwd()),
            options=self._kept_options(),
        )

    def _start(self, head: RunHead, files: Mapping[str, Path], tasks: Sequence[Task | TaskState]) -> Run:
        workspace = self._workspace(head)
        earlier = run_folder(self.settings.home, before) if (before := head.follows or head.rerun_of) else None
        with self.open_run(head, [], {task.tool for task in tasks}) as pipeline, self.store.claim(head.run_id):
            head.linked = workspace.attach(files, earlier, (self.settings.home, self.settings.cache))
            self.store.keep_files(head.run_id, workspace.folder, workspace.copies(head))
            for task in tasks:
                pipeline.run_state.put(task) if isinstance(task, Task) else pipeline.run_state.adopt(task)
            return pipeline.run()

    def _definitions(self, question: str = "") -> list[str]:
        confirm, definitions = self.user.confirm if self.user else None, Definitions(self.settings.home, Path.cwd())
        return definitions.for_question(question, confirm, lambda text: self.emit(Notice(text)))

    def _collect(self, files: Files, words: str, *, for_model: bool) -> dict[str, Path]:
        return collect_files(files, words, self.settings, lambda text: self.emit(Notice(text)), for_model=for_model)

    def _continue(self, head: RunHead, tasks: list[TaskState], revived: list[TaskState]) -> Run:
        engine = self._as_started(head)
        if lacking := _unfinished_tools(tasks) - set(self._tools):
            raise UsageError(
                f"Run {head.run_id} needs the tool {min(lacking)}. Add it, or its MCP server, and try again."
            )
        if head.database and not self.settings.db and (not head.plan_complete or "sql" in _unfinished_tools(tasks)):
            raise UsageError(f"Run {head.run_id} queries {head.database}. No password is stored, so pass --db again.")
        head.options |= self._kept_options()
        if not Path(head.working_folder).is_dir():
            head.working_folder = str(Path.cwd())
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

    def _kept_options(self) -> dict[str, Any]:
        return self.settings.model_dump(mode="json", include=_KEPT_FOR_RESUMING & self.options.keys())

    def _restore_files(self, run_state: RunState) -> None:
        workspace = self._workspace(run_state.head)
        workspace.remove_leftovers()
        self.store.restore_files(run_state.head.run_id, workspace.folder)
        for task in run_state.with_status("succeeded"):
            if task.files and not all(Path(path).exists() for path in task.artifacts):
                run_state.set_artifacts(task, workspace.publish(task.files))

    @contextmanager
    def _claimed(self, run_id: str) -> Iterator[Stored]:
        with self.store.claim(run_id):
            yield Archive(self.store, self.settings.home).find(run_id)  # Read under the claim, so it is current.


def _unfinished_tools(tasks: list[TaskState]) -> set[str]:
    return {task.tool for task in tasks if task.status != "succeeded"}
