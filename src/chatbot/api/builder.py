"""Builds the parts that a run needs, and connects them."""

import functools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chatbot.agent.context import RunContext
from chatbot.agent.lessons.learner import Learner
from chatbot.answer.composer import Composer
from chatbot.api.checks import Checker, effort_for
from chatbot.api.disputes import Arbiter
from chatbot.api.earlier_turns import EarlierTurns
from chatbot.api.pipeline import Pipeline
from chatbot.api.rerun import reusable_tasks
from chatbot.api.rounds import RoundBudget
from chatbot.checkpoint.archive import run_folder
from chatbot.checkpoint.base import CheckpointStore
from chatbot.common.cancellation import Cancellation
from chatbot.common.config import Settings
from chatbot.common.errors import BudgetReached, UsageError
from chatbot.common.providers import AZURE, provider_in
from chatbot.data.own_files import OUTPUTS
from chatbot.data.server import DatabaseServer
from chatbot.data.workspace import Workspace, paths_of
from chatbot.decomposition.planner import Planner, Retrying, passes_trial
from chatbot.decomposition.request import Reach
from chatbot.events import Listener, Notice
from chatbot.executor.pool import ThreadPool
from chatbot.executor.retry import RetryPolicy
from chatbot.executor.run_state import RunState
from chatbot.executor.scheduler import Scheduler
from chatbot.llm.base import LLM, Reply
from chatbot.llm.choose import open_cheap_model, open_model, will_download
from chatbot.llm.metered import NO_PRICE, Meter, MeteredLLM, ModelBudget
from chatbot.llm.roles import Roles
from chatbot.llm.wrappers import NoModel, WithGuidance
from chatbot.models.state import RunHead, TaskState
from chatbot.models.tools import RAY_JOB, ToolSpec, tools_with
from chatbot.models.user import User
from chatbot.runtime.http import Browser, WebPolicy
from chatbot.runtime.packages import Installer
from chatbot.runtime.ray.connection import ClusterConnection
from chatbot.runtime.sandbox.host import ScriptRunner
from chatbot.runtime.sandbox.local import LocalScriptRunner
from chatbot.runtime.sandbox.prefetch import installing_common_packages
from chatbot.tools.custom.tool import CustomTool
from chatbot.tools.registry import ToolRegistry
from chatbot.tools.sql import NO_SERVER
from chatbot.tools.whole_results import save_winner


