"""Kills real runs at random moments, resumes them, and compares the store with what it held before."""

import os
import random
import re
import threading
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import unquote

from benchmarks.chaos.jobs import JOBS, settings_for
from chatbot import Chatbot
from chatbot.checkpoint.archive import open_store
from chatbot.common.config import VARIABLES, load_settings
from tests.support.http import Server, html
from tests.support.model_server import ModelServer
from tests.support.processes import start, working_in

LONGEST_MOMENT = 0.25


@dataclass
class Kills:
    """`stored_at_a_kill`, `lost` and `repeated` count finished tasks, items, cells and model calls."""

    kills: int = 0
    runs: int = 0
    stored_at_a_kill: int = 0
    lost: int = 0
    repeated: int = 0
    wrong: int = 0
    survivors: int = 0


def kill_at_random(folder, kills, seed, job="graph", store=None):
    with closing(Server(lambda request: html(""))) as witness, closing(ModelServer()) as model:
        settings = settings_for(folder, model, store)
        env = os.environ | {VARIABLES[name]: str(value or "") for name, value in settings.items()}
        with Chatbot(**settings, out=folder / "out") as bot, closing(open_store(load_settings(settings))) as stored:
            killer = Killer(JOBS[job](model, witness.url, 0.03), bot, stored, witness, random.Random(seed))
            while killer.tally.kills < kills:
                killer.kill_until_done(kills, cwd=folder, env=env)
    return killer.tally


class Killer:
    def __init__(self, job, bot, store, witness, rng):
        self.job, self.bot, self.store, self.witness, self.rng = job, bot, store, witness, rng
        self.tally = Kills()

    def kill_until_done(self, kills, **where):
        arguments, tally = self.job.command(self.bot, where["cwd"]), self.tally
        flags = [one for one in arguments if one == "--allow-network"]
        earlier, before, starts = len(self.bot.history()), {}, Counter()
        self.witness.requests.clear()
        self.job.replies.clear()
        while True:
            process = start(*arguments, **where)
            killing = threading.Thread(target=self.kill_in_mid_work, args=(process, len(before)))
            if tally.kills < kills:
                killing.start()
            said = process.communicate()[1]
            assert len(self.bot.history()) == earlier + 1, said
            run = self.bot.show()
            now, seen = self.finished_work(run.run_id), self.work_started()
            tally.lost += sum(now.get(name) != work for name, work in before.items())
            tally.repeated += sum(seen[name] > starts[name] for name in before)
            # What the user was told is done must be in the store too.
            tally.lost += len(set(re.findall(r"^\[(\w+)\] succeeded", said, re.MULTILINE)) - now.keys())
            before, starts, arguments = now, seen, ["resume", run.run_id, *flags]
            if process.returncode != -9:
                break
            tally.kills += 1
            tally.stored_at_a_kill += len(now)
            tally.survivors += _survivors(where["cwd"])
            if not run.resumable:
                break
        tally.runs += 1
        tally.wrong += not (run.status == "succeeded" and self.job.is_right(run))

    def kill_in_mid_work(self, process, finished):
        """Waits for a random amount of new work, and a moment more. A timer alone would mostly hit the start-up."""
        wanted, moment = finished + self.rng.randint(0, self.job.stride), self.rng.uniform(0, LONGEST_MOMENT)
        while process.returncode is None:
            held = [run.run_id for run in self.bot.history(1) if run.status == "running"]
            if held and len(self.finished_work(held[0])) >= wanted:
                time.sleep(moment)
                return process.kill()
            time.sleep(0.03)
        return None

    def finished_work(self, run_id):
        """Each finished task or item by its id, each cell by its place, and each model call by its reply."""
        tasks = self.store.load(run_id)[1]
        return {
            **{task.id: (task.result, task.ended_at) for task in tasks if task.status == "succeeded"},
            **{(task.id, place): step for task in tasks for place, step in enumerate(task.steps)},
            **{call.text.strip(): call.key for call in self.store.calls(run_id) if call.text is not None},
        }

    def work_started(self):
        """How often each script has started, and each reply been written."""
        return Counter([*(unquote(path[1:]) for path in self.witness.paths()), *map(str.strip, self.job.replies)])


def _survivors(folder):
    deadline = time.monotonic() + 10
    while (alive := working_in(folder)) and time.monotonic() < deadline:
        time.sleep(0.02)
    return len(alive)
