"""Wires the parts of one run together."""

import functools
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from chatbot import afterwards
from chatbot.answer.composer import Answerer
from chatbot.archive import run_folder
from chatbot.caller import User
from chatbot.cancellation import Cancellation
from chatbot.checking import Checker, effort_for
from chatbot.checkpoint.base import CheckpointStore
from chatbot.conductor import Conductor
from chatbot.config import Settings
from chatbot.decomposition.planner import Planner, passes_trial
from chatbot.errors import BudgetReached, UsageError
from chatbot.events import Listener, Notice
from chatbot.executor import Executor
from chatbot.graph import BUILT_IN, RAY_JOB
from chatbot.learning.learner import Learner
from chatbot.ledger import Ledger
from chatbot.llm.base import LLM, Reply
from chatbot.llm.choose import open_model
from chatbot.llm.metered import MeteredLLM, ModelBudget
from chatbot.memory import paths_of, remember
from chatbot.retry import RetryPolicy
from chatbot.runners.base import Site
from chatbot.runners.local import LocalSite
from chatbot.runners.ray.link import Link
from chatbot.runners.threads import ThreadRunner
from chatbot.state import RunHead, TaskState
from chatbot.tools.added.tool import AddedTool
from chatbot.tools.base import RunContext
from chatbot.tools.browser import Browser
from chatbot.tools.toolbox import Toolbox
from chatbot.tools.web import WebPolicy
from chatbot.workspace import Workspace


@dataclass(frozen=True)
class Place:
    """Where a run's scripts run, and the way to the cluster for its jobs."""

    site: Site
    link: Link


@dataclass(frozen=True)
class Assembly:
    """`cancel` serves one run, and lets any thread stop it. Unless it `is_watched`, nobody hears of each task."""

    settings: Settings
    store: CheckpointStore
    emit: Listener
    user: User | None
    added: Mapping[str, AddedTool]
    cancel: Cancellation
    is_watched: bool

    @property
    def tools(self) -> list[str]:
        return [*BUILT_IN, RAY_JOB, *self.added]

    def workspace(self, head: RunHead) -> Workspace:
        outputs = self.settings.out or Path.cwd() / "outputs" / head.run_id
        return Workspace(run_folder(self.settings.home, head.run_id), outputs)

    def model(self) -> LLM:
        if self.settings.approve and self.user is None:
            raise UsageError("--approve needs a terminal to ask at.")
        llm = open_model(self.settings, self.emit, self.user.confirm if self.user else None, passes_trial)
        if self.settings.max_cost is not None and not llm.traits.priced:
            raise UsageError("--max-cost needs the model's price. Set CHATBOT_INPUT_PRICE and CHATBOT_OUTPUT_PRICE.")
        return llm

    @contextmanager
    def place(self, tools: Collection[str]) -> Iterator[Place]:
        """For a run that is to use these tools. Raises UsageError if it wants a cluster that cannot be had."""
        settings = self.settings
        local = LocalSite(settings, self.cancel, self.user)
        with closing(Link(settings.ray_address, self.cancel)) as link, closing(local):
            site: Site = local
            if settings.runner == "ray" or RAY_JOB in tools:
                from chatbot.runners.ray.site import RaySite, connect

                doing = f"Connecting to Ray at {link.address}." if link.address else "Starting a private Ray cluster."
                self.emit(Notice(doing))
                cpus = connect(link, for_jobs=RAY_JOB in tools)
                site = RaySite(settings, link, cpus) if settings.runner == "ray" else site
            yield Place(site, link)

    def learner(self, run_id: str) -> Learner:
        return Learner(self.settings.home if self.settings.learn == "on" else None, run_id, self.emit)

    def planner(self) -> Planner:
        """For a plan that belongs to no run."""
        return Planner(self.model(), self._summaries, self.retrying, self.emit)

    def retrying(self, call: Callable[[], Reply]) -> Reply:
        """For a model call that belongs to no run."""
        return self._policy.call(call, sleep=self.cancel.sleep, emit=self.emit)

    @contextmanager
    def conductor(self, head: RunHead, tasks: list[TaskState], model: LLM, place: Place) -> Iterator[Conductor]:
        """For a run that the caller has claimed. `tasks` are those that are stored."""
        settings, store, emit, cancel = self.settings, self.store, self.emit, self.cancel

        def refresh(head: RunHead) -> None:
            head.usage, head.model = llm.usage, ", then ".join(llm.models) or llm.traits.name

        def check_time() -> float | None:
            cancel.check()
            if settings.max_seconds is None:
                return None
            if (left := settings.max_seconds - ledger.seconds) <= 0:
                limit = f"{settings.max_seconds:g} s"
                raise BudgetReached(f"The run reached its limit of {limit}. Resume with a higher --max-seconds.")
            return left

        def sleep(seconds: float) -> None:
            cancel.sleep(min(seconds, check_time() or seconds))

        def has_room(calls: int) -> bool:
            """Whether the budgets allow so many more model calls, and as long again as the run has taken."""
            has_time = settings.max_seconds is None or ledger.seconds * 2 < settings.max_seconds
            return has_time and llm.has_room(calls)

        def recall(task_id: str) -> TaskState | None:
            if task := memory.results.get(task_id):
                keep_files(paths_of([task]))
            return task

        workspace = self.workspace(head)
        keep_files = functools.partial(store.keep_files, head.run_id, workspace.folder)
        memory = remember(head, store, workspace, functools.partial(run_folder, settings.home))
        budget = ModelBudget(settings.max_calls, settings.max_tokens, settings.max_cost)
        llm = MeteredLLM(
            model, budget, store.calls(head.run_id), functools.partial(store.add_call, head.run_id), check_time
        )
        learner = self.learner(head.run_id)
        tell = emit if self.is_watched else None
        ledger = Ledger(head, tasks, store, tell, refresh, learner.task_ended, recall, workspace.withdraw)
        browser = Browser(WebPolicy(settings.web == "on", head.named_hosts), head.named_urls)
        context = RunContext(
            head, settings, llm, learner, browser, workspace, cancel, emit, self.user, memory, place.site, has_room
        )
        runner = ThreadRunner(
            Toolbox(context, self.added, place.link, keep_files).perform,
            {"tasks": settings.workers, "cpu": place.site.cores, "io": settings.io_workers},
        )
        executor = Executor(ledger, runner, self._policy, emit, max_tasks=settings.max_tasks, check_time=check_time)
        retrying = functools.partial(self._policy.call, sleep=sleep, emit=emit)
        planner, files = Planner(llm, self._summaries, retrying, emit), context.shelf()
        answerer = Answerer(llm, files, memory, retrying, emit)
        approve = self.user.approve_plan if self.user and settings.approve else None
        checker = Checker(
            effort_for(head, settings), llm.traits.small, head.answer_schema is not None, settings.max_tasks, has_room
        )
        try:
            yield Conductor(
                ledger,
                executor,
                planner,
                checker,
                answerer,
                learner,
                files,
                memory,
                cancel,
                emit,
                settings.replans,
                approve,
            )
        finally:
            cancel.cancel()
            runner.close()
            learner.close(in_a_hurry=head.status == "interrupted")
        if learner.has_unworded:
            afterwards.start(settings)

    @property
    def _summaries(self) -> dict[str, str]:
        return {name: tool.summary for name, tool in self.added.items()}

    @property
    def _policy(self) -> RetryPolicy:
        return RetryPolicy(self.settings.retries, self.settings.backoff)