@dataclass(frozen=True)
class RunBuilder:
    """What one call to a `Chatbot` has to build a run from.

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

    @contextmanager
    def open_run(self, head: RunHead, stored: list[TaskState], tools: Collection[str]) -> Iterator[Pipeline]:
        """Builds the parts of a run, and closes them afterwards. The caller must claim the run before it starts.

        `tools` are those that its tasks are known to use. Raises UsageError if the model or a cluster cannot be had.
        """
        settings, store, emit, cancel, user = self.settings, self.store, self.emit, self.cancel, self.user
        workspace, learner = self._workspace(head), self._learner(head.run_id, may_learn=not head.rerun_of)
        keep_files = functools.partial(store.keep_files, head.run_id, workspace.folder)

        may_plan = head.origin == "model" or (head.has_rounds and not head.rerun_of)
        server = self._server(tools) if may_plan or "sql" in tools else None
        head.database = server.address if server else head.database
        joiner = " and " if settings.cheap_model else ", then "

        def update_usage(head: RunHead) -> None:
            head.usage, head.model = meter.usage, joiner.join(meter.models) or roles.main.name

        def check_time() -> float | None:
            cancel.check()
            return self._seconds_left(run_state.seconds)

        def check_time_for_tasks() -> float | None:
            cancel.check()
            return self._seconds_left(run_state.seconds + rounds.seconds_for_the_answer)

        def sleep(seconds: float) -> None:
            cancel.sleep(min(seconds, check_time() or seconds))

        def has_room(calls: int) -> bool:
            """Whether the budgets allow that many more model calls, and as much time again as the run has taken."""
            has_time = settings.max_seconds is None or run_state.seconds * 2 < settings.max_seconds
            return has_time and meter.has_room(calls) and not head.rerun_of

        def finished() -> list[TaskState]:
            """For any thread: the copy is made in one step, and a task that has succeeded no longer changes."""
            return [task for task in run_state.tasks.copy().values() if task.status == "succeeded"]

        def earlier_result(task_id: str) -> list[TaskState]:
            if tasks := earlier.recall(task_id):
                keep_files(paths_of(tasks))
            return tasks

        with ExitStack() as stack:
            stack.callback(lambda: learner.close(in_a_hurry=head.status == "interrupted"))
            budget = ModelBudget(settings.max_calls, settings.max_tokens, settings.max_cost)
            add_call = functools.partial(store.add_call, head.run_id)
            rounds = RoundBudget(head, settings, has_room)
            meter = Meter(budget, store.calls(head.run_id), add_call, check_time, rounds.spares_the_answer)
            roles = (
                self._open_roles(head.definitions, head.instructions, meter) if head.may_use_model else Roles(NoModel())
            )
            if head.origin == "model" and will_download(settings):
                stack.enter_context(installing_common_packages(settings))
            cluster = stack.enter_context(closing(ClusterConnection(settings.ray_address, cancel)))
            local = stack.enter_context(closing(LocalScriptRunner(settings, cancel, user)))
            scripts = self._connect(cluster, tools) or local
            earlier = EarlierTurns(head, store, workspace, functools.partial(run_folder, settings.home))
            history = earlier.history
            listener = emit if self.has_listener else None
            run_state = RunState(
                head, stored, store, listener, update_usage, learner.task_ended, earlier_result, workspace.withdraw
            )
            browser = Browser(WebPolicy(settings.web == "on", head.named_hosts), head.named_urls)
            context = RunContext(
                head=head,
                settings=settings,
                llm=roles.main,
                roles=roles,
                learner=learner,
                browser=browser,
                workspace=workspace,
                cancel=cancel,
                emit=emit,
                user=user,
                history=history,
                scripts=scripts,
                installer=Installer(scripts, settings, emit, user.confirm if user else _nobody, learner.package_for),
                cluster=cluster,
                has_room=has_room,
                finished=finished,
                server=server,
                reusable=reusable_tasks(filter(None, map(store.load, head.reuses))),
            )
            pool = ThreadPool(
                ToolRegistry(context, self.custom_tools, keep_files).perform,
                {"tasks": settings.workers, "cpu": scripts.cores, "io": settings.io_workers},
            )
            stack.callback(pool.close)
            stack.callback(cancel.cancel)
            retrying = functools.partial(self._retrying, sleep=sleep)
            has_schema = head.answer_schema is not None
            yield Pipeline(
                run_state,
                Scheduler(
                    run_state,
                    pool,
                    self._retry_policy,
                    emit,
                    max_tasks=settings.max_tasks,
                    check_time=check_time_for_tasks,
                ),
                self._planner(roles.model("plan"), retrying, server),
                Checker(effort_for(head, settings), roles.model("check"), has_schema, settings.max_tasks, has_room),
                Arbiter(roles.main, lambda request: retrying(lambda: roles.main.complete(request)), has_room),
                Composer(roles.model("answer"), context, retrying, meter.characters_left),
                roles,
                learner,
                context.file_set,
                history,
                cancel,
                emit,
                settings.replans,
                rounds,
                settings.effort == "quick",
                functools.partial(save_winner, context),
                user.approve_plan if user and settings.approve else None,
            )

    def _seconds_left(self, used: float) -> float | None:
        """Raises BudgetReached if there are none."""
        limit = self.settings.max_seconds
        if limit is None:
            return None
        if used >= limit:
            raise BudgetReached(f"The run reached its limit of {limit:g} s. Resume with a higher --max-seconds.")
        return limit - used

    def _connect(self, cluster: ClusterConnection, tools: Collection[str]) -> ScriptRunner | None:
        """Connects to Ray if the run needs it. Returns a runner if scripts are to run there."""
        if self.settings.runner != "ray" and RAY_JOB not in tools:
            return None
        from chatbot.runtime.ray.runner import RayScriptRunner, connect

        address = cluster.address
        self.emit(Notice(f"Connecting to Ray at {address}." if address else "Starting a private Ray cluster."))
        cpus = connect(cluster, for_jobs=RAY_JOB in tools)
        return RayScriptRunner(self.settings, cluster, cpus) if self.settings.runner == "ray" else None

    def _open_roles(self, definitions: Sequence[str], instructions: str, meter: Meter | None = None) -> Roles:
        def wrap(llm: LLM) -> LLM:
            llm = MeteredLLM(llm, meter) if meter else llm
            return WithGuidance(llm, tuple(definitions), instructions) if definitions or instructions else llm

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
            if "sql" in tools:
                raise UsageError(NO_SERVER)
            return None
        server = DatabaseServer(self.settings.db.get_secret_value(), self.cancel)
        server.check()
        return server

    def _planner(self, llm: LLM, retrying: Retrying, server: DatabaseServer | None) -> Planner:
        summaries = {name: tool.summary for name, tool in self.custom_tools.items()}
        reach = Reach(self.settings.web == "on", bool(self.settings.searxng_url), self.settings.allow_network)
        return Planner(llm, summaries, retrying, self.emit, server, reach)

    def _learner(self, run_id: str, *, may_learn: bool = True) -> Learner:
        return Learner(self.settings.home if may_learn and self.settings.learn == "on" else None, run_id, self.emit)

    def _workspace(self, head: RunHead) -> Workspace:
        outputs = self.settings.out or Path.cwd() / OUTPUTS / head.run_id
        return Workspace(run_folder(self.settings.home, head.run_id), outputs)

    def _retrying(self, call: Callable[[], Reply], sleep: Callable[[float], None] | None = None) -> Reply:
        """Retries a model call that belongs to no task. A cancellation ends it even while the model is silent."""
        return self._retry_policy.call(
            lambda: self.cancel.wait_for(call), sleep=sleep or self.cancel.sleep, emit=self.emit
        )

    @property
    def _retry_policy(self) -> RetryPolicy:
        return RetryPolicy(self.settings.retries, self.settings.backoff)

    @property
    def _tools(self) -> dict[str, ToolSpec]:
        return tools_with(self.custom_tools)


def _nobody(question: str) -> bool:
    """With nobody to ask, the answer is no."""
    return False
