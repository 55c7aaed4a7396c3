"""Fails model calls at random, in the ways that real servers do."""

import random
import re
import threading
from collections import Counter
from contextlib import closing
from dataclasses import dataclass

from benchmarks.chaos.jobs import Graph, settings_for
from chatbot import Chatbot
from tests.support.faults import TRANSIENT
from tests.support.model_server import ModelServer

FAULT_RATE = 0.3


@dataclass
class Faults:
    runs: int = 0
    completed: int = 0
    wrong: int = 0
    calls: int = 0
    failed_calls: int = 0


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

    with closing(ModelServer()) as model, Chatbot(**settings_for(folder, model, store), backoff=0.02) as bot:
        job = Graph(model)
        model.on(None, sometimes_fail)
        for _ in range(runs):
            run = bot.ask("Add it all up")
            tally.completed += run.status == "succeeded"
            tally.wrong += run.status == "succeeded" and not job.is_right(run)
    return tally
