"""Kills real runs at random moments, and fails model calls at random, to see whether any work is lost.

Usage: python -m benchmarks.chaos [JOB...] [--kills 200] [--runs 200] [--seed 0] [--store redis://...]

Each job is killed that many times, and the jobs run side by side.
"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.chaos.faults import fail_at_random
from benchmarks.chaos.jobs import JOBS
from benchmarks.chaos.kills import kill_at_random


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("jobs", nargs="*", help=f"by default all: {', '.join(JOBS)}")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--runs", type=int, default=200, help="runs in which model calls fail")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--store", help="a redis:// URL; by default SQLite")
    options = parser.parse_args()
    # In one Redis, jobs would see each other's runs.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1 if options.store else len(JOBS)) as pool:
        tallies = {
            job: pool.submit(kill_at_random, Path(folder, job), options.kills, options.seed, job, options.store)
            for job in options.jobs or JOBS
        }
        for job, tally in tallies.items():
            print(job, tally.result(), flush=True)
        print(fail_at_random(Path(folder, "faults"), options.runs, options.seed, options.store))


if __name__ == "__main__":
    main()
