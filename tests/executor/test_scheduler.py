"""The scheduler alone, with a runner that plays the tools and a store that can crash."""

import random
import threading
from collections import Counter
from datetime import UTC, datetime

import pytest

from chatbot.checkpoint.sqlite import SqliteStore
from chatbot.common.errors import Deferred, ModelError, TaskError
from chatbot.executor.pool import ThreadPool
from chatbot.executor.retry import RetryPolicy
from chatbot.executor.run_state import RunState
from chatbot.executor.scheduler import Scheduler
from chatbot.models import Task
from chatbot.models.attempt import Outcome
from chatbot.models.state import RunHead
from tests.support.processes import PATIENCE

RETRIES = 2


class Crash(BaseException):
    pass


class InlineRunner:
    def __init__(self, perform, capacity=3):
        self.capacity, self._perform = dict.fromkeys(("tasks", "cpu", "io"), capacity), perform

    def submit(self, attempt, deliver):
        deliver(attempt, self._perform(attempt))
        deliver(attempt, Outcome(result="a late copy, which must be dropped"))


class CrashingStore:
    """Dies just after, or just before, its nth save."""

    def __init__(self, store, saves, after):
        self._store, self._saves, self._after = store, saves, after

    def save(self, head, tasks, **options):
        self._saves -= 1
        if self._saves > 0 or self._after:
            self._store.save(head, tasks, **options)
        if self._saves == 0:
            raise Crash


def new_head(run_id="run"):
    return RunHead(run_id=run_id, started_at=datetime.now(UTC), origin="model", working_folder=".")


def execute(run_state, runner, tasks):
    def planning(admit):
        for task in tasks:
            if task.id not in known:
                admit(task)

    known = set(run_state.tasks)
    run_state.reopen()
    Scheduler(run_state, runner, RetryPolicy(RETRIES, 0), lambda e: None).run(
        None if run_state.head.plan_complete else planning
    )


def step(task_id, *needs):
    return Task(id=task_id, tool="think", input="x", needs=list(needs))


class World:
    """A random graph, and the faults that each task will meet."""

    def __init__(self, seed, store):
        rng = random.Random(seed)
        self.store, self.tasks, self.faults = store, [], {}
        for number in range(rng.randint(1, 9)):
            self.tasks.append(step(str(number), *(str(n) for n in range(number) if rng.random() < 0.3)))
            kinds = ["transient", "repairable", "model", "permanent"]
            self.faults[str(number)] = rng.choices(kinds, [4, 4, 3, 1], k=rng.choice([0, 0, 0, 1, 2, 4]))

    def perform(self, run_id, attempt):
        stored = {task.id: task for task in self.store.load(run_id)[1]}
        task = attempt.task
        assert stored[task.id].status == "running", "it started unstored, or ran again after it had finished"
        assert all(stored[need].status == "succeeded" for need in task.needs)
        self.check_finished_stay_so(run_id, stored)
        if (done := len(task.error_history)) >= len(self.faults[task.id]):
            return Outcome(result=1 + sum(need.result for need in attempt.needs))
        kind = self.faults[task.id][done]
        return Outcome(error=ModelError("transient", "Fault", "") if kind == "model" else TaskError(kind, "Fault", ""))

    def check_finished_stay_so(self, run_id, stored):
        now = {task.id: task.ended_at for task in stored.values() if task.status == "succeeded"}
        assert self.finished.items() <= now.items()
        self.finished = now

    def expected(self):
        states = {}
        for task in self.tasks:
            counts = Counter(self.faults[task.id])
            if any(states[need][0] != "succeeded" for need in task.needs):
                states[task.id] = ("blocked", None)
            elif counts["permanent"] or counts["transient"] + counts["repairable"] > RETRIES:
                states[task.id] = ("dead", None)
            else:
                states[task.id] = ("succeeded", 1 + sum(states[need][1] for need in task.needs))
        return states

    def run(self, run_id, saves, after):
        """Crashes once, then resumes. Returns whether the crash came before the end."""
        self.finished = {}
        runner = InlineRunner(lambda attempt: self.perform(run_id, attempt))
        self.store.save(new_head(run_id), [])
        crashed = False
        try:
            crashing = CrashingStore(self.store, saves, after)
            execute(RunState(*self.store.load(run_id), crashing), runner, self.tasks)
        except Crash:
            crashed = True
            self.check_finished_stay_so(run_id, {task.id: task for task in self.store.load(run_id)[1]})
            execute(RunState(*self.store.load(run_id), self.store), runner, self.tasks)
        stored = {task.id: task for task in self.store.load(run_id)[1]}
        self.check_finished_stay_so(run_id, stored)
        assert {task.id: (task.status, task.result) for task in stored.values()} == self.expected()
        return crashed


@pytest.mark.parametrize("seeds", [range(n, n + 15) for n in range(0, 60, 15)], ids=str)
def test_a_crash_at_any_stored_step_changes_no_outcome_and_repeats_no_finished_task(seeds, home):
    store = SqliteStore(home)
    for seed in seeds:
        world = World(seed, store)
        for after in (True, False):
            saves = 1
            while world.run(f"{seed}-{after}-{saves}", saves, after):
                saves += 1
            assert saves > 2


def run_on_threads(home, perform, tasks, workers):
    run_state = RunState(new_head(), [], SqliteStore(home))
    execute(run_state, ThreadPool(perform, {"tasks": workers}), tasks)
    return run_state.tasks


def test_there_are_no_waves(home):
    deep_task_ran = threading.Event()

    def perform(attempt):
        if attempt.task.id == "third":
            deep_task_ran.set()
        return Outcome(result=attempt.task.id != "slow" or deep_task_ran.wait(PATIENCE))

    tasks = [step("slow"), step("first"), step("second", "first"), step("third", "second")]
    assert run_on_threads(home, perform, tasks, 2)["slow"].result is True


def test_a_task_that_waits_holds_no_worker_and_a_pause_costs_no_attempt(home):
    order = []

    def perform(attempt):
        order.append(attempt.task.id)
        return Outcome(error=Deferred(0.2) if "b" not in order else None)

    tasks = run_on_threads(home, perform, [step("a"), step("b")], 1)
    assert (order[0], order[-2:]) == ("a", ["b", "a"])
    assert (tasks["a"].status, tasks["a"].retry_count) == ("succeeded", 0)


def test_a_bug_in_a_tool_kills_only_its_task(home):
    tasks = run_on_threads(home, lambda attempt: Outcome(result=1 / int(attempt.task.id)), [step("0"), step("1")], 1)
    assert [task.status for task in tasks.values()] == ["dead", "succeeded"]
    assert "ZeroDivisionError" in tasks["0"].error
