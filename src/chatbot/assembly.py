"""Wires the parts of one run together."""

import functools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from chatbot import afterwards
from chatbot.answer.composer import Answerer
from chatbot.archive import run_folder
from chatbot.cancellation import Cancellation
from chatbot.checkpoint.base import CheckpointStore
from chatbot.conductor import Conductor
from chatbot.config import Settings
from chatbot.decomposition.planner import Planner, passes_trial
from chatbot.errors import BudgetReached, UsageError
from chatbot.events import Confirm, Listener
from chatbot.executor import Executor
from chatbot.learning.learner import Learner
from chatbot.ledger import Ledger
from chatbot.llm.base import LLM
from chatbot.llm.choose import open_model
from chatbot.llm.metered import MeteredLLM, ModelBudget
from chatbot.retry import RetryPolicy
from chatbot.runners.threads import ThreadRunner
from chatbot.state import RunHead, TaskState
from chatbot.tools.base import RunContext
from chatbot.tools.browser import Browser
from chatbot.tools.toolbox import TOOLS, Toolbox
from chatbot.tools.web import WebPolicy
from chatbot.workspace import Workspace

trial = functools.partial(passes_trial, tools=TOOLS)


@dataclass(frozen=True)
class Assembly:
    settings: Settings
    store: CheckpointStore
    emit: Listener
    confirm: Confirm | None

    def workspace(self, head: RunHead) -> Workspace:
        outputs = self.settings.out or Path.cwd() / "outputs" / head.run_id
        return Workspace(run_folder(self.settings.home, head.run_id), outputs)

    def model(self) -> LLM:
        llm = open_model(self.settings, self.emit, self.confirm, trial)
        if self.settings.max_cost is not None and not llm.traits.priced:
            raise UsageError("--max-cost needs the model's price. Set CHATBOT_INPUT_PRICE and CHATBOT_OUTPUT_PRICE.")
        return llm

    def learner(self, run_id: str) -> Learner:
        return Learner(self.settings.home if self.settings.learn == "on" else None, run_id, self.emit)

    def planner(self) -> Planner:
        """For a plan that belongs to no run."""
        retrying = functools.partial(self._policy.call, sleep=time.sleep, emit=self.emit)
        return Planner(self.model(), TOOLS, retrying, self.emit)

    @contextmanager
    def conductor(self, head: RunHead, tasks: list[TaskState], model: LLM) -> Iterator[Conductor]:
        """For a run that the caller has claimed."""
        settings, store, emit, cancel = self.settings, self.store, self.emit, Cancellation()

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

        learner = self.learner(head.run_id)
        ledger = Ledger(head, tasks, store, emit, refresh, learner.task_ended)
        budget = ModelBudget(settings.max_calls, settings.max_tokens, settings.max_cost)
        record = functools.partial(store.add_call, head.run_id)
        llm = MeteredLLM(model, budget, store.calls(head.run_id), record, check_time)
        workspace = self.workspace(head)
        browser = Browser(WebPolicy(settings.web == "on", head.named_hosts), head.named_urls)
        context = RunContext(head, settings, llm, learner, browser, workspace, cancel, emit, self.confirm)
        toolbox = Toolbox(context, functools.partial(store.keep_files, head.run_id, workspace.folder))
        runner = ThreadRunner(toolbox.perform, settings.workers)
        executor = Executor(ledger, runner, self._policy, emit, max_tasks=settings.max_tasks, check_time=check_time)
        retrying = functools.partial(self._policy.call, sleep=sleep, emit=emit)
        planner, answerer = Planner(llm, TOOLS, retrying, emit), Answerer(llm, context.shelf(), retrying, emit)
        try:
            yield Conductor(
                ledger, executor, planner, answerer, learner, context.shelf(), cancel, emit, settings.replans
            )
        finally:
            cancel.cancel()
            runner.close()
            learner.close()
        if learner.has_unworded:
            afterwards.start(settings)

    @property
    def _policy(self) -> RetryPolicy:
        return RetryPolicy(self.settings.retries, self.settings.backoff)
