"""Right answers on public data, with whatever model the settings name.

Usage: python -m benchmarks.accuracy DATA FOLDER SET [ARM] [--first N] [--jobs N]

DATA holds dabench/, gsm8k/ and parallelqa/. FOLDER gathers the results, so the same command continues a stopped run.
"""

import argparse
import os
import statistics
import time
from multiprocessing.pool import ThreadPool
from pathlib import Path

from benchmarks.accuracy.arms import ARMS
from benchmarks.accuracy.sets import SETS
from benchmarks.model import Journal


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("set", choices=SETS)
    parser.add_argument("arm", choices=ARMS, nargs="?", default="ask")
    parser.add_argument("--first", type=int, help="only this many of its questions")
    parser.add_argument("--jobs", type=int, default=1, help="this many questions at once")
    options = parser.parse_args()
    cases = SETS[options.set](options.data.resolve())[: options.first]
    options.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(options.folder)
    # Without lessons, so that no question gains from an earlier one.
    os.environ.update(CHATBOT_HOME=str(Path("home").resolve()), CHATBOT_WEB="off", CHATBOT_LEARN="off")
    journal = Journal(f"{options.set}-{options.arm}.jsonl")

    def score(case):
        began = time.monotonic()
        result = ARMS[options.arm](case)
        is_right = case.is_right(result["answer"])
        journal.add(case.name, right=is_right, seconds=round(time.monotonic() - began, 1), **result)
        verdict = "right" if is_right else f"wrong: {result['answer']!r:.150} for {case.expected!r:.150}"
        print(case.name, verdict, flush=True)

    with ThreadPool(options.jobs) as pool:
        list(pool.imap_unordered(score, [case for case in cases if case.name not in journal.results]))
    results = [journal.results[case.name] for case in cases]
    right, answered = sum(one["right"] for one in results), sum(one["answer"] is not None for one in results)
    tokens, seconds = (statistics.mean(one[name] for one in results) for name in ("input_tokens", "seconds"))
    print(
        f"{right} of {len(results)} right, {answered} answered; a mean of {tokens:.0f} input tokens and {seconds:.0f} s"
    )


if __name__ == "__main__":
    main()
