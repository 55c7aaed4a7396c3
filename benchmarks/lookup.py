"""How long it takes to find the lessons for a failure, in a store that has seen 100,000 executions.

Usage: python -m benchmarks.lookup [--executions 100000]
"""

import argparse
import random
import statistics
import string
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from chatbot.models.state import Clues
from chatbot.tools.lessons.learner import Learner
from chatbot.tools.lessons.schema import open_database

ERRORS = ("KeyError", "TypeError", "ValueError", "NameError", "AttributeError")
LOOKUPS = 500


def words(rng, count):
    return " ".join("".join(rng.choices(string.ascii_lowercase, k=5)) for _ in range(count))


def fill(home, executions, rng):
    """The worst case: every second execution failed, and left a lesson that merged with no other."""
    now = datetime.now(UTC).isoformat()
    signatures = [(error, f"{error}: {words(rng, 8)}") for error in ERRORS for _ in range(40)]
    failures = [rng.choice(signatures) for _ in range(executions // 2)]
    with closing(open_database(home)) as database, database.writing() as db:
        attempts = [(f"{n:08x}", k, now, None if k else failed[1]) for n, failed in enumerate(failures) for k in (0, 1)]
        db.executemany("INSERT INTO executions VALUES (?, 'a', ?, ?, 'python', ?)", attempts)
        db.executemany(
            "INSERT INTO lessons VALUES (NULL, 'python', ?, ?, ?, ?, 'model', 0.6, 1, 0, 0, ?, NULL)",
            [(*failure, words(rng, 10), words(rng, 20), now) for failure in failures],
        )
        db.executemany("INSERT INTO proven VALUES (?, ?, 'pass')", [(f"{n:064x}", n + 1) for n in range(len(failures))])
    return signatures


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--executions", type=int, default=100_000)
    rng, times = random.Random(0), []
    with tempfile.TemporaryDirectory() as home:
        signatures = fill(Path(home), parser.parse_args().executions, rng)
        with closing(Learner(Path(home), "run", print)) as learner:
            for number in range(LOOKUPS):
                error, signature = rng.choice(signatures)
                clues = Clues(tool="python", signature=signature, context=words(rng, 10), fingerprint=f"{number:064x}")
                began = time.perf_counter()
                assert learner.proven_code(clues) and learner.suggestions(error, clues)
                times.append((time.perf_counter() - began) * 1000)
    slowest = sorted(times)[LOOKUPS * 99 // 100]
    print(f"median {statistics.median(times):.1f} ms, 99th percentile {slowest:.1f} ms, first {times[0]:.1f} ms")


if __name__ == "__main__":
    main()
