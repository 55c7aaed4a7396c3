"""Kills real runs at random moments, and fails model calls at random, to see whether any work is lost.

Usage: python -m benchmarks.chaos [--kills 200] [--runs 200] [--seed 0] [--store redis://...]
"""

import argparse
import os
import random
import re
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from chatbot import Chatbot
from tests.support.faults import TRANSIENT
from tests.support.http import Server, html
from tests.support.model_server import ModelServer, fenced, plan, task
from tests.support.processes import SHARED_CACHE, start, working_in

FAULT_RATE = 0.3
# Each step adds its number to its needs' results.
NEEDS = {1: [], 2: [], 3: [], 4: [1, 2], 5: [3], 6: [4, 5]}
RIGHT = {"1": 1, "2": 2, "3": 3, "4": 7, "5": 8, "6": 21}


@dataclass
class Kills:
    kills: int = 0
    runs: int = 0
    finished_at_a_kill: int = 0
    lost: int = 0
    repeated: int = 0
    wrong: int = 0
    survivors: int = 0


@dataclass
class Faults:
    runs: int = 0
    completed: int = 0
    wrong: int = 0
    calls: int = 0
    failed_calls: int = 0


def scripted_model(witness_url=None, pause=0.0):
    """Plans the graph and writes its code. Step 5 needs a repair. Every script reports to the witness as it starts."""

    def slowly(text):
        for place in range(0, len(text), 40):
            time.sleep(pause)
            yield text[place : place + 40]

    def write(asked):
        number = int(re.findall(r"^Step (\d)", asked.text, re.MULTILINE)[-1])
        report = f"import urllib.request\nurllib.request.urlopen('{witness_url}/{number}')\n" if witness_url else ""
        is_faulty = number == 5 and "ZeroDivisionError" not in asked.text
        return slowly(fenced(f"{report}result = {'1 / 0' if is_faulty else number} + sum(inputs.values())"))

    model = ModelServer()
    model.on("plan", lambda asked: slowly(plan(*(task(n, text=f"Step {n}", needs=NEEDS[n]) for n in NEEDS))))
    model.on("code", write)
    model.on("answer", lambda asked: slowly(f"The total is {re.search(r'Step 6.: (.+)', asked.text)[1]}." + " " * 200))
    return model


def settings_for(folder, model, store):
    folder.mkdir(parents=True)
    places = {"home": folder / "home", "cache": SHARED_CACHE, "store": store, "effort": "quick"}
    return places | {"base_url": model.base_url, "api_key": "scripted", "model": "scripted", "web": "off"}


def is_right(run):
    return {t.id: t.result for t in run.tasks} == RIGHT and run.answer == "The total is 21."


def kill_at_random(folder, kills, seed, store=None):
    rng, tally = random.Random(seed), Kills()
    with closing(Server(lambda request: html(""))) as witness, closing(scripted_model(witness.url, 0.03)) as model:
        settings = settings_for(folder, model, store)
        prefix = {"base_url": "OPENAI", "api_key": "OPENAI"}
        env = {f"{prefix.get(name, 'CHATBOT')}_{name.upper()}": str(value or "") for name, value in settings.items()}
        with Chatbot(**settings) as bot:
            while tally.kills < kills:
                _kill_until_done(bot, witness, rng, tally, kills, cwd=folder, env=os.environ | env)
    return tally


def _kill_until_done(bot, witness, rng, tally, kills, **where):
    earlier, finished, starts = len(bot.history()), {}, Counter()
    witness.requests.clear()
    arguments = ["Add it all up"]
    while True:
        process = start(*arguments, "--allow-network", **where)
        while process.poll() is None and not any(run.status == "running" for run in bot.history(1)):
            time.sleep(0.01)  # A kill before the run is held would prove nothing.
        timer = threading.Timer(rng.uniform(0, 2.0), process.kill)
        if tally.kills < kills:
            timer.start()
        complaints = process.communicate()[1]
        timer.cancel()
        assert len(bot.history()) == earlier + 1, complaints
        run = bot.show()
        seen = Counter(path.lstrip("/") for path in witness.paths())
        now = {t.id: t for t in run.tasks if t.status == "succeeded"}
        tally.lost += sum(now.get(task_id) != before for task_id, before in finished.items())
        tally.repeated += sum(seen[task_id] > starts[task_id] for task_id in finished)
        # What the user was told is done must be in the store too.
        tally.lost += len(set(re.findall(r"^\[(\d)\] succeeded", complaints, re.MULTILINE)) - now.keys())
        finished, starts, arguments = now, seen, ["resume", run.run_id]
        if process.returncode != -9:
            break
        tally.kills += 1
        tally.finished_at_a_kill += len(finished)
        tally.survivors += _survivors(where["cwd"])
        if not run.resumable:
            break
    tally.runs += 1
    tally.wrong += not is_right(run)


def _survivors(folder):
    deadline = time.monotonic() + 10
    while (alive := working_in(folder)) and time.monotonic() < deadline:
        time.sleep(0.02)
    return len(alive)


def fail_at_random(folder, runs, seed, store=None):
    tally, seen, lock = Faults(runs=runs), Counter(), threading.Lock()

    def sometimes_fail(asked):
        with lock:
            # Seeded by the request, not by its place in line, so that threads cannot change the draw.
            what = (asked.kind, *re.findall(r"^Step \d", asked.text, re.MULTILINE))
            seen[what] += 1
            rng = random.Random(f"{seed} {what} {seen[what]}")
            tally.calls += 1
            if rng.random() < FAULT_RATE:
                tally.failed_calls += 1
                return rng.choice(list(TRANSIENT.values()))()
        return None

    with closing(scripted_model()) as model, Chatbot(**settings_for(folder, model, store), backoff=0.02) as bot:
        model.on(None, sometimes_fail)
        for _ in range(runs):
            run = bot.ask("Add it all up")
            tally.completed += run.status == "succeeded"
            tally.wrong += run.status == "succeeded" and not is_right(run)
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--store", help="a redis:// URL; by default SQLite")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print(kill_at_random(Path(folder, "kills"), options.kills, options.seed, options.store), flush=True)
        print(fail_at_random(Path(folder, "faults"), options.runs, options.seed, options.store))


if __name__ == "__main__":
    main()
